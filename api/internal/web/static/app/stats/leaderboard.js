// The top players of one stat.

import { fill, html, playerText, setText } from "../dom.js";
import { playerName, whole } from "../format.js";
import { session } from "../session.js";
import { explain } from "../states.js";

const PLACES = 10;

/** @param {string} stat @param {AbortSignal} signal */
export function leaderboardCard(stat, signal) {
  const rows = html("tbody");
  const note = html("p", { class: "quiet" }, "Loading…");
  const head = html("thead", { class: "for-readers" }, html("tr", {}, ...["Rank", "Player", stat].map((title) => html("th", {}, title))));
  return {
    element: html("section", { class: "card leaderboard" }, html("h2", {}, `Top players: ${stat}`), html("table", {}, head, rows), note),

    async refresh() {
      try {
        const entries = await session.world.leaderboard(stat, { limit: PLACES, signal });
        fill(rows, ...entries.map(row));
        setText(note, entries.length ? "" : "Nobody has scored yet.");
      } catch (error) {
        setText(note, explain(error));
      }
    },
  };
}

/** @param {import("../../client.js").LeaderboardEntry} entry */
function row({ rank, player, name, value }) {
  const mine = player === session.player;
  return html(
    "tr",
    { class: mine && "mine" },
    html("td", {}, html("span", { class: "rank", "data-rank": rank }, String(rank))),
    html("td", { title: player }, playerText(name ?? playerName(player)), mine && " (you)"),
    html("td", {}, whole(value)),
  );
}
