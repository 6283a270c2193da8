import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { test } from "node:test";
import { Cadastre } from "../static/client.js";
import { admin, tokenFor, until, url } from "./support.js";

/** A client with a socket, behind a wire that can lose the node's bytes and cut connections. */
async function wired(t, options = { token: admin.token }) {
  const wire = { made: 0, open: new Set(), losesAnswers: false };
  const relay = createServer((near) => {
    const far = connect(new URL(url).port, "127.0.0.1");
    wire.made++;
    wire.open.add(near);
    near.pipe(far);
    far.on("data", (bytes) => wire.losesAnswers || near.write(bytes));
    for (const side of [near, far]) {
      side.on("error", () => {});
      side.on("close", () => {
        wire.open.delete(near);
        near.destroy();
        far.destroy();
      });
    }
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  wire.cut = () => {
    for (const near of wire.open) near.destroy();
    wire.losesAnswers = false;
  };
  const world = new Cadastre({ url: `http://127.0.0.1:${relay.address().port}`, socket: true, ...options });
  t.after(() => {
    world.close();
    wire.cut();
    relay.close();
  });
  return { world, wire };
}

async function watched(world, key) {
  const names = [];
  await new Promise((live) => world.watchMap(key, { onChange: ({ name }) => names.push(name), onStatus: live }));
  return names;
}

const report = (world, player) => world.request("POST", "/v1/stats", { body: { player, deltas: { score: 1 } } });
const scoreOf = async (player) => Number((await admin.player(player)).stats.score);

test("a guest's login, calls and streams share one connection", async (t) => {
  const { world, wire } = await wired(t, {});
  const id = await world.loginAsGuest();
  const [names, pushed] = [await watched(world, "Map_0,0"), []];
  world.watchStats({ onStats: ({ totals }) => pushed.push(totals.score) });
  const { key, seq } = await world.place("Map_0,0", { name: "Oakford", data: { gold: 2n ** 70n } });
  const city = await world.city(key);
  assert.deepEqual(city, { ...(await new Cadastre({ url, token: world.token }).city(key)), owner: id, seq, data: { gold: 2n ** 70n } });
  await world.edit(key, { name: "Elmford" }, { ifMatch: city.etag });
  await assert.rejects(world.remove(key, { ifMatch: city.etag }), { status: 412, code: "version_mismatch", maybeApplied: false });
  await assert.rejects(world.edit(key, { data: { saga: "a".repeat(400_000) } }), { code: "too_large" });
  assert.equal(await world.city("Map_9,9_0,0_0,0"), null);
  await world.trackStats(() => ({ score: 7 })).stop();
  await until(() => names.length === 2 && pushed.at(-1) === "7");
  assert.deepEqual([names, wire.made], [["Oakford", "Elmford"], 1]);

  assert.equal((await world.exportPlayer(id))[0].player.id, id);
  assert.equal(wire.made, 2);
});

test("writes on a socket that is cut count once, and keep their order", async (t) => {
  const { world, wire } = await wired(t);
  await world.stats();
  wire.losesAnswers = true;
  const writes = Array.from({ length: 300 }, () => report(world, "cut"));
  await until(async () => (await scoreOf("cut")) > 0);
  wire.cut();
  await writes[150];
  wire.cut();
  const seqs = (await Promise.all(writes)).map(({ seq }) => seq);
  assert.deepEqual(seqs, seqs.toSorted((a, b) => a - b));
  assert.equal(await scoreOf("cut"), 300);
});

test("an expired token is renewed once, under a stream and writes", async (t) => {
  const { token, expires_at } = await admin.request("POST", "/v1/tokens", { body: { player: "brief", ttl: 1 } });
  const renewToken = t.mock.fn(() => tokenFor("brief"));
  const { world, wire } = await wired(t, { token, renewToken });
  const names = await watched(world, "Map_1,0");
  await admin.place("Map_1,0", { name: "Ash" });
  await until(() => Date.now() > Date.parse(expires_at));
  await admin.place("Map_1,0", { name: "Birch" });
  const seqs = (await Promise.all(Array.from({ length: 5 }, () => report(world)))).map(({ seq }) => seq);
  await until(() => names.length === 2);
  assert.deepEqual([names, seqs, renewToken.mock.callCount(), wire.made], [["Ash", "Birch"], seqs.toSorted((a, b) => a - b), 1, 1]);
});

test("a revoked guest logs in again past the writes that wait for it", async (t) => {
  const { world } = await wired(t, {});
  const id = await world.loginAsGuest();
  await admin.revoke(id);
  await Promise.all([report(world), report(world)]);
  assert.equal(await scoreOf(id), 2);
});

test("a stream goes on when another player logs in", async (t) => {
  const { world } = await wired(t, { token: await tokenFor("one") });
  const names = await watched(world, "Map_2,0");
  const first = world.place("Map_2,0", { name: "Ash" });
  world.token = await tokenFor("two");
  const keys = [(await first).key, (await world.place("Map_2,0", { name: "Birch" })).key];
  await until(() => names.length === 2);
  assert.deepEqual([names, await Promise.all(keys.map(async (key) => (await world.city(key)).owner))], [["Ash", "Birch"], ["one", "two"]]);
});

test("a silent socket is found dead, and a quiet one is not", async (t) => {
  // The heartbeats are run by hand.
  const [realTimeout, beats, heard] = [setTimeout, [], []];
  t.mock.method(globalThis, "setTimeout", (run, ms) => (ms === 10_000 ? beats.push(run) && realTimeout(() => {}) : realTimeout(run, ms)));
  const beat = () => beats.pop()();
  class Overheard extends globalThis.WebSocket {
    constructor(address) {
      super(address);
      this.addEventListener("message", ({ data }) => heard.push(JSON.parse(data).id));
    }
  }
  const { world, wire } = await wired(t, { token: admin.token, socket: Overheard });
  const names = await watched(world, "Map_3,0");
  await admin.place("Map_3,0", { name: "Oak" });
  await until(() => names.length === 1);
  for (let round = 0; round < 3; round++) {
    heard.length = 0;
    beat();
    beat();
    await until(() => heard.includes(0));
  }
  assert.equal(wire.made, 1);

  wire.losesAnswers = true;
  await admin.place("Map_3,0", { name: "Ash" });
  for (let count = 0; count < 3; count++) beat();
  wire.losesAnswers = false;
  await until(() => names.length === 2);
  assert.deepEqual([names, wire.made], [["Oak", "Ash"], 2]);
});

test("watches that end leave room for more", async (t) => {
  const { world } = await wired(t);
  const statuses = new Set();
  for (let count = 0; count < 100; count++) {
    const stop = await new Promise((resolve) => {
      const end = world.watchStats({ onStats: () => resolve(end), onStatus: (status) => statuses.add(status) });
    });
    stop();
  }
  assert.deepEqual([...statuses], ["live"]);
});

test("closing ends the socket, and leaves an unanswered write in doubt", async (t) => {
  const { world, wire } = await wired(t);
  await watched(world, "Map");
  wire.losesAnswers = true;
  const write = report(world, "last").catch((error) => error);
  await until(async () => (await scoreOf("last")) === 1);
  world.close();
  const { code, maybeApplied, idempotencyKey } = await write;
  assert.deepEqual([code, maybeApplied, typeof idempotencyKey], ["closed", true, "string"]);
  await assert.rejects(report(world, "last"), { code: "closed", maybeApplied: false });
  await until(() => wire.open.size === 0);
  assert.equal(wire.made, 1);
});

test("a node that cannot be reached fails as over HTTP, and too many writes at once", async (t) => {
  const closed = createServer();
  await once(closed.listen(0, "127.0.0.1"), "listening");
  closed.on("connection", (connection) => connection.destroy());
  t.after(() => closed.close());
  const world = new Cadastre({ url: `http://127.0.0.1:${closed.address().port}`, token: admin.token, socket: true, attempts: 1 });
  const codes = await Promise.all(Array.from({ length: 10_001 }, () => report(world, "none").catch(({ code }) => code)));
  assert.deepEqual([new Set(codes.slice(0, -1)), codes.at(-1)], [new Set(["unreachable"]), "rate_limited"]);
});
