// Loads the maps one level below the one in view, so that each cell can show where its cities lie.

import { session } from "../session.js";
import { pause } from "../timing.js";
import { COUNTRY_DEPTH } from "./grid.js";
import { MapModel } from "./model.js";

/** Previews are an ornament: on a grid with more cells than this, a map has shading alone. */
const MOST_CELLS = 225;
const MOST_MARKS = 100_000;
const PARALLEL_READS = 3;
const REST_AFTER_FAILURE_MS = 2_000;

/** @typedef {{model: MapModel, outline?: string, source: MapModel}} Preview `source` is the map it was read for. */

export class Previews {
  /** @type {Map<string, Preview>} In the order of reading, oldest first. */
  #previews = new Map();
  /** @type {Set<string>} */
  #reading = new Set();
  /** @type {MapModel | undefined} */
  #parent;
  /** @type {number | undefined} */
  #at;
  #grid;
  #signal;
  #onLoad;

  /** @param {import("./grid.js").Grid} grid @param {AbortSignal} signal @param {() => void} onLoad */
  constructor(grid, signal, onLoad) {
    this.#grid = grid;
    this.#signal = signal;
    this.#onLoad = onLoad;
  }

  /** Brings the previews in line with a map, keeping the old ones meanwhile. @param {MapModel} parent @param {number} [at] */
  follow(parent, at) {
    if (parent.depth >= COUNTRY_DEPTH || parent.cells.size > MOST_CELLS) return;
    const [columns, rows] = this.#grid.sizes[parent.depth + 1];
    if (parent.cells.size * columns * rows > MOST_MARKS) return;
    this.#parent = parent;
    this.#at = at;
    this.#readMore();
  }

  /** @param {import("../../client.js").Change} change */
  apply(change) {
    const preview = this.#parent && this.#previews.get(this.#parent.cellKey(change.key));
    if (!preview) return;
    preview.model.apply(change);
    preview.outline = undefined;
  }

  /** An SVG path in a unit square. @param {string} key */
  outline(key) {
    const preview = this.#previews.get(key);
    return preview ? (preview.outline ??= trace(preview.model)) : "";
  }

  #readMore() {
    const parent = this.#parent;
    if (!parent || this.#signal.aborted || this.#reading.size >= PARALLEL_READS) return;
    const unread = [...parent.cells.keys()].filter((key) => !this.#previews.has(key));
    [...unread, ...this.#previews.keys()]
      .filter((key) => !this.#reading.has(key) && this.#isStale(key, parent))
      .slice(0, PARALLEL_READS - this.#reading.size)
      .forEach((key) => this.#read(key, parent));
  }

  /** @param {string} key @param {MapModel} parent */
  #isStale(key, parent) {
    const cities = parent.cells.get(key)?.cities;
    const preview = this.#previews.get(key);
    if (!cities) return false;
    if (preview?.source !== parent) return true;
    // A change that came while the preview was on its way is missing from it.
    return !this.#at && preview.model.cities !== cities && preview.model.readAt < parent.seq;
  }

  /** @param {string} key @param {MapModel} source */
  async #read(key, source) {
    this.#reading.add(key);
    try {
      const model = new MapModel(await session.world.map(key, { at: this.#at, signal: this.#signal }));
      this.#previews.delete(key);
      this.#previews.set(key, { model, source });
      this.#onLoad();
    } catch {
      await pause(REST_AFTER_FAILURE_MS); // The map's own stream tells the visitor of an outage.
    }
    this.#reading.delete(key);
    this.#readMore();
  }
}

/** Draws a square for each settled cell, larger the fuller it is. @param {MapModel} model */
function trace({ cells, width, height }) {
  let outline = "";
  for (const { x, y, cities, free = 0 } of cells.values()) {
    if (cities === 0) continue;
    const side = cities === undefined ? 0.7 : 0.14 + 0.8 * Math.sqrt(cities / (cities + free));
    const margin = (1 - side) / 2;
    const [left, top, across, down] = [(x + margin) / width, (y + margin) / height, side / width, side / height].map((n) => n.toFixed(4));
    outline += `M${left} ${top}h${across}v${down}h-${across}z`;
  }
  return outline;
}
