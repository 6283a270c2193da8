// A city's data as text to edit. Numbers are never converted, so they keep every digit.

import { isObject, mergePatch } from "./patch.js";

/** @typedef {import("../../client.js").Data} Data */

/** A number is held as a string of this mark and its digits. */
const NUMBER_MARK = `${crypto.getRandomValues(new Uint32Array(4)).join("-")}:`;
/** @type {any} TypeScript does not know `rawJSON`, or the source that a reviver is given. */
const json = JSON;

/** @param {string} text @returns {any} */
export function parseExactly(text) {
  /** @param {string} _ @param {unknown} value @param {{source: string}} token */
  const keepDigits = (_, value, { source }) => (typeof value === "number" ? NUMBER_MARK + source : value);
  return json.parse(text, keepDigits);
}

/** @param {Data} data From `parseExactly`. */
export function dataText(data) {
  return JSON.stringify(data, restoreDigits, 2);
}

/** The patch that makes the data what was typed, if they differ. It throws if none can. @param {Data} before @param {string} text @returns {Data | undefined} */
export function dataPatch(before, text) {
  let after;
  try {
    after = parseExactly(text.trim() || "{}");
  } catch (cause) {
    throw new Error("The public data is not valid JSON.", { cause });
  }
  if (!isObject(after)) throw new Error("The public data must be a JSON object, in curly braces.");
  refuseNewNulls(before, after);
  const patch = mergePatch(before, after);
  return patch ? JSON.parse(JSON.stringify(patch), restoreDigits) : undefined;
}

/** In a patch, null removes a member. @param {unknown} before @param {Data} after */
function refuseNewNulls(before, after) {
  for (const [name, value] of Object.entries(after)) {
    const previous = isObject(before) ? before[name] : undefined;
    if (value === null && previous !== null) throw new Error(`“${name}” cannot be saved as null. Give it another value, or take it out.`);
    if (isObject(value)) refuseNewNulls(previous, value);
  }
}

/** @param {string} _ @param {unknown} value */
function restoreDigits(_, value) {
  return typeof value === "string" && value.startsWith(NUMBER_MARK) ? json.rawJSON(value.slice(NUMBER_MARK.length)) : value;
}
