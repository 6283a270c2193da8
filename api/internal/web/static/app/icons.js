// Line icons on a 24 by 24 grid.

import { html, svg } from "./dom.js";

const PATHS = {
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  north: "m6 15 6-6 6 6",
  south: "m6 9 6 6 6-6",
  west: "m15 6-6 6 6 6",
  east: "m9 6 6 6-6 6",
  play: "M8 5v14l11-7z",
  pause: "M9 5v14M15 5v14",
  flag: "M6 21V4h12l-3 4.5 3 4.5H6",
  person: "M12 12a4 4 0 1 0 0-8 4 4 0 0 0 0 8zM4.5 20c1-3.5 4-5 7.5-5s6.5 1.5 7.5 5",
  theme: "M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16zM12 4v16M12 9l4.5-3.5M12 14l7.5-5.5M12 19l8-6",
  lock: "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
  warning: "M12 4 3 20h18zM12 10v5M12 17.5v.1",
  chart: "M4 4v16h16M8 15l4-5 3 3 5-6",
  search: "M11 17a6 6 0 1 0 0-12 6 6 0 0 0 0 12zM15.5 15.5 20 20",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}

/** @param {IconName} name @param {string} label @param {() => void} click */
export function iconButton(name, label, click) {
  return html("button", { type: "button", class: "icon-button", "aria-label": label, title: label, click }, icon(name));
}
