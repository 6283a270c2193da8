// Works out JSON merge patches (RFC 7396).

import { stringifyJSON } from "../../client.js";

/** @typedef {import("../../client.js").Data} Data */

/** @param {unknown} value @returns {value is Data} */
export function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The patch that turns one object into another, or null if they are equal. @param {Data} before @param {Data} after @returns {Data | null} */
export function mergePatch(before, after) {
  const old = new Map(Object.entries(before));
  /** @type {[string, unknown][]} */
  const changes = [...old.keys()].filter((name) => !Object.hasOwn(after, name)).map((name) => [name, null]);
  for (const [name, value] of Object.entries(after)) {
    const previous = old.get(name);
    if (isObject(previous) && isObject(value)) {
      const inner = mergePatch(previous, value);
      if (inner) changes.push([name, inner]);
    } else if (!old.has(name) || stringifyJSON(previous) !== stringifyJSON(value)) {
      changes.push([name, value]);
    }
  }
  return changes.length ? Object.fromEntries(changes) : null;
}
