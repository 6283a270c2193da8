// The changes that came next on a map of the past.

import { html, setText } from "../dom.js";
import { whole } from "../format.js";
import { session } from "../session.js";
import { button } from "../states.js";
import { throttled } from "../timing.js";
import { feed } from "./feed.js";
import { explainPast } from "./veil.js";

const MOST_SHOWN = 10;

/** @param {import("./grid.js").Grid} grid @param {AbortSignal} signal */
export function sequelCard(grid, signal) {
  /** @type {{key: string, after?: number}} */
  let wanted = { key: "" };
  /** Counts the times that the list was emptied, so that an answer from before stays out of it. */
  let round = 0;
  let isFull = false;
  let shown = "";
  const [title, note, list] = [html("h2"), html("p", { class: "quiet" }), feed(grid, true)];
  const problem = html("p", { class: "problem", role: "alert" });

  const read = throttled(400, async () => {
    const [{ key, after }, asked] = [wanted, round];
    if (!after) return;
    try {
      const { events, more } = await session.world.events({ key, after, limit: MOST_SHOWN, signal });
      if (asked !== round) return;
      show(after, events.length ? "" : "Nothing has changed on this map since.", "", events);
      isFull = more;
    } catch (error) {
      if (asked === round) show(after, "", explainPast(error), []);
    }
  });
  const retry = button("Try again", forget, "wide");

  /**
   * The title names the moment that the list is of, which in a playback lags behind the map's.
   * @param {number | undefined} after @param {string} remark @param {string} failure @param {import("../../client.js").Data[]} events
   */
  function show(after, remark, failure, events) {
    const look = JSON.stringify([after, remark, failure, events.length]);
    if (look === shown) return; // Drawing the same again would lose a click that has begun.
    shown = look;
    isFull = false;
    setText(title, after ? `What followed event ${whole(after)}` : "");
    setText(note, remark);
    setText(problem, failure);
    retry.hidden = !failure;
    list.show(/** @type {import("./words.js").CityEvent[]} */ (events));
  }

  function forget() {
    round++;
    show(wanted.after, "Loading…", "", []);
    read();
  }

  const element = html("section", { class: "card activity", hidden: true }, title, note, problem, list.element, retry);
  return {
    element,
    forget,

    /** Turns to a map at some event. With none, the card is hidden. @param {string} key @param {number | undefined} after */
    follow(key, after) {
      if (key === wanted.key && after === wanted.after) return;
      const startsAfresh = key !== wanted.key || !after || !wanted.after;
      wanted = { key, after };
      element.hidden = !after;
      if (startsAfresh) forget();
      else read();
    },

    /** Adds what is new, if there is room for it. */
    catchUp: () => isFull || !retry.hidden || read(),
  };
}
