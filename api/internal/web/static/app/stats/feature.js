// The chosen measure, as a large chart over the chosen range.

import { html, setText } from "../dom.js";
import { briefMoment } from "../format.js";
import { explain } from "../states.js";
import { choose } from "./address.js";
import { detailedChart } from "./chart.js";
import { switcher } from "./controls.js";
import { formatChange, valueOf } from "./measures.js";
import { RANGES } from "./recorder.js";
import { privateMark, showValue } from "./tiles.js";

/** @typedef {import("./measures.js").Measure} Measure @typedef {import("./measures.js").Totals} Totals */

export function featureCard() {
  const [name, value, note] = [html("span"), html("strong", { class: "value" }), html("p", { class: "quiet" })];
  const [overRange, watched] = [html("p", { class: "badge" }), html("p", { class: "badge watched" })];
  const problem = html("p", { class: "problem", role: "status" });
  const mark = privateMark();
  const ranges = switcher("Range of the charts", [...RANGES].map(([range, { label }]) => [range, label]), (range) => choose({ range }));
  const chart = detailedChart();
  const header = html("header", {}, html("h2", {}, name, mark), ranges.element);
  const trends = html("div", { class: "trends" }, overRange, watched);
  return {
    element: html("section", { class: "card feature" }, header, html("div", { class: "headline" }, html("div", {}, value, note), trends), chart.element, problem),
    showRange: ranges.show,

    /**
     * @param {Measure} measure @param {Totals} totals @param {import("./history.js").StatsHistory} history
     * @param {import("./measures.js").Fraction | undefined} firstSeen
     */
    draw(measure, totals, history, firstSeen) {
      const isLoaded = history.has(measure);
      const hasFailed = !isLoaded && Boolean(history.failure);
      const samples = isLoaded || hasFailed ? history.samples(measure) : [];
      const latest = valueOf(measure, totals);
      const [rangeChange, watchedChange] = [samples.at(0)?.value, firstSeen].map((from) => formatChange(measure, from, latest));
      setText(name, measure.name);
      mark.hidden = !measure.isPrivate;
      showValue(value, measure, latest);
      setText(note, measure.note);
      setText(overRange, rangeChange && `${rangeChange} since ${briefMoment(samples[0].time)}`);
      setText(watched, watchedChange && `${watchedChange} while you watched`);
      setText(problem, hasFailed ? `The chart’s past could not be loaded, and will be tried again. ${explain(history.failure)}` : "");
      chart.draw(measure, samples, isLoaded || hasFailed ? "There is nothing to divide by yet." : "Loading the chart…");
    },
  };
}
