// Turns the stats into measures: the totals, and the figures that are derived from them.

import { decimal, percent, points, quotient } from "../format.js";

/**
 * @typedef {Map<string, bigint>} Totals By the stat's name, with the number of players as PLAYERS.
 * @typedef {[bigint, bigint]} Fraction A dividend and its divisor. A total has the divisor 1.
 * @typedef {{id: string, name: string, group: "Totals" | "Averages" | "Shares", note: string, isPrivate: boolean,
 *   of: string, per?: string}} Measure `of` and `per` are keys of the totals.
 */

/** No stat has this name. */
export const PLAYERS = "";

/** @param {import("../../client.js").Stats} stats @returns {Totals} */
export function totalsOf({ players, totals }) {
  return new Map([[PLAYERS, players], ...Object.entries(totals)].map(([name, total]) => [String(name), BigInt(total)]));
}

/**
 * A derived figure is worked out here, from the same settings as its caption, so the two always agree.
 * The server's own figure is a float, which loses the last digits of a large one.
 * @param {Totals} totals @param {import("../session.js").Settings} settings @returns {Measure[]}
 */
export function measuresOf(totals, { stats, derived }) {
  /** @param {string} name */
  const isPrivate = (name) => Boolean(stats[name]?.private);
  /** @type {Measure[]} */
  const measures = [...totals.keys()].map((of) =>
    of === PLAYERS
      ? { id: "players", name: "Players", group: "Totals", note: "who have reported", isPrivate: false, of }
      : { id: `total:${of}`, name: of, group: "Totals", note: "summed over all players", isPrivate: isPrivate(of), of },
  );
  for (const [name, { of, per = PLAYERS }] of Object.entries(derived)) {
    if (!totals.has(of) || !totals.has(per)) continue;
    // A ratio need not be a part of a whole, and only its name can tell.
    const group = /share/i.test(name) ? "Shares" : "Averages";
    measures.push({ id: `derived:${name}`, name, group, note: `${of} per ${per || "player"}`, isPrivate: isPrivate(of) || isPrivate(per), of, per });
  }
  return measures;
}

/**
 * A figure has no value while its divisor is 0, or a total of it is unknown.
 * @param {Measure} measure @param {Totals} totals @returns {Fraction | undefined}
 */
export function valueOf({ of, per }, totals) {
  const [dividend, divisor] = [totals.get(of), per === undefined ? 1n : totals.get(per)];
  return dividend !== undefined && divisor ? [dividend, divisor] : undefined;
}

/** Exact, so that a small move of a huge number still shows. @param {Fraction} a @param {Fraction} b @returns {Fraction} */
export const difference = (a, b) => [a[0] * b[1] - b[0] * a[1], a[1] * b[1]];

/** @param {Fraction} value */
export const asFloat = (value) => Number(value[0]) / Number(value[1]);

/** @param {Measure} measure @param {Fraction | undefined} value */
export function formatValue({ group }, value) {
  return value ? (group === "Shares" ? percent : decimal)(quotient(...value)) : "–";
}

/**
 * Words a move with its sign, or gives "" for none. A share moves by points.
 * @param {Measure} measure @param {Fraction | undefined} from @param {Fraction | undefined} to
 */
export function formatChange({ group }, from, to) {
  const change = from && to && difference(to, from);
  if (!change?.[0]) return "";
  const text = (group === "Shares" ? points : decimal)(quotient(...change));
  return asFloat(change) > 0 ? text.replace(/\d/, "+$&") : text;
}
