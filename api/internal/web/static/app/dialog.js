// A modal form. The browser's own dialog element traps the focus and gives it back.

import { html } from "./dom.js";
import { button, explain } from "./states.js";

/**
 * Opens a form that closes when `submit` succeeds. When it throws, the form says why and keeps what was typed.
 * @param {object} form
 * @param {string} form.title
 * @param {string} form.action The label of the main button.
 * @param {import("./dom.js").Child[]} form.content
 * @param {(mainButton: HTMLButtonElement) => Promise<unknown>} form.submit
 * @param {boolean} [form.dangerous]
 */
export function openForm({ title, action, content, submit, dangerous }) {
  const problem = html("p", { class: "problem", role: "alert" });
  const main = html("button", { class: `button ${dangerous ? "danger" : "primary"}` }, action);

  /** @param {SubmitEvent} event */
  async function onSubmit(event) {
    event.preventDefault();
    if (main.ariaDisabled) return;
    main.ariaDisabled = "true"; // A button that is really disabled would drop the focus.
    problem.textContent = "";
    try {
      await submit(main);
      dialog.close();
    } catch (error) {
      problem.textContent = explain(error);
    }
    main.ariaDisabled = null;
  }

  /** @type {HTMLDialogElement} */
  const dialog = html(
    "dialog",
    { "aria-labelledby": "dialog-title", close: () => dialog.remove() },
    html(
      "form",
      { submit: onSubmit },
      html("h2", { id: "dialog-title" }, title),
      ...content,
      problem,
      html("div", { class: "actions" }, button("Cancel", () => dialog.close()), main),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {string} label @param {HTMLElement} control @param {string} [hint] */
export function field(label, control, hint) {
  return html("label", { class: "field" }, html("span", {}, label), control, hint && html("small", {}, hint));
}
