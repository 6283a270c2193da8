// A page that is built anew for each address, so that nothing of one shows under another's heading.

import { fill, html } from "./dom.js";

/**
 * @param {AbortSignal} signal
 * @param {(route: import("./router.js").Route, shown: AbortSignal) => import("./dom.js").Child[]} build `shown` aborts when the address changes.
 * @returns {import("./main.js").Page}
 */
export function pageOfRoutes(signal, build) {
  const element = html("div", { class: "page routed" });
  let shown = new AbortController();
  return {
    element,
    navigate(route) {
      shown.abort();
      shown = new AbortController();
      fill(element, ...build(route, AbortSignal.any([signal, shown.signal])));
      scrollTo(0, 0);
    },
  };
}
