// Which leaderboards a world has, and which of them an address means.

import { session } from "../session.js";

/**
 * @typedef {{leaderboard?: boolean, private?: boolean, periods?: string[], clans?: boolean}} StatSettings
 * @typedef {{stat: string, period: string, of: string, after: string, around: string}} Board
 *   With its page. What is not chosen is empty, and an empty period is all time.
 */

const PERIODS = [
  { kind: "day", present: "Today", last: "Yesterday" },
  { kind: "week", present: "This week", last: "Last week" },
  { kind: "month", present: "This month", last: "Last month" },
];

/** The stats that have any board which the visitor may see. @param {Record<string, StatSettings>} stats */
export function rankedStats(stats) {
  const isRanked = (/** @type {StatSettings} */ stat) => stat.leaderboard || stat.clans || stat.periods?.length;
  return new Map(Object.entries(stats).filter(([, stat]) => isRanked(stat) && (!stat.private || session.isStaff)));
}

/** @param {StatSettings} stat @param {string} of @returns {import("./controls.js").Option[]} */
export function periodsOf({ leaderboard, periods = [] }, of) {
  /** @type {import("./controls.js").Option[]} */
  const options = leaderboard || of === "clans" ? [["", "All time"]] : [];
  for (const { kind, present, last } of PERIODS) {
    if (periods.includes(kind)) options.push([kind, present], [`last_${kind}`, last]);
  }
  return options;
}

/** @param {StatSettings} stat */
function countBoards(stat) {
  return periodsOf(stat, "players").length + (stat.clans ? periodsOf(stat, "clans").length : 0);
}

/**
 * Fills in what the address leaves out with a board that exists. The stat with the most boards is taken for the game's main one.
 * @param {URLSearchParams} params @param {Map<string, StatSettings>} ranked @returns {Board}
 */
export function boardAt(params, ranked) {
  const [richest = ""] = [...ranked].sort(([, a], [, b]) => countBoards(b) - countBoards(a)).map(([name]) => name);
  const stat = params.get("board") || richest;
  const settings = ranked.get(stat) ?? {};
  const of = params.get("of") || (settings.clans && periodsOf(settings, "players").length === 0 ? "clans" : "players");
  const period = params.get("period") || (periodsOf(settings, of)[0]?.[0] ?? "");
  return { stat, of, period, after: params.get("after") ?? "", around: params.get("around") ?? "" };
}

/**
 * The top of the board that is most like `wanted`, as changes to the address.
 * @param {Board} wanted @param {Map<string, StatSettings>} ranked @returns {import("./address.js").Choices}
 */
export function nearestBoard({ stat, period, of }, ranked) {
  const settings = ranked.get(stat) ?? {};
  const ofClans = of === "clans" && settings.clans;
  const hasPeriod = settings.periods?.includes(kindOf(period) ?? "");
  return { board: ranked.has(stat) ? stat : "", of: ofClans ? of : "", period: hasPeriod ? period : "", after: "", around: "" };
}

/**
 * Says why there is no such board, where the settings tell. A private stat reads as one that has no board.
 * @param {Board} board @param {Map<string, StatSettings>} ranked
 */
export function whyMissing({ stat, period, of }, ranked) {
  const settings = ranked.get(stat);
  if (!settings) return `There is no ${session.isStaff ? "" : "public "}leaderboard of “${stat}”.`;
  if (of !== "players" && of !== "clans") return `A leaderboard ranks players or clans, not “${of}”.`;
  if (of === "clans" && !settings.clans) return `Clans are not ranked by “${stat}”.`;
  if (of === "players" && periodsOf(settings, of).length === 0) return `Only clans are ranked by “${stat}”.`;
  const kind = kindOf(period);
  if (period && !kind) return `“${period}” is not a day, a week or a month.`;
  return kind && !settings.periods?.includes(kind) ? `“${stat}” is not ranked by the ${kind}.` : "";
}

/** @param {string} period */
function kindOf(period) {
  if (/^\d{4}-\d\d-\d\d$/.test(period)) return "day";
  if (/^\d{4}-W\d\d$/.test(period)) return "week";
  if (/^\d{4}-\d\d$/.test(period)) return "month";
  return PERIODS.find(({ kind }) => period === kind || period === `last_${kind}`)?.kind;
}
