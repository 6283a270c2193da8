// What stands out on the map in view: its fullest parts, or in a country those who hold the most of it.

import { fill, html, playerText, setText } from "../dom.js";
import { playerName, whole } from "../format.js";
import { mapLink } from "../router.js";
import { session } from "../session.js";
import { COUNTRY_DEPTH, pathOf, titleOf } from "./grid.js";
import { colorOf } from "./layer.js";

/**
 * @typedef {import("./model.js").MapModel} MapModel
 * @typedef {{key: string, name: string, cities: number, color?: string}} Entry `key` is where it leads.
 */

const MOST_SHOWN = 5;
const TITLES = ["Most settled regions", "Most settled countries", "Largest holders"];

export function rankingCard() {
  const [title, list] = [html("h2"), html("ol")];
  const element = html("section", { class: "card ranking", hidden: true }, title, list);
  let order = "";
  return {
    element,

    /** @param {MapModel} model @param {number} [at] */
    show(model, at) {
      const entries = model.depth === COUNTRY_DEPTH ? holders(model) : areas(model);
      const top = entries.sort((a, b) => b.cities - a.cities).slice(0, MOST_SHOWN);
      element.hidden = top.length === 0;
      setText(title, TITLES[model.depth]);
      // While only counts change the links stay, and keep the focus and a click that has begun.
      const wanted = JSON.stringify([at, top.map(({ key, name }) => [key, name])]);
      if (wanted !== order) fill(list, ...top.map((entry) => row(entry, at)));
      order = wanted;
      list.querySelectorAll("small").forEach((count, index) => {
        setText(count, whole(top[index].cities));
        count.parentElement?.style.setProperty("--part", String(top[index].cities / top[0].cities));
      });
    },
  };
}

/** @param {MapModel} model @returns {Entry[]} */
function areas({ cells }) {
  return [...cells.values()].flatMap(({ key, cities }) => (cities ? [{ key, name: titleOf(pathOf(key)), cities }] : []));
}

/** @param {MapModel} model */
function holders({ cells }) {
  /** @type {Map<string, Entry>} */
  const owners = new Map();
  const me = session.player;
  for (const { key, owner } of cells.values()) {
    if (!owner) continue;
    const entry = owners.get(owner) ?? { key, name: playerName(owner), cities: 0, color: owner === me ? "mine" : colorOf(owner) };
    entry.cities++;
    owners.set(owner, entry);
  }
  return [...owners.values()].filter(({ cities }) => cities > 1);
}

/** @param {Entry} entry @param {number | undefined} at */
function row({ key, name, color }, at) {
  return html("li", {}, html("a", { href: mapLink(key, at), "data-color": color }, playerText(name), html("small")));
}
