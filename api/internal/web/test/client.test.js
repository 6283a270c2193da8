import assert from "node:assert/strict";
import { test } from "node:test";
import { Cadastre, parseJSON, stringifyJSON } from "../static/client.js";
import { admin, memoryStorage, network, tokenFor, until, url } from "./support.js";

test("a guest founds, reads, edits and removes a city", async () => {
  const world = new Cadastre({ url });
  const player = await world.loginAsGuest();
  const { key } = await world.place("Map_0,0_0,0_1,2", { name: "Oakford", private: { troops: 4 } });

  const city = await world.city(key);
  assert.deepEqual([city.name, city.owner, city.private], ["Oakford", player, { troops: 4 }]);
  assert.equal((await world.map("Map_0,0_0,0")).cities, 1);
  assert.deepEqual((await world.area({ x: 0, y: 0, width: 3, height: 3 })).map((found) => found.key), [key]);
  assert.deepEqual((await world.player(player)).cities, [key]);

  await world.edit(key, { name: "Elmford" }, { ifMatch: city.etag });
  await assert.rejects(world.edit(key, { name: "Late" }, { ifMatch: city.etag }), { status: 412, code: "version_mismatch" });
  await assert.rejects(admin.place(key, { name: "Second" }), { status: 409, code: "spot_taken", maybeApplied: false });
  await world.remove(key);
  assert.equal(await world.city(key), null);
});

test("an ACL lets another player edit, until the city changes hands", async () => {
  const friend = new Cadastre({ url, token: await tokenFor("ünïcode friend?") });
  const { key } = await admin.place("Map_0,1", { name: "Shared", owner: "host" });
  await admin.setACL(key, { write: [`player:${friend.caller.name}`] });
  await friend.edit(key, { data: { walls: 1 } });
  await admin.transfer(key, null);
  await assert.rejects(friend.edit(key, { data: { walls: 2 } }), { code: "forbidden" });
});

test("one storage is one guest, whose token is reused and renewed", async (t) => {
  const [link, storage] = [await network(t), memoryStorage()];
  const player = await new Cadastre({ url: link.url, storage }).loginAsGuest();
  const reloaded = new Cadastre({ url: link.url, storage });
  assert.equal(await reloaded.loginAsGuest(), player);
  assert.equal(link.seen.length, 1);

  reloaded.token = "no.longer.valid";
  const { key } = await reloaded.place("Map_0,2", { name: "Renewed" });
  assert.equal((await reloaded.city(key)).owner, player);
  assert.notEqual(await new Cadastre({ url }).loginAsGuest(), player);
});

test("a write whose reply is lost happens once, and the next read waits for it", async (t) => {
  const link = await network(t);
  const world = new Cadastre({ url: link.url, token: admin.token });
  link.repliesToLose = 2;
  const { seq } = await world.place("Map_1,0", { name: "Once" });
  assert.equal((await world.map("Map_1,0")).cities, 1);
  assert.equal(link.seen.length, 4);
  assert.ok(Number(new URL(link.seen[3].url, url).searchParams.get("min_seq")) >= seq);
});

test("a write that is given up says how to repeat it", async (t) => {
  const link = await network(t);
  const world = new Cadastre({ url: link.url, token: admin.token, attempts: 1 });
  link.repliesToLose = 1;
  const error = await world.place("Map_1,1", { name: "Doubt" }).catch((failure) => failure);
  assert.deepEqual([error.code, error.maybeApplied], ["unreachable", true]);
  await world.place("Map_1,1", { name: "Doubt" }, { idempotencyKey: error.idempotencyKey });
  assert.equal((await world.map("Map_1,1")).cities, 1);
});

test("an aborted call stops retrying", async (t) => {
  const [link, abort] = [await network(t), new AbortController()];
  link.repliesToLose = Infinity;
  const call = new Cadastre({ url: link.url, attempts: Infinity }).map("Map", { signal: abort.signal });
  await until(() => link.seen.length > 0);
  abort.abort();
  await assert.rejects(call, { name: "AbortError" });
});

test("whole numbers keep every digit, and text that looks like one stays text", async () => {
  const data = { gold: 2n ** 70n, debt: -9007199254740993n, small: 7, ratio: 0.1234567890123456, text: 'a \\" 12345678901234567890' };
  assert.deepEqual(parseJSON(stringifyJSON(data)), data);
  const { key } = await admin.place("Map_1,2", { name: "Rich", data });
  assert.deepEqual((await admin.city(key)).data, data);
});

