// A tracker's accounts: what the game has, what the server has, and what is on its way. It does no I/O.

import { greater, lesser, valueIn, valuesOf } from "./counters.js";
import { parseJSON, stringifyJSON } from "./json.js";
import { randomID } from "./random.js";
/** @import { Values } from "./counters.js" */
/** @import { Share } from "./share.js" */
/** @import { Counters } from "./types.js" */

/**
 * @typedef {object} Report
 * @property {number} n
 * @property {Counters} deltas By how much it moved the baseline.
 * @property {Counters} [values] Sent in place of the deltas by an absolute tracker.
 * @property {number} [tries] How often it was sent, by all tabs.
 * @property {boolean} [cancelled] It was refused while another try may be on its way, so its `n` is to be used up.
 * @property {string} [client] If it is not the ledger's.
 */

const LARGEST_DELTA = 2n ** 63n - 1n;

/**
 * A change stays in `wanted` until the server has counted it, and a refused report gives the baseline back
 * what it took. So nothing is given up, and a report is always the difference between two known values.
 *
 * Older clients share the first four members, in this form, and drop the rest when they write.
 */
export class Ledger {
  client = randomID();
  /** The number of the latest report. */
  n = 0;
  /** @type {Values} The counters as the server has them once every unanswered report is counted. */
  baseline = new Map();
  /** @type {Report[]} */
  unanswered = [];
  /** @type {Values} The latest value, in any tab, of each counter that is still to be counted. */
  wanted = new Map();
  /** @type {Values} By how much the share was above the baseline when it was last read. */
  others = new Map();
  /** The epoch in which the baseline is true, and the latest event there that counted a report. */
  epoch = "";
  seq = 0;
  /** @type {string[]} The counters whose baseline is from an earlier epoch. An undeclared one cannot be checked yet. */
  unchecked = [];
  /** Whether the world counts the player. For that, even an empty first report is sent. */
  enrolled = false;
  /** Whether a tracker's `baseline` has proved to be the player's share. */
  absolute = false;

  /** Throws if the text is damaged. @param {string} text */
  static parse(text) {
    const stored = parseJSON(text);
    const { client, n, unanswered, epoch = "", seq = 0, unchecked = [], enrolled = n > 0, absolute = false } = stored;
    if (typeof client !== "string" || !client || !Number.isSafeInteger(n) || n < 0) throw new TypeError("it lacks a client or its n");
    for (const report of unanswered) {
      if (!Number.isSafeInteger(report.n)) throw new TypeError("a report lacks its n");
      valuesOf(report.deltas);
    }
    const [baseline, wanted, others] = [stored.baseline, stored.wanted ?? {}, stored.others ?? {}].map(valuesOf);
    const lists = { unanswered: [...unanswered], unchecked: [...unchecked] };
    return Object.assign(new Ledger(), { client, n, baseline, wanted, others, epoch, seq, enrolled, absolute, ...lists });
  }

  toString() {
    const [baseline, wanted, others] = [this.baseline, this.wanted, this.others].map((values) => Object.fromEntries(values));
    return stringifyJSON({ ...this, baseline, wanted, others });
  }

  /** Differs whenever a report has been made or answered. */
  get progress() {
    return [this.client, this.n, this.unanswered.length].join();
  }

  /** A counter's latest value in any tab. @param {string} name */
  latest(name) {
    return this.wanted.get(name) ?? valueIn(this.baseline, name);
  }

  /**
   * Takes note of a share that was read while no report was unanswered. After a restore, or in a new world,
   * the baseline is no longer true, and what the server lacks is wanted again.
   * @param {Share} share @param {boolean} absolute
   * @returns {boolean} Whether it had to guess how much of the share is this game's.
   */
  reconcile({ epoch, values }, absolute) {
    if (this.epoch !== "" && this.epoch !== epoch) Object.assign(this, { enrolled: false, seq: 0, unchecked: [...this.baseline.keys()] });
    this.epoch = epoch;
    let guessed = false;
    for (const [name, held] of values) {
      if (this.unchecked.includes(name) && this.#rebase(name, held, absolute)) guessed = true;
      const others = held - valueIn(this.baseline, name);
      if (others === 0n) this.others.delete(name);
      else this.others.set(name, others);
    }
    this.unchecked = this.unchecked.filter((name) => !values.has(name));
    return guessed;
  }

  /** Says whether it guessed. @param {string} name @param {bigint} held What the share is now. @param {boolean} absolute */
  #rebase(name, held, absolute) {
    const [counted, others] = [valueIn(this.baseline, name), valueIn(this.others, name)];
    const isShared = others !== 0n && held !== 0n;
    // Either nothing was lost, or another device has the later value.
    if (held === counted + others || (absolute && isShared)) return false;
    if (!this.wanted.has(name)) this.wanted.set(name, absolute ? counted + others : counted);
    this.baseline.set(name, held - lesser(others, greater(held, 0n)));
    return isShared;
  }

