// The one place that decides whether the page is "Live", and the notes that say what just happened.

import { byID, html, setText } from "./dom.js";
import { iconButton } from "./icons.js";

const LABELS = { connecting: "Connecting", live: "Live", reconnecting: "Reconnecting", past: "History", idle: "" };
const TOAST_MS = 5_000;
const MOST_TOASTS = 3;
/** A stream is often opened again at once, and that is not worth a banner. */
const OUTAGE_DELAY_MS = 1_000;

/** @type {keyof typeof LABELS} */
let mainState = "connecting";
/** The parts that are not known to be fresh. @type {Map<unknown, "connecting" | "reconnecting">} */
const doubtfulParts = new Map();
/** @type {ReturnType<typeof setTimeout> | undefined} */
let outageTimer;

/** Says how the page's main source of data is. "Live" also needs every other part to be fresh. @param {keyof typeof LABELS} state */
export function showConnection(state) {
  mainState = state;
  draw();
}

/**
 * Makes a part of the page count toward "Live", until the signal aborts.
 * @param {AbortSignal} signal @param {{untried?: boolean}} [options] With `untried`, the page is not "Live" before the first report either.
 * @returns {(fresh: boolean) => void} To be told whether the part's last refresh worked.
 */
export function freshness(signal, { untried = false } = {}) {
  /** @param {boolean} fresh */
  const report = (fresh) => {
    if (fresh || signal.aborted) doubtfulParts.delete(report);
    else doubtfulParts.set(report, "reconnecting");
    draw();
  };
  if (untried) doubtfulParts.set(report, "connecting");
  signal.addEventListener("abort", () => report(true));
  return report;
}

function draw() {
  let state = mainState;
  if (state === "live" && doubtfulParts.size > 0) {
    state = [...doubtfulParts.values()].includes("reconnecting") ? "reconnecting" : "connecting";
  }
  byID("connection").dataset.state = state;
  setText(byID("connection"), LABELS[state]);
  if (state === "reconnecting" && !document.hidden) {
    outageTimer ??= setTimeout(() => (byID("outage").hidden = false), OUTAGE_DELAY_MS);
    return;
  }
  clearTimeout(outageTimer);
  outageTimer = undefined;
  byID("outage").hidden = true;
}

/** @param {...import("./dom.js").Child} message */
export function toast(...message) {
  const note = html("p", { class: "toast" }, ...message);
  byID("toasts").append(note);
  const passing = byID("toasts").querySelectorAll(".toast:not(.lasting)");
  if (passing.length > MOST_TOASTS) passing[0].remove();
  setTimeout(() => note.remove(), TOAST_MS);
}

/** A note that stays until the visitor presses one of its buttons. @param {string} text @param {...HTMLElement} buttons */
export function lastingToast(text, ...buttons) {
  const dismiss = iconButton("plus", "Dismiss", () => {});
  const note = html("div", { class: "toast lasting" }, html("p", {}, text), ...buttons, dismiss);
  for (const button of [...buttons, dismiss]) button.addEventListener("click", () => note.remove());
  byID("toasts").append(note);
}
