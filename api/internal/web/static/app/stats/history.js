// The totals over one range of time: the server's series up to the first push, and the pushes from there on.

import { refresher } from "../refresh.js";
import { session } from "../session.js";
import { PLAYERS, valueOf } from "./measures.js";

/**
 * @typedef {import("./measures.js").Measure} Measure @typedef {import("./measures.js").Totals} Totals
 * @typedef {{time: number, totals: Totals, isPush?: boolean}} Moment Its time is by the visitor's clock.
 * @typedef {{time: number, value: import("./measures.js").Fraction}} Sample
 */

const POINTS = 120;
const REST_MS = 25;
/** In seconds. It is longer than any world's life, so a series with it has one point. */
const SINGLE_STEP = 3e9;

/** It holds for one unbroken stream, since it takes the totals to stand still between two pushes. */
export class StatsHistory {
  /** @type {unknown} Why the last series could not be read. */
  failure;
  #lengthMs;
  #signal;
  #onLoad;
  #load;
  #began = Date.now();
  /** @type {{from: Date, to: Date, step: number, aheadMs: number} | undefined} Shared by all series, so that they can be divided. */
  #span;
  /** @type {Moment[]} */
  #past = [];
  /** @type {Moment[]} */
  #recent;
  /** @type {Set<string>} */
  #loaded = new Set();
  /** @type {string[]} */
  #wanted = [];

  /** @param {number} lengthMs @param {Totals} totals @param {AbortSignal} signal @param {() => void} onLoad */
  constructor(lengthMs, totals, signal, onLoad) {
    this.#lengthMs = lengthMs;
    this.#signal = signal;
    this.#onLoad = onLoad;
    this.#recent = [{ time: this.#began, totals }];
    this.#load = refresher(signal, REST_MS, () => this.#loadNext(), (error) => {
      this.failure = error;
      onLoad();
    });
  }

  /**
   * Adds the present. Moments too close together to be seen apart are dropped, and so are those that leave the range.
   * @param {Totals} totals @param {number} [delayMs] For a push, how long the server may have held it back.
   */
  add(totals, delayMs = 0) {
    const time = Date.now();
    const spacing = (time - (this.#past[0] ?? this.#recent[0]).time) / (2 * POINTS);
    // The totals only seemed to stand still in that time.
    this.#recent = this.#recent.filter((moment) => moment.isPush || moment.time <= time - delayMs);
    const [earlier, last] = this.#recent.slice(-2);
    if (last && last.time - earlier.time < spacing) this.#recent.pop();
    this.#recent.push({ time, totals, isPush: delayMs > 0 });
    const isInRange = (/** @type {Moment} */ moment) => moment.time >= time - this.#lengthMs;
    this.#recent = this.#recent.filter(isInRange);
    this.#past = this.#past.filter(isInRange);
  }

  /** Reads the series that these measures lack, one at a time and in this order. Others wait until they are wanted. @param {Measure[]} measures */
  want(measures) {
    this.#wanted = measures.flatMap(partsOf);
    if (!this.failure && this.#nextStat() !== undefined) this.#load(); // A failed read is repeated after a pause.
  }

  /** Whether the measure's past has arrived, or is not to be had. @param {Measure} measure */
  has(measure) {
    return partsOf(measure).every((part) => this.#loaded.has(part)) || this.#anyStat() === undefined;
  }

  /** @param {Measure} measure @returns {Sample[]} */
  samples(measure) {
    return [...this.#past, ...this.#recent].flatMap(({ time, totals }) => {
      const value = valueOf(measure, totals);
      return value ? [{ time, value }] : [];
    });
  }

  #anyStat() {
    return [...this.#recent[this.#recent.length - 1].totals.keys()].find((name) => name !== PLAYERS);
  }

  /** Every stat's series has the number of players too. */
  #nextStat() {
    const missing = this.#wanted.filter((part) => !this.#loaded.has(part));
    return missing.find((part) => part !== PLAYERS) ?? (missing.length > 0 ? this.#anyStat() : undefined);
  }

  async #loadNext() {
    const stat = this.#nextStat();
    if (stat !== undefined) await this.#read(stat);
    this.failure = undefined;
    if (stat === undefined) return;
    this.#onLoad();
    this.#load();
  }

  /** @param {string} stat */
  async #read(stat) {
    this.#span ??= await this.#findSpan(stat);
    const { aheadMs, ...span } = this.#span;
    const points = await session.world.series(stat, { ...span, signal: this.#signal });
    const known = new Map(this.#past.map(({ time, totals }) => [time, totals]));
    this.#past = points.map((point) => {
      const time = Date.parse(point.time) - aheadMs;
      const totals = known.get(time) ?? new Map();
      return { time, totals: totals.set(stat, BigInt(point.total)).set(PLAYERS, BigInt(point.players)) };
    });
    this.#loaded.add(stat).add(PLAYERS);
  }

  /** Asks when the world began and what time it is there, since the visitor's clock may be wrong. @param {string} stat */
  async #findSpan(stat) {
    /** @param {string} [from] */
    const timeOf = async (from) => Date.parse((await session.world.series(stat, { from, step: SINGLE_STEP, signal: this.#signal }))[0].time);
    const created = await timeOf("1");
    const aheadMs = (await timeOf()) - Date.now();
    const to = Math.max(this.#began + aheadMs, created);
    const from = Math.max(to - this.#lengthMs, created);
    return { from: new Date(from), to: new Date(to), step: Math.ceil((to - from) / POINTS / 1_000) || 1, aheadMs };
  }
}

/** @param {Measure} measure */
function partsOf({ of, per }) {
  return per === undefined ? [of] : [of, per];
}
