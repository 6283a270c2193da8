import assert from "node:assert/strict";
import { test } from "node:test";
import { Cadastre } from "../static/client.js";
import { admin, memoryStorage, network, tokenFor, until } from "./support.js";

const NEVER_MS = 2 ** 30;

/** A new player with a browser of their own. Each `open` is a page load. */
async function newPlayer(t) {
  const id = t.name.slice(0, 64);
  const [link, token, storage, errors] = [await network(t), await tokenFor(id), memoryStorage(), []];
  // The clock of the interval is the test's, and no tracker outlives it.
  t.mock.timers.enable({ apis: ["setInterval"] });
  return {
    id,
    link,
    storage,
    errors,
    open: (counters, options = { intervalMs: NEVER_MS }) =>
      new Cadastre({ url: link.url, token, storage, attempts: 1 }).trackStats(() => counters, { onError: (error) => errors.push(error), ...options }),
    reports: () => link.seen.map(({ body }) => JSON.parse(body)),
    counted: async (stat) => (await admin.player(id)).stats[stat] ?? "0",
  };
}

test("it reports deltas every five seconds", async (t) => {
  const player = await newPlayer(t);
  const counters = { score: 10.9, flag: true };
  const tracker = player.open(counters, {});
  t.mock.timers.tick(5_000);
  await until(() => player.reports().length === 1);
  counters.score = 4;
  await tracker.flush();
  await tracker.flush();
  assert.deepEqual(player.reports().map(({ n, deltas }) => [n, deltas]), [[1, { score: 10, flag: 1 }], [2, { score: -6 }]]);
});

test("a player who has done nothing is counted", async (t) => {
  const player = await newPlayer(t);
  const before = (await admin.stats()).players;
  await player.open({ score: 0 }).flush();
  assert.equal((await admin.stats()).players, before + 1);
});

test("a lost reply is repeated unchanged, across a reload", async (t) => {
  const player = await newPlayer(t);
  player.link.repliesToLose = 1;
  assert.equal(await player.open({ score: 5 }).flush(), false);
  assert.equal(await player.open({ score: 8 }).flush(), true);
  const [first, repeat, next] = player.reports();
  assert.deepEqual(repeat, first);
  assert.deepEqual(next, { client: first.client, n: 2, deltas: { score: 3 } });
  assert.equal(await player.counted("score"), "8");
});

test("a counter may return to its old value during an outage", async (t) => {
  const player = await newPlayer(t);
  const counters = { score: 10 };
  const tracker = player.open(counters);
  await tracker.flush();
  [counters.score, player.link.down] = [15, true];
  await tracker.flush();
  [counters.score, player.link.down] = [10, false];
  await tracker.flush();
  assert.equal(await player.counted("score"), "10");
});

test("two tabs count one game once, and the idle one keeps quiet", async (t) => {
  const player = await newPlayer(t);
  const [busy, idle] = [{ score: 100 }, { score: 100 }];
  const tabs = [player.open(busy), player.open(idle)];
  await Promise.all(tabs.map((tab) => tab.flush()));
  busy.score = 130;
  for (const tab of tabs) await tab.flush();
  assert.equal(await player.counted("score"), "130");
});

test("two tabs that store a report at the same instant send the same one", async (t) => {
  const player = await newPlayer(t);
  const [one, other] = [{ score: 1 }, { score: 1 }];
  const tabs = [player.open(one), player.open(other)];
  await tabs[0].flush();
  [one.score, other.score] = [20, 30];
  // Neither tab sees the other's write until both have written.
  const { items, setItem } = player.storage;
  const delayed = [];
  player.storage.setItem = (key, value) => {
    if (delayed.push([key, value]) < 2) return;
    delayed.forEach((write) => items.set(...write));
    player.storage.setItem = setItem;
  };
  await Promise.all(tabs.map((tab) => tab.flush()));
  assert.equal(await player.counted("score"), "30");
  other.score = 31;
  await tabs[1].flush();
  assert.equal(await player.counted("score"), "31");
});

test("refused counters do not hold up the others", async (t) => {
  const player = await newPlayer(t);
  const counters = { score: 1, undeclared: 1, flag: 7, medals: 1, broken: NaN, vast: 4e25, ["x".repeat(65)]: 1, "odd\u0007": 1 };
  const tracker = player.open(counters);
  assert.equal(await tracker.flush(), true);
  assert.equal(await player.counted("score"), "1");
  const told = new Set(player.errors.map((error) => error.code ?? error.name));
  for (const kind of ["TypeError", "forbidden", "out_of_bounds", "unknown_stat"]) assert.ok(told.has(kind), kind);
  Object.assign(counters, { score: 2, undeclared: 2 });
  await tracker.flush();
  assert.equal(await player.counted("score"), "2");
});

