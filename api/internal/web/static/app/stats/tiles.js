// Every measure as a small card. Only those on the screen are charted, since each chart costs the server a series.

import { fill, html, setText } from "../dom.js";
import { capitalized } from "../format.js";
import { choose } from "./address.js";
import { sparkline } from "./chart.js";
import { formatValue, valueOf } from "./measures.js";

/** @typedef {import("./measures.js").Measure} Measure */

const GROUPS = ["Totals", "Averages", "Shares"];
/** With more measures than this, the list gets a search box. */
const EASY_TO_SCAN = 24;
const LONG_VALUE = 13;

/** @param {AbortSignal} signal @param {() => void} onChoice @param {() => void} onScroll Called when other tiles come on the screen. */
export function tileList(signal, onChoice, onScroll) {
  /** @type {ReturnType<typeof tile>[]} */
  let tiles = [];
  let arranged = "";
  /** @type {Set<Element>} */
  const onScreen = new Set();
  const observer = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) onScreen[isIntersecting ? "add" : "delete"](target);
    onScroll();
  });
  signal.addEventListener("abort", () => observer.disconnect());

  const search = html("input", { type: "search", name: "measure", autocomplete: "off", input: filter });
  const field = html("label", { class: "field", hidden: true }, html("span", {}, "Find a stat"), search);
  const noMatch = html("p", { class: "quiet", role: "status" });
  const sections = html("div", { class: "groups" });

  function filter() {
    const text = field.hidden ? "" : search.value.trim().toLowerCase();
    for (const { element, measure } of tiles) element.hidden = !measure.name.toLowerCase().includes(text);
    setText(noMatch, tiles.every(({ element }) => element.hidden) ? "No stat has that in its name." : "");
  }

  /** @param {Measure[]} measures */
  function arrange(measures) {
    observer.disconnect();
    onScreen.clear();
    tiles = measures.map((measure) => tile(measure, onChoice));
    const groups = GROUPS.map((title) => {
      const members = tiles.filter(({ measure }) => measure.group === title).map(({ element }) => element);
      return html("section", {}, html("h2", {}, title), html("div", { class: "tiles" }, ...members));
    });
    fill(sections, ...groups);
    for (const { element } of tiles) observer.observe(element);
    field.hidden = measures.length <= EASY_TO_SCAN;
    filter();
  }

  return {
    element: html("div", { class: "measures" }, field, noMatch, sections),

    /**
     * @param {Measure[]} measures @param {Measure} chosen @param {import("./measures.js").Totals} totals
     * @param {import("./history.js").StatsHistory} history @returns {Measure[]} Those on the screen.
     */
    draw(measures, chosen, totals, history) {
      if (arranged !== JSON.stringify(measures)) arrange(measures);
      arranged = JSON.stringify(measures);
      for (const { element, measure, value, chart } of tiles) {
        element.ariaPressed = String(measure.id === chosen.id);
        showValue(value, measure, valueOf(measure, totals));
        chart.draw(onScreen.has(element) && history.has(measure) ? history.samples(measure) : []);
      }
      return tiles.filter(({ element }) => onScreen.has(element)).map(({ measure }) => measure);
    },
  };
}

/** @param {Measure} measure @param {() => void} onChoice */
function tile(measure, onChoice) {
  const value = html("strong", { class: "value" });
  const chart = sparkline();
  const click = () => {
    choose({ chart: measure.id });
    onChoice();
  };
  const element = html(
    "button",
    { type: "button", class: "card measure", "data-measure": measure.id, "data-group": measure.group, click },
    html("span", { class: "label" }, capitalized(measure.name), measure.isPrivate && privateMark()),
    value,
    chart.element,
  );
  return { element, measure, value, chart };
}

export function privateMark() {
  return html("span", { class: "private-mark", title: "Only staff see this" }, "Private");
}

/** A long number wraps after a comma. @param {HTMLElement} element @param {Measure} measure @param {import("./measures.js").Fraction | undefined} value */
export function showValue(element, measure, value) {
  const text = formatValue(measure, value);
  if (element.textContent === text) return;
  fill(element, ...text.split(/(?<=,)/).flatMap((group) => [group, html("wbr")]));
  element.classList.toggle("long", text.length > LONG_VALUE);
}
