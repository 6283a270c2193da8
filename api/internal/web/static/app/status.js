// Tells the visitor, by sight and by screen reader, how the connection is and what just happened.

import { byID, html, setText } from "./dom.js";

const LABELS = { connecting: "Connecting", live: "Live", reconnecting: "Reconnecting", past: "History", idle: "" };
const TOAST_MS = 5_000;

/** @param {keyof typeof LABELS} state */
export function showConnection(state) {
  byID("connection").dataset.state = state;
  setText(byID("connection"), LABELS[state]);
  byID("outage").hidden = state !== "reconnecting";
}

/** @param {...import("./dom.js").Child} message */
export function toast(...message) {
  const note = html("p", { class: "toast" }, ...message);
  byID("toasts").replaceChildren(note);
  setTimeout(() => note.remove(), TOAST_MS);
}