  /**
   * Makes the report that takes the server to what is wanted, or as near as it may.
   * @param {Values} share @param {boolean} absolute
   * @param {(name: string) => bigint | null | undefined} limitOf The most that a counter may gain. Null leaves it out.
   * @returns {boolean} Whether there is one to make.
   */
  makeReport(share, absolute, limitOf) {
    const [deltas, values] = [new Map(), new Map()];
    for (const [name, value] of this.wanted) {
      const [from, limit] = [valueIn(absolute ? share : this.baseline, name), limitOf(name)];
      // An absolute report goes even if it changes nothing: its n keeps out any that was withdrawn.
      if (value === from && !absolute) this.wanted.delete(name);
      else if (limit !== null) {
        deltas.set(name, greater(-LARGEST_DELTA, lesser(value - from, limit ?? LARGEST_DELTA)));
        values.set(name, from + deltas.get(name));
        this.baseline.set(name, values.get(name));
        if (absolute) this.others.delete(name);
      }
    }
    if (deltas.size === 0 && this.enrolled) return false;
    this.unanswered.push({ n: ++this.n, deltas: Object.fromEntries(deltas), values: absolute ? Object.fromEntries(values) : undefined, tries: 0 });
    return true;
  }

  /** Closes the oldest report as counted. @param {number} seq */
  confirm(seq) {
    const [{ deltas }] = this.unanswered.splice(0, 1);
    for (const name of Object.keys(deltas)) {
      if (this.unanswered.length === 0 && this.wanted.get(name) === this.baseline.get(name)) this.wanted.delete(name);
    }
    Object.assign(this, { enrolled: true, seq });
  }

  /** Closes the oldest report as not counted. */
  withdraw() {
    const [{ deltas }] = this.unanswered.splice(0, 1);
    for (const [name, delta] of valuesOf(deltas)) {
      this.wanted.set(name, this.latest(name));
      this.baseline.set(name, valueIn(this.baseline, name) - delta);
    }
  }

  /** Whether the share has moved by just what the oldest report holds. @param {Values} share */
  showsOldestReport(share) {
    const later = this.unanswered.slice(1).map(({ deltas }) => valuesOf(deltas));
    return Object.keys(this.unanswered[0].deltas).every((name) => {
      const counted = later.reduce((sum, deltas) => sum - valueIn(deltas, name), valueIn(this.baseline, name));
      return valueIn(share, name) === counted + valueIn(this.others, name);
    });
  }

  /** Takes over the reports of a ledger that this one has overwritten. @param {Ledger} lost @param {Values} start Its first baseline. */
  absorb(lost, start) {
    for (const name of new Set([...lost.baseline.keys(), ...lost.wanted.keys()])) {
      this.wanted.set(name, this.wanted.has(name) || this.baseline.has(name) ? this.latest(name) : lost.latest(name));
      this.baseline.set(name, valueIn(this.baseline, name) + valueIn(lost.baseline, name) - valueIn(start, name));
    }
    this.unanswered.push(...lost.unanswered.map((report) => ({ client: lost.client, ...report })));
  }

  /** Puts back what an older client dropped, except for the counters that it has reported since. @param {Ledger} earlier */
  inherit({ baseline, wanted, others, epoch, seq, unchecked, absolute }) {
    Object.assign(this, { others, epoch, seq, unchecked, absolute });
    for (const [name, value] of wanted) {
      if (!this.wanted.has(name) && valueIn(baseline, name) === valueIn(this.baseline, name)) this.wanted.set(name, value);
    }
  }
}
