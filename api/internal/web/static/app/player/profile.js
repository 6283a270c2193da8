// The top of a player's page: who they are, their ban, and what the visitor may do about them.

import { fill, html, playerText } from "../dom.js";
import { counted, moment } from "../format.js";
import { displayName, noteName, playerLink } from "../names.js";
import { pageLink } from "../router.js";
import { session } from "../session.js";
import { button } from "../states.js";
import { askToBan, askToLiftBan, askToRename, askToRevoke } from "./moderation.js";
import { askToErase, exportButton } from "./privacy.js";
import { countOf, isBlank, MOST_COUNTED, nullIfNotFound, playerPath, readPlayer } from "./reads.js";
/** @import { Player } from "../../client.js" */
/** @import { Child } from "../dom.js" */
/** @import { Poller } from "../polling.js" */

/**
 * @typedef {{id: string, leader: string | null, size: number}} Clan
 * @typedef {{providers: string[], device_retired: boolean}} Logins
 */

/** @param {Poller} poller @param {string} id */
export function profileCard(poller, id) {
  const { signal } = poller;
  const heading = html("h1", {}, playerText(displayName(id)));
  const [about, problem] = [html("div", { class: "stack" }, html("p", { class: "quiet" }, "Loading…")), html("p", { class: "problem" })];
  const actions = actionBar(poller, id);
  let drawn = "";

  poller.add(async () => {
    const player = await readPlayer(id, { limit: MOST_COUNTED }, signal);
    const [clan, logins] = await Promise.all([
      player.clan && session.world.request("GET", `/v1/clans/${encodeURIComponent(player.clan)}`, { query: { limit: 1 }, signal }).catch(nullIfNotFound),
      session.isStaff || session.player === id ? session.world.request("GET", playerPath(id, "logins"), { signal }) : undefined,
    ]);
    noteName(id, player.name);
    actions.show(player);
    document.title = `${displayName(id)} · Cadastre`;
    const content = JSON.stringify([{ ...player, stats: isBlank(player) }, clan, logins]);
    if (content === drawn) return;
    drawn = content;
    fill(heading, playerText(displayName(id)), player.banned && html("span", { class: "badge bad" }, "Banned"));
    fill(about, summary(player, clan, logins), banNotice(player), isBlank(player) && !player.cities_hidden && blankNotice());
  }, problem);

  const title = html("div", {}, html("a", { class: "quiet", href: pageLink("player") }, "‹ Players"), heading);
  return html("section", { class: "card profile" }, html("header", {}, title, actions.element), problem, about);
}

/** The buttons stay in the page, so that a form can give the focus back to its own. @param {Poller} poller @param {string} id */
function actionBar(poller, id) {
  /** @type {Player} */
  let player;
  /** @param {string} label @param {(player: Player, poller: Poller) => unknown} ask @param {string} [kind] */
  const action = (label, ask, kind) => button(label, () => ask(player, poller), kind);
  const [rename, ban, lift] = [action("Rename", askToRename), action("Ban", askToBan), action("Lift the ban", askToLiftBan)];
  const managesAccounts = session.moderates || session.role === "server";
  const element = html(
    "div",
    { class: "actions", hidden: true },
    (managesAccounts || session.player === id) && rename,
    managesAccounts && action("Revoke tokens", askToRevoke),
    ...(session.moderates ? [ban, lift] : []),
    ...(session.role === "admin" ? [exportButton(id), action("Erase", askToErase, "grave")] : []),
  );
  return {
    element,
    /** @param {Player} current */
    show(current) {
      player = current;
      element.hidden = false;
      rename.hidden = player.banned && !managesAccounts;
      ban.textContent = player.banned ? "Change the ban" : "Ban";
      lift.hidden = !player.banned;
    },
  };
}

/** @param {Player} player @param {Clan | null} clan @param {Logins | undefined} logins */
function summary({ id, cities, cities_hidden, next }, clan, logins) {
  /** @param {string} name @param {...Child} value */
  const fact = (name, ...value) => html("div", {}, html("dt", {}, name), html("dd", {}, ...value));
  return html(
    "dl",
    {},
    fact("Id", playerText(id)),
    fact("Cities", cities_hidden ? "Hidden" : countOf(cities, next)),
    fact("Clan", ...(clan ? membership(id, clan) : ["None"])),
    logins && fact("Linked logins", logins.providers.join(", ") || "None", logins.device_retired && html("small", {}, " · device secret retired")),
  );
}

/** @param {string} player @param {Clan} clan */
function membership(player, { id, leader, size }) {
  return [playerText(id), html("small", {}, ` · ${counted(size, "member", "members")}, led by `, leader === player ? "this player" : playerLink(leader))];
}

/** Only the player and staff are told the terms. @param {Player} player */
function banNotice({ id, banned, ban_reason, banned_until }) {
  if (!banned || !(session.isStaff || session.player === id)) return undefined;
  return html(
    "p",
    { class: "notice ban" },
    html("strong", {}, banned_until ? `Banned until ${moment(banned_until)}. ` : "Banned until it is lifted. "),
    ban_reason ? playerText(ban_reason) : "No reason is recorded.",
  );
}

function blankNotice() {
  return html("p", { class: "notice" }, "This id has no name, clan, city or stats. Players are not registered, so a mistyped id looks like this too.");
}
