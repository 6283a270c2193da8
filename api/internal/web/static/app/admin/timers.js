// A list of timers, from which an admin retries and cancels them.

import { openForm } from "../dialog.js";
import { html, playerText } from "../dom.js";
import { moment } from "../format.js";
import { foldedJSON, listCard, rowText } from "../lists.js";
import { playerLabel, playerLink } from "../names.js";
import { session } from "../session.js";
import { button, hasCode } from "../states.js";
import { toast } from "../status.js";
/** @import { Poller } from "../polling.js" */

/** @typedef {{id: string, batch: string, player: string | null, due: string, args: unknown, state: "pending" | "failed", code?: string}} Timer */

const PAGE_SIZE = 10;

/**
 * @param {Poller} poller @param {{state?: Timer["state"], batch?: string, player?: string}} filter
 * @param {{id: string, title: string, empty: string, hint?: import("../dom.js").Child}} words
 */
export function timersCard(poller, filter, words) {
  return listCard(poller, {
    ...words,
    async read(after) {
      /** @type {{timers: Timer[], next?: string}} */
      const { timers, next } = await session.world.request("GET", "/v1/timers", { query: { ...filter, after, limit: PAGE_SIZE }, signal: poller.signal });
      return { items: timers, next };
    },
    row: (timer) => [
      rowText(
        [playerText(timer.batch), timer.state === "failed" && html("span", { class: "badge bad" }, `Failed: ${timer.code}`)],
        `${timer.state === "failed" ? "Was due" : "Due"} ${moment(timer.due)}`,
        !filter.player && timer.player && ["for ", playerLink(timer.player)],
      ),
      session.role === "admin" && html(
        "div",
        { class: "actions", role: "group", "aria-label": `The timer of ${timer.batch}, due ${moment(timer.due)}` },
        timer.state === "failed" && button("Retry", () => askToRetry(timer, poller)),
        button("Cancel", () => askToCancel(timer, poller)),
      ),
      foldedJSON("Id and arguments", { id: timer.id, args: timer.args }),
    ],
  }).element;
}

/** @param {Timer} timer @param {Poller} poller */
function askToRetry(timer, poller) {
  openForm({
    title: "Retry this timer",
    action: "Retry it",
    content: [html("p", {}, ...described(timer), " becomes due at once, and runs the script as it is deployed now. If it fails again, it returns to the failed timers.")],
    async submit(_, once) {
      await session.world.request("POST", `${pathOf(timer)}/retry`, once).catch(ifGone("It is no longer a failed timer: someone has retried or cancelled it.")).finally(poller.refresh);
      toast("The timer is due again.");
    },
  });
}

/** @param {Timer} timer @param {Poller} poller */
function askToCancel(timer, poller) {
  openForm({
    title: "Cancel this timer",
    action: "Drop the timer",
    dangerous: true,
    content: [html("p", {}, ...described(timer), " will never run. Whatever the game expects of it, such as troops arriving, will not happen.")],
    async submit(_, once) {
      await session.world.request("DELETE", pathOf(timer), once).catch(ifGone("The timer is gone: it has run, or was cancelled meanwhile.")).finally(poller.refresh);
      toast("The timer is cancelled.");
    },
  });
}

/** @param {Timer} timer */
const pathOf = ({ id }) => `/v1/timers/${encodeURIComponent(id)}`;

/** @param {Timer} timer */
const described = ({ batch, player }) => ["The timer of ", html("strong", {}, playerText(batch)), ...(player ? [" for ", playerLabel(player)] : [])];

/** @param {string} words @returns {(error: unknown) => never} */
const ifGone = (words) => (error) => {
  throw hasCode(error, "not_found") ? new Error(words) : error;
};
