// The cluster page, for admins: who leads, who follows, and how many more may fail.

import { CadastreError } from "../../client.js";
import { askForToken } from "../account.js";
import { facts, fill, html } from "../dom.js";
import { capitalized, clock, counted, whole } from "../format.js";
import { session } from "../session.js";
import { button, loadingState, messageState } from "../states.js";
import { showConnection } from "../status.js";
import { pause, whileVisible } from "../timing.js";

/**
 * @typedef {{id: string, http: string, raft: string, voter: boolean, seq: number, lag: number, healthy: boolean,
 *   joining: boolean, problem?: string, condition?: "diverged" | "damaged" | "repairing" | "disk_low" | "clock"}} Member
 *   A node that is healthy, and so serves, may still have a problem.
 * @typedef {{id: string, leader: string | null, nodes: Member[]}} Cluster `id` is the node that answered.
 */

const POLL_MS = 2_000;

/** @param {import("../main.js").PageContext} context @returns {import("../main.js").Page} */
export function clusterPage({ signal, fail }) {
  document.title = "Cluster · Cadastre";
  if (session.role !== "admin") {
    showConnection("idle");
    const signIn = button("Use an admin token", () => askForToken("admin"), "primary");
    return { element: messageState("lock", "The cluster is for admins", "Sign in to see the nodes, their leader and how far each has come.", signIn) };
  }

  const updated = html("p", { class: "quiet" });
  const body = html("div", { class: "cluster" }, loadingState("the cluster"));
  whileVisible(signal, async (visible) => {
    while (!visible.aborted) {
      try {
        // A node without a leader must still answer, so this read waits for no event.
        /** @type {Cluster} */
        const cluster = await session.world.request("GET", "/v1/cluster", { query: { min_seq: undefined }, signal: visible });
        const cards = cluster.nodes.map((node) => nodeCard(node, cluster));
        fill(body, overview(cluster), html("h2", {}, "Nodes"), html("div", { class: "nodes" }, ...cards));
        updated.textContent = `Last update at ${clock(Date.now())}`;
        showConnection("live");
      } catch (error) {
        if (visible.aborted) return;
        if (!(error instanceof CadastreError && error.temporary)) return fail(error);
        showConnection("reconnecting");
      }
      await pause(POLL_MS);
    }
  });
  return { element: html("div", { class: "page" }, html("header", { class: "page-heading" }, html("h1", {}, "Cluster"), updated), body) };
}

/** @param {Cluster} cluster */
function overview({ leader, nodes }) {
  const voters = nodes.filter(({ voter }) => voter);
  const quorum = Math.floor(voters.length / 2) + 1;
  const spare = voters.filter(({ healthy }) => healthy).length - quorum;
  const healthy = nodes.filter((node) => node.healthy).length;
  const [tone, verdict] = !leader || spare < 0 ? ["bad", "No quorum"] : healthy < nodes.length ? ["warning", "Degraded"]
    : nodes.some(({ problem }) => problem) ? ["warning", "Needs attention"] : ["good", "Healthy"];
  const outlook = tone === "bad"
    ? `Writes are refused until ${counted(quorum, "voter", "voters")} can elect a leader.`
    : spare > 0 ? `Writes go on if ${counted(spare, "voter fails", "voters fail")}.` : "Writes stop if a voter fails.";
  return html(
    "section",
    { class: "card overview", "data-tone": tone },
    html("div", {}, html("p", { class: "verdict" }, verdict), html("p", { class: "quiet" }, outlook)),
    figures([
      ["Healthy nodes", `${healthy} of ${nodes.length}`],
      ["Quorum", `${quorum} of ${voters.length}`],
      ["Events", whole(Math.max(0, ...nodes.map(({ seq }) => seq)))],
    ]),
  );
}

/** @param {Member} node @param {Cluster} cluster */
function nodeCard({ id, http, raft, voter, joining, seq, lag, healthy, problem, condition }, cluster) {
  const leads = id === cluster.leader;
  const role = leads ? "Leader" : voter ? "Voter" : joining ? "Joining" : "Non-voter";
  const rows = [
    ["State", problem ? capitalized(healthy ? `serving, but ${problem}` : problem) : healthy ? "Healthy" : "Not healthy"],
    ...(condition ? [["Condition", capitalized(condition.replaceAll("_", " "))]] : []),
    // A node that does not answer reports nothing, which is not the same as event 0.
    ["Latest event", seq ? whole(seq) : "unknown"],
    ["Behind by", seq ? counted(lag, "event", "events") : "unknown"],
    ["HTTP", http],
    ["Raft", raft],
  ];
  return html(
    "section",
    { class: "card node", "data-tone": !healthy ? "bad" : problem ? "warning" : "good" },
    html(
      "header",
      {},
      html("h3", {}, id, id === cluster.id && html("small", {}, " serves this page")),
      html("span", { class: leads ? "badge leader" : "badge" }, role),
    ),
    facts(rows),
  );
}

/** @param {string[][]} pairs */
function figures(pairs) {
  return html("dl", { class: "figures" }, ...pairs.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))));
}
