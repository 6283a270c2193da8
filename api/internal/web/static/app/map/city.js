// The card beside a single spot: the city on it, or the offer to found one.

import { stringifyJSON } from "../../client.js";
import { facts, fill, html, playerText } from "../dom.js";
import { cityName, playerName, valueText, whole } from "../format.js";
import { session } from "../session.js";
import { button, explain } from "../states.js";
import { throttled } from "../timing.js";
import { askToAbandon, askToEdit, askToFound, mayFound } from "./forms.js";
import { keyOf } from "./grid.js";

/** @typedef {import("../../client.js").CityView} CityView @typedef {import("../session.js").Settings} Settings */

const MOST_ROWS = 24;
const HIDDEN = "This world hides the cities of others, so there may be one here.";

/** @param {import("./grid.js").Grid} grid @param {import("./grid.js").Path} path @param {Settings} settings */
export function cityCard(grid, path, settings) {
  const key = keyOf(path);
  const { x, y } = grid.rectangle(path);
  const body = html("div", { class: "stack" }, html("span", { class: "spinner" }));
  /** @type {number | undefined} */
  let at;
  /** @type {string | undefined} */
  let shown;

  const refresh = throttled(150, async () => {
    try {
      const asked = at;
      const city = await session.world.city(key, { at: asked });
      // Redrawing an unchanged city would take the focus from its buttons.
      const look = stringifyJSON([asked, city && { ...city, seq: 0 }]);
      if (look !== shown) fill(body, ...(city ? describe(city, settings, asked) : offer()));
      shown = look;
    } catch (error) {
      shown = undefined;
      fill(body, html("p", { class: "problem" }, explain(error)), button("Try again", refresh));
    }
  });

  function offer() {
    const found = button("Found a city here", () => askToFound(path, settings), "primary wide");
    found.id = "found";
    return [
      html("h1", {}, session.mapIsHidden ? "Out of sight" : "A free spot"),
      html("p", { class: "quiet" }, session.mapIsHidden ? HIDDEN : `Nobody ${at ? "held" : "holds"} position ${x}, ${y}.`),
      !at && mayFound(settings) && found,
    ];
  }

  return {
    element: html("section", { class: "card place", id: "city" }, html("p", { class: "eyebrow" }, html("code", {}, key)), body),

    /** @param {number} [moment] */
    load(moment) {
      at = moment;
      refresh();
    },
  };
}

/** @param {CityView} city @param {Settings} settings @param {number | undefined} at */
function describe(city, settings, at) {
  const mine = city.owner === session.player;
  /** The server has the last word; this only hides what it would surely refuse. @param {string} write @param {boolean} entitled */
  const may = (write, entitled) => !at && (session.writesAnyCity || (entitled && settings.player_writes.includes(write)));
  const trusted = Boolean(session.player) && "private" in city;
  return [
    html("h1", {}, playerText(cityName(city.name))),
    facts([
      ["Owner", playerName(city.owner) + (mine ? " (you)" : "")],
      ["Position", `${city.position.x}, ${city.position.y}`],
      ["Last change", `event ${whole(city.version)}`],
    ]),
    ...dataSection("Public data", city.data),
    ...dataSection("Private data", city.private),
    html(
      "div",
      { class: "actions" },
      may("edit", mine || trusted) && button("Edit", () => askToEdit(city), "primary"),
      may("remove", mine) && button("Abandon", () => askToAbandon(city)),
    ),
  ];
}

/** @param {string} title @param {import("../../client.js").Data | null | undefined} data */
function dataSection(title, data) {
  const entries = Object.entries(data ?? {});
  if (entries.length === 0) return [];
  const rows = entries.slice(0, MOST_ROWS).map(([name, value]) => [name, valueText(value)]);
  const more = entries.length - rows.length;
  return [html("h2", {}, title), facts(rows), more > 0 && html("p", { class: "quiet" }, `and ${whole(more)} more`)];
}
