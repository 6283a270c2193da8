// The latest changes on the map in view, as they happen.

import { html, setText } from "../dom.js";
import { session } from "../session.js";
import { throttled } from "../timing.js";
import { feed } from "./feed.js";

/** @typedef {import("./words.js").CityEvent} CityEvent */

const MOST_SHOWN = 13;
/** The list holds still for this long after the pointer has moved on it, so that an entry can be hit. */
const AIM_MS = 1_500;
const QUIET = "Changes on this map appear here as they happen.";
const HIDDEN = "This world hides the cities of others, and what happens in them.";

/** @param {import("./grid.js").Grid} grid @param {AbortSignal} signal */
export function activityCard(grid, signal) {
  /** @type {CityEvent[]} Newest first. */
  let changes = [];
  /** @type {ReturnType<typeof setTimeout> | undefined} Runs while the list holds still. */
  let aiming;
  const list = feed(grid, false);
  const [held, empty] = [html("span", { hidden: true }, " · paused"), html("p", { class: "quiet" })];

  function draw() {
    setText(empty, changes.length ? "" : session.mapIsHidden ? HIDDEN : QUIET);
    list.show(changes);
    if (session.readsHistory) lookUpCauses();
  }
  const drawSoon = throttled(700, () => {
    held.hidden = !aiming;
    if (!aiming) draw();
  });

  function release() {
    clearTimeout(aiming);
    aiming = undefined;
    drawSoon();
  }
  list.element.addEventListener("pointermove", () => {
    clearTimeout(aiming);
    aiming = setTimeout(release, AIM_MS);
  });
  list.element.addEventListener("pointerleave", release);
  list.element.addEventListener("click", release);

  /** A map's stream does not tell who acted. Where someone lost a city, an auditor gets that from the log. */
  const lookUpCauses = throttled(700, () =>
    Promise.allSettled(changes.filter(lacksCause).map(async (change) => {
      const { events: [{ actor, batch }] } = await session.world.events({ after: change.seq - 1, limit: 1, signal });
      changes = changes.map((other) => (other === change ? { ...change, actor, batch } : other));
      drawSoon();
    })),
  );

  /** @param {(change: CityEvent) => boolean} test */
  function dropNames(test) {
    changes = changes.map((change) => (change.name && test(change) ? { ...change, name: null } : change));
  }

  draw();
  return {
    element: html("section", { class: "card activity" }, html("h2", {}, "Happening now", held), empty, list.element),

    /** @param {CityEvent} change */
    add(change) {
      if (change.type === "acl_changed") return;
      changes = [change, ...changes.slice(0, MOST_SHOWN - 1)];
      // A removal may be part of an erasure, and nothing else tells a player of one.
      if (change.type === "city_removed") dropNames(({ key }) => key === change.key);
      drawSoon();
    },

    /** Forgets what lies outside a map, or after an event. @param {string} key @param {number} [seq] */
    keepWithin(key, seq = Infinity) {
      changes = changes.filter((change) => change.key.startsWith(`${key}_`) && change.seq <= seq);
      draw();
    },

    /** Forgets a player's text, or everything. @param {string} [player] */
    forget(player) {
      if (player) dropNames(({ owner }) => owner === player);
      else changes = [];
      draw();
    },
  };
}

/** @param {CityEvent} change */
function lacksCause({ type, actor }) {
  return !actor && (type === "city_removed" || type === "city_transferred");
}
