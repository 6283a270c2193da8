// Numbers, times and names as people read them.

import { stringifyJSON } from "../client.js";

const WHOLE = new Intl.NumberFormat("en");
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3, roundingMode: "trunc" });
const DECIMAL = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const SMALL = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const PERCENT = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 3, roundingMode: "trunc" });

/** Every digit, however many. @param {number | bigint | string} value */
export const whole = (value) => WHOLE.format(BigInt(value));

/** Rounds down, so that a region with one city does not look wholly free. @param {number | bigint} value */
export const compact = (value) => COMPACT.format(value);

/** @param {number} value */
export const decimal = (value) => (Math.abs(value) < 1 ? SMALL : DECIMAL).format(value);

/** @param {number} share */
export const percent = (share) => PERCENT.format(share);

/** @param {number} count @param {string} one @param {string} many */
export const counted = (count, one, many) => `${whole(count)} ${count === 1 ? one : many}`;

/** @param {number | string} time */
export const clock = (time) => new Date(time).toLocaleTimeString();

/** @param {number | string} time */
export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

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
