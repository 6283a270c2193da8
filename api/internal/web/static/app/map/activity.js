// The latest changes on the map in view.

import { fill, html, playerText } from "../dom.js";
import { clock, playerName } from "../format.js";
import { mapLink } from "../router.js";
import { throttled } from "../timing.js";
import { pathOf } from "./grid.js";

/** @typedef {import("../../client.js").Change} Change */

const MOST_SHOWN = 13;
const VERBS = new Map([
  ["city_placed", "Founded by"],
  ["city_edited", "Edited · held by"],
  ["city_removed", "Abandoned by"],
  ["city_transferred", "Handed to"],
]);

/** @param {import("./grid.js").Grid} grid */
export function activityCard(grid) {
  /** @type {Change[]} Newest first. */
  let changes = [];
  const list = html("ol", { class: "feed" });
  const empty = html("p", { class: "quiet" }, "All is quiet. Changes on this map appear here as they happen.");

  const draw = throttled(700, () => {
    // The list holds still while the visitor is about to pick from it.
    if (changes.length > 0 && list.matches(":hover, :focus-within")) return;
    empty.hidden = changes.length > 0;
    fill(list, ...changes.map(entry));
  });
  list.addEventListener("pointerleave", draw);
  list.addEventListener("focusout", draw);

  /** @param {Change} change */
  function entry({ key, type, name, owner, time }) {
    const { x, y } = grid.rectangle(pathOf(key));
    return html(
      "li",
      { "data-type": type },
      html("a", { href: mapLink(key) }, playerText(name ?? `City at ${x}, ${y}`)),
      html("time", {}, clock(time)),
      html("p", {}, `${VERBS.get(type)} `, playerText(playerName(owner))),
    );
  }

  return {
    element: html("section", { class: "card activity" }, html("h2", {}, "Happening now"), empty, list),

    /** @param {Change} change */
    add(change) {
      if (!VERBS.has(change.type)) return;
      changes = [change, ...changes.slice(0, MOST_SHOWN - 1)];
      draw();
    },

    /** Forgets what lies outside a map. @param {string} key */
    narrowTo(key) {
      changes = changes.filter((change) => change.key.startsWith(`${key}_`));
      draw();
    },
  };
}
