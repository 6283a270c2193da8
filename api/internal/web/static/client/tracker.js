// Reports a game's counters in rounds, one at a time.

import { valuesOf, wholeNumbers } from "./counters.js";
import { deliver } from "./errors.js";
import { Ledger } from "./ledger.js";
import { LedgerStore } from "./ledgerstore.js";
import { Reporter } from "./reporter.js";
import { CounterWatcher } from "./watcher.js";
/** @import { Values } from "./counters.js" */
/** @import { RemoteShare, Share } from "./share.js" */
/** @import { Counters, Store, TrackerOptions } from "./types.js" */

/** A minute at the default interval. */
const ROUNDS_BETWEEN_RECHECKS = 12;

/** Keeps the server's stats in step with a game's counters, or tells the game why it cannot. */
export class StatsTracker {
  #remote;
  #store;
  #watcher;
  #reporter;
  #onError;
  #baseline;
  /** @type {boolean | undefined} Undefined until the share has shown what the baseline is. */
  #absolute;
  #timer;
  #ticks = 0;
  #stopped = false;
  /** Whether the counters could not be read at the stop. */
  #lacksLastCounters = false;
  /** @type {Promise<boolean> | undefined} The latest round, until it ends. */
  #round;

  /**
   * @param {RemoteShare} remote @param {Store} storage @param {() => Counters} readCounters @param {TrackerOptions} options
   * @param {Counters} [lastRead] The player's stats, if the game has read them.
   */
  constructor(remote, storage, readCounters, { intervalMs = 5_000, name = "", absolute, baseline = {}, onError = console.warn }, lastRead = {}) {
    this.#remote = remote;
    this.#onError = (/** @type {unknown} */ error) => deliver(onError, error);
    this.#baseline = wholeNumbers(baseline, this.#onError);
    this.#absolute = absolute ?? (this.#baselineIs(valuesOf(lastRead)) || undefined);
    this.#store = new LedgerStore(storage, `cadastre:stats:${remote.player}/${name}`, this.#baseline, (cause) => this.#afterDamage(cause));
    const found = this.#store.peek() ?? Object.assign(new Ledger(), { baseline: this.#baseline });
    this.#watcher = new CounterWatcher(readCounters, found, this.#onError);
    this.#reporter = new Reporter(remote, this.#store, (ledger, share) => this.#isAbsolute(ledger, share), this.#onError);
    this.#timer = setInterval(() => this.#round ?? this.#startRound(++this.#ticks % ROUNDS_BETWEEN_RECHECKS === 0), intervalMs);
  }

  /**
   * Reports now. Once stopped, it only sends what is left.
   * @returns {Promise<boolean>} Whether the server has counted or refused everything.
   */
  flush() {
    return this.#startRound(true);
  }

  /**
   * Makes a last report, of the counters as they are now, and no more after it.
   * @returns {Promise<boolean>} Whether the server has counted or refused everything.
   */
  stop() {
    if (!this.#stopped || this.#lacksLastCounters) {
      this.#halt();
      try {
        this.#lacksLastCounters = true;
        if (this.#remote.isLoggedIn) this.#watcher.read();
        this.#lacksLastCounters = false;
        // Stored without waiting for a round, so that closing the page cannot lose the end of the game.
        this.#storeChanges();
      } catch (error) {
        this.#onError(error);
      }
    }
    return this.flush();
  }

  #halt() {
    this.#stopped = true;
    clearInterval(this.#timer);
  }

  /** @param {boolean} rechecks */
  #startRound(rechecks) {
    const round = Promise.resolve(this.#round)
      .then(() => {
        // Under another caller the counters may be theirs.
        if (this.#remote.hasAnotherCaller) this.#halt();
        if (!this.#stopped && this.#remote.isLoggedIn) this.#watcher.read();
        this.#storeChanges();
        if (rechecks) this.#reporter.recheck();
        return this.#reporter.round(this.#stopped);
      })
      .then((isAnswered) => isAnswered && !this.#lacksLastCounters)
      .catch((error) => {
        this.#onError(error);
        return false;
      })
      .finally(() => {
        if (this.#round === round) this.#round = undefined;
      });
    this.#round = round;
    return round;
  }

  #storeChanges() {
    this.#watcher.writeTo(this.#store, this.#absolute ? this.#baseline : new Map());
  }

  /** A game that gives the player's share as its baseline says that the share is its counters. @param {Ledger} ledger @param {Share} share */
  #isAbsolute(ledger, { values }) {
    const hasBaseline = this.#baseline.size > 0;
    this.#absolute ??= (hasBaseline && ledger.absolute) || this.#baselineIs(values);
    ledger.absolute ||= hasBaseline && this.#absolute;
    return this.#absolute;
  }

  /** @param {Values} share */
  #baselineIs(share) {
    return this.#baseline.size > 0 && [...this.#baseline].every(([name, value]) => share.get(name) === value);
  }

  /** What was counted is unknown. Going on from here loses a little; going on from zero would count it all twice. @param {unknown} cause */
  #afterDamage(cause) {
    this.#onError(new Error("the stored stats are damaged: counting on from here", { cause }));
    return this.#absolute ? new Map(this.#baseline) : this.#watcher.counters;
  }
}
