// The controls that choose among a few options.

import { fill, html } from "../dom.js";

/** @typedef {[value: string, text: string]} Option */

/**
 * A row of buttons, of which one is pressed.
 * @param {string} label @param {Option[]} options @param {(value: string) => void} onChoice
 */
export function switcher(label, options, onChoice) {
  const buttons = options.map(([value, text]) => html("button", { type: "button", value, click: () => onChoice(value) }, text));
  return {
    element: html("div", { class: "switcher", role: "group", "aria-label": label }, ...buttons),

    /** @param {string} value */
    show(value) {
      for (const button of buttons) button.ariaPressed = String(button.value === value);
    },
  };
}

/** @param {string} name @param {string} label @param {(value: string) => void} onChoice */
export function dropdown(name, label, onChoice) {
  const element = html("select", { name, "aria-label": label, change: ({ target }) => onChoice(target.value) });
  let shown = "";
  return {
    element,

    /** Leaves equal options alone, which keeps an open list open. @param {Option[]} offered @param {string} value It need not be among them. */
    show(offered, value) {
      const options = offered.some(([known]) => known === value) ? offered : [...offered, [value, value || "None"]];
      if (shown !== JSON.stringify(options)) fill(element, ...options.map(([value, text]) => html("option", { value }, text)));
      shown = JSON.stringify(options);
      if (element.value !== value) element.value = value;
    },
  };
}
