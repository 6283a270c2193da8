// What lies over the board while it does not show what was asked for.

import { fill, html } from "../dom.js";
import { button, explain, hasCode } from "../states.js";

const ARCHIVED = "The server cannot get at this part of the history just now. Old events may lie in an archive that is out of reach.";

/** Words a failed read of the past. @param {unknown} error */
export const explainPast = (error) => (hasCode(error, "unavailable") ? ARCHIVED : explain(error));

export function veil() {
  const element = html("div", { class: "veil", hidden: true });
  /** @type {unknown} What is on show. Drawing it again would restart its fade, or take the focus from its buttons. */
  let subject;

  /** @param {unknown} next @param {"loading" | "aside" | "failed"} kind @param {() => HTMLElement} content */
  function show(next, kind, content) {
    if (next !== subject) fill(element, content());
    subject = next;
    element.dataset.state = kind;
    element.hidden = false;
  }

  return {
    element,

    /** @param {string} what @param {"loading" | "aside"} kind A sign that stands aside leaves the board in plain view. */
    loading(what, kind) {
      show(what, kind, () => html("p", {}, html("span", { class: "spinner" }), `Loading ${what}…`));
    },

    /** @param {string} what @param {unknown} error @param {() => void} retry @param {() => void} leave */
    failed(what, error, retry, leave) {
      show(error, "failed", () =>
        html(
          "div",
          { class: "card", role: "alert" },
          html("strong", {}, `The map at ${what} could not be read`),
          html("p", { class: "quiet" }, explainPast(error)),
          html("div", { class: "actions" }, button("Try again", retry, "primary"), button("Back to now", leave)),
        ),
      );
    },

    lift() {
      subject = undefined;
      element.hidden = true;
    },
  };
}