test("a batch returns its result, or refuses with its own code", async () => {
  const source = 'def run(ctx, args):\n    if args["n"] < 0:\n        ctx.reject("negative", "Too low.")\n    return {"twice": 2 * args["n"]}\n';
  const headers = { Authorization: `Bearer ${admin.token}` };
  const stored = await fetch(`${url}/v1/batches/double?callable_by=players`, { method: "PUT", headers, body: source });
  assert.ok(stored.ok, await stored.text());
  const world = new Cadastre({ url, token: await tokenFor("caller") });
  assert.deepEqual((await world.batch("double", { n: 21 })).result, { twice: 42 });
  await assert.rejects(world.batch("double", { n: -1 }), { code: "negative", message: "Too low." });
});

test("a game deploys once, and its read-only batch leaves no event", async () => {
  const source = 'load("lib/rules.star", "PRICE")\ndef run(ctx, args):\n    return PRICE\n';
  const game = { batches: [{ name: "price", source, read_only: true }], modules: { "lib/rules.star": "PRICE = 7" } };
  const { seq, stored } = await admin.deployGame(game);
  assert.deepEqual(stored, ["price"]);
  assert.deepEqual(await admin.deployGame(game), { seq, settings_changed: false, stored: [], unchanged: ["price"] });
  assert.deepEqual(await admin.batch("price"), { seq, result: 7 });
  await admin.deleteBatch("price");
  await assert.rejects(admin.batch("price"), { code: "not_found" });
});

test("a watch misses and repeats nothing across lost connections", async (t) => {
  const link = await network(t);
  const [views, names, statuses] = [[], [], []];
  await admin.place("Map_2,0", { name: "before" });
  t.after(
    new Cadastre({ url: link.url }).watchMap("Map_2,0", {
      onView: (view) => views.push(view.cities),
      onChange: (change) => names.push(change.name),
      onStatus: (status) => statuses.push(status),
    }),
  );
  // The first cut comes before any change has given the stream an id.
  for (const name of ["één", "two", "三"]) {
    await until(() => statuses.at(-1) === "live");
    link.down = true;
    link.cut();
    await until(() => statuses.at(-1) === "reconnecting");
    await admin.place("Map_2,0", { name });
    link.down = false;
    await until(() => names.includes(name));
  }
  assert.deepEqual({ views, names }, { views: [1], names: ["één", "two", "三"] });
});

test("a watch that cannot resume starts again from a fresh view", async (t) => {
  const link = await network(t);
  const [views, names] = [[], []];
  link.editHeaders = (headers) => (headers["last-event-id"] && views.length < 2 ? { ...headers, "last-event-id": "99-1" } : headers);
  const key = "Map_2,1_0,0_0,0";
  t.after(new Cadastre({ url: link.url }).watchMap(key, { onView: (view) => views.push(view), onChange: ({ name }) => names.push(name) }));
  await until(() => views.length === 2);
  await admin.place(key, { name: "After" });
  await until(() => names.length > 0);
  assert.deepEqual({ views, names }, { views: [null, null], names: ["After"] });
});

test("a watch that is refused ends with the reason", async () => {
  const error = await new Promise((onError) => new Cadastre({ url }).watchMap("Atlas", { onChange() {}, onError }));
  assert.equal(error.code, "malformed");
});

test("the stats are pushed, and ranked", async (t) => {
  const pushed = [];
  t.after(admin.watchStats({ onStats: (stats) => pushed.push(stats.totals.fame) }));
  await until(() => pushed.length > 0);
  await admin.request("POST", "/v1/stats", { body: { player: "star", deltas: { fame: 3 } } });
  await until(() => pushed.at(-1) === "3");
  assert.equal((await admin.stats()).totals.fame, "3");
  assert.deepEqual((await admin.leaderboard("fame", { limit: 1 }))[0], { rank: 1, player: "star", value: "3" });
  assert.deepEqual((await admin.rankings("fame", { around: "star", limit: 1 })).entries, [{ rank: 1, player: "star", value: "3" }]);
  await assert.rejects(admin.rankings("fame", { of: "clans" }), { code: "not_found" });
  const later = new Date(Date.now() + 60_000);
  const points = await admin.series("fame", { from: later, to: later.toISOString(), step: 1 });
  assert.deepEqual(points.map(({ time, total }) => [time, total]), [[later.toISOString(), (await admin.stats()).totals.fame]]);
});

