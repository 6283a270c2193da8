// The scripts that are deployed, each with its source.

import { fill, html, playerText } from "../dom.js";
import { whole } from "../format.js";
import { listCard, rowText } from "../lists.js";
import { pageLink } from "../router.js";
import { session } from "../session.js";
import { explain } from "../states.js";

/**
 * @typedef {{name: string, version: number, hash: string, callable_by: "server" | "players", read_only?: boolean,
 *   source?: string, modules?: Record<string, string>}} Script
 */

const PAGE_SIZE = 25;

/** @param {import("../polling.js").Poller} poller */
export function scriptsCard(poller) {
  return listCard(poller, {
    id: "scripts",
    title: "Deployed scripts",
    empty: "No script is deployed.",
    async read(after) {
      /** @type {{batches: Script[], next?: string}} */
      const { batches, next } = await session.world.request("GET", "/v1/batches", { query: { after, limit: PAGE_SIZE }, signal: poller.signal });
      return { items: batches, next };
    },
    row: ({ name, version, hash, callable_by, read_only }) => [
      rowText(
        [playerText(name)],
        callable_by === "players" ? "Players may call it" : "Only servers call it",
        read_only && "read-only",
        `stored at event ${whole(version)}`,
        html("code", { title: `SHA-256 ${hash}` }, hash.slice(0, 8)),
      ),
      html("a", { href: pageLink("admin", "", { script: name }), "aria-label": `Timers of ${name}` }, "Timers"),
      foldedSource(name, poller.signal),
    ],
  }).element;
}

/** @param {string} name @param {AbortSignal} signal */
function foldedSource(name, signal) {
  const files = html("div", { class: "source" });
  /** @type {HTMLDetailsElement} */
  const details = html("details", { toggle: () => details.open && load() }, html("summary", {}, "Source"), files);
  async function load() {
    fill(files, html("p", { class: "quiet" }, "Loading…"));
    try {
      /** @type {Script} */
      const { source, modules = {} } = await session.world.request("GET", `/v1/batches/${encodeURIComponent(name)}`, { signal });
      const loaded = Object.entries(modules).flatMap(([path, text]) => [html("p", { class: "quiet" }, playerText(path)), code(text)]);
      fill(files, code(source), ...loaded);
    } catch (error) {
      fill(files, html("p", { class: "problem" }, explain(error)));
    }
  }
  return details;
}

/** @param {string | undefined} text */
const code = (text) => html("pre", { tabindex: 0 }, text);
