// The forms that found, edit and abandon a city.

import { field, openForm } from "../dialog.js";
import { html, playerText } from "../dom.js";
import { cityName, counted } from "../format.js";
import { goToMap } from "../router.js";
import { session } from "../session.js";
import { explain, hasCode } from "../states.js";
import { toast } from "../status.js";
import { dataPatch, dataText, parseExactly } from "./citydata.js";
import { Grid, SPOT_DEPTH, keyOf, titleOf } from "./grid.js";
import { amongOthers, nextTo } from "./siting.js";

/** @typedef {import("../../client.js").CityView} CityView @typedef {import("../session.js").Settings} Settings */

const GONE = "The city is no longer there.";
const CHANGED_HANDS = "The city has changed hands, so it is no longer yours to change.";

/** Whether a city is being read for its form. A second click must not open a second one. */
let opening = false;

/** @param {Settings} settings */
export function mayFound(settings) {
  if (session.writesAnyCity) return true;
  return settings.player_writes.includes("place") && settings.max_cities_per_player > 0 && (session.role ? session.role === "player" : settings.guests);
}

/** Founds a city on a spot, or anywhere inside a larger place. @param {import("./grid.js").Path} path @param {Settings} settings */
export function askToFound(path, settings) {
  const name = nameInput("");
  const where = path.length ? titleOf(path).toLowerCase() : "the world";
  const atLimit = `A player may hold ${counted(settings.max_cities_per_player, "city", "cities")} in this world. Abandon one to found another.`;
  /** @type {Set<string>} */
  const refused = new Set();
  let within = path;
  /** @type {string | undefined} It stays until it is refused, so that a repeat is the same request. */
  let key;

  /** @param {import("../../client.js").WriteOptions} once @returns {Promise<import("../../client.js").Written>} */
  async function place(once) {
    key ??= await (within.length === SPOT_DEPTH && refused.size > 0 ? nextTo(new Grid(settings.grid), within, refused) : amongOthers(within));
    try {
      return await session.world.place(key, { name: name.value.trim() }, once);
    } catch (error) {
      if (!hasCode(error, "map_full") || key === keyOf(within) || within.length === SPOT_DEPTH) throw error;
      key = keyOf(within);
      return place(once);
    }
  }

  openForm({
    title: "Found a city",
    action: "Found it",
    content: [
      html("p", {}, path.length === SPOT_DEPTH ? `It will stand on ${where}.` : `It will stand on a free spot in ${where}, near other cities if there are any.`),
      field("Name", name, session.role ? undefined : "You play as a guest. This browser remembers which cities are yours."),
    ],
    warning: holdsAtLeast(settings.max_cities_per_player).then((full) => (full ? atLimit : "")),
    async submit(mainButton, once) {
      await session.ensureCaller();
      try {
        const founded = await place(once);
        toast("You founded ", playerText(name.value.trim()), ".");
        if (mainButton.isConnected) goToMap(founded.key); // Whoever closed the form has moved on.
      } catch (cause) {
        if (hasCode(cause, "city_limit")) throw new Error(atLimit, { cause });
        const taken = hasCode(cause, "spot_taken");
        if (!taken && !(hasCode(cause, "map_full") && within.length > 0)) throw cause;
        refused.add(key ?? "");
        key = undefined;
        if (!taken) within = [];
        mainButton.textContent = taken ? "Take a spot nearby" : "Take a spot elsewhere";
        throw new Error(`Someone was faster: ${taken ? "this spot has just been taken" : "no spot is left here"}.`, { cause });
      }
    },
  });
}

/** @param {number} limit Of cities. */
async function holdsAtLeast(limit) {
  const { player, world } = session;
  if (!player) return false;
  let [count, after] = [0, ""];
  do {
    const { cities, next = "" } = await world.player(player, { after });
    [count, after] = [count + cities.length, next];
  } while (after && count < limit);
  return count >= limit;
}

/** @param {CityView} city */
export async function askToEdit({ key, seq }) {
  if (opening) return;
  opening = true;
  try {
    const read = await session.readText(`v1/maps/${key}?min_seq=${seq}`);
    if (read) openEditor({ ...parseExactly(read.text), etag: read.etag });
    else toast(GONE);
  } catch (error) {
    toast(explain(error));
  }
  opening = false;
}

/** @param {CityView} city With its numbers as `parseExactly` gives them. */
function openEditor(city) {
  const name = nameInput(city.name ?? "");
  const nameAtFirst = name.value;
  const data = html("textarea", { name: "data", rows: 6, spellcheck: "false" }, dataText(city.data ?? {}));
  let ifMatch = city.etag;
  openForm({
    title: "Edit the city",
    action: "Save",
    content: [field("Name", name), field("Public data", data, 'A JSON object that everyone can read, such as {"motto": "Onward"}.')],
    async submit(mainButton, once) {
      // Only what the visitor changed is sent, so saving over another's edit keeps the rest of it.
      const patch = { name: name.value === nameAtFirst ? undefined : name.value.trim(), data: dataPatch(city.data ?? {}, data.value) };
      if (!patch.name && !patch.data) return;
      try {
        await session.world.edit(city.key, patch, { ...once, ifMatch });
        toast("Saved.");
      } catch (cause) {
        const now = await afterLostRace(city, cause);
        ifMatch = now.etag;
        mainButton.textContent = "Save anyway";
        throw new Error(`Someone was faster: the city changed ${now.owner === city.owner ? "" : "hands "}while you were editing it.`, { cause });
      }
    },
  });
}

/** @param {CityView} city */
export function askToAbandon(city) {
  openForm({
    title: "Abandon the city",
    action: "Abandon it",
    dangerous: true,
    content: [html("p", {}, playerText(cityName(city.name)), " will leave the map, and anyone may take its spot.")],
    async submit(_, once) {
      try {
        await session.world.remove(city.key, { ...once, ifMatch: city.etag });
        toast("The spot is free again.");
      } catch (cause) {
        await afterLostRace(city, cause);
        throw new Error("The city has just changed. Cancel, and look at it again first.", { cause });
      }
    },
  });
}

/**
 * Reads a city again after a write was refused because it had changed. Any other refusal is thrown, in plainer words if there are any.
 * @param {CityView} city @param {unknown} cause
 */
async function afterLostRace(city, cause) {
  if (!["version_mismatch", "forbidden", "not_found"].some((code) => hasCode(cause, code))) throw cause;
  const now = await session.world.city(city.key).catch(() => Promise.reject(cause));
  if (!now) throw new Error(session.mapIsHidden ? "The city is gone, or has changed hands." : GONE, { cause });
  if (now.owner !== city.owner && now.owner !== session.player && !session.writesAnyCity) throw new Error(CHANGED_HANDS, { cause });
  if (!hasCode(cause, "version_mismatch")) throw cause;
  return now;
}

/** @param {string} value */
function nameInput(value) {
  return html("input", { name: "name", value, required: true, pattern: ".*\\S.*", autocomplete: "off", dir: "auto" });
}
