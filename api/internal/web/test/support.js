// What the client's tests share. They run against a real node, which cmd/internal/tests/browsertest starts.

import { generateKeyPairSync, sign } from "node:crypto";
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
  const storage = { items, full: false, getItem: (key) => items.get(key) ?? null };
  storage.setItem = (key, value) => {
    if (storage.full) throw new Error("the quota is used up");
    items.set(key, value);
  };
  return storage;
}

export const isReport = ({ method }) => method === "POST";

/** Declares a stat or changes its limits. Null takes it out of the settings. */
export function declare(stat, limits = {}) {
  return admin.request("PATCH", "/v1/config", { body: { stats: { [stat]: limits } } });
}

/** Adds to a player's stat, as a game's server does. */
export function grant(player, stat, delta, world = admin) {
  return world.request("POST", "/v1/stats", { body: { player, deltas: { [stat]: delta } } });
}

export async function tokenFor(player) {
  return (await admin.request("POST", "/v1/tokens", { body: { player } })).token;
}

/** Starts an OpenID Connect provider, names it in the settings, and returns a function that signs a person in there. */
export async function provider(t) {
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const server = createServer((_, outgoing) => {
    // One document serves for discovery and for the keys.
    const keys = [{ ...publicKey.export({ format: "jwk" }), kid: issuer }];
    outgoing.setHeader("Content-Type", "application/json").end(JSON.stringify({ issuer, jwks_uri: `${issuer}/keys`, keys }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const issuer = `http://127.0.0.1:${server.address().port}`;
  await admin.request("PATCH", "/v1/config", { body: { logins: { test: { issuer, audiences: ["game"] } } } });
  return (sub) => {
    const iat = Math.floor(Date.now() / 1000);
    const parts = [{ alg: "RS256", kid: issuer }, { iss: issuer, aud: "game", sub, iat, exp: iat + 600 }];
    const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
    return { provider: "test", idToken: `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}` };
  };
}

export async function until(condition) {
  for (const deadline = Date.now() + 60_000; !(await condition()); await pause(10)) {
    if (Date.now() > deadline) throw new Error(`this never came true: ${condition}`);
  }
}

/**
 * A network between a client and the node that can lose requests and replies, and cut connections. A request that is
 * delayed fails for its sender, and reaches the node at `deliverDelayed`. `affects` picks the requests to lose or delay.
 */
export async function network(t) {
  const link = { target: url, seen: [], repliesToLose: 0, requestsToDelay: 0, down: false, affects: () => true, editHeaders: (headers) => headers };
  const delayed = [];
  link.deliverDelayed = async () => {
    for (const deliver of delayed.splice(0)) await deliver();
  };
  const relay = createServer(async (incoming, outgoing) => {
    const body = Buffer.concat(await incoming.toArray().catch(() => []));
    if (link.down) return outgoing.destroy();
    link.seen.push({ url: incoming.url, headers: incoming.headers, body: String(body) });
    const forward = (onReply) => request(link.target + incoming.url, { method: incoming.method, headers: link.editHeaders(incoming.headers) }, onReply);
    if (link.requestsToDelay > 0 && link.affects(incoming)) {
      link.requestsToDelay--;
      delayed.push(() => once(forward((reply) => reply.resume()).end(body), "response"));
      return outgoing.destroy();
    }
    const onward = forward((reply) => {
      if (link.repliesToLose > 0 && link.affects(incoming)) {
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
