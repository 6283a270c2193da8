// What an auditor must know of the log and no map's stream tells: how long it is, and when text leaves it.

import { noteName } from "../names.js";
import { session } from "../session.js";
import { freshness } from "../status.js";
import { pause, whileVisible } from "../timing.js";

const REST_MS = 2_000;

/**
 * @typedef {object} Listener
 * @property {() => void} onGrowth
 * @property {(player?: string) => void} onRewrite What was read of the past no longer holds: a player's text
 *   was erased or, with no player, the world was restored.
 * @property {(error: unknown) => void} onError
 */

export class LogWatch {
  /** The newest event that is known. */
  latest = 1;
  #signal;
  #listener;

  /** @param {AbortSignal} signal @param {Listener} listener */
  constructor(signal, listener) {
    this.#signal = signal;
    this.#listener = listener;
    this.#watchErasures();
    whileVisible(signal, async (visible) => {
      for (; !visible.aborted; await pause(REST_MS)) await this.look();
    });
  }

  /** Asks how long the log is now. If that fails, the length that is known still stands. */
  async look() {
    const view = await session.world.map("Map", { signal: this.#signal }).catch(() => undefined);
    if (!view || view.seq <= this.latest) return;
    this.latest = view.seq;
    this.#listener.onGrowth();
  }

  /** Notes that the log is at least this long. @param {number} seq */
  note(seq) {
    this.latest = Math.max(this.latest, seq);
  }

  #watchErasures() {
    const report = freshness(this.#signal);
    session.world.watchEvents({ type: "player_erased" }, {
      signal: this.#signal,
      onStatus: (status) => report(status === "live"),
      onError: this.#listener.onError,
      onEvent: ({ player }) => {
        noteName(player, undefined);
        this.#listener.onRewrite(player);
      },
      onReset: () => {
        this.latest = 1;
        this.#listener.onRewrite();
        this.look();
      },
    });
  }
}
