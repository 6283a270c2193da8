// The page of one player, or the search for one. Each role gets only the parts that it may read.

import { timersCard } from "../admin/timers.js";
import { html } from "../dom.js";
import { Poller } from "../polling.js";
import { pageOfRoutes } from "../routed.js";
import { pageLink } from "../router.js";
import { session } from "../session.js";
import { messageState } from "../states.js";
import { showConnection } from "../status.js";
import { historyCard } from "./history.js";
import { citiesCard, recordsCard, statsCard } from "./holdings.js";
import { profileCard } from "./profile.js";
import { isPlayerID } from "./reads.js";
import { searchContent } from "./search.js";

/** @param {import("../main.js").PageContext} context @returns {import("../main.js").Page} */
export function playerPage({ signal, fail }) {
  return pageOfRoutes(signal, ({ id, params }, shown) => {
    document.title = "Players · Cadastre";
    if (!id) return searchContent(new Poller(shown, fail), params.get("q") ?? "");
    if (isPlayerID(id)) return playerContent(new Poller(shown, fail), id);
    showConnection("idle");
    const search = html("a", { class: "button primary", href: pageLink("player") }, "Find a player");
    return [messageState("search", "No player has that id", "An id has 1 to 64 characters, and no “/”.", search)];
  });
}

/** @param {Poller} poller @param {string} id */
function playerContent(poller, id) {
  const profile = profileCard(poller, id);
  const cards = [
    citiesCard(poller, id),
    statsCard(poller, id),
    (session.isStaff || session.player === id) && recordsCard(poller, id),
    session.isStaff && timersCard(poller, { player: id }, { id: "timers", title: "Timers", empty: "No timer runs for this player." }),
  ];
  const columns = session.readsHistory ? [html("div", { class: "stack" }, ...cards), historyCard(poller, id)] : cards;
  return [profile, html("div", { class: "columns" }, ...columns)];
}
