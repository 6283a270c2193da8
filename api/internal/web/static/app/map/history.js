// Everything that ever happened on one spot, for auditors.

import { facts, fill, html, playerText, setText } from "../dom.js";
import { capitalized, cityName, moment, whole } from "../format.js";
import { playerLink } from "../names.js";
import { refresher } from "../refresh.js";
import { mapLink } from "../router.js";
import { session } from "../session.js";
import { button } from "../states.js";
import { explainPast } from "./veil.js";
import { causeOf, shortValue } from "./words.js";

/** @typedef {import("./words.js").CityEvent} CityEvent */

const PAGE_SIZE = 50;

/** @param {string} key @param {AbortSignal} signal */
export function historyCard(key, signal) {
  const list = html("ol", { class: "feed" });
  const note = html("p", { class: "quiet" });
  const problem = html("p", { class: "problem", role: "alert" });
  /** How far the list has got. `owners` are those whose text it shows. */
  let progress = start();
  /** @type {number | undefined} */
  let at;

  const readOn = refresher(signal, 300, async () => {
    const mine = progress;
    if (mine.awaitsVisitor) return;
    try {
      const { events, next, more } = await session.world.events({ key, after: mine.after, limit: PAGE_SIZE, signal });
      if (mine !== progress) return;
      for (const { owner } of events) mine.owners.add(owner);
      Object.assign(mine, { after: next, isComplete: !more, awaitsVisitor: more });
      list.append(...events.map((event) => entry(key, /** @type {CityEvent} */ (event))));
      markMoment();
      showEnd(list.childElementCount || more ? "" : "Nothing has ever happened on this spot.", "", more ? "Show more" : "");
    } catch (error) {
      if (mine !== progress) return;
      showEnd("", explainPast(error), "Try again");
      if (mine.isComplete) throw error; // It would pass for the whole history, so the page is not live.
      mine.awaitsVisitor = true;
    }
  });
  const moreButton = button("", readPage, "wide");

  function start() {
    return { after: 0, isComplete: false, awaitsVisitor: false, owners: new Set() };
  }

  function readPage() {
    progress.awaitsVisitor = false;
    setText(note, "Loading the history…");
    setText(problem, "");
    readOn();
  }

  /** @param {string} remark @param {string} failure @param {string} action */
  function showEnd(remark, failure, action) {
    setText(note, remark);
    setText(problem, failure);
    setText(moreButton, action);
    moreButton.hidden = !action;
  }

  function markMoment() {
    for (const item of list.children) item.classList.toggle("later", Number(item.getAttribute("data-seq")) > (at ?? Infinity));
  }

  moreButton.hidden = true;
  readPage();
  return {
    element: html("section", { class: "card history", id: "history" }, html("h2", {}, "History of this spot"), list, note, problem, moreButton),

    /** Adds what is new, unless older pages are still unread. */
    catchUp: readOn,

    /** Sets apart the events that were yet to come. @param {number | undefined} moment */
    showMoment(moment) {
      at = moment;
      markMoment();
    },

    /** Starts again, unless only a player's text has gone and none of it can be here. @param {string} [player] */
    forget(player) {
      if (player && progress.isComplete && !progress.owners.has(player)) return;
      progress = start();
      fill(list);
      moreButton.hidden = true;
      readPage();
    },
  };
}

/** @param {string} key @param {CityEvent} event */
function entry(key, event) {
  const { seq, type, time, data, acl, erased } = event;
  const details = [...fieldsOf(data, ""), ...fieldsOf(event.private, " (private)"), ...grantsOf(acl)];
  return html(
    "li",
    { "data-type": type, "data-seq": seq },
    html("strong", {}, ...headline(event)),
    html("time", {}, moment(time)),
    html("p", {}, ...causeOf(event), erased && " · text erased"),
    html("a", { href: mapLink(key, seq), title: "Show the map as it was then" }, `#${whole(seq)}`),
    details.length > 0 && facts(details),
  );
}

/** In a patch, null removes a field. @param {import("../../client.js").Data | null | undefined} data @param {string} suffix */
function fieldsOf(data, suffix) {
  return Object.entries(data ?? {}).map(([name, value]) => [name + suffix, value === null ? "(none)" : shortValue(value)]);
}

/** @param {import("../../client.js").ACL | undefined} acl */
function grantsOf(acl) {
  return Object.entries(acl ?? {}).flatMap(([right, holders]) => (holders?.length ? [[`may ${right}`, holders.join(", ")]] : []));
}

/** @param {CityEvent} event */
function headline({ type, name, owner, from, renamed }) {
  const city = playerText(cityName(name));
  switch (type) {
    case "city_placed":
      return owner ? [city, " founded for ", playerLink(owner)] : [city, " founded with no owner"];
    case "city_edited":
      return renamed ? ["Renamed to ", city] : ["Edited"];
    case "city_transferred":
      return ["Passed from ", playerLink(from), " to ", playerLink(owner)];
    case "city_removed":
      return owner ? ["Removed while ", playerLink(owner), " held it"] : ["Removed"];
    case "acl_changed":
      return ["Access changed"];
    default:
      return [capitalized(type.replaceAll("_", " "))];
  }
}
