// A box that jumps to a global position or a key.

import { html } from "../dom.js";
import { iconButton } from "../icons.js";
import { SPOT_DEPTH } from "./grid.js";

/** @typedef {import("./grid.js").Grid} Grid @typedef {import("./grid.js").Path} Path */

const KEY = /(?:^|\/)map((?:_\d+,\d+)*)(?:\?.*)?$/;
/** As games print it beside a name: "Oakford 002 (488|469) K44". */
const POSITION_IN_TEXT = /[([\]]\s*(\d+)\s*[|,]\s*(\d+)\s*[)\][]/;
const POSITION = /^[([]?\s*(?:x\s*[=:]?\s*)?(\d+)(?:\s*[,;|/:]\s*|\s+)(?:y\s*[=:]?\s*)?(\d+)\s*[)\]]?$/;

/** @param {Grid} grid @param {(path: Path) => void} go */
export function finder(grid, go) {
  const label = "Go to x, y or a key";
  /** @type {HTMLInputElement} */
  const input = html("input", { name: "place", placeholder: label, "aria-label": label, autocomplete: "off", enterkeyhint: "go", input: () => input.setCustomValidity("") });

  /** @param {SubmitEvent} event */
  function submit(event) {
    event.preventDefault();
    const path = parsePlace(grid, input.value);
    if (path) {
      input.value = "";
      return go(path);
    }
    const [width, height] = grid.span(0);
    input.setCustomValidity(`Give a position from 0, 0 to ${width - 1}, ${height - 1}, or a key such as Map_0,0.`);
    input.reportValidity();
  }

  /** @type {HTMLFormElement} */
  const form = html("form", { class: "finder", role: "search", submit }, input, iconButton("search", "Go", () => form.requestSubmit()));
  return form;
}

/** Reads a position, a key or a link to a map, as people type and paste them. @param {Grid} grid @param {string} typed */
function parsePlace(grid, typed) {
  // Some games wrap each number in invisible marks of direction.
  const text = typed.normalize("NFKC").replace(/\p{Cf}/gu, "").trim().toLowerCase();
  const position = POSITION.exec(text) ?? POSITION_IN_TEXT.exec(text);
  if (position) return grid.locate(Number(position[1]), Number(position[2]), SPOT_DEPTH);
  const key = KEY.exec(text.replaceAll("%2c", ",").replace(/\s/g, ""));
  return key && grid.parse(`Map${key[1]}`);
}
