// A game's counters as whole numbers of 64 bits.

/** @import { Counters } from "./types.js" */

/** @typedef {Map<string, bigint>} Values By the name of a stat. One that is missing is zero. */

/**
 * Leaves out, and tells of, each counter that is not a number.
 * @param {Counters} counters @param {(error: Error) => void} onError @returns {Values}
 */
export function wholeNumbers(counters, onError) {
  const values = new Map();
  for (const [name, value] of Object.entries(counters)) {
    try {
      const number = wholeNumber(value);
      if (number !== BigInt.asIntN(64, number)) throw new RangeError(`${number} is too large`);
      values.set(name, number);
    } catch (cause) {
      onError(new TypeError(`the counter "${name}" is not a number of 64 bits`, { cause }));
    }
  }
  return values;
}

/** Cuts off a fraction. A string keeps every digit, unless it has an exponent. @param {Counters[string]} value */
function wholeNumber(value) {
  if (typeof value === "number") return BigInt(Math.trunc(value));
  if (typeof value !== "string") return BigInt(value);
  const decimal = /^([+-]?)(?=\.?\d)(\d*)(?:\.\d*)?(e[+-]?\d+)?$/i.exec(value.trim());
  if (!decimal) return BigInt(value);
  return BigInt(decimal[3] ? Math.trunc(Number(value)) : `${decimal[1]}0${decimal[2]}`);
}

/** @param {Values} values @param {string} name */
export function valueIn(values, name) {
  return values.get(name) ?? 0n;
}

/** Reads numbers that need no checking, such as the server's. @param {Counters} object @returns {Values} */
export function valuesOf(object) {
  return new Map(Object.entries(object).map(([name, value]) => [name, BigInt(value)]));
}

/** @param {bigint} a @param {bigint} b */
export function lesser(a, b) {
  return a < b ? a : b;
}

/** @param {bigint} a @param {bigint} b */
export function greater(a, b) {
  return a > b ? a : b;
}
