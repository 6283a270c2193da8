// The board's animations. None runs for a visitor who asks for less motion.

import { html } from "../dom.js";
import { prefersStillness } from "../timing.js";

/** @typedef {import("./grid.js").Rectangle} Rectangle @typedef {import("./layer.js").Layer} Layer */

const FLIGHT = { duration: 380, easing: "cubic-bezier(.4, 0, .2, 1)" };
const LARGEST_SCALE = 25;

/** Moves the camera from one layer's rectangle to another's, and removes the old layer. @param {Layer} from @param {Layer} to */
export function fly(from, to) {
  const remove = () => from.element.remove();
  if (prefersStillness()) return remove();
  from.element.inert = true;
  const near = isNear(from.rectangle, to.rectangle);
  const leaving = near ? placement(from.rectangle, to.rectangle) : "none";
  const arriving = near ? placement(to.rectangle, from.rectangle) : "none";
  // The closer view lies on top, and is the one that fades.
  const outward = to.rectangle.width > from.rectangle.width;
  from.element.style.zIndex = outward ? "1" : "0";
  from.element.animate({ transform: ["none", leaving], opacity: [1, outward ? 0 : 1] }, FLIGHT).finished.then(remove, remove);
  to.element.animate({ transform: [arriving, "none"], opacity: [outward ? 1 : 0, 1] }, FLIGHT);
}

/** Marks the spot where something just happened. @param {HTMLElement} surface @param {Rectangle} view @param {Rectangle} spot */
export function ripple(surface, view, spot) {
  const [left, top] = [(spot.x + 0.5 - view.x) / view.width, (spot.y + 0.5 - view.y) / view.height];
  const outside = Math.min(left, top) < 0 || Math.max(left, top) > 1;
  if (outside || prefersStillness()) return;
  const ring = html("span", { class: "ripple" });
  Object.assign(ring.style, { left: `${left * 100}%`, top: `${top * 100}%` });
  surface.append(ring);
  const remove = () => ring.remove();
  ring.animate({ scale: [0.1, 1], opacity: [1, 0] }, { duration: 1400, easing: "ease-out" }).finished.then(remove, remove);
}

/** Whether the two touch, and are alike enough in size for a flight to be followed. @param {Rectangle} a @param {Rectangle} b */
function isNear(a, b) {
  const touch = a.x <= b.x + b.width && b.x <= a.x + a.width && a.y <= b.y + b.height && b.y <= a.y + a.height;
  return touch && Math.max(a.width / b.width, b.width / a.width) <= LARGEST_SCALE;
}

/** The transform that puts a layer where its rectangle lies within a view. @param {Rectangle} layer @param {Rectangle} view */
function placement(layer, view) {
  const [left, top] = [(layer.x - view.x) / view.width, (layer.y - view.y) / view.height];
  return `translate(${left * 100}%, ${top * 100}%) scale(${layer.width / view.width}, ${layer.height / view.height})`;
}
