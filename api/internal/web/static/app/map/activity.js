// The latest changes on the map in view or, in the past, the ones that came next.

import { fill, html, playerText, setText } from "../dom.js";
import { clock, playerName } from "../format.js";
import { mapLink } from "../router.js";
import { session } from "../session.js";
import { explain } from "../states.js";
import { throttled } from "../timing.js";
import { pathOf } from "./grid.js";

/** @typedef {import("../../client.js").Change} Change */

const MOST_SHOWN = 13;
const HIDDEN = "This world hides the cities of others, and what happens in them.";
const VERBS = new Map([
  ["city_placed", "Founded by"],
  ["city_edited", "Edited · held by"],
  ["city_removed", "Abandoned by"],
  ["city_transferred", "Handed to"],
  ["acl_changed", "Access changed · held by"],
]);

/** @param {import("./grid.js").Grid} grid */
export function activityCard(grid) {
  /** @type {Change[]} Newest first. */
  let changes = [];
  /** @type {{key: string, at?: number}} */
  let view = { key: "" };
  const [title, empty, list] = [html("h2"), html("p", { class: "quiet" }), html("ol", { class: "feed" })];

  const draw = throttled(700, () => {
    // The list holds still while the visitor is about to pick from it.
    if (view.at || (changes.length > 0 && list.matches(":hover, :focus-within"))) return;
    show("Happening now", changes, session.mapIsHidden ? HIDDEN : "All is quiet. Changes on this map appear here as they happen.");
  });
  list.addEventListener("pointerleave", draw);
  list.addEventListener("focusout", draw);

  const lookAhead = throttled(400, async () => {
    const { key, at } = view;
    if (!at) return;
    const query = { key, after: at, limit: MOST_SHOWN };
    const { events = [], error } = await session.world.request("GET", "/v1/events", { query }).catch((error) => ({ error }));
    if (view.at) show("What happened next", events, error ? explain(error) : "Nothing has changed on this map since.");
  });

  /** @param {string} heading @param {Change[]} entries @param {string} otherwise */
  function show(heading, entries, otherwise) {
    setText(title, heading);
    setText(empty, entries.length ? "" : otherwise);
    fill(list, ...entries.map(entry));
  }

  /** @param {Change} change */
  function entry({ seq, key, type, name, owner, time }) {
    const { x, y } = grid.rectangle(pathOf(key));
    return html(
      "li",
      { "data-type": type },
      html("a", { href: mapLink(key, view.at && seq) }, playerText(name ?? `City at ${x}, ${y}`)),
      html("time", {}, clock(time)),
      html("p", {}, `${VERBS.get(type)} `, playerText(playerName(owner))),
    );
  }

  return {
    element: html("section", { class: "card activity" }, title, empty, list),

    /** @param {Change} change */
    add(change) {
      if (change.type === "acl_changed") return;
      changes = [change, ...changes.slice(0, MOST_SHOWN - 1)];
      draw();
    },

    /** Turns to a map at some moment, and forgets what lies outside it. @param {string} key @param {number} [at] */
    follow(key, at) {
      view = { key, at };
      changes = at ? [] : changes.filter((change) => change.key.startsWith(`${key}_`));
      if (at) lookAhead();
      else draw();
    },
  };
}
