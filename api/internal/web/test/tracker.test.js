import assert from "node:assert/strict";
import { test } from "node:test";
import { Cadastre } from "../static/client.js";
import { Cadastre as Released } from "./released/client.js";
import { admin, declare, grant, isReport, memoryStorage, network, tokenFor, until } from "./support.js";

const NEVER_MS = 2 ** 30;
const { CADASTRE_OTHER_URL, CADASTRE_TOKEN } = process.env;
const otherWorld = new Cadastre({ url: CADASTRE_OTHER_URL, token: CADASTRE_TOKEN });

/** A new player with a browser of their own. Each `open` is a page load. */
async function newPlayer(t) {
  const id = t.name.slice(0, 64);
  const [link, token, storage, errors] = [await network(t), await tokenFor(id), memoryStorage(), []];
  // The clock of the interval is the test's, and no tracker outlives it.
  t.mock.timers.enable({ apis: ["setInterval"] });
  link.affects = isReport;
  const client = ({ Client = Cadastre, device = storage } = {}) => new Client({ url: link.url, token, storage: device, attempts: 1 });
  return {
    id,
    client,
    link,
    storage,
    errors,
    open: (counters, options = { intervalMs: NEVER_MS }) =>
      client(options).trackStats(() => counters, { onError: (error) => errors.push(error), ...options }),
    reports: () => link.seen.filter(({ body }) => body).map(({ body }) => JSON.parse(body)),
    counted: async (stat, world = admin) => (await world.player(id)).stats[stat] ?? "0",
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

test("a tab that was opened and left does not undo the playing one", async (t) => {
  for (const loadsLate of [false, true]) {
    await t.test(`its save is loaded ${loadsLate ? "after" : "before"} its tracker starts`, async (t) => {
      const player = await newPlayer(t);
      const [busy, idle] = [{ score: 70 }, { score: loadsLate ? 0 : 70 }];
      const playing = player.open(busy);
      await playing.flush();
      const left = player.open(idle);
      [busy.score, idle.score] = [110, 70];
      for (const tab of [playing, left]) await tab.flush();
      assert.deepEqual(player.reports().map(({ deltas }) => deltas.score), [70, 40]);
    });
  }
});

test("two tabs whose first reports cross in storage end up counted once", async (t) => {
  const player = await newPlayer(t);
  // Neither tab sees the other's writes until both have been answered.
  const views = [memoryStorage(), memoryStorage()];
  const tabs = views.map((device) => player.open({ score: 20 }, { device }));
  await Promise.all(tabs.map((tab) => tab.flush()));
  Object.assign(views[0], views[1]);
  for (const tab of tabs) await tab.flush();
  assert.equal(await player.counted("score"), "20");
});

test("a save that returns to an earlier device counts once", async (t) => {
  for (const reader of ["the game's client", "another client"]) {
    await t.test(`the baseline is read by ${reader}`, async (t) => {
      const player = await newPlayer(t);
      const [a, b] = [memoryStorage(), memoryStorage()];
      for (const [device, score] of [[a, 100], [b, 250], [a, 250], [b, 0], [a, 30]]) {
        const world = player.client({ device });
        const { stats } = await (reader === "another client" ? admin : world).player(player.id);
        await world.trackStats(() => ({ score }), { baseline: stats }).stop();
        assert.equal(await player.counted("score"), String(score));
      }
    });
  }
});

test("devices, named trackers and a server's grants add up", async (t) => {
  const player = await newPlayer(t);
  const counters = { score: 1 };
  const tracker = player.open(counters);
  await tracker.flush();
  await player.open({ score: 20 }, { device: memoryStorage() }).stop();
  await player.open({ score: 300 }, { name: "second save" }).stop();
  await grant(player.id, "score", 4000);
  counters.score = 2;
  await tracker.flush();
  assert.equal(await player.counted("score"), "4322");
});

test("honest play during an outage is counted", async (t) => {
  for (const [fault, atOnce] of [["down", true], ["requestsToDelay", false]]) {
    await t.test(`the outage begins as ${fault}`, async (t) => {
      const player = await newPlayer(t);
      const counters = { paced: 1 };
      const tracker = player.open(counters);
      await tracker.flush();
      player.link[fault] = 1;
      for (const began = performance.now(); counters.paced < 400; player.link.down = true) {
        counters.paced = 2 + Math.floor(0.9 * (performance.now() - began));
        assert.equal(await tracker.flush(), false);
      }
      player.link.down = false;
      if (atOnce) assert.equal(await tracker.flush(), true);
      else await until(() => tracker.flush());
      assert.equal(await player.counted("paced"), String(counters.paced));
    });
  }
});

test("a change that was refused is counted once it is allowed", async (t) => {
  const refusals = { undeclared: null, bounded: { max: 10 }, reserved: { server_only: true } };
  for (const [name, limits] of Object.entries(refusals)) {
    await t.test(`a stat that was ${name}`, async (t) => {
      const [player, stat] = [await newPlayer(t), `once ${name}`];
      await declare(stat, limits);
      const counters = { [stat]: 500 };
      const tracker = player.open(counters, {});
      await tracker.flush();
      assert.equal(player.errors.length, 1);
      await declare(stat, { max: null, server_only: null });
      await until(async () => (t.mock.timers.tick(5_000), (await player.counted(stat)) === "500"));
      counters[stat] = 100;
      await tracker.flush();
      assert.equal(await player.counted(stat), "100");
    });
  }
});

test("a refused report whose earlier try arrives late counts once", async (t) => {
  const player = await newPlayer(t);
  const tracker = player.open({ score: 5 });
  player.link.requestsToDelay = 1;
  await tracker.flush();
  await admin.ban(player.id);
  await tracker.flush();
  await admin.unban(player.id);
  await player.link.deliverDelayed();
  assert.equal(await tracker.flush(), true);
  assert.equal(await player.counted("score"), "5");
});

test("another world at the same address gets the progress so far", async (t) => {
  for (const [absolute, held] of [[false, 0], [false, 30], [true, 0], [true, 30]]) {
    await t.test(`absolute is ${absolute}, and that world holds ${held}`, async (t) => {
      const player = await newPlayer(t);
      const tracker = player.open({ score: 80 }, { absolute });
      await tracker.flush();
      await grant(player.id, "score", held, otherWorld);
      player.link.target = CADASTRE_OTHER_URL;
      await until(() => tracker.flush());
      assert.equal(await player.counted("score", otherWorld), "80");
    });
  }
});

test("it takes over the first release's ledger, and runs beside that client", async (t) => {
  const player = await newPlayer(t);
  const [older, newer] = [{ score: 10 }, { score: 15 }];
  const released = player.open(older, { Client: Released });
  player.link.repliesToLose = 1;
  await released.flush();
  await released.flush();
  older.score = 12;
  player.link.repliesToLose = 1;
  assert.equal(await released.flush(), false);
  const tracker = player.open(newer);
  await tracker.flush();
  assert.equal(await player.counted("score"), "15");
  older.score = 40;
  for (const tab of [released, tracker]) await tab.flush();
  assert.equal(await player.counted("score"), "40");
  [newer.score, player.link.requestsToDelay] = [50, 1];
  for (const tab of [tracker, released, tracker]) await tab.flush();
  assert.equal(await player.counted("score"), "50");
});

test("a counter may be any decimal string", async (t) => {
  const player = await newPlayer(t);
  const texts = { "12.5": "12", "-3.9": "-3", " +7 ": "7", "1.5e3": "1500", ".5": "0", "9007199254740993.9": "9007199254740993" };
  for (const [score, counted] of Object.entries(texts)) {
    await player.open({ score }).stop();
    assert.equal(await player.counted("score"), counted);
  }
  assert.deepEqual(player.errors, []);
});

test("with storage full, stop says that something is left until it is sent", async (t) => {
  const player = await newPlayer(t);
  const counters = { score: 1 };
  const tracker = player.open(counters);
  await tracker.flush();
  [counters.score, player.storage.full] = [9, true];
  assert.deepEqual([await tracker.stop(), await tracker.stop(), player.errors.length > 0], [false, false, true]);
  [counters.score, player.storage.full] = [1000, false];
  assert.equal(await tracker.stop(), true);
  assert.equal(await player.counted("score"), "9");
});

test("storage that is cleared under an open tab counts nothing twice", async (t) => {
  const player = await newPlayer(t);
  const counters = { score: 50 };
  const tracker = player.open(counters);
  await tracker.flush();
  player.storage.items.clear();
  counters.score = 51;
  await tracker.flush();
  assert.equal(await player.counted("score"), "51");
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

test("a gain that stays too fast goes in parts, and holds up nothing else", async (t) => {
  const player = await newPlayer(t);
  const tracker = player.open({ paced: 1e12, score: 5 });
  assert.equal(await tracker.flush(), false);
  assert.deepEqual([await player.counted("paced"), await player.counted("score")], ["60000", "5"]);
  assert.match(player.errors[0].message, /max_per_second/);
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
  assert.deepEqual([player.errors[0].code, await player.counted("score")], ["forbidden", "7"]);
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

test("the play of a whole pause goes in one report", async (t) => {
  const player = await newPlayer(t);
  const counters = { paced: 1 };
  const tracker = player.open(counters);
  await tracker.flush();
  await admin.request("PATCH", "/v1/config", { body: { paused: true } });
  t.after(() => admin.request("PATCH", "/v1/config", { body: { paused: false } }));
  // Honest play, at nine tenths of the limit.
  for (const began = performance.now(); counters.paced < 500; ) {
    counters.paced = 2 + Math.floor(0.9 * (performance.now() - began));
    assert.equal(await tracker.flush(), false);
  }
  assert.ok(player.errors.every(({ code, temporary, maybeApplied }) => code === "paused" && temporary && !maybeApplied));
  await admin.request("PATCH", "/v1/config", { body: { paused: false } });
  assert.equal(await tracker.flush(), true);
  assert.equal(await player.counted("paced"), String(counters.paced));
});
