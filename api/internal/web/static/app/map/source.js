// Feeds the page one map: live from its stream, or as it was at some event.

import { session } from "../session.js";
import { hasCode } from "../states.js";
import { showConnection } from "../status.js";
import { whileVisible } from "../timing.js";
import { watchHiddenMap } from "./hidden.js";
import { MapModel } from "./model.js";
import { Previews } from "./previews.js";

/**
 * @typedef {object} Listener
 * @property {() => void} onModel The model was read afresh.
 * @property {(change: import("../../client.js").Change) => void} onChange A change was folded into it.
 * @property {() => void} onPreview
 * @property {(error: unknown) => void} onError
 */

export class MapSource {
  /** @type {MapModel | undefined} */
  model;
  /** @type {number | undefined} */
  at;
  #life = new AbortController();
  /** @type {AbortController | undefined} */
  #reading;
  #grid;
  #listener;

  /** @param {import("./grid.js").Grid} grid @param {string} key @param {Listener} listener */
  constructor(grid, key, listener) {
    this.key = key;
    this.previews = new Previews(grid, this.#life.signal, listener.onPreview);
    this.#grid = grid;
    this.#listener = listener;
  }

  /** Moves to an event, or to the present. A read of the past resolves when it is shown. @param {number} [at] */
  async seek(at) {
    if (this.#reading && at === this.at) return;
    this.#reading?.abort();
    this.#reading = new AbortController();
    this.at = at;
    const { signal } = this.#reading;
    if (!at) return whileVisible(signal, (visible) => this.#watch(visible));
    showConnection("past");
    try {
      this.#replace(await session.world.map(this.key, { at, signal }));
    } catch (error) {
      if (!signal.aborted) this.#listener.onError(error);
    }
  }

  close() {
    this.#reading?.abort();
    this.#life.abort();
  }

  /** @param {AbortSignal} signal */
  #watch(signal) {
    if (session.mapIsHidden) return watchHiddenMap(this.#grid, this.key, signal, (view) => this.#replace(view), this.#listener.onError);
    session.world.watchMap(this.key, {
      signal,
      onStatus: showConnection,
      onError: (error) => {
        if (!hasCode(error, "forbidden")) return this.#listener.onError(error);
        session.mapIsHidden = true; // The setting has changed since the page read it.
        this.#watch(signal);
      },
      onView: (view) => {
        if (view && view.level !== "city") this.#replace(view);
        else this.#listener.onError(new Error("This map no longer exists."));
      },
      onChange: (change) => {
        if (!this.model) return;
        this.model.apply(change);
        this.previews.apply(change);
        this.#listener.onChange(change);
      },
    });
  }

  /** @param {import("../../client.js").MapView} view */
  #replace(view) {
    this.model = new MapModel(view);
    this.#listener.onModel();
  }
}
