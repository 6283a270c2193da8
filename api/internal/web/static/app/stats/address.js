// What the stats page shows is in its address, so that every view can be linked to and Back works.

import { currentRoute, pageLink } from "../router.js";

/** @typedef {{[name in "chart" | "range" | "board" | "period" | "of" | "after" | "around"]?: string}} Choices */

/** Changes some choices, and keeps the rest. An empty one is taken out. @param {Choices} changes */
export function choose(changes) {
  location.hash = pageLink("stats", "", { ...Object.fromEntries(currentRoute().params), ...changes });
}
