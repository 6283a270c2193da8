// Players' display names. A name is read once, however often it is shown, and again while it stays in the page.

import { html, playerText, setText } from "./dom.js";
import { playerName } from "./format.js";
import { pageLink } from "./router.js";
import { session } from "./session.js";
import { pause, throttled } from "./timing.js";

const FRESH_MS = 30_000;
const SWEEP_MS = 5_000;
const READS_AT_ONCE = 32;
const MOST_KEPT = 5_000;

/** @type {Map<string, {name: string | undefined, readAt: number}>} The oldest first. */
const known = new Map();

/** A link to a player's page, under their name. @param {string | null | undefined} id */
export function playerLink(id) {
  return id ? html("a", { class: "player", href: pageLink("player", id), title: id }, playerLabel(id)) : playerLabel(id);
}

/** A player's name, for where no link may be. It shows their id until the name is known. @param {string | null | undefined} id */
export function playerLabel(id) {
  const label = playerText(displayName(id));
  if (id) label.dataset.player = id;
  if (id && !isFresh(id)) readShownNames();
  return label;
}

/** The name as far as it is known now. This reads nothing. @param {string | null | undefined} id */
export function displayName(id) {
  return known.get(id ?? "")?.name ?? playerName(id);
}

/** Takes a name, or the lack of one, from an answer or a write. @param {string} id @param {string | undefined} name */
export function noteName(id, name) {
  const before = displayName(id);
  known.delete(id);
  known.set(id, { name, readAt: Date.now() });
  if (known.size > MOST_KEPT) known.delete(known.keys().next().value ?? "");
  if (displayName(id) === before) return;
  for (const label of document.querySelectorAll(`bdi[data-player="${CSS.escape(id)}"]`)) setText(label, displayName(id));
}

/** @param {string} id */
function isFresh(id) {
  return Date.now() - (known.get(id)?.readAt ?? 0) < FRESH_MS;
}

const readShownNames = throttled(100, async () => {
  await pause(0); // The labels are put into the page after they are made.
  if (document.hidden) return;
  const ids = new Set();
  for (const label of document.querySelectorAll("bdi[data-player]")) {
    const id = label.getAttribute("data-player") ?? "";
    if (isFresh(id)) setText(label, displayName(id));
    else ids.add(id);
  }
  for (const wanted = [...ids]; wanted.length > 0; ) {
    await Promise.allSettled(wanted.splice(0, READS_AT_ONCE).map(readName)); // The next sweep repeats what fails.
  }
});

/** @param {string} id */
async function readName(id) {
  const before = known.get(id);
  const { name } = await session.world.request("GET", `/v1/players/${encodeURIComponent(id)}`, { query: { limit: 1 } });
  if (known.get(id) === before) noteName(id, name);
}

setInterval(readShownNames, SWEEP_MS);
