// Plays seeded games with many faults, and compares the server with the game. CADASTRE_SEEDS=FIRST-LAST plays others.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Cadastre as Released } from "./released/client.js";
import { admin, declare, grant, isReport, memoryStorage, network, tokenFor, url } from "./support.js";

// The client as a node serves it, in one file.
const { Cadastre } = await import(`data:text/javascript,${encodeURIComponent(await (await fetch(`${url}/client.js`)).text())}`);

const [FIRST_SEED, LAST_SEED] = (process.env.CADASTRE_SEEDS ?? "1-6").split("-").map(Number);
const STEPS = 60;
const NO_LIMITS = { max: null, server_only: null, max_per_second: null };

await admin.request("PATCH", "/v1/config", { body: { writes_per_second: 0 } });

/**
 * One player on two devices. With `oneSave` a single save moves between them, and otherwise each has its own, and a
 * server grants points too. With `mixed`, some tabs run the first release, which gives up what is refused: so nothing is.
 */
class Game {
  log = [];
  errors = 0;
  #granted = 0;

  constructor(id, seed, { Client, oneSave, mixed }) {
    Object.assign(this, { id, Client, oneSave, mixed, state: seed, stats: [`${id} gold`, `${id} wins`] });
  }

  async start(t) {
    this.token = await tokenFor(this.id);
    for (const stat of this.stats) await declare(stat);
    const newSave = () => Object.fromEntries(this.stats.map((stat) => [stat, 0]));
    const shared = newSave();
    this.devices = [];
    for (const name of ["A", "B"]) {
      const link = Object.assign(await network(t), { affects: isReport });
      this.devices.push({ name, link, storage: memoryStorage(), save: this.oneSave ? shared : newSave(), tabs: [] });
    }
    [this.device] = this.devices;
    await this.open();
  }

