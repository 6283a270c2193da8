// A modal form. The browser's own dialog element traps the focus and gives it back.

import { CadastreError } from "../client.js";
import { html } from "./dom.js";
import { button, explain, hasCode } from "./states.js";
import { lastingToast } from "./status.js";

const IN_DOUBT = "The server did not answer, so this may or may not have happened. It is safe to try again here: it will happen only once.";
const DONE_EARLIER = "Your earlier try had gone through after all. What you changed in the form since then was not saved.";

/**
 * Opens a form that closes when `submit` succeeds. When it throws, the form says why and keeps what was typed.
 * If the visitor has closed the form by then, a note says why and leads back to it.
 * @param {object} form
 * @param {string} form.title
 * @param {string} form.action The label of the main button.
 * @param {import("./dom.js").Child[]} form.content
 * @param {(mainButton: HTMLButtonElement, once: {idempotencyKey: string}) => Promise<unknown>} form.submit
 *   It passes `once` to its one write, and shows its own success. A refusal leaves no receipt, so one key serves all
 *   tries, and at most one of them is applied.
 * @param {boolean} [form.dangerous]
 * @param {Promise<string>} [form.warning] Why the write would be refused, if that can be found out before anything is typed.
 */
export function openForm({ title, action, content, submit, dangerous, warning }) {
  const once = { idempotencyKey: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  const problem = html("p", { class: "problem", role: "alert" });
  const main = html("button", { class: `button ${dangerous ? "danger" : "primary"}` }, action);
  const cancel = button("Cancel", () => dialog.close());
  let inDoubt = false;
  let tried = false;
  warning?.then((text) => tried || (problem.textContent = text), console.warn);

  /** @param {SubmitEvent} event */
  async function onSubmit(event) {
    event.preventDefault();
    if (main.ariaDisabled) return;
    tried = true;
    main.ariaDisabled = "true"; // A button that is really disabled would drop the focus.
    cancel.textContent = "Close"; // What has been sent cannot be called back.
    problem.textContent = "";
    try {
      await submit(main, once);
      finish();
    } catch (error) {
      if (hasCode(error, "key_reused")) finish(DONE_EARLIER);
      else showFailure(error);
    }
    main.ariaDisabled = null;
  }

  /** @param {string} [note] */
  function finish(note) {
    inDoubt = false;
    dialog.close();
    if (note) lastingToast(note);
  }

  /** @param {unknown} error */
  function showFailure(error) {
    // A try that reaches no leader says nothing about the one before it.
    inDoubt = error instanceof CadastreError && (error.maybeApplied || (inDoubt && error.temporary));
    problem.textContent = inDoubt ? IN_DOUBT : explain(error);
    cancel.textContent = inDoubt ? "Close" : "Cancel";
    if (!dialog.open) leaveNote();
  }

  function leaveNote() {
    const outcome = inDoubt ? "got no answer, so it may or may not have happened." : `did not work. ${problem.textContent}`;
    lastingToast(`“${title}” ${outcome}`, button("Back to the form", show));
  }

  function onClose() {
    dialog.remove();
    if (inDoubt && !main.ariaDisabled) leaveNote();
  }

  function show() {
    document.body.append(dialog);
    dialog.showModal();
  }

  /** @type {HTMLDialogElement} */
  const dialog = html(
    "dialog",
    { "aria-label": title, close: onClose },
    html("form", { submit: onSubmit }, html("h2", {}, title), ...content, problem, html("div", { class: "actions" }, cancel, main)),
  );
  show();
}

/** @param {string} label @param {HTMLElement} control @param {string} [hint] */
export function field(label, control, hint) {
  return html("label", { class: "field" }, html("span", {}, label), control, hint && html("small", {}, hint));
}
