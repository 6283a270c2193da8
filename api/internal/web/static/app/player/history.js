// The events that a player caused or that concern them, the newest first.

import { html, playerText } from "../dom.js";
import { capitalized, cityName, moment, whole } from "../format.js";
import { foldedJSON, listCard, rowText } from "../lists.js";
import { playerLink } from "../names.js";
import { mapLink } from "../router.js";
import { session } from "../session.js";
/** @import { Data } from "../../client.js" */
/** @import { Child } from "../dom.js" */

const PAGE_SIZE = 12;

/** The types that staff look for among many reports of stats. */
const CHOICES = {
  "": "All events",
  player_banned: "Bans",
  player_named: "Names",
  tokens_revoked: "Revoked tokens",
  login_linked: "Linked logins",
  city_placed: "Cities founded",
  city_transferred: "Cities passed on",
  city_removed: "Cities removed",
  batch_ran: "Scripts run",
  timer_failed: "Failed timers",
  stats_added: "Stats reported",
};

/** @param {import("../polling.js").Poller} poller @param {string} id */
export function historyCard(poller, id) {
  const options = Object.entries(CHOICES).map(([value, label]) => html("option", { value }, label));
  const type = html("select", { "aria-label": "Kind of event", change: () => list.restart() }, ...options);
  /** @type {ReturnType<typeof listCard>} */
  const list = listCard(poller, {
    id: "events",
    title: "History",
    empty: "There is no such event.",
    tool: type,
    async read(after) {
      const query = { player: id, type: type.value || undefined, reverse: true, after, limit: PAGE_SIZE };
      /** @type {{events: Data[], next: number, more: boolean}} */
      const { events, next, more } = await session.world.request("GET", "/v1/events", { query, signal: poller.signal });
      return { items: events, next: more ? next : undefined };
    },
    row: (event) => entry(event, id),
  });
  return list.element;
}

/** @param {Data} event @param {string} id The player whose page this is. */
function entry(event, id) {
  const { seq, time, key, actor, batch, erased } = event;
  const number = `#${whole(seq)}`;
  const by = actor.startsWith("player:") ? playerLink(actor.slice("player:".length)) : playerText(actor);
  // A player's call may change others' stats, cities and records.
  const concerned = event.player ?? event.owner;
  return [
    rowText(headline(event), concerned && concerned !== id && ["concerns ", playerLink(concerned)], moment(time), ["by ", by], batch && ["through ", playerText(batch)], erased && "text erased"),
    key ? html("a", { href: mapLink(key, seq), title: "Show the map as it was then" }, number) : html("span", { class: "quiet" }, number),
    foldedJSON("Details", { ...event, leaf: undefined, salt: undefined }),
  ];
}

/** A type that is not listed here goes by its name. @param {Data} event @returns {Child[]} */
function headline(event) {
  const { type, name, erased } = event;
  const subject = () => playerLink(event.player);
  const terms = () => [event.until && ` until ${moment(event.until)}`, event.reason && ": ", event.reason && playerText(event.reason)];
  const plain = capitalized(type.replaceAll("_", " "));
  switch (type) {
    case "city_placed":
      return [playerText(cityName(name)), " founded for ", playerLink(event.owner)];
    case "city_edited":
      return event.renamed ? ["City renamed to ", playerText(cityName(name))] : [plain];
    case "city_transferred":
      return [playerText(cityName(name)), " passed from ", playerLink(event.from), " to ", playerLink(event.owner)];
    case "acl_changed":
      return ["Access to a city changed"];
    case "record_put":
    case "record_edited":
    case "record_deleted":
      return [`${plain}: `, playerText(`${event.collection}/${event.record}`)];
    case "stats_added":
      return ["Stats: ", playerText(Object.entries(event.deltas).map(([stat, delta]) => `${stat} ${delta > 0 ? "+" : ""}${whole(delta)}`).join(", ") || "no change")];
    case "batch_ran":
      return [event.timer ? "A timer ran " : "Called ", playerText(event.script)];
    case "timer_set":
    case "timer_cancelled":
    case "timer_retried":
    case "timer_failed":
      return [`${plain}: `, playerText(event.script)];
    case "buddy_added":
    case "buddy_removed":
      return [subject(), type === "buddy_added" ? " added the buddy " : " removed the buddy ", playerLink(event.buddy)];
    case "clan_founded":
    case "clan_joined":
    case "clan_left":
      return [subject(), ` ${type.slice("clan_".length)} the clan `, playerText(event.clan)];
    case "clan_invited":
      return [subject(), " invited to the clan ", playerText(event.clan)];
    case "clan_leader_named":
      return [subject(), " named leader of the clan ", playerText(event.clan)];
    case "player_banned":
      return ["Banned", ...terms()];
    case "ban_changed":
      return ["Ban changed", ...terms()];
    case "player_unbanned":
      return ["Ban lifted"];
    case "player_named":
      return name || erased ? ["Named ", playerText(cityName(name))] : ["Name taken away"];
    default:
      return [plain];
  }
}