test("a player keeps records, which a stranger cannot tell from none", async () => {
  await admin.request("PATCH", "/v1/config", { body: { collections: { notes: { player_writes: true } } } });
  const [ada, bo] = [new Cadastre({ url, token: await tokenFor("ada") }), new Cadastre({ url, token: await tokenFor("bo") })];
  const { seq } = await ada.putRecord("notes", "ada/plan", { data: { gold: 2n ** 60n } }, { ifAbsent: true });
  await assert.rejects(ada.putRecord("notes", "ada/plan", { data: {} }, { ifAbsent: true }), { code: "version_mismatch" });
  const { etag } = await ada.record("notes", "ada/plan");
  await ada.patchRecord("notes", "ada/plan", { wood: 1 }, { ifMatch: etag });
  await assert.rejects(ada.deleteRecord("notes", "ada/plan", { ifMatch: etag }), { code: "version_mismatch" });
  assert.deepEqual((await ada.records("notes")).records.map((record) => record.data), [{ gold: 2n ** 60n, wood: 1 }]);
  assert.equal(await bo.record("notes", "ada/plan"), null);
  await assert.rejects(bo.record("diary", "bo/plan"), { code: "unknown_collection" });
  await assert.rejects(ada.deleteRecord("notes", ".."), { code: "invalid" });

  const remove = { op: "delete", collection: "notes", key: "ada/plan" };
  await assert.rejects(admin.commands([remove, remove], { atomic: true }), { code: "not_found" });
  assert.deepEqual((await admin.commands([remove, remove])).results.map((result) => result.code), [undefined, "not_found"]);
  const { events } = await admin.events({ collection: "notes", record: "ada/plan" });
  assert.deepEqual(events.map((event) => event.type), ["record_put", "record_edited", "record_deleted"]);
  assert.deepEqual((await admin.record("notes", "ada/plan", { at: seq })).data, { gold: 2n ** 60n });
});

test("a player follows their own things, and anyone an area", async (t) => {
  const link = await network(t);
  const world = new Cadastre({ url: link.url, token: await tokenFor("watcher") });
  const { key } = await world.place("Map_3,3_0,0_0,0", { name: "Keep", data: { gold: 1, walls: 2 } });
  const [own, near] = [[], []];
  const rectangle = { x: 599, y: 599, width: 2, height: 2 };
  t.after(world.watchPlayer("watcher", { onView: (player) => own.push(player.cities), onChange: (change) => own.push(change.private) }));
  t.after(new Cadastre({ url: link.url }).watchArea(rectangle, {
    fields: ["walls"],
    onView: (cities) => near.push(cities.map(({ data }) => data)),
    onChange: (change) => near.push(change.position),
  }));
  await until(() => own.length && near.length);

  await admin.edit(key, { private: { troops: 1 } });
  await until(() => own.length === 2);
  link.cut();
  await admin.edit(key, { private: { troops: 2 } });
  await admin.place("Map_2,2_9,9_19,19", { name: "Over the border" });
  await until(() => own.length === 3 && near.length === 2);
  assert.deepEqual(own, [[key], { troops: 1 }, { troops: 2 }]);
  assert.deepEqual(near, [[{ walls: 2 }], { x: 599, y: 599 }]);
  assert.deepEqual((await world.area(rectangle, { fields: ["gold"] })).map(({ data }) => data), [{}, { gold: 1 }]);
});

test("an auditor follows the events from any point, each once", async (t) => {
  const link = await network(t);
  const world = new Cadastre({ url: link.url, token: admin.token });
  const { key, seq } = await admin.place("Map_4,4", { name: "Annals", owner: "scribe" });
  await admin.edit(key, { name: "Chronicle" });
  const [all, fresh] = [[], []];
  t.after(world.watchEvents({ key, after: seq - 1, type: undefined }, { onEvent: ({ type }) => all.push(type) }));
  await new Promise((onStatus) => t.after(world.watchEvents({ key }, { onEvent: ({ type }) => fresh.push(type), onStatus })));
  await admin.transfer(key, "heir");
  await until(() => all.length === 3 && fresh.length === 1);
  link.cut();
  await admin.place("Map_5,4", { name: "Elsewhere" });
  await admin.remove(key);
  await until(() => all.length === 4 && fresh.length === 2);
  assert.deepEqual(all, ["city_placed", "city_edited", "city_transferred", "city_removed"]);
  assert.deepEqual(fresh, all.slice(2));
  const refusal = await new Promise((onError) => new Cadastre({ url: link.url }).watchEvents({}, { onEvent() {}, onError }));
  assert.equal(refusal.code, "unauthenticated");
});

test("a value that JSON would turn into null is refused, and deletes nothing", async () => {
  const { key } = await admin.place("Map", { name: "Mint", owner: "minter", data: { gold: 5 } });
  for (const gold of [NaN, Infinity, new Date(NaN), [1, -Infinity]]) {
    await assert.rejects(admin.edit(key, { data: { gold } }), { code: "invalid", maybeApplied: false });
  }
  assert.deepEqual((await admin.city(key)).data, { gold: 5 });
});
