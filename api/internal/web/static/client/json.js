// JSON that keeps every digit.

import { CadastreError } from "./errors.js";
import { randomID } from "./random.js";

/**
 * Like JSON.parse, but whole numbers beyond 2^53 become bigints and keep every digit.
 * @param {string} text @returns {any}
 */
export function parseJSON(text) {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  const mark = randomID();
  const marked = text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g, (token) =>
    /^-?[1-9]\d*$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${mark}${token}"` : token,
  );
  return JSON.parse(marked, (_, value) =>
    typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}

/**
 * Like JSON.stringify, but writes bigints as numbers.
 * @param {unknown} value @param {number} [indent]
 */
export function stringifyJSON(value, indent) {
  const mark = randomID();
  const marked = JSON.stringify(value, (_, item) => (typeof item === "bigint" ? mark + item : item), indent);
  return marked.replace(new RegExp(`"${mark}(-?\\d+)"`, "g"), "$1");
}

/**
 * Writes a request's body. JSON has no NaN, infinity or invalid date, and the null that would take their
 * place deletes a member in a patch. So they are refused.
 * @param {unknown} body
 */
export function stringifyBody(body) {
  /** @this {any} @param {string} name @param {unknown} item */
  function check(name, item) {
    const given = this[name];
    const number = given instanceof Date || item instanceof Number ? Number(given) : item;
    if (typeof number === "number" && !Number.isFinite(number)) {
      throw new CadastreError(422, "invalid", `"${name}" is ${given}, which JSON cannot hold; nothing was sent`);
    }
    return typeof item === "bigint" ? 0 : item;
  }
  JSON.stringify(body, check);
  return stringifyJSON(body);
}
