// One map in memory, kept current by folding in its stream, so that a change costs no request.

import { COUNTRY_DEPTH, pathOf } from "./grid.js";

export class MapModel {
  /** @param {import("../../client.js").MapView} view */
  constructor(view) {
    this.depth = pathOf(view.key).length;
    this.width = view.width;
    this.height = view.height;
    this.cities = view.cities;
    this.capacity = view.cities + view.free;
    this.cells = new Map(view.cells.map((cell) => [cell.key, cell]));
    /** The event as of which the view was read. */
    this.readAt = view.seq;
    /** The latest event that this map reflects. */
    this.seq = view.seq;
  }

  /** The key of the cell that a city lies in. @param {string} cityKey */
  cellKey(cityKey) {
    return cityKey.split("_", this.depth + 2).join("_");
  }

  /** @param {import("../../client.js").Change} change */
  apply({ seq, type, key, owner, name }) {
    if (seq <= this.seq) return;
    this.seq = seq;
    const growth = Number(type === "city_placed") - Number(type === "city_removed");
    this.cities += growth;
    const cell = this.cells.get(this.cellKey(key));
    if (this.depth < COUNTRY_DEPTH) {
      if (cell) Object.assign(cell, { cities: (cell.cities ?? 0) + growth, free: (cell.free ?? 0) - growth });
    } else if (growth < 0) {
      this.cells.delete(key);
    } else if (growth > 0 || cell) {
      const [x, y] = pathOf(key)[COUNTRY_DEPTH];
      this.cells.set(key, { key, x, y, owner, name: name === undefined ? cell?.name : name });
    }
  }
}
