// Tells which counters have changed in this tab, so that an idle tab never undoes a busy one.

import { wholeNumbers } from "./counters.js";
/** @import { Values } from "./counters.js" */
/** @import { Ledger } from "./ledger.js" */
/** @import { LedgerStore } from "./ledgerstore.js" */
/** @import { Counters } from "./types.js" */

export class CounterWatcher {
  #readCounters;
  #onError;
  /** @type {Values} The counters as they were last read. */
  #seen;
  /** @type {Values} Changes that are not yet in storage. */
  #changes = new Map();
  /** @type {Ledger | null} The ledger as this tab found it, until the tab has first written to it. */
  #found;
  /** @type {Values} The counters that the game loaded, and has not changed since. */
  #loaded;

  /** @param {() => Counters} readCounters @param {Ledger} found @param {(error: unknown) => void} onError */
  constructor(readCounters, found, onError) {
    this.#readCounters = readCounters;
    this.#onError = onError;
    this.#found = found;
    try {
      this.#loaded = wholeNumbers(readCounters(), () => {});
    } catch {
      this.#loaded = new Map(); // The game is still starting. If that lasts, the first round tells of it.
    }
    this.#seen = new Map(this.#loaded);
  }

  get counters() {
    return new Map(this.#seen);
  }

  read() {
    for (const [name, value] of wholeNumbers(this.#readCounters(), this.#onError)) {
      if (value === this.#seen.get(name)) continue;
      // A save may be loaded after the tracker has started.
      const isLoaded = value === this.#found?.latest(name) && !this.#changes.has(name);
      if (isLoaded) this.#loaded.set(name, value);
      else this.#changes.set(name, value);
      this.#seen.set(name, value);
    }
  }

  /** @param {LedgerStore} store @param {Values} counted Values that the server is known to have had at the start. */
  writeTo(store, counted) {
    store.update((ledger) => {
      for (const [name, value] of this.#loaded) {
        // What another tab has reported since this one loaded its save is newer than that save.
        if (ledger.latest(name) !== this.#found?.latest(name)) continue;
        if (value !== counted.get(name) || ledger.wanted.has(name) || ledger.unanswered.length > 0) ledger.wanted.set(name, value);
        else {
          ledger.baseline.set(name, value);
          ledger.others.delete(name);
        }
      }
      for (const [name, value] of this.#changes) ledger.wanted.set(name, value);
    });
    this.#found = null;
    this.#loaded.clear();
    this.#changes.clear();
  }
}
