// Brings the server up to date with a ledger.

import { valueIn } from "./counters.js";
import { CadastreError } from "./errors.js";
import { allowanceIn, refusedStat } from "./share.js";
import { sleep } from "./timing.js";
/** @import { Values } from "./counters.js" */
/** @import { Ledger, Report } from "./ledger.js" */
/** @import { LedgerStore } from "./ledgerstore.js" */
/** @import { RemoteShare, Share } from "./share.js" */

/** Long enough for one tab's write to storage to reach the others. */
const SETTLE_MS = 50;
/** A gain under `max_per_second` is sent in parts. A smaller part than this would lose much to rounding. */
const SMALLEST_PART = 10n;
const LONGEST_WAIT_SECONDS = 60;
/** Only other tabs that keep changing the ledger can use these up. */
const SPARE_STEPS = 20;

/**
 * Each step reads the share, and then either repeats the oldest unanswered report or makes a new one. So a
 * report is made only when the server is within reach, and the play of a whole outage goes in one report.
 * A report is stored before it is sent. Tabs share the ledger, so it is read afresh after every wait.
 */
export class Reporter {
  #remote;
  #store;
  #isAbsolute;
  #onError;
  /** @type {Values} Values that were refused, which are left out until they change or `recheck` is called. */
  #refused = new Map();
  /** @type {Map<string, bigint | null>} In this round, the most that a counter may gain; null once it has had its turn. */
  #limits = new Map();
  #mustRead = true;

  /**
   * @param {RemoteShare} remote @param {LedgerStore} store
   * @param {(ledger: Ledger, share: Share) => boolean} isAbsolute @param {(error: unknown) => void} onError
   */
  constructor(remote, store, isAbsolute, onError) {
    this.#remote = remote;
    this.#store = store;
    this.#isAbsolute = isAbsolute;
    this.#onError = onError;
  }

  /** Makes the next round look for changes on the server's side: new settings, a lifted ban or a new epoch. */
  recheck() {
    this.#refused.clear();
    this.#mustRead = true;
  }

  /**
   * @param {boolean} isLast Whether no round may follow, so that nothing is to wait.
   * @returns {Promise<boolean>} Whether every counter is counted or refused.
   */
  async round(isLast) {
    this.#limits.clear();
    const steps = this.#store.update((ledger) => SPARE_STEPS + 3 * (ledger.wanted.size + ledger.unanswered.length));
    for (let step = 0; step < steps && this.#store.update((ledger) => this.#hasWork(ledger)); step++) {
      const before = this.#store.update((ledger) => ledger);
      const share = await this.#remote.read(before);
      if (!this.#store.update((ledger) => ledger.progress === before.progress && this.#prepare(ledger, share))) continue;
      const refusal = await this.#sendOldest(isLast);
      if (refusal) return refusal === "final";
    }
    return this.#store.update((ledger) => ledger.unanswered.length === 0 && [...ledger.wanted].every(([name, value]) => this.#refused.get(name) === value));
  }

  /** @param {Ledger} ledger */
  #hasWork(ledger) {
    return this.#mustRead || ledger.unanswered.length > 0 || [...ledger.wanted.keys()].some((name) => this.#limitOf(ledger, name) !== null);
  }

  /** @param {Ledger} ledger @param {string} name */
  #limitOf(ledger, name) {
    return this.#refused.get(name) === ledger.latest(name) ? null : this.#limits.get(name);
  }

  /** Says whether there is a report to send. @param {Ledger} ledger @param {Share} share */
  #prepare(ledger, share) {
    const absolute = this.#isAbsolute(ledger, share);
    // A later absolute report replaces an earlier one, whether that was counted or not.
    while (absolute && ledger.unanswered[0]?.values) ledger.withdraw();
    if (ledger.unanswered.length > 0) return true;
    this.#mustRead = false;
    if (ledger.reconcile(share, absolute)) {
      this.#onError(new Error("the world was restored or replaced: stats that others also change may be off by what they changed"));
    }
    for (const [name, value] of ledger.wanted) {
      const isCounted = !absolute && value === valueIn(ledger.baseline, name);
      if (share.values.has(name) || isCounted || this.#refused.get(name) === value) continue;
      this.#refused.set(name, value);
      this.#onError(new CadastreError(422, "unknown_stat", `${JSON.stringify(name)} is not among the stats in this world's settings`));
    }
    return ledger.makeReport(share.values, absolute, (name) => this.#limitOf(ledger, name));
  }

  /** @param {boolean} isLast @returns {Promise<"final" | "temporary" | undefined>} A refusal that ends the round. */
  async #sendOldest(isLast) {
    // Two tabs can store different reports under one number. After a pause both see the one that was stored last.
    await sleep(SETTLE_MS);
    const { client, unanswered: [sent] } = this.#store.update((ledger) => ledger);
    if (!sent) return;
    /** Works on the report, unless another tab has closed it. @param {(report: Report, ledger: Ledger) => void} change */
    const withReport = (change) =>
      this.#store.update((ledger) => {
        const [report] = ledger.unanswered;
        if (report?.n === sent.n && (report.client ?? ledger.client) === (sent.client ?? client)) change(report, ledger);
      });
    const countTry = () => withReport((report) => (report.tries = (report.tries ?? 1) + 1));
    countTry();
    const { seq, refusal } = await this.#remote.report(sent.client ?? client, sent, countTry);
    if (refusal) {
      withReport((report, ledger) => (report.values || report.tries === 1 ? ledger.withdraw() : (report.cancelled = true)));
      return this.#takeRefusal(refusal, sent, isLast);
    }
    // Once its n is used up no try can count any more, and the share tells whether one did.
    const share = sent.cancelled ? await this.#remote.read({ epoch: "", seq }) : null;
    withReport((report, ledger) => {
      if (report.cancelled && !share) return;
      if (share && !ledger.showsOldestReport(share.values)) ledger.withdraw();
      else ledger.confirm(seq);
    });
    for (const name of share ? [] : Object.keys(sent.deltas)) {
      if (this.#limits.has(name)) this.#limits.set(name, null);
    }
  }

  /** One bad counter refuses a whole report, so the next is made without it. @param {CadastreError} refusal @param {Report} sent @param {boolean} isLast */
  #takeRefusal(refusal, sent, isLast) {
    this.#onError(refusal);
    this.#mustRead ||= refusal.temporary;
    const stat = sent.cancelled ? undefined : refusedStat(refusal, sent);
    if (stat === undefined) return refusal.temporary ? "temporary" : "final";
    const allowance = allowanceIn(refusal);
    if (!allowance) {
      this.#refused.set(stat, this.#store.update((ledger) => ledger.latest(stat)));
      return;
    }
    // Any report starts the allowance of every stat anew, so the others wait a while for a slow one.
    const { gain, seconds, perSecond } = allowance;
    const isWorthWaiting = gain < SMALLEST_PART && seconds < LONGEST_WAIT_SECONDS && perSecond * LONGEST_WAIT_SECONDS >= 1;
    if (isWorthWaiting && !isLast) return "temporary";
    this.#limits.set(stat, gain > 0n && !this.#limits.has(stat) ? gain : null);
  }
}
