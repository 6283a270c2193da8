// A box that jumps to a global position or a key.

import { html } from "../dom.js";
import { iconButton } from "../icons.js";
import { SPOT_DEPTH } from "./grid.js";

/** @param {import("./grid.js").Grid} grid @param {(path: import("./grid.js").Path) => void} go */
export function finder(grid, go) {
  const label = "Go to x, y or a key";
  /** @type {HTMLInputElement} */
  const input = html("input", { name: "place", placeholder: label, "aria-label": label, autocomplete: "off", input: () => input.setCustomValidity("") });

  /** @param {SubmitEvent} event */
  function submit(event) {
    event.preventDefault();
    const text = input.value.trim();
    const position = /^(\d+)\s*[\s,|]\s*(\d+)$/.exec(text);
    const path = position ? grid.locate(Number(position[1]), Number(position[2]), SPOT_DEPTH) : grid.parse(text);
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
