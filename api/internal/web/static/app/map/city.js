// The card beside a single spot: the city on it, or the offer to found one.

import { stringifyJSON } from "../../client.js";
import { facts, fill, html, playerText } from "../dom.js";
import { cityName, whole } from "../format.js";
import { playerLink } from "../names.js";
import { refresher } from "../refresh.js";
import { session } from "../session.js";
import { button, explain } from "../states.js";
import { askToAbandon, askToEdit, askToFound, mayFound } from "./forms.js";
import { keyOf, titleOf } from "./grid.js";
import { explainPast } from "./veil.js";
import { shortValue } from "./words.js";

/** @typedef {import("../../client.js").CityView} CityView @typedef {import("../session.js").Settings} Settings */

const MOST_ROWS = 24;
const HIDDEN = "This world hides the cities of others, so there may be one here.";

/**
 * @param {import("./grid.js").Grid} grid @param {import("./grid.js").Path} path @param {Settings} settings
 * @param {AbortSignal} signal
 */
export function cityCard(grid, path, settings, signal) {
  const key = keyOf(path);
  const { x, y } = grid.rectangle(path);
  const body = html("div", { class: "stack" });
  /** @type {number | undefined} */
  let at;
  /** @type {AbortController | undefined} Aborts when the card leaves that moment. There is none while it is blank. */
  let stay;
  /** @type {{at: number, city: CityView | null} | undefined} */
  let prepared;
  let shown = "";

  const refresh = refresher(signal, 150, async () => {
    if (!stay) return;
    const staying = AbortSignal.any([signal, stay.signal]);
    try {
      const city = await session.world.city(key, { at, signal: staying });
      if (!staying.aborted) draw(city);
    } catch (error) {
      if (staying.aborted) return;
      const words = at ? explainPast(error) : explain(error);
      show(words, () => [html("h1", {}, titleOf(path)), html("p", { class: "problem" }, words), button("Try again", refresh)]);
      throw error;
    }
  });

  /** @param {CityView | null} city */
  function draw(city) {
    const look = stringifyJSON([at, session.player, session.mapIsHidden, city && { ...city, seq: 0 }]);
    show(look, () => (city ? describe(city, settings, at) : offer()));
  }

  /** Drawing the same again would take the focus from its buttons. @param {string} look @param {() => import("../dom.js").Child[]} content */
  function show(look, content) {
    if (look !== shown) fill(body, ...content());
    shown = look;
  }

  function clear() {
    stay?.abort();
    stay = undefined;
    show("blank", () => [html("h1", {}, titleOf(path)), html("p", { class: "quiet" }, `Position ${x}, ${y}`)]);
  }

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

    clear,

    /** Reads a moment ahead, so that `load` can show it together with the map. @param {number} moment @param {AbortSignal} reading */
    async prepare(moment, reading) {
      prepared = { at: moment, city: await session.world.city(key, { at: moment, signal: reading }) };
    },

    /** @param {number} [moment] */
    load(moment) {
      const ready = prepared?.at === moment ? prepared : undefined;
      prepared = undefined;
      if (!stay || moment !== at) {
        clear();
        stay = new AbortController();
        at = moment;
        show("loading", () => [html("h1", {}, titleOf(path)), html("span", { class: "spinner" })]);
      }
      if (ready) draw(ready.city);
      else refresh();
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
      ["Owner", html("span", {}, playerLink(city.owner), mine && " (you)")],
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
  /** @param {typeof entries} part */
  const list = (part) => facts(part.map(([name, value]) => [name, shortValue(value)]));
  const rest = entries.slice(MOST_ROWS);
  const more = html("details", {}, html("summary", {}, `${whole(rest.length)} more`));
  more.addEventListener("toggle", () => more.append(list(rest)), { once: true });
  return [html("h2", {}, title), list(entries.slice(0, MOST_ROWS)), rest.length > 0 && more];
}
