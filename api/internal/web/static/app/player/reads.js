// The reads that several parts of a player's page share.

import { whole } from "../format.js";
import { session } from "../session.js";
import { hasCode } from "../states.js";

/** The longest page that the API gives. */
export const MOST_COUNTED = 1_000;

/** Whether a URL can name a player so. @param {string} text */
export const isPlayerID = (text) => /^[^/\p{Cc}]{1,64}$/u.test(text) && text !== "." && text !== "..";

/** @param {string} id @param {string} [part] */
export const playerPath = (id, part) => `/v1/players/${encodeURIComponent(id)}${part ? `/${part}` : ""}`;

/**
 * @param {string} id @param {{limit: number, after?: string}} query Pages the cities. @param {AbortSignal} signal
 * @returns {Promise<import("../../client.js").Player>}
 */
export const readPlayer = (id, query, signal) => session.world.request("GET", playerPath(id), { query, signal });

/** Any id is a player, so this is how a mistyped one shows. @param {import("../../client.js").Player} player */
export function isBlank({ name, clan, banned, cities, stats }) {
  return !name && !clan && !banned && cities.length === 0 && Object.values(stats).every((value) => value === "0");
}

/** Counts a list from its first page. @param {unknown[]} items @param {unknown} next */
export const countOf = (items, next) => `${whole(items.length)}${next ? " or more" : ""}`;

/** @param {unknown} error */
export function nullIfNotFound(error) {
  if (hasCode(error, "not_found")) return null;
  throw error;
}
