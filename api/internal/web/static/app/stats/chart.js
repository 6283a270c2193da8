// A line chart of one measure over time, as a sparkline or with axes.

import { html, setText, svg } from "../dom.js";
import { briefMoment } from "../format.js";
import { asFloat, difference, formatValue } from "./measures.js";

/**
 * @typedef {import("./measures.js").Measure} Measure @typedef {import("./history.js").Sample} Sample
 * @typedef {Sample & {x: number, y: number}} Point Its place is in percent, from the top left.
 */

/** How far across the chart a key moves the marker, in percent. */
const KEY_STEPS = new Map([["ArrowLeft", -1], ["ArrowRight", 1], ["PageUp", -10], ["PageDown", 10], ["Home", -100], ["End", 100]]);

export function sparkline() {
  const [area, line] = [svg("path", { class: "area" }), svg("path", { class: "line" })];
  return {
    element: svg("svg", { class: "chart", viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" }, area, line),

    /** @param {Sample[]} samples */
    draw(samples) {
      const points = place(samples);
      const outline = points.map(({ x, y }, index) => `${index ? "L" : "M"}${x.toFixed(2)} ${y.toFixed(2)}`).join("");
      line.setAttribute("d", outline);
      area.setAttribute("d", outline && `${outline}V100H0z`);
      return points;
    },
  };
}

/** A chart starts with its first sample, and so always fills its width. @param {Sample[]} samples @returns {Point[]} */
function place(samples) {
  if (samples.length === 0) return [];
  const [first, last] = [samples[0], samples[samples.length - 1]];
  const heights = samples.map(({ value }) => asFloat(difference(value, first.value)));
  const low = Math.min(...heights);
  const range = Math.max(...heights) - low;
  const level = first.value[0] ? 50 : 90; // Where a line without a slope lies.
  return samples.map((sample, index) => ({
    ...sample,
    x: ((sample.time - first.time) / (last.time - first.time || 1)) * 100,
    y: range ? 90 - ((heights[index] - low) / range) * 80 : level,
  }));
}

export function detailedChart() {
  const plot = sparkline();
  const [top, bottom, from, to] = ["high", "low", "from", "to"].map((name) => html("span", { class: `axis ${name}` }));
  const [reading, remark] = [html("span"), html("p", { class: "remark quiet" })];
  const marker = html("div", { class: "marker", hidden: true }, reading);
  /** @type {Point[]} */
  let points = [];
  /** @type {(point: Point) => string} */
  let describe = String;
  /** @type {number | undefined} How far across the marker is, in percent. */
  let across;

  /** @param {number | undefined} x */
  function mark(x) {
    across = x;
    marker.hidden = x === undefined || points.length === 0;
    if (x === undefined || marker.hidden) return;
    const nearest = points.reduce((a, b) => (Math.abs(b.x - x) < Math.abs(a.x - x) ? b : a));
    marker.style.setProperty("--x", `${nearest.x}%`);
    setText(reading, describe(nearest));
  }

  /** @param {PointerEvent} event */
  function pointermove({ clientX }) {
    const { left, width } = surface.getBoundingClientRect();
    mark(((clientX - left) / width) * 100);
  }

  /** @param {KeyboardEvent} event */
  function keydown(event) {
    const step = KEY_STEPS.get(event.key);
    if (!step || event.altKey) return;
    event.preventDefault();
    mark(Math.min(Math.max((across ?? 100) + step, 0), 100));
  }

  const unmark = () => mark(undefined);
  const surface = html("div", { class: "plot", pointermove, pointerleave: unmark }, plot.element, top, bottom, remark, marker);
  const element = html("div", { class: "detailed-chart", role: "img", tabindex: 0, keydown, blur: unmark }, surface, from, to);
  return {
    element,

    /** @param {Measure} measure @param {Sample[]} samples @param {string} whyEmpty */
    draw(measure, samples, whyEmpty) {
      points = plot.draw(samples);
      describe = ({ value, time }) => `${formatValue(measure, value)}\n${briefMoment(time)}`;
      const byHeight = points.toSorted((a, b) => b.y - a.y);
      const [low, high] = [byHeight.at(0), byHeight.at(-1)].map((point) => formatValue(measure, point?.value));
      const [start, end] = [points.at(0), points.at(-1)].map((point) => (point ? briefMoment(point.time) : ""));
      setText(top, low === high ? "" : high);
      setText(bottom, low === high ? "" : low);
      setText(from, start);
      setText(to, end);
      setText(remark, start ? "" : whyEmpty);
      element.dataset.group = measure.group;
      element.ariaLabel = start ? `${measure.name} since ${start}: lowest ${low}, highest ${high}` : whyEmpty;
      mark(across);
    },
  };
}
