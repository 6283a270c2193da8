// What the page has seen of the totals since it was opened.

import { StatsHistory } from "./history.js";
import { valueOf } from "./measures.js";

/**
 * @typedef {import("./measures.js").Measure} Measure @typedef {import("./measures.js").Totals} Totals
 * @typedef {import("./measures.js").Fraction} Fraction
 */

export const RANGES = new Map([
  ["hour", { label: "Hour", lengthMs: 3_600_000 }],
  ["day", { label: "Day", lengthMs: 86_400_000 }],
  ["all", { label: "All time", lengthMs: Infinity }],
]);

const TRANSIT_MS = 500;

export class Recorder {
  /** @type {Totals | undefined} Those of the latest push. */
  totals;
  #signal;
  #onLoad;
  /** @type {Map<string, StatsHistory>} By range. */
  #histories = new Map();
  /** Aborts when pushes may have been missed. */
  #unbroken = new AbortController();
  /** @type {Map<string, Fraction>} */
  #firstValues = new Map();

  /** @param {AbortSignal} signal @param {() => void} onLoad Called when a series has arrived or failed. */
  constructor(signal, onLoad) {
    this.#signal = signal;
    this.#onLoad = onLoad;
  }

  /** @param {Totals} totals Those of a push. @param {number} intervalMs The least time between two pushes. */
  add(totals, intervalMs) {
    if (this.#unbroken.signal.aborted) {
      this.#unbroken = new AbortController();
      this.#histories.clear(); // The server knows what happened in the gap.
    }
    this.totals = totals;
    for (const history of this.#histories.values()) history.add(totals, intervalMs + TRANSIT_MS);
  }

  /** Carries the charts on to the present, unless the totals may have moved unseen. */
  tick() {
    if (!this.totals || this.#unbroken.signal.aborted) return;
    for (const history of this.#histories.values()) history.add(this.totals);
  }

  /** Holds the charts still until the next push. */
  interrupt() {
    this.#unbroken.abort();
  }

  /** @param {string} range @param {Totals} totals The present ones. */
  history(range, totals) {
    const { lengthMs = Infinity } = RANGES.get(range) ?? {};
    const history = this.#histories.get(range) ?? new StatsHistory(lengthMs, totals, AbortSignal.any([this.#signal, this.#unbroken.signal]), this.#onLoad);
    this.#histories.set(range, history);
    return history;
  }

  /** Keeps the first value that each measure has. @param {Measure[]} measures @param {Totals} totals */
  noteFirstValues(measures, totals) {
    for (const measure of measures) {
      const value = this.firstValue(measure) ?? valueOf(measure, totals);
      if (value) this.#firstValues.set(keyOf(measure), value);
    }
  }

  /** @param {Measure} measure */
  firstValue(measure) {
    return this.#firstValues.get(keyOf(measure));
  }
}

/** A figure that is declared anew under its old name is another figure. @param {Measure} measure */
function keyOf({ of, per }) {
  return JSON.stringify([of, per]);
}
