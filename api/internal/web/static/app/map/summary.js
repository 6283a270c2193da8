// The card beside the world, a region or a country: how full it is, and the way to settle in it.

import { html, setText } from "../dom.js";
import { percent, whole } from "../format.js";
import { button } from "../states.js";
import { askToFound, mayFound } from "./forms.js";
import { LEVELS, keyOf } from "./grid.js";

/**
 * @param {import("./grid.js").Grid} grid @param {import("./grid.js").Path} path
 * @param {import("../session.js").Settings} settings
 */
export function summaryCard(grid, path, settings) {
  const [cities, free] = [html("dd", { id: "city-count" }), html("dd")];
  const meter = html("span");
  const [fullness, advice] = [html("p", { class: "quiet" }), html("p", { class: "quiet" })];
  const found = button(grid.ancestors(path).length ? "Found a city anywhere here" : "Found a city anywhere", () => askToFound(path, settings), "primary wide");
  found.id = "found";

  function showUnknown() {
    for (const figure of [cities, free]) setText(figure, "–");
    for (const line of [fullness, advice]) setText(line, "");
    meter.style.width = "0";
    found.hidden = true; // The lines that are yet to come would push it from under the pointer.
  }

  return {
    element: html(
      "section",
      { class: "card place" },
      html("p", { class: "eyebrow" }, html("code", {}, keyOf(path))),
      html("h1", {}, grid.title(path)),
      html("dl", { class: "figures" }, html("div", {}, html("dt", {}, "Cities"), cities), html("div", {}, html("dt", {}, "Free spots"), free)),
      html("div", { class: "meter", "aria-hidden": "true" }, meter),
      fullness,
      found,
      advice,
    ),

    /** @param {import("./model.js").MapModel | undefined} model @param {number} [at] */
    show(model, at) {
      if (!model) return showUnknown();
      const share = model.cities / model.capacity;
      setText(cities, whole(model.cities));
      setText(free, whole(model.capacity - model.cities));
      meter.style.width = share ? `max(4px, ${share * 100}%)` : "0";
      setText(fullness, share ? `${percent(share)} settled` : `Nobody ${at ? "had" : "has"} settled here yet.`);
      found.hidden = Boolean(at) || share === 1 || !mayFound(settings);
      setText(advice, `${found.hidden ? "Pick" : "Or pick"} a ${LEVELS[path.length + 1]} on the map.`);
    },
  };
}
