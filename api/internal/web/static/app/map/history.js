// Everything that ever happened on one spot, for auditors.

import { facts, html, playerText } from "../dom.js";
import { capitalized, cityName, moment, playerName, valueText, whole } from "../format.js";
import { mapLink } from "../router.js";
import { session } from "../session.js";
import { button, explain } from "../states.js";
import { throttled } from "../timing.js";

/**
 * @typedef {import("../../client.js").Data} Data
 * @typedef {import("../../client.js").Change & {actor: string, private?: Data | null, acl?: import("../../client.js").ACL,
 *   renamed?: boolean, erased?: boolean}} LoggedEvent
 */

const PAGE_SIZE = 50;

/** @param {string} key */
export function historyCard(key) {
  const list = html("ol", { class: "feed" });
  const note = html("p", { class: "quiet" }, "Loading the history…");
  let after = 0;

  const loadMore = throttled(300, async () => {
    try {
      /** @type {{events: LoggedEvent[]}} */
      const { events } = await session.world.request("GET", "/v1/events", { query: { key, after, limit: PAGE_SIZE } });
      list.append(...events.map((event) => entry(key, event)));
      after = events.at(-1)?.seq ?? after;
      more.hidden = events.length < PAGE_SIZE;
      note.textContent = after ? "" : "Nothing has ever happened on this spot.";
    } catch (error) {
      more.hidden = false;
      note.textContent = explain(error);
    }
  });
  const more = button("Show more", loadMore, "wide");
  more.hidden = true;

  return {
    element: html("section", { class: "card history", id: "history" }, html("h2", {}, "History of this spot"), list, note, more),
    /** Adds what is new, unless older pages are still unread. */
    catchUp: () => more.hidden && loadMore(),
  };
}

/** @param {string} key @param {LoggedEvent} event */
function entry(key, event) {
  const { seq, type, time, actor, data, acl, erased } = event;
  const details = [...fieldsOf(data, ""), ...fieldsOf(event.private, " (private)"), ...grantsOf(acl)];
  return html(
    "li",
    { "data-type": type },
    html("strong", {}, ...headline(event)),
    html("a", { href: mapLink(key, seq), title: "Show the map as it was then" }, `#${whole(seq)}`),
    html("p", {}, moment(time)),
    html("p", {}, "By ", playerText(actor), erased && " · text erased"),
    details.length > 0 && facts(details),
  );
}

/** In a patch, null removes a field. @param {Data | null | undefined} data @param {string} suffix */
function fieldsOf(data, suffix) {
  return Object.entries(data ?? {}).map(([name, value]) => [name + suffix, value === null ? "(none)" : valueText(value)]);
}

/** @param {import("../../client.js").ACL | undefined} acl */
function grantsOf(acl) {
  return Object.entries(acl ?? {}).flatMap(([right, holders]) => (holders?.length ? [[`may ${right}`, holders.join(", ")]] : []));
}

/** @param {LoggedEvent} event */
function headline({ type, name, owner, from, renamed }) {
  const [city, holder] = [cityName(name), playerName(owner)].map(playerText);
  switch (type) {
    case "city_placed":
      return [city, " founded for ", holder];
    case "city_edited":
      return renamed ? ["Renamed to ", city] : ["Edited"];
    case "city_transferred":
      return ["Passed from ", playerText(playerName(from)), " to ", holder];
    case "city_removed":
      return ["Removed"];
    case "acl_changed":
      return ["Access changed"];
    default:
      return [capitalized(type.replaceAll("_", " "))];
  }
}
