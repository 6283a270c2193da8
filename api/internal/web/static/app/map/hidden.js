// A map in a world that hides others' cities. It has no stream, so it is read again from time to time.

import { CadastreError } from "../../client.js";
import { session } from "../session.js";
import { showConnection } from "../status.js";
import { pause } from "../timing.js";
import { COUNTRY_DEPTH, keyOf, pathOf } from "./grid.js";
import { citiesOf } from "./holdings.js";

/** @typedef {import("../../client.js").MapView} MapView @typedef {import("./grid.js").Grid} Grid */

const REST_MS = 3_000;

/**
 * Calls `onView` after every read, since a city's data may have changed where the map looks the same.
 * @param {Grid} grid @param {string} key @param {AbortSignal} signal
 * @param {(view: MapView) => void} onView @param {(error: unknown) => void} onError
 */
export async function watchHiddenMap(grid, key, signal, onView, onError) {
  for (; !signal.aborted; await pause(REST_MS)) {
    try {
      onView(await (pathOf(key).length < COUNTRY_DEPTH ? session.world.map(key, { signal }) : readCountry(grid, key, signal)));
      showConnection("live");
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof CadastreError && error.temporary)) return onError(error);
      showConnection("reconnecting");
    }
  }
}

/**
 * Makes a country's view from its counts in the region, and the visitor's own cities in it.
 * @param {Grid} grid @param {string} key @param {AbortSignal} signal @returns {Promise<MapView>}
 */
async function readCountry(grid, key, signal) {
  const region = await session.world.map(keyOf(pathOf(key).slice(0, -1)), { signal });
  const { cities = 0, free = 0 } = region.cells.find((cell) => cell.key === key) ?? {};
  const held = [];
  for await (const spot of session.player ? citiesOf(session.player, { after: key, signal }) : []) {
    if (!spot.startsWith(`${key}_`)) break;
    held.push(spot);
  }
  const own = await Promise.all(held.map((spot) => session.world.city(spot, { signal })));
  const cells = own.flatMap((city) => {
    if (!city) return [];
    const [x, y] = pathOf(city.key)[COUNTRY_DEPTH];
    return [{ key: city.key, x, y, owner: city.owner, name: city.name }];
  });
  const [width, height] = grid.sizes[COUNTRY_DEPTH];
  return { ...region, key, level: "country", width, height, cities, free, cells };
}
