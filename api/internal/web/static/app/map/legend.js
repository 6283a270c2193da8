// The scale of shades, and the legend that explains it.

import { html } from "../dom.js";
import { COUNTRY_DEPTH } from "./grid.js";

/** Most of a world is nearly empty, so the steps are finest there. */
const STEPS = [0, 0.01, 0.05, 0.15, 0.35, 0.7];

/** From 0 for an empty cell to 7 for a full one. @param {number} cities @param {number} free */
export function shadeOf(cities, free) {
  if (free === 0) return STEPS.length + 1;
  return STEPS.filter((step) => cities / (cities + free) > step).length;
}

/** @param {number} depth */
export function legend(depth) {
  return depth < COUNTRY_DEPTH ? shadeLegend() : cityLegend();
}

function shadeLegend() {
  const labels = ["Empty", ...STEPS.map((step) => `>${Math.round(step * 100)}%`), "Full"];
  const steps = labels.map((label, shade) => html("li", {}, html("span", { "data-shade": shade }), label));
  return html(
    "div",
    { class: "legend" },
    html("ul", { class: "scale", "aria-label": "Shades by share of spots settled" }, ...steps),
    html("p", {}, "A cell’s shade is how full it is, and its number the free spots. Dots and contours show where its cities lie."),
  );
}

function cityLegend() {
  /** @param {string} kind @param {string} label */
  const entry = (kind, label) => html("li", { "data-kind": kind }, html("span", { class: kind === "free" ? "plot" : "town" }), label);
  return html(
    "div",
    { class: "legend" },
    html("ul", { class: "kinds" }, entry("free", "Free"), entry("mine", "Yours"), entry("owned", "Colored by owner"), entry("ownerless", "No owner")),
  );
}