test("a gain that is too fast waits for its allowance", async (t) => {
  const player = await newPlayer(t);
  const counters = { paced: 1 };
  const tracker = player.open(counters);
  await tracker.flush();
  counters.paced += 400; // Four tenths of a second's worth.
  await until(() => tracker.flush());
  assert.equal(await player.counted("paced"), "401");
});

test("a gain that stays too fast is given up", async (t) => {
  const player = await newPlayer(t);
  const counters = { paced: 1e12, score: 5 };
  const tracker = player.open(counters);
  assert.equal(await tracker.flush(), false);
  await until(() => tracker.flush());
  counters.paced += 1;
  await until(() => tracker.flush());
  assert.deepEqual([await player.counted("paced"), await player.counted("score")], ["1", "5"]);
});

test("it goes on after a ban is lifted", async (t) => {
  const player = await newPlayer(t);
  const counters = { score: 5 };
  const tracker = player.open(counters);
  const ban = `/v1/players/${encodeURIComponent(player.id)}/ban`;
  await admin.request("PUT", ban);
  await tracker.flush();
  await admin.request("DELETE", ban);
  counters.score = 7;
  await tracker.flush();
  assert.deepEqual([player.errors[0].code, await player.counted("score")], ["forbidden", "2"]);
});

test("counters use all 64 bits, across a reload", async (t) => {
  const player = await newPlayer(t);
  await player.open({ score: 2n ** 63n - 2n }).flush();
  await player.open({ score: "9223372036854775807" }).flush();
  assert.equal(await player.counted("score"), "9223372036854775807");
  const tracker = player.open({ score: -(2n ** 63n) });
  for (let round = 0; round < 3; round++) await tracker.flush();
  assert.equal(await player.counted("score"), "-9223372036854775808");
  assert.deepEqual(player.errors, []);
});

test("stopping sends the last counters, even after an outage, and nothing later", async (t) => {
  const player = await newPlayer(t);
  const counters = { score: 1 };
  const tracker = player.open(counters, {});
  player.link.down = true;
  await tracker.flush();
  counters.score = 9;
  assert.equal(await tracker.stop(), false);
  [counters.score, player.link.down] = [1000, false];
  t.mock.timers.tick(60_000);
  assert.equal(await tracker.flush(), true);
  assert.equal(await player.counted("score"), "9");
});

test("a given baseline, or damaged storage, counts nothing twice", async (t) => {
  const player = await newPlayer(t);
  await player.open({ score: 50 }, { baseline: { score: "40" } }).flush();
  for (const key of player.storage.items.keys()) player.storage.setItem(key, "{");
  const counters = { score: 50 };
  const tracker = player.open(counters);
  await tracker.flush();
  counters.score = 51;
  await tracker.flush();
  assert.deepEqual([await player.counted("score"), player.errors.length], ["11", 1]);
});

test("nothing is sent that could not be stored", async (t) => {
  const player = await newPlayer(t);
  player.storage.setItem = () => assert.fail("the quota is used up");
  assert.equal(await player.open({ score: 5 }).flush(), false);
  assert.deepEqual(player.reports(), []);
});

test("nothing is lost over a pause, though the gain during it then looks too fast", async (t) => {
  const player = await newPlayer(t);
  const counters = { paced: 1 };
  const tracker = player.open(counters);
  await tracker.flush();
  await admin.request("PATCH", "/v1/config", { body: { paused: true } });
  t.after(() => admin.request("PATCH", "/v1/config", { body: { paused: false } }));
  // Honest play, at nine tenths of the limit, for longer than twelve rounds take.
  for (const began = performance.now(); counters.paced < 1_800; ) {
    counters.paced = 2 + Math.floor(0.9 * (performance.now() - began));
    assert.equal(await tracker.flush(), false);
  }
  assert.ok(player.errors.every(({ code, temporary, maybeApplied }) => code === "paused" && temporary && !maybeApplied));
  await admin.request("PATCH", "/v1/config", { body: { paused: false } });
  await until(() => tracker.flush());
  assert.equal(await player.counted("paced"), String(counters.paced));
});
