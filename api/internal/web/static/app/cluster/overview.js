// The cluster as a whole: whether it takes writes, and what to do if not.

import { html } from "../dom.js";
import { clock, counted, whole } from "../format.js";
/** @import { Cluster, Member } from "./page.js" */

/** @typedef {{tone: "good" | "warning" | "bad", title: string, outlook: string}} Verdict */

const NO_QUORUM = "No quorum";

/** @param {Cluster} cluster */
export function overview(cluster) {
  const { nodes } = cluster;
  const verdict = verdictOn(cluster);
  const voters = nodes.filter(({ voter }) => voter).length;
  const figures = [
    ["Healthy nodes", `${nodes.filter(({ healthy }) => healthy).length} of ${nodes.length}`],
    ["Votes needed", `${majorityOf(voters)} of ${voters}`],
    ["Events", whole(Math.max(0, ...nodes.map(({ seq }) => seq)))],
    ...(nodes.some(({ archive }) => archive) ? [["Archive’s lag", archiveLag(cluster)]] : []),
  ];
  return verdictCard(
    verdict,
    html("dl", { class: "figures" }, ...figures.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)))),
    verdict.title === NO_QUORUM && recoveryAdvice(nodes),
  );
}

/** Stands in for the overview while no node answers. @param {number | undefined} answeredAt */
export function unknownOverview(answeredAt) {
  const outlook = answeredAt
    ? `Nothing has answered at this address since ${clock(answeredAt)}. The other nodes may be well: open the page on one of them.`
    : "Nothing answers at this address. This page keeps asking.";
  return verdictCard({ tone: "warning", title: "Unknown", outlook });
}

/** @param {Verdict} verdict @param {...import("../dom.js").Child} extras */
function verdictCard({ tone, title, outlook }, ...extras) {
  const words = html("div", {}, html("p", { class: "verdict" }, title), html("p", { class: "quiet" }, outlook));
  return html("section", { class: "card overview", "data-tone": tone }, words, ...extras);
}

/** @param {number} voters */
const majorityOf = (voters) => Math.floor(voters / 2) + 1;

/** @param {Cluster} cluster @returns {Verdict} */
function verdictOn({ leader, nodes }) {
  const voters = nodes.filter(({ voter }) => voter);
  const needed = majorityOf(voters.length);
  const answering = voters.filter(({ unreachable }) => !unreachable).length;
  const spare = voters.filter(({ healthy }) => healthy).length - needed;
  // A node that is out of Raft names no leader, but a healthy peer has one.
  const isLed = nodes.some((node) => (leader ? node.id === leader && !node.unreachable : node.healthy));
  if (answering < needed) {
    return { tone: "bad", title: NO_QUORUM, outlook: `Writes need ${needed} of the ${voters.length} voters, and ${counted(answering, "answers", "answer")} here.` };
  }
  if (!isLed) return { tone: "bad", title: "No leader", outlook: "Writes wait until the voters have elected one." };
  if (spare < 0) return { tone: "bad", title: "Too few sound voters", outlook: "Writes may be refused until the problems below are gone." };
  const outlook = spare > 0 ? `Writes go on if ${counted(spare, "voter fails", "voters fail")}.` : "Writes stop if a voter fails.";
  if (nodes.some(({ healthy }) => !healthy)) return { tone: "warning", title: "Degraded", outlook };
  if (nodes.some(({ problem }) => problem)) return { tone: "warning", title: "Needs attention", outlook };
  return { tone: "good", title: "Healthy", outlook };
}

/** Only the leader knows how far the archive lags. @param {Cluster} cluster */
function archiveLag({ leader, nodes }) {
  const seconds = nodes.find(({ id }) => id === leader)?.archive?.lag_seconds;
  if (seconds === undefined) return "Unknown";
  const [size, unit] = seconds < 120 ? [1, "s"] : seconds < 7_200 ? [60, "min"] : [3_600, "h"];
  return `≈${whole(Math.ceil(seconds / size))} ${unit}`;
}

/** @param {Member[]} nodes */
function recoveryAdvice(nodes) {
  const missing = nodes.filter(({ voter, unreachable }) => voter && unreachable).map(({ id }) => id);
  const [furthest] = nodes.filter(({ unreachable, condition }) => !unreachable && condition !== "diverged" && condition !== "damaged").sort((a, b) => b.seq - a.seq);
  return html(
    "div",
    { class: "advice" },
    html("p", {}, `Start ${new Intl.ListFormat("en").format(missing)} again, or mend the network between the nodes. Then nothing is lost. If only the network is cut, the other side may still take writes.`),
    furthest && html(
      "p",
      { class: "quiet" },
      "Only if they are gone for good: stop the survivors, and run ",
      html("code", {}, "cadastre cluster recover --data DIR"),
      ` on the one with the most events, which is ${furthest.id}. Writes that never reached it are lost. See “A lost quorum” in the manual.`,
    ),
  );
}
