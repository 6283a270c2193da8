// Reads a page of a leaderboard, and the visitor's own place on it.

import { noteName } from "../names.js";
import { session } from "../session.js";
import { hasCode } from "../states.js";

/**
 * @typedef {import("./boards.js").Board} Board @typedef {import("../../client.js").Rankings} Rankings
 * @typedef {{id: string, rank: number, value: string}} Line Of a player or a clan.
 * @typedef {object} Standings
 * @property {Line[]} lines The top of the board if the one to stand in the middle is not on it.
 * @property {string} [period] Its name, such as 2030-W20.
 * @property {string} [next]
 * @property {string} [own] The visitor's id, or their clan's.
 * @property {Line[]} nearOwn Empty if they are not on the board.
 */

const PAGE_LENGTH = 10;
const NEIGHBOURS = 2;

/** @param {Board} board @param {AbortSignal} signal @returns {Promise<Standings>} */
export async function readStandings({ stat, period, of, after, around }, signal) {
  const ofClans = of === "clans";
  /** @param {{after?: string, around?: string, limit: number}} place */
  const read = (place) => session.world.rankings(stat, { period: period || undefined, of: ofClans ? "clans" : undefined, ...place, signal });
  /** @param {string} id @param {number} limit */
  const readAround = (id, limit) => read({ around: id, limit }).catch(undefinedIfNotFound);

  const page = (around && (await readAround(around, PAGE_LENGTH))) || (await read({ after: after || undefined, limit: PAGE_LENGTH }));
  const lines = linesOf(page);
  const own = ofClans ? await readOwnClan(signal) : session.player;
  const isOnPage = lines.some(({ id }) => id === own);
  const nearOwn = own && !isOnPage ? linesOf(await readAround(own, 2 * NEIGHBOURS + 1)) : [];
  return { lines, period: page.period, next: page.next, own, nearOwn: isOnPage ? lines : nearOwn };
}

/** @param {AbortSignal} signal */
async function readOwnClan(signal) {
  const player = session.player ? await session.world.player(session.player, { signal }).catch(undefinedIfNotFound) : undefined;
  return player?.clan ?? undefined;
}

/** @param {Rankings | undefined} page @returns {Line[]} */
function linesOf(page) {
  return (page?.entries ?? []).map(({ player, name, clan = "", rank, value }) => {
    if (player) noteName(player, name);
    return { id: player ?? clan, rank, value };
  });
}

/** @param {unknown} error */
function undefinedIfNotFound(error) {
  if (hasCode(error, "not_found")) return undefined;
  throw error;
}
