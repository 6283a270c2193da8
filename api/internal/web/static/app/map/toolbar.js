// The breadcrumb, and the buttons that move the map for those with no wheel or keys.

import { fill, html } from "../dom.js";
import { iconButton } from "../icons.js";
import { mapLink } from "../router.js";
import { SPOT_DEPTH, keyOf } from "./grid.js";

/** @typedef {import("./grid.js").Path} Path */

/** @type {[import("../icons.js").IconName, import("./grid.js").Pair][]} */
const DIRECTIONS = [["west", [-1, 0]], ["north", [0, -1]], ["south", [0, 1]], ["east", [1, 0]]];

/** @param {import("./grid.js").Grid} grid @param {import("./board.js").Board} board @param {(path: Path) => void} go */
export function toolbar(grid, board, go) {
  /** @type {Path} */
  let here = [];
  const crumbs = html("ol");
  const pans = DIRECTIONS.map(([name, direction]) => iconButton(name, `Go ${name}`, () => go(grid.neighbor(here, direction) ?? here)));
  const zoomOut = iconButton("minus", "Zoom out", () => board.zoomOut());
  const zoomIn = iconButton("plus", "Zoom in", () => board.zoomIn());
  return {
    element: html(
      "div",
      { class: "toolbar" },
      html("nav", { class: "breadcrumb", "aria-label": "Zoom levels" }, crumbs),
      html("div", { class: "button-group" }, ...pans),
      html("div", { class: "button-group" }, zoomOut, zoomIn),
    ),

    /** @param {Path} path @param {import("./source.js").Moment} at */
    show(path, at) {
      here = path;
      const above = grid.ancestors(path);
      const links = [...above, path].map((step) =>
        html("a", { href: mapLink(keyOf(step), at), "aria-current": step === path && "location" }, grid.title(step)),
      );
      fill(crumbs, ...links.map((link) => html("li", {}, link)));
      pans.forEach((pan, index) => (pan.ariaDisabled = String(!grid.neighbor(path, DIRECTIONS[index][1]))));
      zoomOut.ariaDisabled = String(above.length === 0);
      zoomIn.ariaDisabled = String(path.length === SPOT_DEPTH);
    },
  };
}
