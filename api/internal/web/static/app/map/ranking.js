// What stands out on the map in view: its fullest parts, or in a country those who hold the most of it.

import { fill, html, setText } from "../dom.js";
import { whole } from "../format.js";
import { playerLink } from "../names.js";
import { mapLink } from "../router.js";
import { session } from "../session.js";
import { COUNTRY_DEPTH, pathOf, titleOf } from "./grid.js";
import { colorOf } from "./layer.js";

/**
 * @typedef {import("./model.js").MapModel} MapModel
 * @typedef {{key: string, cities: number, owner?: string}} Entry A part of the map, or a holder and one of their cities.
 */

const MOST_SHOWN = 5;
const TITLES = ["Most settled regions", "Most settled countries", "Largest holders"];

export function rankingCard() {
  const [title, list] = [html("h2"), html("ol")];
  const element = html("section", { class: "card ranking", hidden: true }, title, list);
  let order = "";
  return {
    element,

    /** @param {MapModel | undefined} model @param {number} [at] */
    show(model, at) {
      element.hidden = !model;
      if (!model) return;
      const entries = model.depth === COUNTRY_DEPTH ? holders(model) : areas(model);
      const top = entries.sort((a, b) => b.cities - a.cities).slice(0, MOST_SHOWN);
      element.hidden = top.length === 0;
      setText(title, TITLES[model.depth]);
      // While only counts change the links stay, and keep the focus and a click that has begun.
      const wanted = JSON.stringify([at, top.map(({ key, owner }) => [key, owner])]);
      if (wanted !== order) fill(list, ...top.map((entry) => row(entry, at)));
      order = wanted;
      list.querySelectorAll("small").forEach((count, index) => {
        setText(count, whole(top[index].cities));
        count.closest("li")?.style.setProperty("--part", String(top[index].cities / top[0].cities));
      });
    },
  };
}

/** @param {MapModel} model @returns {Entry[]} */
function areas({ cells }) {
  return [...cells.values()].flatMap(({ key, cities }) => (cities ? [{ key, cities }] : []));
}

/** @param {MapModel} model */
function holders({ cells }) {
  /** @type {Map<string, Entry>} */
  const owners = new Map();
  for (const { key, owner } of cells.values()) {
    if (!owner) continue;
    const entry = owners.get(owner) ?? { key, owner, cities: 0 };
    entry.cities++;
    owners.set(owner, entry);
  }
  return [...owners.values()].filter(({ cities }) => cities > 1);
}

/** @param {Entry} entry @param {number | undefined} at */
function row({ key, owner }, at) {
  const href = mapLink(key, at);
  if (!owner) return html("li", {}, html("a", { href }, titleOf(pathOf(key))), html("small"));
  const color = owner === session.player ? "mine" : colorOf(owner);
  return html("li", { "data-color": color }, playerLink(owner), html("a", { href, title: "Show one of these cities" }, html("small")));
}
