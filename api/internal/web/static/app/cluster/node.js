// One node's card, with its problem in plain words.

import { facts, html } from "../dom.js";
import { capitalized, counted, whole } from "../format.js";
/** @import { Cluster, Member } from "./page.js" */

/** @type {Record<string, string | undefined>} */
const CONDITIONS = {
  diverged: "Differs from the others",
  damaged: "Has damaged data",
  repairing: "Repairing itself",
  disk_low: "Low on disk space",
  clock: "Has a clock that is off",
};

/** @param {Member} node @param {Cluster} cluster */
export function nodeCard(node, cluster) {
  const { id, voter, joining, healthy, unreachable, problem, repairs } = node;
  const leads = id === cluster.leader && !unreachable;
  const role = leads ? "Leader" : voter ? "Voter" : joining ? "Joining" : "Non-voter";
  return card(
    node,
    !healthy ? "bad" : problem ? "warning" : "good",
    [id === cluster.answered_by && html("small", {}, "serves this page"), html("span", { class: leads ? "badge leader" : "badge" }, role)],
    ...(unreachable ? silence(node) : report(node)),
    Boolean(repairs) && html(
      "p",
      { class: "quiet" },
      "A repair leaves the former files in ", html("code", {}, "set-aside/"), ", where no erasure reaches them. Delete them when you have looked.",
    ),
  );
}

/** Says nothing of a node's health, for a page that cannot ask. @param {Member} node @param {Cluster} last */
export function unknownNodeCard(node, last) {
  const served = node.id === last.answered_by;
  return card(
    node,
    "unknown",
    [served && html("small", {}, "served this page")],
    state(served ? "Has stopped answering" : "Not known"),
    addresses(node),
    !served && linkTo(node),
  );
}

/** @param {Member} node @param {string} tone @param {import("../dom.js").Child[]} marks @param {...import("../dom.js").Child} content */
function card({ id }, tone, marks, ...content) {
  return html("section", { class: "card node", "data-tone": tone, "data-node": id }, html("header", {}, html("h3", {}, id), ...marks), ...content);
}

/** @param {string} text */
const state = (text) => html("p", { class: "node-state" }, text);

/** @param {Member} node */
const addresses = ({ http, raft }) => facts([["HTTP", http], ["Raft", raft]]);

/** @param {Member} node */
const linkTo = ({ id, http }) => html("a", { class: "button", href: `${http}/#/cluster` }, `Open this page on ${id}`);

/** The problem of such a node is the error of the call to it. @param {Member} node */
function silence(node) {
  return [
    state("Does not answer"),
    html("p", { class: "quiet" }, "It is stopped, or the node that serves this page cannot reach it."),
    addresses(node),
    html("details", {}, html("summary", {}, "The error"), html("pre", {}, node.problem)),
    linkTo(node),
  ];
}

/** @param {Member} node */
function report(node) {
  const { seq, lag, healthy, problem, condition, repairs, archive } = node;
  const rows = [
    // A node that cannot open its data reports nothing, which is not the same as event 0.
    ...(seq ? [["Latest event", whole(seq)], ["Behind by", counted(lag, "event", "events")]] : []),
    ...(repairs ? [["Repairs since it started", whole(repairs)]] : []),
    ...(archive ? [["In sealed segments", counted(archive.archived_seq, "event", "events")], ["Oldest event on its disk", whole(archive.oldest_local_seq)]] : []),
  ];
  return [
    state(CONDITIONS[condition ?? ""] ?? (!healthy ? "Not ready" : problem ? "Serves, but needs attention" : "Healthy")),
    problem && html("p", { class: "quiet" }, capitalized(problem).replace(/\.?$/, ".")),
    rows.length > 0 && facts(rows),
    addresses(node),
  ];
}
