// The stats page: every total, average and share with its chart, and the leaderboards.

import { fill, html, setText } from "../dom.js";
import { clock } from "../format.js";
import { session } from "../session.js";
import { loadingState } from "../states.js";
import { showConnection } from "../status.js";
import { throttled, whileVisible } from "../timing.js";
import { featureCard, measureCard } from "./cards.js";
import { leaderboardCard } from "./leaderboard.js";
import { record } from "./series.js";

const GROUPS = ["Totals", "Averages", "Shares"];
const NO_REPORTS = "No player has reported yet. The numbers start to move as soon as a game sends its first report.";

/** @param {import("../main.js").PageContext} context @returns {import("../main.js").Page} */
export function statsPage({ settings, signal, fail }) {
  document.title = "Stats · Cadastre";
  /** @type {import("./series.js").Measure[]} */
  let measures = [];
  /** @type {Map<string, ReturnType<typeof measureCard>>} */
  let cards = new Map();
  /** @type {Map<string, ReturnType<typeof leaderboardCard>>} */
  let leaderboards = new Map();
  let chosen = `total:${ranked(settings)[0]}`;

  const feature = featureCard();
  const updated = html("p", { class: "quiet", id: "updated" });
  const empty = html("p", { class: "notice", hidden: true }, NO_REPORTS);
  const main = html("div", { class: "measures" }, loadingState("the stats"));
  const side = html("div", { class: "leaderboards" });

  function draw() {
    const featured = measures.find(({ id }) => id === chosen) ?? measures[0];
    if (featured) feature.draw(featured);
    for (const measure of measures) cards.get(measure.id)?.draw(measure, measure === featured);
  }

  /** @param {string} id */
  function choose(id) {
    chosen = id;
    draw();
    feature.element.scrollIntoView({ block: "nearest" });
  }

  function arrangeCards() {
    cards = new Map(measures.map((measure) => [measure.id, measureCard(measure, () => choose(measure.id))]));
    const sections = GROUPS.map((title) => {
      const members = measures.filter(({ group }) => group === title).map(({ id }) => cards.get(id)?.element);
      return members.length > 0 && html("section", {}, html("h2", {}, title), html("div", { class: "tiles" }, ...members));
    });
    fill(main, feature.element, ...sections);
  }

  // The settings are read again too: a stat can be declared while the page is open.
  const refreshLeaderboards = throttled(2_000, async () => {
    settings = await session.settings(signal).catch(() => settings);
    const stats = ranked(settings);
    if (!sameOrder(stats, [...leaderboards.keys()])) {
      leaderboards = new Map(stats.map((stat) => [stat, leaderboardCard(stat, signal)]));
      fill(side, ...[...leaderboards.values()].map(({ element }) => element));
    }
    for (const leaderboard of leaderboards.values()) await leaderboard.refresh();
  });

  /** @param {import("../../client.js").Stats} stats */
  function onStats(stats) {
    measures = record(stats, settings);
    if (!sameOrder(measures.map(({ id }) => id), [...cards.keys()])) arrangeCards();
    empty.hidden = stats.players > 0;
    setText(updated, `Last update at ${clock(Date.now())}`);
    draw();
    refreshLeaderboards();
  }

  whileVisible(signal, (visible) => {
    session.world.watchStats({ signal: visible, onStats, onStatus: showConnection, onError: fail });
    // The stream is silent while nothing changes, but time on the charts goes on.
    const ticker = setInterval(draw, 1_000);
    visible.addEventListener("abort", () => clearInterval(ticker));
  });

  const heading = html("header", { class: "page-heading" }, html("h1", {}, "The world in numbers"), updated);
  return { element: html("div", { class: "page" }, heading, empty, html("div", { class: "stats-layout" }, main, side)) };
}

/** The stats that have a leaderboard which the visitor may see. @param {import("../session.js").Settings} settings */
function ranked({ stats }) {
  return Object.keys(stats).filter((name) => stats[name].leaderboard && (!stats[name].private || session.isStaff));
}

/** @param {string[]} a @param {string[]} b */
function sameOrder(a, b) {
  return a.length === b.length && a.every((item, index) => item === b[index]);
}
