// Numbers, times and names as people read them.

import { stringifyJSON } from "../client.js";

/** @typedef {number | bigint | string} Numeric A string is a decimal number, of any length. */

const WHOLE = new Intl.NumberFormat("en");
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3, roundingMode: "trunc" });
const SCIENTIFIC = new Intl.NumberFormat("en", { notation: "scientific", maximumSignificantDigits: 6 });
const QUOTIENT_DECIMALS = 60;

const twoDecimals = markedFormat({ maximumFractionDigits: 2 }, { minimumFractionDigits: 2 });
const threeDigits = markedFormat({ maximumSignificantDigits: 3 }, { minimumSignificantDigits: 3 });

/** Every digit, however many. @param {Numeric} value */
export const whole = (value) => WHOLE.format(BigInt(value));

/** Rounds down, so that a region with one city does not look wholly free. @param {number | bigint} value */
export const compact = (value) => COMPACT.format(value);

/** Two decimals, or three digits of a number below 10, with "≈" if there is more. @param {Numeric} value */
export function decimal(value) {
  const size = Math.abs(Number(value));
  // The last digits of such a float are not those of the number that it stands for.
  if (typeof value === "number" && size > Number.MAX_SAFE_INTEGER) return `≈${SCIENTIFIC.format(value)}`;
  return (size < 10 ? threeDigits : twoDecimals)(value);
}

/** A share in percent, with "≈" if digits are cut off. It is never rounded up, so only all is 100%. */
export const percent = markedFormat(
  { style: "percent", maximumSignificantDigits: 3, maximumFractionDigits: 0, roundingPriority: "morePrecision", roundingMode: "trunc" },
  { minimumSignificantDigits: 3 },
);

/** The difference of two shares, in percentage points. @param {Numeric} difference */
export const points = (difference) => percent(difference).replace("%", Math.abs(Number(difference)) === 0.01 ? " point" : " points");

/**
 * Divides with no float in between, for `decimal` and `percent`. As in the API, it is 0 if the divisor is.
 * @param {bigint} dividend @param {bigint} divisor
 */
export function quotient(dividend, divisor) {
  if (divisor === 0n) return "0";
  const scaled = dividend * 10n ** BigInt(QUOTIENT_DECIMALS);
  const digits = scaled / divisor;
  // A last 1 stands for whatever was cut off, so that the result does not pass for exact.
  return scaled % divisor ? `${digits}1e-${QUOTIENT_DECIMALS + 1}` : `${digits}e-${QUOTIENT_DECIMALS}`;
}

/**
 * Makes a format that puts "≈" before a number that it has rounded.
 * @param {Intl.NumberFormatOptions} options @param {Intl.NumberFormatOptions} whenRounded
 * @returns {(value: Numeric) => string}
 */
function markedFormat(options, whenRounded) {
  /** @param {Intl.NumberFormatOptions} more */
  const formatWith = (more) => new Intl.NumberFormat("en", { signDisplay: "negative", ...options, ...more });
  const [down, up, rounded] = [formatWith({ roundingMode: "floor" }), formatWith({ roundingMode: "ceil" }), formatWith(whenRounded)];
  return (value) => {
    const number = /** @type {number} */ (value); // Intl takes a decimal string too, and keeps all its digits.
    const text = down.format(number);
    return text === up.format(number) ? text : `≈${rounded.format(number)}`;
  };
}

/** @param {number} count @param {string} one @param {string} many */
export const counted = (count, one, many) => `${whole(count)} ${count === 1 ? one : many}`;

/** @param {number | string} time */
export const clock = (time) => new Date(time).toLocaleTimeString();

/** @param {number | string} time */
export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** The time of day, with the date unless it is today's. @param {number} time */
export function briefMoment(time) {
  const date = new Date(time);
  return date.toDateString() === new Date().toDateString() ? clock(time) : date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** Shortens the ids that the server makes up. @param {string | null | undefined} id */
export function playerName(id) {
  if (!id) return "nobody";
  const [, kind, hash] = /^(guest|candybox):(.+)/.exec(id) ?? [];
  return kind ? `${kind === "guest" ? "Guest" : "Player"} ${hash.slice(0, 6)}` : id;
}

/** @param {string | null | undefined} name */
export const cityName = (name) => name ?? "(erased)";

/** A value from a city's data. @param {unknown} value */
export const valueText = (value) => (typeof value === "string" ? value : stringifyJSON(value));

/** @param {string} text */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);
