// A list of changes to cities. An entry keeps its node while others come and go, and so keeps the focus.

import { html, playerText } from "../dom.js";
import { briefMoment } from "../format.js";
import { playerLink } from "../names.js";
import { mapLink } from "../router.js";
import { pathOf } from "./grid.js";
import { causeOf } from "./words.js";

/** @typedef {import("./words.js").CityEvent} CityEvent */

/** These name the owner, who need not be the one who acted. */
const OWNED = new Map([
  ["city_placed", "Founded for"],
  ["city_edited", "Edited · held by"],
  ["city_removed", "Removed · was held by"],
  ["city_transferred", "Handed to"],
  ["acl_changed", "Access changed · held by"],
]);
const OWNERLESS = new Map([
  ["city_placed", "Founded with no owner"],
  ["city_edited", "Edited"],
  ["city_removed", "Removed"],
  ["city_transferred", "Left with no owner"],
  ["acl_changed", "Access changed"],
]);

/** @param {import("./grid.js").Grid} grid @param {boolean} linksToPast Whether an entry leads to the map as it was then. */
export function feed(grid, linksToPast) {
  const element = html("ol", { class: "feed" });
  /** @type {WeakMap<CityEvent, HTMLElement>} */
  const items = new WeakMap();

  /** @param {CityEvent} event */
  function itemOf(event) {
    const item = items.get(event) ?? entry(event);
    items.set(event, item);
    return item;
  }

  /** @param {CityEvent} event */
  function entry(event) {
    const { seq, key, type, name, owner, time, actor, batch } = event;
    const { x, y } = grid.rectangle(pathOf(key));
    const byAnother = actor && (batch || actor !== `player:${owner}`);
    return html(
      "li",
      { "data-type": type, "data-seq": seq },
      html("a", { href: mapLink(key, linksToPast ? seq : undefined) }, playerText(name ?? `City at ${x}, ${y}`)),
      html("time", {}, briefMoment(Date.parse(time))),
      owner ? html("p", {}, `${OWNED.get(type)} `, playerLink(owner)) : html("p", {}, OWNERLESS.get(type)),
      byAnother && html("p", {}, ...causeOf(event)),
    );
  }

  return {
    element,

    /** Those that stay must keep their order. @param {CityEvent[]} events */
    show(events) {
      const wanted = events.map(itemOf);
      const focused = element.querySelector("li:focus-within")?.getAttribute("data-seq");
      for (const item of [...element.querySelectorAll("li")]) if (!wanted.includes(item)) item.remove();
      wanted.forEach((item, index) => element.children[index] === item || element.insertBefore(item, element.children[index] ?? null));
      if (!focused || element.matches(":focus-within")) return;
      const heir = wanted.find((item) => item.dataset.seq === focused) ?? wanted.at(-1);
      heir?.querySelector("a")?.focus({ preventScroll: true });
    },
  };
}
