// Carries one try of a request, or one stream, over HTTP.

import { unreachable } from "./errors.js";
import { parseJSON } from "./json.js";
/** @import { Answer, Attempt, ServerEvent } from "./connection.js" */
/** @import { Session } from "./session.js" */

/** @param {URL} url @param {Attempt} attempt @param {Session} session @returns {Promise<Answer>} */
export async function exchangeOverHTTP(url, { method, headers: given, body, signal, streams }, { token }) {
  const headers = new Headers(given);
  if (token) headers.set("Authorization", `Bearer ${token}`);
  // A stream stays outside the cache, because a browser makes a second tab wait for the first one's cache entry.
  const response = await fetch(url, { method, headers, body, signal, cache: streams ? "no-store" : undefined }).catch(unreachable);
  const { ok, status } = response;
  return { ok, status, headers: response.headers, json: () => readJSON(response), events: (onLife) => readEvents(response, onLife) };
}

/**
 * Does the work of EventSource, which sends no token and which Node 20 lacks.
 * @param {Response} response @param {() => void} onLife Called at the start, and whenever bytes have arrived.
 */
async function* readEvents(response, onLife) {
  const reader = response.body?.getReader();
  const decoder = new TextDecoder();
  for (let unfinished = ""; reader; ) {
    onLife();
    const { done, value } = await reader.read().catch(unreachable);
    if (done) return;
    const blocks = (unfinished + decoder.decode(value, { stream: true })).split("\n\n");
    unfinished = blocks.pop() ?? "";
    for (const block of blocks) yield parseServerEvent(block);
  }
}

/** @param {string} block @returns {ServerEvent} */
function parseServerEvent(block) {
  const found = { event: "", data: "", id: "" };
  for (const line of block.split("\n")) {
    const name = line.slice(0, line.indexOf(":"));
    if (name === "event" || name === "data" || name === "id") found[name] += line.slice(name.length + 1).trim();
  }
  return { ...found, data: found.data && parseJSON(found.data) };
}

/** An answer that is cut short, or is some gateway's page, counts as no answer. @param {Response} response */
function readJSON(response) {
  const hasLines = response.headers.get("Content-Type")?.startsWith("application/jsonl");
  return response.text().then(hasLines ? parseLines : parseJSON).catch(unreachable);
}

/** @param {string} text @returns {any} */
function parseLines(text) {
  return text.split("\n").filter(Boolean).map(parseJSON);
}
