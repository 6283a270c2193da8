// The admin page: the pause, the timers and the deployed scripts.

import { html, playerText } from "../dom.js";
import { Poller } from "../polling.js";
import { pageOfRoutes } from "../routed.js";
import { pageLink } from "../router.js";
import { session } from "../session.js";
import { adminsOnly } from "./locked.js";
import { pauseCard } from "./pause.js";
import { scriptsCard } from "./scripts.js";
import { timersCard } from "./timers.js";

/** @param {import("../main.js").PageContext} context @returns {import("../main.js").Page} */
export function adminPage({ signal, fail }) {
  document.title = "Admin · Cadastre";
  if (session.role !== "admin") return adminsOnly("This page is for admins", "Sign in to see the timers and the scripts, or to pause the world.");
  return pageOfRoutes(signal, ({ params }, shown) => content(new Poller(shown, fail), params.get("script") || undefined));
}

/** @param {Poller} poller @param {string | undefined} batch The only script whose timers are listed. */
function content(poller, batch) {
  const hint = html("span", {}, "The leader’s log has each traceback. To retry all of them, run ", html("code", {}, "cadastre timers retry"), ".");
  const timers = html(
    "div",
    { class: "stack" },
    batch && html("p", { class: "notice" }, "Only the timers of ", html("strong", {}, playerText(batch)), ". ", html("a", { href: pageLink("admin") }, "Show all")),
    timersCard(poller, { state: "failed", batch }, { id: "failed-timers", title: "Failed timers", empty: "No timer has failed.", hint: !batch && hint }),
    timersCard(poller, { state: "pending", batch }, { id: "pending-timers", title: "Pending timers", empty: "No timer is waiting." }),
  );
  return [html("header", { class: "page-heading" }, html("h1", {}, "Admin")), pauseCard(poller), html("div", { class: "columns" }, timers, scriptsCard(poller))];
}