  random(bound) {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.state / 2 ** 32) * bound);
  }

  pick(list) {
    return list[this.random(list.length)];
  }

  /** Loads the page in a new tab, which is the one to play in. */
  async open() {
    const { link, storage, save, tabs } = this.device;
    const Client = this.mixed && this.random(2) ? Released : this.Client;
    const world = new Client({ url: link.url, token: this.token, storage, attempts: 1 });
    const counters = { ...save };
    // The baseline cannot be read during an outage.
    const options = !this.oneSave ? {} : await world.player(this.id).then(({ stats }) => ({ baseline: stats }), () => ({ absolute: true }));
    const tracker = world.trackStats(() => counters, { ...options, intervalMs: 2 ** 30, onError: () => this.errors++ });
    tabs.push({ counters, tracker });
    // The first release takes a tab's first round for a change, however late it comes.
    if (Client === Released && this.mixed) await this.settle();
  }

  async play() {
    const { save, tabs } = this.device;
    const stat = this.pick(this.stats);
    save[stat] += this.random(1_000_000) - 300_000;
    Object.assign(tabs.at(-1).counters, save);
    const errors = this.errors;
    const isAnswered = await tabs.at(-1).tracker.flush();
    assert.ok(isAnswered || this.errors > errors, "a round failed, and the game was not told why");
  }

  flushAll() {
    return Promise.all(this.devices.flatMap(({ tabs }) => tabs.map(({ tracker }) => tracker.flush())));
  }

  /** Tabs cannot know which of them changed last, so the one that is left has a round with room in storage. */
  async leaveTab() {
    this.device.storage.full = false;
    if (this.mixed) await this.settle();
    else await this.device.tabs.at(-1).tracker.flush();
  }

  /** Ends every fault, and expects the server to agree with the game. */
  async settle() {
    await admin.unban(this.id);
    for (const stat of this.stats) await declare(stat, NO_LIMITS);
    for (const { link, storage } of this.devices) {
      Object.assign(link, { down: false, repliesToLose: 0, requestsToDelay: 0 });
      storage.full = false;
    }
    for (let round = 0; (await this.flushAll()).includes(false); round++) assert.ok(round < 20, "the trackers never come to rest");
    for (const { link } of this.devices) await link.deliverDelayed();
    const { stats } = await admin.player(this.id);
    const saves = [...new Set(this.devices.map(({ save }) => save))];
    const expected = this.stats.map((stat, i) => saves.reduce((sum, save) => sum + save[stat], i === 0 ? this.#granted : 0));
    assert.deepEqual(this.stats.map((stat) => Number(stats[stat])), expected, `the server differs from the game after: ${this.log.join(", ")}`);
  }

  /** Each with how likely it is. */
  get steps() {
    const { link, storage, tabs } = this.device;
    const refusals = this.mixed ? 0 : 1;
    return [
      [10, "play", () => this.play()],
      [3, "flush all", () => this.flushAll()],
      [1, "settle", () => this.settle()],
      [2, "reload", () => (tabs.pop(), this.open())],
      [tabs.length < 3 ? 2 : 0, "open an idle tab", () => this.openIdleTab()],
      [tabs.length > 1 ? 2 : 0, "change tabs", () => this.leaveTab().then(() => tabs.push(tabs.shift()))],
      [2, "change devices", () => this.changeDevices()],
      [2, link.down ? "reconnect" : "disconnect", () => (link.down = !link.down)],
      [2, "lose a reply", () => link.repliesToLose++],
      [2, "delay a report", () => link.requestsToDelay++],
      [1, "deliver the delayed", () => link.deliverDelayed()],
      [1, storage.full ? "free storage" : "fill storage", () => (storage.full = !storage.full)],
      [refusals, "ban", () => admin.ban(this.id)],
      [refusals, "unban", () => admin.unban(this.id)],
      [3 * refusals, "change the settings", () => this.changeSettings()],
      [this.oneSave ? 0 : 1, "grant", () => this.grant()],
    ];
  }

  async openIdleTab() {
    const { tabs } = this.device;
    await this.open();
    tabs.unshift(tabs.pop());
  }

  async changeDevices() {
    // Of two devices the one that reports last wins. So the one that is left has either finished, or is closed.
    if (this.oneSave && this.random(2)) await this.settle();
    else if (this.oneSave) {
      await this.device.link.deliverDelayed();
      this.device.tabs.length = 0;
    }
    this.device = this.devices.find((device) => device !== this.device);
    if (this.oneSave) this.device.tabs.length = 0;
    if (this.device.tabs.length === 0) await this.open();
  }

  changeSettings() {
    // A rate of zero refuses the same on a fast machine as on a slow one.
    return declare(this.pick(this.stats), this.pick([null, NO_LIMITS, NO_LIMITS, { max: 500_000 }, { server_only: true }, { max_per_second: 0 }]));
  }

  async grant() {
    await declare(this.stats[0], NO_LIMITS);
    await grant(this.id, this.stats[0], 7);
    this.#granted += 7;
  }
}

async function playGame(t, id, seed, options) {
  const game = new Game(id, seed * 7919, options);
  await game.start(t);
  for (let step = 0; step < STEPS; step++) {
    const [, name, act] = game.pick(game.steps.flatMap((step) => Array(step[0]).fill(step)));
    game.log.push(`${game.device.name} ${name}`);
    await act();
  }
  await game.settle();
}

const seeds = Array.from({ length: LAST_SEED - FIRST_SEED + 1 }, (_, i) => FIRST_SEED + i);
const kinds = { "own saves": {}, "one save": { oneSave: true }, "mixed tabs": { mixed: true } };

test("the server converges on the game", { concurrency: 18 }, async (t) => {
  t.mock.timers.enable({ apis: ["setInterval"] });
  const games = seeds.flatMap((seed) => Object.entries(kinds).map(([kind, options]) => [`${kind} ${seed}`, seed, options]));
  await Promise.all(games.map(([id, seed, options]) => t.test(id, (t) => playGame(t, id, seed, { Client: Cadastre, ...options }))));
});

test("the model catches the first release's tracker", async (t) => {
  t.mock.timers.enable({ apis: ["setInterval"] });
  const outcomes = await Promise.allSettled([1, 2, 3, 4].map((seed) => playGame(t, `released ${seed}`, seed, { Client: Released, oneSave: seed > 2 })));
  const caught = outcomes.filter(({ reason }) => reason?.message.includes("the server differs from the game"));
  t.diagnostic(`it differs in ${caught.length} games of ${outcomes.length}`);
  assert.ok(caught.length > 0);
});
