import assert from "node:assert/strict";
import { test } from "node:test";
import { Cadastre } from "../static/client.js";
import { admin, memoryStorage, network, provider, tokenFor, until, url } from "./support.js";

await admin.request("PATCH", "/v1/config", { body: { guest_logins_per_hour: 1000 } });

const guestLogins = (link) => link.seen.filter((request) => request.url === "/v1/guests").length;

test("a guest links a login, goes on elsewhere, and signs out everywhere", async (t) => {
  const signIn = await provider(t);
  const [phone, laptop] = [new Cadastre({ url }), new Cadastre({ url })];
  await assert.rejects(phone.linkGuest(signIn("ada")), TypeError);
  const id = await phone.loginAsGuest();
  await assert.rejects(phone.signOutEverywhere({ device: true }), { code: "forbidden" });
  assert.equal(await phone.linkGuest(signIn("ada")), id);

  const other = await laptop.loginAsGuest();
  await assert.rejects(laptop.linkGuest(signIn("ada")), { code: "already_linked" });
  await assert.rejects(laptop.login({ provider: "test", idToken: "not.a.token" }), { status: 401 });
  assert.equal(laptop.caller.name, other);
  assert.equal(await laptop.login(signIn("ada")), id);

  await phone.signOutEverywhere({ device: true });
  assert.deepEqual([phone.caller, phone.hasGuest], [null, false]);
  // The laptop must not fall back on its own guest.
  await assert.rejects(laptop.setName(id, "Late"), { status: 401 });
  assert.equal(await laptop.login(signIn("ada")), id);
  assert.deepEqual(await laptop.logins(id), { providers: ["test"], device_retired: true });
  await admin.unlink(id, "test");
  assert.notEqual(await laptop.login(signIn("ada")), id);
});

test("a revoked guest gets one new token, and a retired one a clear error", async (t) => {
  const [link, storage] = [await network(t), memoryStorage()];
  const id = await new Cadastre({ url: link.url, storage }).loginAsGuest();
  await admin.revoke(id);
  const world = new Cadastre({ url: link.url, storage });
  await world.loginAsGuest();
  await Promise.all([world.logins(id), world.logins(id), world.logins(id)]);
  assert.equal(guestLogins(link), 2);

  await admin.revoke(id, { device: true });
  await assert.rejects(world.logins(id), { status: 401, code: "device_retired" });
  assert.equal((await new Promise((onError) => world.watchPlayer(id, { onError }))).code, "device_retired");
  assert.equal(guestLogins(link), 3);
  await assert.rejects(new Cadastre({ url, storage }).loginAsGuest(), { code: "device_retired" });
  world.forgetGuest();
  assert.notEqual(await world.loginAsGuest(), id);
});

test("a tracker reports nothing in the name of the next player", async (t) => {
  const [signIn, link, errors, counters] = [await provider(t), await network(t), [], { score: 5 }];
  const world = new Cadastre({ url: link.url, attempts: 1 });
  const track = () => world.trackStats(() => counters, { intervalMs: 2 ** 30, onError: (error) => errors.push(error) });
  const guest = await world.loginAsGuest();
  const tracker = track();
  link.down = true;
  assert.equal(await tracker.flush(), false);
  link.down = false;

  const next = await world.login(signIn("bo"));
  counters.score = 900;
  assert.equal(await tracker.flush(), false);
  assert.match(errors.at(-1).message, /no longer logged in/);
  await world.loginAsGuest();
  assert.equal(await tracker.stop(), true);
  assert.deepEqual([(await admin.player(guest)).stats.score, (await admin.player(next)).stats.score ?? "0"], ["5", "0"]);
});

test("a write stays that of the player who began it", async (t) => {
  const [link, second] = [await network(t), await tokenFor("second")];
  const world = new Cadastre({ url: link.url, token: await tokenFor("first"), renewToken: async () => second });
  link.repliesToLose = 1;
  const placing = world.place("Map_3,3", { name: "First's" });
  await until(() => link.seen.length > 0);
  world.token = second;
  assert.equal((await admin.city((await placing).key)).owner, "first");

  world.token = await tokenFor("third");
  await admin.revoke("third");
  await assert.rejects(world.place("Map_3,3", { name: "Third's" }), { status: 401 });
  assert.equal((await admin.map("Map_3,3")).cities, 1);
});

test("a player is named, found, banned, exported and erased", async () => {
  const [cy, di] = [new Cadastre({ url, token: await tokenFor("cy?1") }), new Cadastre({ url, token: await tokenFor("di") })];
  await cy.setName("cy?1", "Cyrus");
  await assert.rejects(di.setName("di", "CYRUS"), { code: "name_taken" });
  await di.setName("di", "Cybele");
  const page = await cy.findPlayers("cy", { limit: 1 });
  assert.deepEqual(page.players, [{ id: "di", name: "Cybele" }]);
  assert.deepEqual((await cy.findPlayers("cy", { after: page.next })).players, [{ id: "cy?1", name: "Cyrus" }]);
  await di.removeName("di");
  assert.equal((await di.player("di")).name, undefined);

  await cy.request("POST", "/v1/clans", { body: { id: "oaks" } });
  for (const world of [cy, di]) await world.request("PUT", "/v1/clans/oaks/members/di");
  await cy.nameLeader("oaks", "di");
  assert.equal((await cy.request("GET", "/v1/clans/oaks")).leader, "di");

  const end = new Date(Date.now() + 3_600_000);
  await assert.rejects(admin.ban("cy?1", { until: new Date("never") }), RangeError);
  await admin.ban("cy?1", { reason: "Spam", until: end });
  const { banned, ban_reason, banned_until } = await cy.player("cy?1");
  assert.deepEqual([banned, ban_reason, banned_until], [true, "Spam", end.toISOString()]);
  await admin.unban("cy?1");
  await cy.place("Map_4,4", { name: "Rich", data: { gold: 2n ** 70n } });
  const lines = await cy.exportPlayer("cy?1");
  assert.deepEqual([lines[0].player.name, lines[1].city.data.gold], ["Cyrus", 2n ** 70n]);

  const source = 'def run(ctx, args):\n    ctx.reject("in_debt", "They owe.")\n';
  await admin.deployGame({ settings: { on_erase: "farewell" }, batches: [{ name: "farewell", source }] });
  const { on_erase } = await admin.erase("cy?1", { everything: true });
  assert.deepEqual(on_erase, { batch: "farewell", ok: false, code: "in_debt", detail: "They owe." });
  assert.equal((await admin.player("cy?1")).clan, null);
});

test("an admin revokes a staff member's tokens", async () => {
  const auditor = new Cadastre({ url, token: process.env.CADASTRE_AUDITOR_TOKEN });
  await auditor.events();
  await admin.revokeStaff("auditor", auditor.caller.name);
  await assert.rejects(auditor.events(), { status: 401 });
});

test("the secret is not rotated while no node has a new one", async () => {
  await assert.rejects(admin.rotateSecret(), { message: /secret/, temporary: false });
});
