// Feeds the page one map: live from its stream, or as it was at some event.

import { session } from "../session.js";
import { hasCode } from "../states.js";
import { showConnection } from "../status.js";
import { whileVisible } from "../timing.js";
import { watchHiddenMap } from "./hidden.js";
import { MapModel } from "./model.js";
import { Previews } from "./previews.js";

/**
 * @typedef {number | string | undefined} Moment An event's number, a time, or the present.
 *
 * @typedef {object} Listener
 * @property {(at: number, signal: AbortSignal) => unknown} prepare Awaited before a moment of the past is shown.
 * @property {() => void} onModel The model was read afresh, or dropped.
 * @property {(change: import("../../client.js").Change) => void} onChange A change was folded into it.
 * @property {() => void} onPreview
 * @property {(error: unknown) => void} onError The map cannot be followed, or has no such moment.
 */

/** `model` and `at` change together, so whatever is labelled with `at` is of that moment. */
export class MapSource {
  /** @type {MapModel | undefined} */
  model;
  /** @type {number | undefined} The event as of which the model is, unless it is of the present. */
  at;
  /** @type {Moment} */
  asked;
  /** Whether the moment that was asked for is still on its way. */
  isLoading = true;
  /** @type {unknown} Why that moment could not be read. There is no model then. */
  failure;
  #life = new AbortController();
  /** @type {AbortController | undefined} */
  #reading;
  /** @type {Promise<void> | undefined} */
  #arrival;
  #grid;
  #listener;

  /** @param {import("./grid.js").Grid} grid @param {string} key @param {Listener} listener */
  constructor(grid, key, listener) {
    this.key = key;
    this.previews = new Previews(grid, this.#life.signal, listener.onPreview);
    this.#grid = grid;
    this.#listener = listener;
  }

  /** Moves to a moment. A read of the past resolves when it is shown or has failed. @param {Moment} moment */
  async seek(moment) {
    if (!this.#reading || moment !== this.asked) this.#start(moment);
    await this.#arrival;
  }

  /** Drops the model, and reads the same moment again. */
  reload() {
    this.model = undefined;
    this.#start(this.asked);
    this.#listener.onModel();
  }

  close() {
    this.#reading?.abort();
    this.#life.abort();
  }

  /** @param {Moment} moment */
  #start(moment) {
    this.#reading?.abort();
    this.#reading = new AbortController();
    const { signal } = this.#reading;
    this.asked = moment;
    this.isLoading = true;
    this.failure = undefined;
    showConnection(moment && this.at ? "past" : "connecting");
    this.#arrival = moment ? this.#readPast(moment, signal) : undefined;
    if (!moment) whileVisible(signal, (visible) => this.#watch(visible));
  }

  /** @param {number | string} moment @param {AbortSignal} signal */
  async #readPast(moment, signal) {
    let view;
    try {
      view = await session.world.map(this.key, { at: moment, signal });
      await this.#listener.prepare(view.seq, signal);
      signal.throwIfAborted();
    } catch (error) {
      if (!signal.aborted) this.#fail(error);
      return;
    }
    showConnection("past");
    this.asked = view.seq;
    this.#replace(view, view.seq);
  }

  /** @param {unknown} error */
  #fail(error) {
    if (["invalid", "not_found", "unauthenticated", "forbidden"].some((code) => hasCode(error, code))) return this.#listener.onError(error);
    showConnection("idle");
    this.model = this.at = undefined;
    this.isLoading = false;
    this.failure = error;
    this.#listener.onModel();
  }

  /** @param {AbortSignal} signal */
  #watch(signal) {
    showConnection("connecting");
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

  /** @param {import("../../client.js").MapView} view @param {number} [at] */
  #replace(view, at) {
    this.model = new MapModel(view);
    this.at = at;
    this.isLoading = false;
    this.#listener.onModel();
  }
}
