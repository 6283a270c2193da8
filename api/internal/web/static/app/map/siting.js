// Chooses where a new city goes. Left to itself the server takes the first free spot, in a far corner.

import { session } from "../session.js";
import { hasCode } from "../states.js";
import { COUNTRY_DEPTH, SPOT_DEPTH, keyOf } from "./grid.js";

/** @typedef {import("./grid.js").Path} Path */

/** How many spots away a neighbor may be. */
const REACH = 7;

/** The key of a country inside a place that has both cities and room, or of the nearest thing to one. @param {Path} path */
export async function amongOthers(path) {
  let key = keyOf(path);
  for (let depth = path.length; depth < COUNTRY_DEPTH; depth++) {
    const settled = (await session.world.map(key)).cells.filter(({ cities, free }) => cities && free);
    if (settled.length === 0) break;
    key = settled[Math.floor(Math.random() * settled.length)].key;
  }
  return key;
}

/**
 * The key of the free spot that is nearest to another, across any border, or of its country if none is in reach.
 * @param {import("./grid.js").Grid} grid @param {Path} spot
 * @param {Set<string>} refused Spots that are known to be taken, though the world may hide their cities.
 */
export async function nextTo(grid, spot, refused) {
  const center = grid.rectangle(spot);
  const [columns, rows] = grid.span(0);
  const [x, y] = [Math.max(0, center.x - REACH), Math.max(0, center.y - REACH)];
  const [width, height] = [Math.min(columns, center.x + REACH + 1) - x, Math.min(rows, center.y + REACH + 1) - y];
  const cities = await session.world.area({ x, y, width, height }).catch((error) => (hasCode(error, "forbidden") ? [] : Promise.reject(error)));
  const taken = new Set([...refused, ...cities.map(({ key }) => key)]);
  const around = Array.from({ length: width * height }, (_, index) => {
    const [column, row] = [x + (index % width), y + Math.floor(index / width)];
    return { key: keyOf(grid.locate(column, row, SPOT_DEPTH) ?? spot), distance: Math.hypot(column - center.x, row - center.y) };
  });
  return around.sort((a, b) => a.distance - b.distance).find(({ key }) => !taken.has(key))?.key ?? keyOf(spot.slice(0, COUNTRY_DEPTH));
}
