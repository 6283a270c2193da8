// What one leaderboard shows: a page of it, the visitor's own rank, and whatever is wrong.

import { html, setText } from "../dom.js";
import { whole } from "../format.js";
import { displayName } from "../names.js";
import { session } from "../session.js";
import { rankTable } from "./table.js";

/** @typedef {import("./boards.js").Board} Board @typedef {import("./standings.js").Standings} Standings */

/** @param {Board} board */
export function boardView(board) {
  const [page, neighbours] = [rankTable(`Leaderboard of ${board.stat}`, board), rankTable("Your neighbours on the leaderboard", board)];
  const [note, problem, ownRank] = [html("p", { class: "quiet" }, "Loading…"), html("p", { class: "problem", role: "status" }), html("p")];
  const own = html("div", { class: "own", hidden: true }, ownRank, neighbours.element);
  const element = html("div", { class: "standings loading" }, problem, note, page.element, own);

  /** @param {string} text @param {string} state */
  function showProblem(text, state) {
    setText(problem, text);
    element.className = `standings ${state}`;
  }

  return {
    element,

    /** @param {Standings} standings */
    draw(standings) {
      showProblem("", "");
      setText(note, describePage(board, standings));
      page.draw(standings.lines, standings.own);
      neighbours.draw(standings.lines.some(({ id }) => id === standings.own) ? [] : standings.nearOwn, standings.own);
      setText(ownRank, describeOwnRank(board, standings));
      own.hidden = session.isStaff;
    },

    /** @param {string} reason */
    refuse(reason) {
      showProblem(reason, "");
      setText(note, "");
      page.draw([]);
      own.hidden = true;
    },

    markStale() {
      showProblem("This board could not be refreshed, and will be tried again.", "stale");
    },
  };
}

/** @param {Board} board @param {Standings} standings */
function describePage({ of, after, around }, { lines, period }) {
  const isSoughtMissing = around && !lines.some(({ id }) => id === around);
  const sentences = [
    period && `Gains during ${period} (UTC).`,
    of === "clans" && "Each clan has the sum of its present members.",
    isSoughtMissing && `“${of === "clans" ? around : displayName(around)}” is not on this board.`,
    lines.length === 0 && (after ? "The board ends before this page." : `${of === "clans" ? "No clan" : "Nobody"} has scored${period ? " in it" : " yet"}.`),
  ];
  return sentences.filter(Boolean).join(" ");
}

/** @param {Board} board @param {Standings} standings */
function describeOwnRank({ of }, { own, nearOwn }) {
  if (!session.player) return "Sign in as a player to see your own rank.";
  if (!own) return "You are not in a clan.";
  const rank = nearOwn.find(({ id }) => id === own)?.rank;
  if (of === "clans") return rank ? `Your clan’s rank is ${whole(rank)}.` : "Your clan is not on this board.";
  return rank ? `Your rank is ${whole(rank)}.` : "You are not on this board.";
}
