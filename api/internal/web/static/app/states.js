// What a page shows in place of its content: loading, empty or failed.

import { CadastreError } from "../client.js";
import { html } from "./dom.js";
import { icon } from "./icons.js";

export { explain } from "./refusals.js";

/** @param {string} what */
export function loadingState(what) {
  return html("div", { class: "state", role: "status" }, html("span", { class: "spinner" }), html("p", {}, `Loading ${what}…`));
}

/**
 * @param {import("./icons.js").IconName} symbol @param {string} title @param {string} text
 * @param {...import("./dom.js").Child} extras
 */
export function messageState(symbol, title, text, ...extras) {
  return html(
    "div",
    { class: "state" },
    html("span", { class: "state-icon" }, icon(symbol)),
    html("h1", {}, title),
    html("p", {}, text),
    ...extras,
  );
}

/** @param {string} label @param {() => unknown} click @param {string} [kind] */
export function button(label, click, kind = "") {
  return html("button", { type: "button", class: `button ${kind}`, click }, label);
}

/** @param {unknown} error @param {string} code */
export function hasCode(error, code) {
  return error instanceof CadastreError && error.code === code;
}
