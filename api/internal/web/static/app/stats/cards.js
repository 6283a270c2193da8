// A measure as a small card, and the chosen one as a large chart.

import { html, setText } from "../dom.js";
import { capitalized } from "../format.js";
import { detailedChart, sparkline } from "./chart.js";
import { difference } from "./series.js";

/** @typedef {import("./series.js").Measure} Measure */

/** @param {Measure} first @param {() => void} choose */
export function measureCard({ id, name, group }, choose) {
  const value = html("strong", { class: "value" });
  const chart = sparkline();
  const element = html(
    "button",
    { type: "button", class: "card measure", "data-measure": id, "data-group": group, click: choose },
    html("span", { class: "label" }, capitalized(name)),
    value,
    chart.element,
  );
  return {
    element,

    /** @param {Measure} measure @param {boolean} chosen */
    draw(measure, chosen) {
      showLatest(value, measure);
      element.ariaPressed = String(chosen);
      chart.draw(measure.samples);
    },
  };
}

export function featureCard() {
  const [name, value, note, trend] = [html("h2"), html("strong", { class: "value" }), html("p", { class: "quiet" }), html("p", { class: "badge" })];
  const chart = detailedChart();
  return {
    element: html("section", { class: "card feature" }, html("header", {}, html("div", {}, name, value, note), trend), chart.element),

    /** @param {Measure} measure */
    draw(measure) {
      const { samples, format } = measure;
      const change = difference(samples[samples.length - 1].value, samples[0].value);
      chart.element.dataset.group = measure.group;
      setText(name, measure.name);
      showLatest(value, measure);
      setText(note, capitalized(measure.note));
      setText(trend, change ? `${change > 0 ? "+" : ""}${format(change)} while you watched` : "No change yet");
      chart.draw(measure);
    },
  };
}

/** @param {HTMLElement} element @param {Measure} measure */
function showLatest(element, { samples, format }) {
  const text = format(samples[samples.length - 1].value);
  setText(element, text);
  element.classList.toggle("long", text.length > 13);
}
