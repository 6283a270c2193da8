// A line chart of one measure over time, as a sparkline or with axes.

import { html, setText, svg } from "../dom.js";
import { clock } from "../format.js";
import { WINDOW_MS, between, difference } from "./series.js";

/** @typedef {import("./series.js").Measure} Measure @typedef {import("./series.js").Sample} Sample */

export function sparkline() {
  const [area, line] = [svg("path", { class: "area" }), svg("path", { class: "line" })];
  return {
    element: svg("svg", { class: "chart", viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" }, area, line),

    /** @param {Sample[]} all */
    draw(all) {
      // A chart starts with its first sample, and so always fills its width.
      const now = Math.max(Date.now(), all[0].time + 1);
      const start = Math.max(now - WINDOW_MS, all[0].time);
      const samples = between(all, start, now);
      const values = samples.map(({ value }) => value);
      const low = values.reduce((a, b) => (b < a ? b : a));
      const high = values.reduce((a, b) => (b > a ? b : a));
      const range = Number(difference(high, low));
      const level = high ? 50 : 90; // Where a line without a slope lies.
      const points = samples.map((sample) => ({
        ...sample,
        x: ((sample.time - start) / (now - start)) * 100,
        y: range ? 90 - (Number(difference(sample.value, low)) / range) * 80 : level,
      }));
      const outline = `M${points.map(({ x, y }) => `${x.toFixed(2)} ${y.toFixed(2)}`).join("L")}`;
      line.setAttribute("d", outline);
      area.setAttribute("d", `${outline}V100H${points[0].x}z`);
      return { points, low, high, start, now };
    },
  };
}

export function detailedChart() {
  const plot = sparkline();
  const [top, bottom, from, to] = ["high", "low", "from", "to"].map((name) => html("span", { class: `axis ${name}` }));
  const reading = html("span");
  const marker = html("div", { class: "marker", hidden: true }, reading);
  /** @type {ReturnType<typeof plot.draw>["points"]} */
  let points = [];
  /** @type {Measure["format"]} */
  let format = String;
  /** @type {number | undefined} How far across the pointer is, in percent. */
  let pointer;

  function mark() {
    const x = pointer;
    marker.hidden = x === undefined;
    if (x === undefined) return;
    const nearest = points.reduce((a, b) => (Math.abs(b.x - x) < Math.abs(a.x - x) ? b : a));
    marker.style.left = `${nearest.x}%`;
    marker.classList.toggle("late", nearest.x > 50);
    setText(reading, `${format(nearest.value)} at ${clock(nearest.time)}`);
  }

  /** @param {PointerEvent} event */
  function track(event) {
    const { left, width } = surface.getBoundingClientRect();
    pointer = event.type === "pointerleave" ? undefined : ((event.clientX - left) / width) * 100;
    mark();
  }

  const surface = html("div", { class: "plot", pointermove: track, pointerleave: track }, plot.element, top, bottom, marker);
  const element = html("div", { class: "detailed-chart", role: "img" }, surface, from, to);
  return {
    element,

    /** @param {Measure} measure */
    draw(measure) {
      const { low, high, start, now, ...drawn } = plot.draw(measure.samples);
      points = drawn.points;
      format = measure.format;
      setText(top, low === high ? "" : format(high));
      setText(bottom, low === high ? "" : format(low));
      setText(from, clock(start));
      setText(to, clock(now));
      element.ariaLabel = `${measure.name} since ${clock(start)}: lowest ${format(low)}, highest ${format(high)}`;
      mark();
    },
  };
}
