// Loads the maps one level below the one in view, so that each cell can show where its cities lie.

import { session } from "../session.js";
import { pause } from "../timing.js";
import { COUNTRY_DEPTH, pathOf } from "./grid.js";
import { MapModel } from "./model.js";
import { Relief, point } from "./relief.js";

/** Previews are an ornament: on a grid with more cells than this, a map has shading alone. */
const MOST_CELLS = 225;
const MOST_MARKS = 100_000;
const PARALLEL_READS = 4;
const REST_AFTER_FAILURE_MS = 2_000;

/**
 * @typedef {{model: MapModel, source: MapModel, at?: number}} Preview `source` is the map it was read for.
 * @typedef {{contours: {land: string, edge: string}[], marks: string}} Picture SVG paths.
 */

export class Previews {
  /** @type {Map<string, Preview>} In the order of reading, oldest first. */
  #previews = new Map();
  /** @type {Set<string>} */
  #reading = new Set();
  /** @type {Map<string, Picture>} Those that nothing has changed in or next to since they were drawn. */
  #pictures = new Map();
  /** @type {Set<string>} The cells that have changed since the relief was worked out. */
  #changed = new Set();
  /** @type {Relief | undefined} */
  #relief;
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
    for (const { key, cities } of parent.cells.values()) {
      if (!cities && this.#previews.delete(key)) this.#changed.add(key);
    }
    this.#parent = parent;
    this.#at = at;
    this.#readMore();
  }

  /** Whether some are still those of another moment. */
  get areBehind() {
    return [...this.#previews.values()].some(({ at }) => at !== this.#at);
  }

  /** @param {import("../../client.js").Change} change */
  apply(change) {
    const key = this.#parent?.cellKey(change.key) ?? "";
    const model = this.#previews.get(key)?.model;
    const before = model?.cities;
    model?.apply(change);
    if (model?.cities !== before) this.#changed.add(key);
  }

  /** The same object for as long as the cell looks the same. @param {import("../../client.js").Cell} cell */
  picture(cell) {
    const parent = this.#parent;
    if (!parent) return undefined;
    for (const key of this.#changed) this.#erase(key);
    this.#changed.clear();
    this.#relief ??= new Relief(parent, this.#grid.sizes[parent.depth + 1], (key) => this.#previews.get(key)?.model);
    const model = this.#previews.get(cell.key)?.model;
    const picture = this.#pictures.get(cell.key) ?? { contours: this.#relief.contours(cell), marks: model ? trace(model) : "" };
    this.#pictures.set(cell.key, picture);
    return picture;
  }

  /** Forgets a cell's picture, and those that its contours reach into. @param {string} key */
  #erase(key) {
    const [x, y] = pathOf(key).at(-1) ?? [0, 0];
    this.#relief = undefined;
    for (const cell of this.#parent?.cells.values() ?? []) {
      if (Math.abs(cell.x - x) <= 1 && Math.abs(cell.y - y) <= 1) this.#pictures.delete(cell.key);
    }
  }

  #readMore() {
    const parent = this.#parent;
    if (!parent || session.mapIsHidden || this.#signal.aborted || this.#reading.size >= PARALLEL_READS) return;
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
    const at = this.#at;
    try {
      const model = new MapModel(await session.world.map(key, { at, signal: this.#signal }));
      this.#previews.delete(key);
      if (this.#parent?.cells.get(key)?.cities) this.#previews.set(key, { model, source, at });
      this.#changed.add(key);
    } catch {
      // A cell with no dots is better than one with the dots of another moment.
      if (this.#previews.delete(key)) {
        this.#changed.add(key);
        this.#onLoad();
      }
      await pause(REST_AFTER_FAILURE_MS); // The map's own stream tells the visitor of an outage.
    }
    this.#reading.delete(key);
    this.#readMore();
    // Drawing after each read would slow the reading down.
    if (this.#reading.size === 0) this.#onLoad();
  }
}

/** Draws a dot for each city, or for each country that holds any, larger the fuller it is. @param {MapModel} model */
function trace({ cells, width, height }) {
  let marks = "";
  for (const { x, y, cities, free = 0 } of cells.values()) {
    if (cities === 0) continue;
    const radius = cities === undefined ? 0.33 : 0.05 + 0.45 * Math.sqrt(cities / (cities + free));
    const [left, radii] = [point((x + 0.5 - radius) / width, (y + 0.5) / height), point(radius / width, radius / height)];
    marks += `M${left}a${radii} 0 1 0 0-.1z`;
  }
  return marks;
}
