// What the client's tests share. They run against a real node, which cmd/internal/tests/browsertest starts.

import { once } from "node:events";
import { createServer, request } from "node:http";
import { setTimeout as pause } from "node:timers/promises";
import { Cadastre } from "../static/client.js";

const { CADASTRE_URL, CADASTRE_TOKEN } = process.env;
if (!CADASTRE_URL || !CADASTRE_TOKEN) throw new Error("run these through: go test ./cmd/internal/tests/browsertest");

export const url = CADASTRE_URL;
export const admin = new Cadastre({ url, token: CADASTRE_TOKEN });

export function memoryStorage() {
  const items = new Map();
  return { items, getItem: (key) => items.get(key) ?? null, setItem: (key, value) => items.set(key, value) };
}

export async function tokenFor(player) {
  return (await admin.request("POST", "/v1/tokens", { body: { player } })).token;
}

export async function until(condition) {
  for (const deadline = Date.now() + 60_000; !(await condition()); await pause(10)) {
    if (Date.now() > deadline) throw new Error(`this never came true: ${condition}`);
  }
}

/** A network between a client and the node that can lose requests and replies, and cut connections. */
export async function network(t) {
  const link = { seen: [], repliesToLose: 0, down: false, editHeaders: (headers) => headers };
  const relay = createServer(async (incoming, outgoing) => {
    const body = Buffer.concat(await incoming.toArray().catch(() => []));
    if (link.down) return outgoing.destroy();
    link.seen.push({ url: incoming.url, headers: incoming.headers, body: String(body) });
    const onward = request(url + incoming.url, { method: incoming.method, headers: link.editHeaders(incoming.headers) }, (reply) => {
      if (link.repliesToLose > 0) {
        link.repliesToLose--;
        return outgoing.destroy();
      }
      outgoing.writeHead(reply.statusCode, reply.headers).flushHeaders();
      reply.pipe(outgoing);
    });
    onward.on("error", () => outgoing.destroy());
    outgoing.on("close", () => onward.destroy());
    onward.end(body);
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  link.url = `http://127.0.0.1:${relay.address().port}`;
  link.cut = () => relay.closeAllConnections();
  t.after(() => relay.close().closeAllConnections());
  return link;
}
