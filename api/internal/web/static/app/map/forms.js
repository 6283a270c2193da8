// The forms that found, edit and abandon a city.

import { parseJSON, stringifyJSON } from "../../client.js";
import { field, openForm } from "../dialog.js";
import { html, playerText } from "../dom.js";
import { cityName, counted } from "../format.js";
import { goToMap } from "../router.js";
import { session } from "../session.js";
import { hasCode } from "../states.js";
import { toast } from "../status.js";
import { COUNTRY_DEPTH, SPOT_DEPTH, keyOf, titleOf } from "./grid.js";
import { isObject, mergePatch } from "./patch.js";

/** @typedef {import("../../client.js").CityView} CityView @typedef {import("../session.js").Settings} Settings */

/** @param {Settings} settings */
export function mayFound(settings) {
  if (session.writesAnyCity) return true;
  return settings.player_writes.includes("place") && (session.role ? session.role === "player" : settings.guests);
}

/** Founds a city on a spot, or anywhere inside a larger place. @param {import("./grid.js").Path} path @param {Settings} settings */
export function askToFound(path, settings) {
  const name = nameInput("");
  const where = path.length ? titleOf(path).toLowerCase() : "the world";
  let target = path;
  openForm({
    title: "Found a city",
    action: "Found it",
    content: [
      html("p", {}, path.length === SPOT_DEPTH ? `It will stand on ${where}.` : `It will stand on a free spot in ${where}, near other cities if there are any.`),
      field("Name", name, session.role ? undefined : "You play as a guest. This browser remembers which cities are yours."),
    ],
    async submit(mainButton) {
      await session.ensureCaller();
      try {
        const { key } = await settle(target, { name: name.value.trim() });
        toast("You founded ", playerText(name.value.trim()), ".");
        goToMap(key);
      } catch (cause) {
        if (hasCode(cause, "city_limit")) {
          const limit = counted(settings.max_cities_per_player, "city", "cities");
          throw new Error(`A player may hold ${limit} in this world. Abandon one to found another.`, { cause });
        }
        const taken = hasCode(cause, "spot_taken");
        if (!taken && !(hasCode(cause, "map_full") && target.length > 0)) throw cause;
        target = taken ? target.slice(0, COUNTRY_DEPTH) : [];
        mainButton.textContent = taken ? "Take a spot nearby" : "Take a spot elsewhere";
        throw new Error(`Someone was faster: ${taken ? "this spot has just been taken" : "no spot is left here"}.`, { cause });
      }
    },
  });
}

/**
 * Founds a city among others. Left to itself the server takes the first free spot, in a far corner.
 * @param {import("./grid.js").Path} path @param {import("../../client.js").NewCity} city
 */
async function settle(path, city) {
  let key = keyOf(path);
  for (let depth = path.length; depth < COUNTRY_DEPTH; depth++) {
    const settled = (await session.world.map(key)).cells.filter(({ cities, free }) => cities && free);
    if (settled.length === 0) break;
    key = settled[Math.floor(Math.random() * settled.length)].key;
  }
  return session.world.place(key, city).catch((error) => {
    if (!hasCode(error, "map_full")) throw error;
    return session.world.place(keyOf(path), city);
  });
}

/** @param {CityView} city */
export function askToEdit(city) {
  const name = nameInput(city.name ?? "");
  const data = html("textarea", { name: "data", rows: 6, spellcheck: "false" }, stringifyJSON(city.data ?? {}, 2));
  let ifMatch = city.etag;
  openForm({
    title: "Edit the city",
    action: "Save",
    content: [field("Name", name), field("Public data", data, 'A JSON object that everyone can read, such as {"motto": "Onward"}.')],
    async submit(mainButton) {
      // Only what the visitor changed is sent, so saving over another's edit keeps the rest of it.
      const patch = mergePatch({ name: city.name, data: city.data ?? {} }, { name: name.value.trim(), data: parseObject(data.value) });
      if (!patch) return;
      try {
        await session.world.edit(city.key, patch, { ifMatch });
        toast("Saved.");
      } catch (cause) {
        if (!hasCode(cause, "version_mismatch")) throw cause;
        ifMatch = (await session.world.city(city.key))?.etag ?? ifMatch;
        mainButton.textContent = "Save anyway";
        throw new Error("Someone was faster: the city changed while you were editing it.", { cause });
      }
    },
  });
}

/** @param {CityView} city */
export function askToAbandon(city) {
  openForm({
    title: "Abandon the city?",
    action: "Abandon it",
    dangerous: true,
    content: [html("p", {}, playerText(cityName(city.name)), " will leave the map, and anyone may take its spot.")],
    async submit() {
      try {
        await session.world.remove(city.key, { ifMatch: city.etag });
        toast("The spot is free again.");
      } catch (cause) {
        if (!hasCode(cause, "version_mismatch")) throw cause;
        throw new Error("The city has just changed. Cancel, and look at it again first.", { cause });
      }
    },
  });
}

/** @param {string} value */
function nameInput(value) {
  return html("input", { name: "name", value, required: true, pattern: ".*\\S.*", autocomplete: "off", dir: "auto" });
}

/** @param {string} text */
function parseObject(text) {
  let value;
  try {
    value = parseJSON(text.trim() || "{}");
  } catch (cause) {
    throw new Error("The public data is not valid JSON.", { cause });
  }
  if (!isObject(value)) throw new Error("The public data must be a JSON object, in curly braces.");
  return value;
}
