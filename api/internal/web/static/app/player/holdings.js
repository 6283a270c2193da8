// What a player has: cities, stats with their ranks, and records.

import { html, playerText } from "../dom.js";
import { cityName, whole } from "../format.js";
import { foldedJSON, listCard, rowText } from "../lists.js";
import { mapLink, pageLink } from "../router.js";
import { session } from "../session.js";
import { nullIfNotFound, playerPath, readPlayer } from "./reads.js";
/** @import { Poller } from "../polling.js" */

/** With the other cards' reads, this stays below the 64 requests that a socket may have unanswered. */
const PAGE_SIZE = 10;

/** @type {Record<string, string>} The boards of a stat, by their period. */
const BOARDS = { "": "of all time", day: "today", week: "this week", month: "this month" };

/** @param {Poller} poller @param {string} id */
export function citiesCard(poller, id) {
  const { signal } = poller;
  return listCard(poller, {
    id: "cities",
    title: "Cities",
    empty: "This player has no city.",
    async read(after) {
      const { cities: keys, next, cities_hidden } = await readPlayer(id, { after, limit: PAGE_SIZE }, signal);
      const cities = await Promise.all(keys.map((key) => session.world.city(key, { signal })));
      const items = cities.flatMap((city) => (city?.owner === id ? [{ key: city.key, name: city.name, ...city.position }] : []));
      return { items, next, note: cities_hidden ? "This world hides where other players’ cities are." : undefined };
    },
    row: ({ key, name, x, y }) => [html("strong", {}, html("a", { href: mapLink(key) }, playerText(cityName(name)))), html("span", { class: "quiet" }, `${x}, ${y}`)],
  }).element;
}

/** @param {Poller} poller @param {string} id */
export function statsCard(poller, id) {
  const { signal } = poller;
  return listCard(poller, {
    id: "stats",
    title: "Stats and ranks",
    empty: "This world shows no stats.",
    async read(after) {
      const [{ stats }, settings] = await Promise.all([readPlayer(id, { limit: 1 }, signal), session.settings(signal)]);
      const names = Object.keys(stats).sort().filter((name) => name > (after ?? ""));
      const shown = names.slice(0, PAGE_SIZE);
      const items = await Promise.all(shown.map(async (name) => ({ name, value: stats[name], ranks: await ranksOf(id, name, settings.stats[name], signal) })));
      return { items, next: names.length > PAGE_SIZE ? shown.at(-1) : undefined };
    },
    row: ({ name, value, ranks }) => [
      rowText(
        [playerText(name)],
        ...ranks.map(({ period, rank }) => html("a", { href: pageLink("stats", "", { board: name, period, around: id }) }, `Rank ${whole(rank)} ${BOARDS[period]}`)),
      ),
      html("strong", {}, whole(value)),
    ],
  }).element;
}

/**
 * @param {string} id @param {string} stat @param {import("../session.js").Settings["stats"][string] | undefined} declared
 * @param {AbortSignal} signal
 */
async function ranksOf(id, stat, declared, signal) {
  if (!declared || (declared.private && !session.isStaff)) return [];
  const ranks = [];
  for (const period of [...(declared.leaderboard ? [""] : []), ...(declared.periods ?? [])]) {
    const board = await session.world.rankings(stat, { period: period || undefined, around: id, limit: 1, signal }).catch(nullIfNotFound);
    if (board) ranks.push({ period, rank: board.entries[0].rank });
  }
  return ranks;
}

/** @param {Poller} poller @param {string} id */
export function recordsCard(poller, id) {
  return listCard(poller, {
    id: "records",
    title: "Records",
    empty: "This player owns no record.",
    async read(after) {
      /** @type {{records: import("../../client.js").GameRecord[], next?: string}} */
      const { records, next } = await session.world.request("GET", playerPath(id, "records"), { query: { after, limit: PAGE_SIZE }, signal: poller.signal });
      return { items: records, next };
    },
    row: ({ collection, key, version, data }) => [rowText([playerText(key)], ["In ", playerText(collection)], `changed at event ${whole(version)}`), foldedJSON("Data", data)],
  }).element;
}
