// Whether the world is paused, and the button that changes that.

import { openForm } from "../dialog.js";
import { html, setText } from "../dom.js";
import { session } from "../session.js";
import { button } from "../states.js";
import { toast } from "../status.js";
/** @import { Poller } from "../polling.js" */

const RUNNING = {
  tone: "good",
  title: "Not paused",
  meaning: "A pause holds players’ writes and all timers, for maintenance.",
  action: "Pause the world",
  effect: "Players’ writes and calls are refused, and all timers wait, until you resume. Reads, servers and admins go on.",
  done: "The world is paused.",
};
const PAUSED = {
  tone: "warning",
  title: "Paused",
  meaning: "Players cannot write, and timers wait. Reads, servers and admins go on.",
  action: "Resume the world",
  effect: "Players can write again, and the timers that fell due meanwhile run at once, in order.",
  done: "The world is resumed.",
};

/** @param {Poller} poller */
export function pauseCard(poller) {
  const [title, meaning, problem] = [html("p", { class: "verdict" }), html("p", { class: "quiet" }, "Loading…"), html("p", { class: "problem" })];
  let paused = false;
  const change = button("", () => askToSet(!paused, poller));
  change.hidden = true;
  const element = html("section", { class: "card overview", id: "pause" }, html("div", {}, title, meaning), change, problem);
  poller.add(async () => {
    paused = Boolean((await session.settings(poller.signal)).paused);
    const words = paused ? PAUSED : RUNNING;
    element.dataset.tone = words.tone;
    setText(title, words.title);
    setText(meaning, words.meaning);
    setText(change, words.action);
    change.classList.toggle("primary", paused);
    change.hidden = false;
  }, problem);
  return element;
}

/** @param {boolean} paused @param {Poller} poller */
function askToSet(paused, poller) {
  const { action, effect, done } = paused ? RUNNING : PAUSED;
  openForm({
    title: action,
    action,
    dangerous: paused,
    content: [html("p", {}, effect)],
    async submit(_, once) {
      await session.world.request("PATCH", "/v1/config", { ...once, body: { paused } });
      toast(done);
      poller.refresh();
    },
  });
}
