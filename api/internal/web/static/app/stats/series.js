// Turns the stats into measures, and remembers their last few minutes for the charts.

import { decimal, percent, whole } from "../format.js";

/**
 * @typedef {{time: number, value: number | bigint}} Sample Totals are bigints, and stay exact.
 * @typedef {{id: string, name: string, group: "Totals" | "Averages" | "Shares", note: string,
 *   format: (value: number | bigint) => string, samples: Sample[]}} Measure
 */

export const WINDOW_MS = 5 * 60_000;
const MOST_SAMPLES = 600;

/** @type {Map<string, Sample[]>} It outlives the page, so that a look at the map does not empty the charts. */
let remembered = new Map();

/**
 * @param {import("../../client.js").Stats} stats @param {import("../session.js").Settings} settings
 * @returns {Measure[]}
 */
export function record(stats, settings) {
  const time = Date.now();
  /** @param {string} id @param {number | bigint} value */
  const extend = (id, value) => ({ id, samples: [...(remembered.get(id) ?? []).slice(1 - MOST_SAMPLES), { time, value }] });

  /** @type {Measure[]} */
  const measures = [{ name: "Players", group: "Totals", note: "who have reported", format: whole, ...extend("players", BigInt(stats.players)) }];
  for (const [name, total] of Object.entries(stats.totals)) {
    measures.push({ name, group: "Totals", note: "summed over all players", format: whole, ...extend(`total:${name}`, BigInt(total)) });
  }
  for (const [name, value] of Object.entries(stats.derived)) {
    const { of = "", per } = settings.derived[name] ?? {};
    // A ratio need not be a part of a whole, and only its name can tell.
    const isShare = /share/i.test(name);
    measures.push({
      name,
      group: isShare ? "Shares" : "Averages",
      note: `${of} per ${per || "player"}`,
      format: (number) => (isShare ? percent : decimal)(Number(number)),
      ...extend(`derived:${name}`, Number(value)),
    });
  }
  remembered = new Map(measures.map(({ id, samples }) => [id, samples]));
  return measures;
}

/** The samples since a time, held level to both ends. @param {Sample[]} samples @param {number} start @param {number} end */
export function between(samples, start, end) {
  const before = samples.findLast(({ time }) => time < start);
  const within = samples.filter(({ time }) => time >= start);
  return [...(before ? [{ ...before, time: start }] : []), ...within, { ...samples[samples.length - 1], time: end }];
}

/** Exact for totals, so that a small move of a huge one still shows. @param {number | bigint} a @param {number | bigint} b */
export function difference(a, b) {
  return typeof a === "bigint" && typeof b === "bigint" ? a - b : Number(a) - Number(b);
}
