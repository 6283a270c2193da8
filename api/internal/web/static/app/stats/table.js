// The lines of a leaderboard as a table.

import { fill, html, playerText, setText } from "../dom.js";
import { whole } from "../format.js";
import { playerLink } from "../names.js";

/** @typedef {import("./standings.js").Line} Line */

const LONG_VALUE = 15;

/** @param {string} label @param {import("./boards.js").Board} board */
export function rankTable(label, { stat, of, around }) {
  const ofClans = of === "clans";
  const titles = ["Rank", ofClans ? "Clan" : "Player", stat].map((title) => html("th", {}, html("span", { class: "for-readers" }, title)));
  const body = html("tbody");
  const element = html("table", { "aria-label": label, hidden: true }, html("thead", {}, html("tr", {}, ...titles)), body);
  /** @type {Map<string, ReturnType<typeof row>>} */
  let rows = new Map();

  /** @param {string} id */
  function row(id) {
    const [rank, value] = [html("span", { class: "rank" }), html("td")];
    const you = html("span", { class: "you" }, ofClans ? "(yours)" : "(you)");
    const name = ofClans ? html("span", { title: id }, playerText(id)) : playerLink(id);
    const cells = [html("td", {}, rank), html("td", {}, html("div", { class: "who" }, name, you)), value];
    return { element: html("tr", { class: id === around && "sought" }, ...cells), rank, you, value };
  }

  return {
    element,

    /** A line keeps its row, and so the focus and any selection. @param {Line[]} lines @param {string} [own] */
    draw(lines, own) {
      rows = new Map(
        lines.map(({ id, rank, value }) => {
          const shown = rows.get(id) ?? row(id);
          shown.rank.dataset.rank = String(rank);
          setText(shown.rank, whole(rank));
          setText(shown.value, whole(value));
          shown.value.classList.toggle("long", value.length > LONG_VALUE);
          shown.you.hidden = id !== own;
          shown.element.classList.toggle("mine", id === own);
          return [id, shown];
        }),
      );
      element.hidden = lines.length === 0;
      const ordered = [...rows.values()].map((shown) => shown.element);
      if (ordered.length === body.children.length && ordered.every((shown, index) => shown === body.children[index])) return;
      const focused = body.querySelector(":focus");
      fill(body, ...ordered);
      if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
    },
  };
}
