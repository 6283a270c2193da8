// The cluster page, for admins: who leads, who follows, and how many more may fail.

import { Cadastre, CadastreError } from "../../client.js";
import { adminsOnly } from "../admin/locked.js";
import { fill, html, setText } from "../dom.js";
import { clock } from "../format.js";
import { session } from "../session.js";
import { loadingState } from "../states.js";
import { showConnection } from "../status.js";
import { pause, whileVisible } from "../timing.js";
import { nodeCard, unknownNodeCard } from "./node.js";
import { overview, unknownOverview } from "./overview.js";

/**
 * @typedef {{archived_seq: number, oldest_local_seq: number, lag_seconds?: number, problem?: string}} Archive
 * @typedef {{id: string, http: string, raft: string, voter: boolean, joining: boolean, seq: number, lag: number, healthy: boolean,
 *   unreachable?: boolean, problem?: string, condition?: string, repairs?: number, archive?: Archive}} Member
 *   A node that is healthy, and so serves, may still have a problem.
 * @typedef {{leader: string, answered_by?: string, nodes: Member[]}} Cluster
 */

const POLL_MS = 2_000;
/** A node waits 2 s for a silent peer before it answers. */
const PATIENCE_MS = 4_000;

/** @param {Omit<import("../main.js").PageContext, "settings">} context @returns {import("../main.js").Page} */
export function clusterPage({ signal, fail }) {
  document.title = "Cluster · Cadastre";
  if (session.role !== "admin") return adminsOnly("The cluster is for admins", "Sign in to see the nodes, their leader and how far each has come.");

  // Not the app's socket: a node that is being repaired refuses one, and a balancer cannot move one off a node that hangs.
  const direct = new Cadastre({ url: new URL("../..", import.meta.url), token: session.world.token, attempts: 1 });
  const updated = html("p", { class: "quiet" });
  const [summary, cards] = [html("div"), html("div", { class: "nodes" })];
  const heading = html("h2", {}, "Nodes");
  /** @type {{cluster: Cluster, at: number} | undefined} */
  let last;

  /** @param {HTMLElement} top @param {HTMLElement[]} nodes */
  function draw(top, nodes) {
    replaceChanged(summary, [top]);
    replaceChanged(cards, nodes);
    heading.hidden = nodes.length === 0;
  }

  /** @param {AbortSignal} visible */
  async function ask(visible) {
    const timeout = AbortSignal.timeout(PATIENCE_MS);
    try {
      const cluster = await readCluster(direct, AbortSignal.any([visible, timeout]));
      last = { cluster, at: Date.now() };
      draw(overview(cluster), cluster.nodes.map((node) => nodeCard(node, cluster)));
      setText(updated, `Last update at ${clock(last.at)}`);
      showConnection("live");
    } catch (error) {
      if (visible.aborted) return;
      if (!timeout.aborted && !(error instanceof CadastreError && error.temporary)) return fail(error);
      const known = last?.cluster;
      draw(unknownOverview(last?.at), known?.nodes.map((node) => unknownNodeCard(node, known)) ?? []);
      showConnection("reconnecting");
    }
  }

  whileVisible(signal, async (visible) => {
    // What a hidden tab last showed may be hours old.
    draw(loadingState("the cluster"), []);
    showConnection("connecting");
    while (!visible.aborted) {
      await ask(visible);
      await pause(POLL_MS);
    }
  });
  const body = html("div", { class: "cluster" }, summary, heading, cards);
  return { element: html("div", { class: "page" }, html("header", { class: "page-heading" }, html("h1", {}, "Cluster"), updated), body) };
}

/**
 * Asks twice at once, so that a balancer tries two nodes and one that hangs does not blind the page.
 * @param {Cadastre} client @param {AbortSignal} signal @returns {Promise<Cluster>}
 */
async function readCluster(client, signal) {
  // A node without a leader must answer too, so there is no min_seq. A browser would queue two reads of one URL.
  const reads = [1, 2].map((copy) => client.request("GET", "/v1/cluster", { query: { min_seq: undefined, copy }, signal }));
  return Promise.any(reads).catch(() => reads[0]);
}

/** Leaves alone the children that would read the same, which keeps the focus and what has been unfolded. @param {Element} parent @param {Element[]} children */
function replaceChanged(parent, children) {
  if (parent.children.length !== children.length) return fill(parent, ...children);
  [...parent.children].forEach((shown, i) => shown.textContent !== children[i].textContent && shown.replaceWith(children[i]));
}
