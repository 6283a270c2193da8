// Keeps the parts of a page current by reading them again, for data that no stream carries.

import { refresher } from "./refresh.js";
import { explain, hasCode } from "./states.js";
import { freshness, showConnection } from "./status.js";
import { whileVisible } from "./timing.js";

const POLL_MS = 3_000;
const REST_MS = 100;
/** While a read has taken longer than this, the page is not "Live". */
const SLOW_MS = 5_000;

export class Poller {
  /** @type {(() => unknown)[]} */
  #parts = [];
  #fail;

  /** @param {AbortSignal} signal Ends the polling. @param {(error: unknown) => void} fail Told when the token is no longer accepted. */
  constructor(signal, fail) {
    this.signal = signal;
    this.#fail = fail;
    whileVisible(signal, (visible) => {
      showConnection("connecting");
      const timer = setInterval(this.refresh, POLL_MS);
      visible.addEventListener("abort", () => clearInterval(timer));
      this.refresh();
    });
  }

  /** Reads every part now, as after a write. */
  refresh = () => {
    for (const part of this.#parts) part();
  };

  /**
   * Adds a part, and reads it.
   * @param {() => Promise<unknown>} read It also draws. @param {HTMLElement} problem Says why the last read failed.
   * @returns {() => unknown} Reads this part alone.
   */
  add(read, problem) {
    const reportPrompt = freshness(this.signal);
    const timedRead = async () => {
      const slow = setTimeout(reportPrompt, SLOW_MS, false);
      try {
        await read();
      } finally {
        clearTimeout(slow);
        reportPrompt(true);
      }
      problem.textContent = "";
      if (!this.signal.aborted) showConnection("live");
    };
    const part = refresher(this.signal, REST_MS, timedRead, (error) => {
      if (hasCode(error, "unauthenticated")) return this.#fail(error);
      problem.textContent = explain(error);
      showConnection("reconnecting");
    });
    this.#parts.push(part);
    queueMicrotask(part);
    return part;
  }
}
