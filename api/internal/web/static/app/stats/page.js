// The stats page: every total, average and share with its chart, and the leaderboards.

import { fill, html, setText } from "../dom.js";
import { clock } from "../format.js";
import { currentRoute } from "../router.js";
import { session } from "../session.js";
import { hasCode, loadingState } from "../states.js";
import { showConnection } from "../status.js";
import { whileVisible } from "../timing.js";
import { boardAt, rankedStats } from "./boards.js";
import { featureCard } from "./feature.js";
import { leaderboardCard } from "./leaderboard.js";
import { measuresOf, totalsOf } from "./measures.js";
import { poll } from "./poll.js";
import { RANGES, Recorder } from "./recorder.js";
import { tileList } from "./tiles.js";

const NO_REPORTS = "No player has reported yet. The numbers start to move as soon as a game sends its first report.";

/** @param {import("../main.js").PageContext} context @returns {import("../main.js").Page} */
export function statsPage({ settings, signal, fail }) {
  document.title = "Stats · Cadastre";
  let { params } = currentRoute();

  const recorder = new Recorder(signal, draw);
  const feature = featureCard();
  const tiles = tileList(signal, () => feature.element.scrollIntoView({ block: "nearest" }), draw);
  const leaderboard = leaderboardCard(signal);
  const updated = html("p", { class: "quiet", id: "updated" });
  const empty = html("p", { class: "notice", hidden: true }, NO_REPORTS);
  const misaddressed = html("p", { class: "problem", role: "status" });
  const layout = html("div", { class: "stats-layout" }, loadingState("the stats"));

  function draw() {
    const { totals } = recorder;
    if (!totals) return;
    if (feature.element.parentNode !== layout) fill(layout, feature.element, leaderboard.element, tiles.element);
    const measures = measuresOf(totals, settings);
    const [askedChart, askedRange] = [params.get("chart"), params.get("range")];
    const chosen = measures.find(({ id }) => id === askedChart) ?? defaultMeasure(measures, settings);
    const range = askedRange && RANGES.has(askedRange) ? askedRange : "hour";
    const problems = [
      askedChart && askedChart !== chosen.id && `There is no chart “${askedChart}”, so “${chosen.name}” is shown.`,
      askedRange && askedRange !== range && `“${askedRange}” is not hour, day or all, so an hour is shown.`,
    ];
    setText(misaddressed, problems.filter(Boolean).join(" "));

    recorder.noteFirstValues(measures, totals);
    const history = recorder.history(range, totals);
    feature.showRange(range);
    feature.draw(chosen, totals, history, recorder.firstValue(chosen));
    history.want([chosen, ...tiles.draw(measures, chosen, totals, history)]);
  }

  function show() {
    leaderboard.show(params, settings);
    draw();
  }

  /** @param {import("../../client.js").Stats} stats */
  function onStats(stats) {
    recorder.add(totalsOf(stats), settings.update_interval * 1_000);
    empty.hidden = stats.players > 0;
    setText(updated, `Last update at ${clock(Date.now())}`);
    draw();
  }

  /** @param {"live" | "reconnecting"} status */
  function onStatus(status) {
    if (status !== "live") recorder.interrupt();
    showConnection(status);
  }

  whileVisible(signal, (visible) => {
    showConnection("connecting");
    session.world.watchStats({ signal: visible, onStats, onStatus, onError: fail });
    // The stream is silent while nothing changes, but time on the charts goes on.
    const ticker = setInterval(() => {
      recorder.tick();
      draw();
    }, 1_000);
    visible.addEventListener("abort", () => {
      clearInterval(ticker);
      recorder.interrupt();
    });
  });

  /** A stat or a figure can be declared or changed while the page is open. @param {AbortSignal} visible */
  async function readSettings(visible) {
    settings = await session.settings(visible);
    show();
  }
  poll(signal, readSettings, (error) => hasCode(error, "unauthenticated") && fail(error));

  const heading = html("header", { class: "page-heading" }, html("h1", {}, "The world in numbers"), updated);
  return {
    element: html("div", { class: "page stats-page" }, heading, empty, misaddressed, layout),
    navigate(route) {
      params = route.params;
      show();
    },
  };
}

/** The total of the default leaderboard's stat. @param {import("./measures.js").Measure[]} measures @param {import("../session.js").Settings} settings */
function defaultMeasure(measures, { stats }) {
  const { stat } = boardAt(new URLSearchParams(), rankedStats(stats));
  return measures.find(({ of }) => of === stat) ?? measures[0];
}
