// Finds a player by how their name begins, or by their whole id.

import { html, playerText } from "../dom.js";
import { icon } from "../icons.js";
import { listCard, rowText } from "../lists.js";
import { noteName, playerLink } from "../names.js";
import { pageLink } from "../router.js";
import { session } from "../session.js";
import { isBlank, isPlayerID, readPlayer } from "./reads.js";

/** @typedef {{id: string, name?: string, blank?: boolean}} Match */

const PAGE_SIZE = 20;

/** @param {import("../polling.js").Poller} poller @param {string} wanted */
export function searchContent(poller, wanted) {
  const input = html("input", { name: "q", type: "search", value: wanted, maxlength: 64, autocomplete: "off", autocapitalize: "off", "aria-label": "Name or id", placeholder: "Name or id" });
  const results = listCard(poller, {
    id: "matches",
    title: "Matches",
    empty: "Nobody matches. A player who has no name is found by their whole id.",
    read: (after) => find(input.value.trim(), after, poller.signal),
    row: ({ id, blank }) => [
      blank
        ? rowText([html("a", { href: pageLink("player", id) }, "Open the id “", playerText(id), "”")], "It has no name, clan, city or stats to show")
        : rowText([playerLink(id)], ["Id ", playerText(id)]),
    ],
  });
  input.addEventListener("input", () => {
    // Typing adds no step to Back, and Back from a player returns to these matches.
    history.replaceState(null, "", pageLink("player", "", { q: input.value.trim() }));
    results.restart();
  });
  input.addEventListener("keydown", ({ key, isComposing }) => key === "Enter" && !isComposing && results.element.querySelector("a")?.click());
  return [
    html("header", { class: "page-heading" }, html("h1", {}, "Players"), session.player && html("a", { href: pageLink("player", session.player) }, "Your page")),
    html("div", { class: "stack player-search" }, html("label", { role: "search" }, icon("search"), input), results.element),
  ];
}

/**
 * @param {string} text @param {string | undefined} after @param {AbortSignal} signal
 * @returns {Promise<import("../lists.js").ListPage<Match>>}
 */
async function find(text, after, signal) {
  const [{ players, next }, exact] = await Promise.all([
    session.world.findPlayers(text, { after, limit: PAGE_SIZE, signal }),
    !after && isPlayerID(text) ? readPlayer(text, { limit: 1 }, signal) : undefined,
  ]);
  /** @type {Match[]} */
  const items = players.filter(({ id }) => id !== exact?.id);
  if (exact && isBlank(exact)) items.push({ id: exact.id, blank: true });
  else if (exact) items.unshift({ id: exact.id, name: exact.name });
  for (const { id, name } of items) noteName(id, name);
  return { items, next, note: text ? undefined : "No player has taken a name yet. Type a player’s whole id, or follow a link from the map." };
}
