// Keeps a ledger in storage that tabs share without a lock, and that may be full, cleared or damaged.

import { Ledger } from "./ledger.js";
import { randomID } from "./random.js";
/** @import { Values } from "./counters.js" */
/** @import { Store } from "./types.js" */

/** Begins the client of a ledger that starts from the counters, and so covers all that was reported before it. */
const AFTER_DAMAGE = "again-";

export class LedgerStore {
  #storage;
  #key;
  #start;
  #onDamage;
  /** The ledger as this tab last saw it in storage. */
  #copy = "";
  /** The client of the ledger that this tab began, if it did. */
  #begun = "";

  /**
   * @param {Store} storage @param {string} key @param {Values} start The baseline of a new ledger.
   * @param {(cause: unknown) => Values} onDamage Gives the baseline to go on from.
   */
  constructor(storage, key, start, onDamage) {
    this.#storage = storage;
    this.#key = key;
    this.#start = start;
    this.#onDamage = onDamage;
  }

  /** The stored ledger, if there is a sound one. It changes nothing. */
  peek() {
    try {
      return Ledger.parse(this.#storage.getItem(this.#key) ?? "");
    } catch {
      return null;
    }
  }

  /**
   * Reads the ledger afresh, lets `change` work on it, and stores it. If that throws, nothing has changed.
   * @template T @param {(ledger: Ledger) => T} change
   */
  update(change) {
    const stored = this.#storage.getItem(this.#key);
    const ledger = this.#read(stored);
    const result = change(ledger);
    const text = String(ledger);
    // A tab with nothing to say writes nothing, so it cannot overwrite what another is writing.
    if (text !== stored) this.#storage.setItem(this.#key, text);
    this.#copy = text;
    return result;
  }

  /** @param {string | null} stored */
  #read(stored) {
    const copy = this.#copy ? Ledger.parse(this.#copy) : null;
    if (stored === null) return copy ?? this.#begin();
    let ledger;
    try {
      ledger = Ledger.parse(stored);
    } catch (cause) {
      return copy ?? Object.assign(new Ledger(), { client: AFTER_DAMAGE + randomID(), baseline: this.#onDamage(cause) });
    }
    if (copy?.client === ledger.client) {
      if (copy.n > ledger.n) return copy; // A tab that was behind wrote last.
      if (!ledger.epoch) ledger.inherit(copy);
    } else if (copy?.client === this.#begun && !ledger.client.startsWith(AFTER_DAMAGE)) {
      ledger.absorb(copy, this.#start); // Two tabs each began a ledger, and the other's was stored last.
    }
    return ledger;
  }

  #begin() {
    const ledger = Object.assign(new Ledger(), { baseline: new Map(this.#start) });
    this.#begun = ledger.client;
    return ledger;
  }
}
