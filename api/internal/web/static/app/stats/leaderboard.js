// The leaderboard that the address names, with the controls that choose another.

import { CadastreError } from "../../client.js";
import { fill, html } from "../dom.js";
import { capitalized } from "../format.js";
import { explain } from "../states.js";
import { choose } from "./address.js";
import { boardAt, nearestBoard, periodsOf, rankedStats, whyMissing } from "./boards.js";
import { boardView } from "./boardview.js";
import { dropdown, switcher } from "./controls.js";
import { poll } from "./poll.js";
import { readStandings } from "./standings.js";
import { privateMark } from "./tiles.js";

/** @typedef {import("./boards.js").Board} Board */

/** @param {AbortSignal} signal */
export function leaderboardCard(signal) {
  let ranked = rankedStats({});
  let board = boardAt(new URLSearchParams(), ranked);
  let followed = { key: "", life: new AbortController() };
  let next = "";

  /** @param {Partial<Board>} changes */
  const change = (changes) => choose(nearestBoard({ ...board, ...changes }, ranked));
  const stats = dropdown("board", "Stat", (stat) => change({ stat }));
  const periods = dropdown("period", "Period", (period) => change({ period }));
  const kinds = switcher("Who is ranked", [["players", "Players"], ["clans", "Clans"]], (of) => change({ of }));
  const toTop = html("button", { type: "button", class: "button", click: () => change({}) }, "To the top");
  const toNext = html("button", { type: "button", class: "button", click: () => next && choose({ after: next, around: "" }) }, "Next");
  const mark = privateMark();
  const content = html("div");
  const element = html(
    "section",
    { class: "card leaderboard" },
    html("header", {}, html("h2", {}, "Leaderboard", mark), kinds.element),
    html("div", { class: "pickers" }, stats.element, periods.element),
    content,
    html("div", { class: "actions" }, toTop, toNext),
  );

  function showControls() {
    const settings = ranked.get(board.stat) ?? {};
    stats.show([...ranked.keys()].map((stat) => [stat, capitalized(stat)]), board.stat);
    periods.show(periodsOf(settings, board.of), board.period);
    kinds.show(board.of);
    kinds.element.hidden = !settings.clans || periodsOf(settings, "players").length === 0;
    mark.hidden = !settings.private;
    element.hidden = !board.stat;
  }

  /** @param {string} cursor Of the next page, if there is one. */
  function showPaging(cursor) {
    const isAtTop = !board.after && !board.around;
    next = cursor;
    toTop.ariaDisabled = String(isAtTop);
    toNext.ariaDisabled = String(!next);
    toTop.hidden = toNext.hidden = isAtTop && !next;
  }

  /** Another board's lines never stand under these controls, so the view is new. @param {AbortSignal} life */
  function follow(life) {
    const view = boardView(board);
    fill(content, view.element);
    next = "";
    /** @param {AbortSignal} visible */
    async function read(visible) {
      try {
        const standings = await readStandings(board, visible);
        visible.throwIfAborted();
        view.draw(standings);
        showPaging(standings.next ?? "");
      } catch (error) {
        if (visible.aborted || !(error instanceof CadastreError) || error.temporary) throw error;
        view.refuse(explain(error));
        showPaging("");
      }
    }
    poll(life, read, view.markStale);
  }

  showPaging("");
  return {
    element,

    /** @param {URLSearchParams} params @param {import("../session.js").Settings} settings */
    show(params, settings) {
      ranked = rankedStats(settings.stats);
      board = boardAt(params, ranked);
      showControls();
      const missing = whyMissing(board, ranked);
      const key = JSON.stringify([board, missing]);
      if (key === followed.key) return;
      followed.life.abort();
      followed = { key, life: new AbortController() };
      if (!missing) return follow(AbortSignal.any([signal, followed.life.signal]));
      const wayOn = ranked.size > 0 && html("button", { type: "button", class: "button", click: () => change({}) }, "Show the nearest board");
      fill(content, html("div", { class: "stack" }, html("p", { class: "problem", role: "status" }, missing), wayOn));
      next = "";
      toTop.hidden = toNext.hidden = true;
    },
  };
}
