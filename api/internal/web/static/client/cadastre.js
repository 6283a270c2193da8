// The routes of the API as methods.

import { Connection } from "./connection.js";
import { CadastreError, deliver } from "./errors.js";
import { followChanges, followEvents } from "./follow.js";
import { Guest } from "./guest.js";
import { mapPath, playerPath, recordPath } from "./paths.js";
import { Session } from "./session.js";
import { RemoteShare } from "./share.js";
import { Socket } from "./socket.js";
import { defaultStorage } from "./storage.js";
import { StatsTracker } from "./tracker.js";
/** @import { ACL, AreaChange, AreaCity, Cancel, Change, CityView, Command, Counters, Credentials } from "./types.js" */
/** @import { Data, EventFilter, GameRecord, LeaderboardEntry, MapView, NewCity, Player, PlayerChange, Rankings } from "./types.js" */
/** @import { RankingsQuery, ReadOptions, RecordContent, RecordRange, Rectangle, RequestOptions, ScriptOutcome, SeriesPoint, Stamp } from "./types.js" */
/** @import { Stats, Store, TrackerOptions, WatchOptions, WriteOptions, Written } from "./types.js" */

/** One world, as one caller sees it. */
export class Cadastre {
  #connection;
  #storage;
  #guest;
  /** The game's own, which a guest's replaces for as long as the guest plays. */
  #renewToken;
  /** @type {Player | undefined} The caller, as `player` last read them. */
  #self;

  /**
   * @param {object} options
   * @param {string | URL} options.url Any node, or a load balancer.
   * @param {string} [options.token]
   * @param {() => Promise<string>} [options.renewToken] Called when the server no longer accepts the token.
   * @param {Store} [options.storage] localStorage by default, and memory where there is none.
   * @param {number} [options.attempts] How often a request is tried.
   * @param {boolean | (new (url: string) => any)} [options.socket] Sends all but downloads over one WebSocket.
   *   Where there is no global WebSocket, give a constructor in place of true.
   */
  constructor({ url, token, renewToken, storage = defaultStorage(), attempts = 6, socket = false }) {
    const base = String(url).replace(/\/+$/, "");
    const webSocket = socket === true ? globalThis.WebSocket : socket;
    if (socket && typeof webSocket !== "function") throw new TypeError("there is no WebSocket here: give a constructor as the option socket");
    this.#connection = new Connection(base, attempts, new Session(token, renewToken), webSocket ? new Socket(base, webSocket) : undefined);
    this.#storage = storage;
    this.#guest = new Guest(storage, base);
    this.#renewToken = renewToken;
  }

  /** Ends every watch and closes the socket. Requests fail from now on, with the code "closed". Stop any tracker first. */
  close() {
    this.#connection.close();
  }

  get token() {
    return this.#connection.session.token;
  }

  set token(token) {
    const { session } = this.#connection;
    if (session.isCallerOf(token)) session.token = token;
    else this.#connection.session = new Session(token, session.renewToken);
  }

  /** Who the token says the caller is. Only the server can tell whether that is true. */
  get caller() {
    return this.#connection.session.caller;
  }

  /** Whether this storage has played as a guest before. */
  get hasGuest() {
    return Boolean(this.#guest.device);
  }

  /**
   * Plays as the guest that belongs to this storage, and renews its token from now on. Once the
   * guest's device secret is retired, this or the next request fails with the code "device_retired".
   * @returns {Promise<string>} The player's id.
   */
  async loginAsGuest() {
    const login = this.#guest.prepareLogin((device) => this.#getToken("/v1/guests", { device }));
    // Logins are limited by address, so a reload reuses the token that it has.
    return this.#playAs(this.#guest.token || (await login()), login);
  }

  /** Drops this storage's guest, so that `loginAsGuest` makes a new one. Unless a login is linked to it, it is lost for good. */
  forgetGuest() {
    this.#guest.forget();
  }

  /**
   * Plays as the player of an OpenID Connect identity, which is a new player if the identity is new.
   * Only the option `renewToken` renews this token.
   * @param {Credentials} credentials @param {Cancel} [options] @returns {Promise<string>} The player's id.
   */
  async login({ provider, idToken }, { signal } = {}) {
    return this.#playAs(await this.#getToken("/v1/logins", { provider, id_token: idToken }, signal), this.#renewToken);
  }

  /**
   * Links an identity to this storage's guest, and logs in with it. If it is another player's, the code is "already_linked".
   * @param {Credentials} credentials @param {Cancel} [options] @returns {Promise<string>} The guest's id.
   */
  async linkGuest({ provider, idToken }, { signal } = {}) {
    const { device } = this.#guest;
    if (!device) throw new TypeError("linkGuest needs a guest: call loginAsGuest first");
    const token = await this.#getToken("/v1/logins", { provider, id_token: idToken, device }, signal);
    const { session } = this.#connection;
    return this.#playAs(token, session.isCallerOf(token) ? session.renewToken : this.#renewToken);
  }

  /**
   * Ends all of the caller's tokens, and leaves this client anonymous. `device` also retires their
   * device secret for good, and needs a token from `login` or `linkGuest`.
   * @param {WriteOptions & {device?: boolean}} [options] @returns {Promise<{seq: number}>}
   */
  async signOutEverywhere(options) {
    const { session } = this.#connection;
    if (session.caller?.role !== "player") throw new TypeError("signOutEverywhere needs a player: log in first");
    const written = await this.revoke(session.caller.name, options);
    if (session.isCallerOf(this.#guest.token)) {
      if (options?.device) this.forgetGuest();
      else this.#guest.forgetToken();
    }
    if (this.#connection.session === session) this.#playAs(undefined, undefined);
    return written;
  }

  /**
   * Asks with no token, since the present one may be refused.
   * @param {string} path @param {Data} body @param {AbortSignal} [signal] @returns {Promise<string>}
   */
  async #getToken(path, body, signal) {
    return (await this.#connection.send("POST", path, { body, signal, idempotencyKey: null }, new Session())).body.token;
  }

  /** @param {string | undefined} token @param {(() => Promise<string>) | undefined} renewToken */
  #playAs(token, renewToken) {
    this.token = token;
    this.#connection.session.renewToken = renewToken;
    return this.caller?.name ?? "";
  }

  /**
   * Reads the world, a region or a country.
   * @param {string} key @param {ReadOptions} [options] @returns {Promise<MapView>}
   */
  map(key, options) {
    return this.#view(mapPath(key), options);
  }

  /**
   * Reads a city. A free spot is null.
   * @param {string} key @param {ReadOptions} [options] @returns {Promise<CityView | null>}
   */
  city(key, options) {
    return this.#view(mapPath(key), options).catch(nullIfNotFound);
  }

  /**
   * Lists the cities in a rectangle. `fields` names the members of each one's `data` to include.
   * @param {Rectangle} rectangle @param {ReadOptions & {fields?: string[]}} [options] @returns {Promise<AreaCity[]>}
   */
  async area(rectangle, { fields, at, signal } = {}) {
    return (await this.request("GET", "/v1/area", { query: { at, fields: fields?.join(), ...rectangle }, signal })).cities;
  }

  /**
   * Founds a city on the spot that `key` names, or on any free spot inside a coarser key.
   * @param {string} key @param {NewCity} city @param {WriteOptions} [options] @returns {Promise<Written>}
   */
  place(key, city, options) {
    return this.request("POST", mapPath(key), { ...options, body: city });
  }

  /**
   * Applies a merge patch to a city.
   * @param {string} key @param {{name?: string, data?: Data, private?: Data}} patch
   * @param {WriteOptions} [options] @returns {Promise<Written>}
   */
  edit(key, patch, options) {
    return this.request("PATCH", mapPath(key), { ...options, body: patch });
  }

  /** @param {string} key @param {WriteOptions} [options] @returns {Promise<Written>} */
  remove(key, options) {
    return this.request("DELETE", mapPath(key), options);
  }

  /** @param {string} key @param {string | null} owner @param {WriteOptions} [options] @returns {Promise<Written>} */
  transfer(key, owner, options) {
    return this.request("POST", `${mapPath(key)}/transfer`, { ...options, body: { owner } });
  }

  /** @param {string} key @param {ACL} acl @param {WriteOptions} [options] @returns {Promise<Written>} */
  setACL(key, acl, options) {
    return this.request("PUT", `${mapPath(key)}/acl`, { ...options, body: acl });
  }

  /**
   * Reads a record. One that does not exist, or that the caller may not read, is null.
   * @param {string} collection @param {string} key @param {ReadOptions} [options]
   * @returns {Promise<(GameRecord & Stamp) | null>}
   */
  async record(collection, key, options) {
    return this.#view(recordPath(collection, key), options).catch(nullIfNotFound);
  }

  /**
   * Reads a page of records, in the order of their keys. If there are more, pass `next` as `after`.
   * Unless anyone may read the collection, a player gets only their own.
   * @param {string} collection @param {RecordRange & Cancel} [options]
   * @returns {Promise<{records: GameRecord[], next?: string}>}
   */
  records(collection, { signal, ...query } = {}) {
    return this.request("GET", `/v1/records/${encodeURIComponent(collection)}`, { query, signal });
  }

  /**
   * Creates a record, or replaces its data.
   * @param {string} collection @param {string} key @param {RecordContent} content @param {WriteOptions} [options]
   * @returns {Promise<{seq: number}>}
   */
  async putRecord(collection, key, content, options) {
    return this.request("PUT", recordPath(collection, key), { ...options, body: content });
  }

  /**
   * Applies a merge patch to a record's data.
   * @param {string} collection @param {string} key @param {Data} patch @param {WriteOptions} [options]
   * @returns {Promise<{seq: number}>}
   */
  async patchRecord(collection, key, patch, options) {
    return this.request("PATCH", recordPath(collection, key), { ...options, body: { data: patch } });
  }

  /** @param {string} collection @param {string} key @param {WriteOptions} [options] @returns {Promise<{seq: number}>} */
  async deleteRecord(collection, key, options) {
    return this.request("DELETE", recordPath(collection, key), options);
  }

  /**
   * Carries out up to 1,000 commands in order, for a server. A result with a `code` is that command's
   * refusal. With `atomic`, one refusal undoes all and is thrown.
   * @param {Command[]} commands @param {WriteOptions & {atomic?: boolean}} [options]
   * @returns {Promise<{seq: number, results: {seq?: number, key?: string, code?: string, detail?: string}[]}>}
   */
  commands(commands, { atomic, ...options } = {}) {
    return this.request("POST", "/v1/commands", { ...options, body: { commands, atomic } });
  }

  /**
   * Reads a page of history, for auditors. Pass `next` as `after` to read on.
   * @param {EventFilter & Cancel} [options] @returns {Promise<{events: Data[], next: number, more: boolean}>}
   */
  events({ signal, ...query } = {}) {
    return this.request("GET", "/v1/events", { query, signal });
  }

  /**
   * Runs one of the game's scripts. A read-only one sees this client's own writes, as any read does.
   * @param {string} name @param {Data} [args] @param {WriteOptions} [options]
   * @returns {Promise<{seq: number, result: any}>}
   */
  batch(name, args = {}, options = {}) {
    return this.request("POST", `/v1/batches/${encodeURIComponent(name)}`, { ...options, body: args, fresh: true });
  }

  /**
   * Applies a game's settings, batches and modules in one commit, or nothing. It is for admins. A deploy is
   * safe to repeat, so it has an idempotency key only if it is given one.
   * @param {{settings?: Data, modules?: Record<string, string>,
   *   batches?: {name: string, source: string, callable_by?: "server" | "players", read_only?: boolean}[]}} game
   * @param {WriteOptions} [options]
   * @returns {Promise<{seq: number, settings_changed: boolean, stored: string[], unchanged: string[]}>}
   */
  deployGame(game, options = {}) {
    return this.request("POST", "/v1/game", { idempotencyKey: null, ...options, body: game, patient: true });
  }

  /**
   * Removes a batch that no timer needs. It is for admins.
   * @param {string} name @param {WriteOptions} [options] @returns {Promise<{seq: number}>}
   */
  deleteBatch(name, options = {}) {
    return this.request("DELETE", `/v1/batches/${encodeURIComponent(name)}`, options);
  }

  /** @param {string} id @param {ReadOptions & {after?: string}} [options] @returns {Promise<Player>} */
  async player(id, { after, at, signal } = {}) {
    const player = await this.request("GET", playerPath(id), { query: { after, at }, signal });
    if (id === this.caller?.name) this.#self = structuredClone(player);
    return player;
  }

  /**
   * Reads a page of the players whose names begin so, without regard to case. If there are more, pass `next` as `after`.
   * @param {string} name @param {Cancel & {after?: string, limit?: number}} [options]
   * @returns {Promise<{players: {id: string, name: string}[], next?: string}>}
   */
  findPlayers(name, { after, limit, signal } = {}) {
    return this.request("GET", "/v1/players", { query: { name, after, limit }, signal });
  }

  /** @param {string} id @param {string} name @param {WriteOptions} [options] @returns {Promise<{seq: number}>} */
  setName(id, name, options) {
    return this.request("PUT", `${playerPath(id)}/name`, { ...options, body: { name } });
  }

  /** @param {string} id @param {WriteOptions} [options] @returns {Promise<{seq: number}>} */
  removeName(id, options) {
    return this.request("DELETE", `${playerPath(id)}/name`, options);
  }

  /**
   * Reads how a player can log in, for that player or staff.
   * @param {string} id @param {Cancel} [options] @returns {Promise<{providers: string[], device_retired: boolean}>}
   */
  logins(id, options) {
    return this.request("GET", `${playerPath(id)}/logins`, options);
  }

  /**
   * Takes away a player's logins at one provider. It is for admins.
   * @param {string} id @param {string} provider @param {WriteOptions} [options] @returns {Promise<{seq: number}>}
   */
  unlink(id, provider, options) {
    return this.request("DELETE", `${playerPath(id)}/logins/${encodeURIComponent(provider)}`, options);
  }

  /**
   * Ends all of a player's tokens so far. `device` also retires a guest's device secret for good.
   * @param {string} id @param {WriteOptions & {device?: boolean}} [options] @returns {Promise<{seq: number}>}
   */
  revoke(id, { device, ...options } = {}) {
    return this.request("DELETE", `${playerPath(id)}/sessions`, { ...options, query: { device } });
  }

  /**
   * Ends all of a staff member's tokens so far. It is for admins.
   * @param {"server" | "auditor" | "moderator" | "admin"} role @param {string} name @param {WriteOptions} [options]
   * @returns {Promise<{seq: number}>}
   */
  revokeStaff(role, name, options) {
    return this.request("DELETE", `/v1/staff/${encodeURIComponent(`${role}:${name}`)}/sessions`, options);
  }

  /**
   * Retires the old secret, once every node has the new one. It is for admins, and safe to repeat.
   * @param {Cancel} [options] @returns {Promise<{seq: number, key: string, repeated?: boolean, behind?: string[]}>}
   */
  rotateSecret({ signal } = {}) {
    return this.request("POST", "/v1/cluster/rotate", { signal, idempotencyKey: null, patient: true });
  }

  /**
   * Reads what is held on a player, for that player or staff. Each item has one member, which says what it holds.
   * @param {string} id @param {Cancel} [options] @returns {Promise<Data[]>}
   */
  exportPlayer(id, options) {
    return this.request("GET", `${playerPath(id)}/export`, { ...options, patient: true });
  }

  /**
   * Bans a player, or replaces the terms of their ban. It is for moderators and admins.
   * @param {string} id @param {{reason?: string, until?: Date | string}} [terms] @param {WriteOptions} [options]
   * @returns {Promise<{seq: number}>}
   */
  async ban(id, { reason, until } = {}, options = {}) {
    // JSON makes null of an invalid date, which would be a ban without an end.
    const body = { reason, until: until instanceof Date ? until.toISOString() : until };
    return this.request("PUT", `${playerPath(id)}/ban`, { ...options, body });
  }

  /** @param {string} id @param {WriteOptions} [options] @returns {Promise<{seq: number}>} */
  unban(id, options) {
    return this.request("DELETE", `${playerPath(id)}/ban`, options);
  }

  /**
   * Erases a player for good. It is for admins. The erasure has happened even if the batch of `on_erase` failed.
   * @param {string} id @param {WriteOptions & {everything?: boolean}} [options]
   * @returns {Promise<{seq: number, on_erase?: ScriptOutcome}>}
   */
  erase(id, { everything, ...options } = {}) {
    return this.request("POST", `${playerPath(id)}/erase`, { ...options, body: { everything }, patient: true });
  }

  /**
   * Makes a member the leader of their clan.
   * @param {string} clan @param {string} player @param {WriteOptions} [options] @returns {Promise<{seq: number}>}
   */
  nameLeader(clan, player, options) {
    return this.request("PUT", `/v1/clans/${encodeURIComponent(clan)}/leader`, { ...options, body: { player } });
  }

  /** @param {ReadOptions} [options] @returns {Promise<Stats>} */
  stats({ at, signal } = {}) {
    return this.request("GET", "/v1/stats", { query: { at }, signal });
  }

  /** @param {string} stat @param {Cancel & {limit?: number}} [options] @returns {Promise<LeaderboardEntry[]>} */
  async leaderboard(stat, { limit, signal } = {}) {
    const path = `/v1/leaderboards/${encodeURIComponent(stat)}`;
    return (await this.request("GET", path, { query: { limit }, signal })).entries;
  }

  /**
   * Reads a page of any of a stat's leaderboards.
   * @param {string} stat @param {Cancel & RankingsQuery} [options] @returns {Promise<Rankings>}
   */
  rankings(stat, { period, of, around, after, limit, signal } = {}) {
    return this.request("GET", `/v1/leaderboards/${encodeURIComponent(stat)}`, { query: { period, of, around, after, limit }, signal });
  }

  /**
   * Reads a stat's total over time. `step` is in seconds.
   * @param {string} stat @param {Cancel & {from?: Date | string, to?: Date | string, step?: number}} [options]
   * @returns {Promise<SeriesPoint[]>}
   */
  async series(stat, { from, to, step, signal } = {}) {
    const [first, last] = [from, to].map((time) => (time instanceof Date ? time.toISOString() : time));
    return (await this.request("GET", "/v1/stats/series", { query: { stat, from: first, to: last, step }, signal })).points;
  }

  /**
   * Calls any route, with the same retries and freshness as the methods above.
   * @param {string} method @param {string} path @param {RequestOptions} [options] @returns {Promise<any>}
   */
  async request(method, path, options) {
    return (await this.#connection.send(method, path, options)).body;
  }

  /**
   * Follows a key: `onView` gets its view, then `onChange` each later change under it, in order and
   * once, across lost connections. Where the server cannot resume, `onView` is called afresh.
   * @param {string} key
   * @param {WatchOptions & {onView?: (view: MapView | CityView | null) => void,
   *   onChange: (change: Change) => void}} options
   * @returns {() => void} Ends the watch.
   */
  watchMap(key, options) {
    return followChanges(this.#connection, mapPath(key), `${mapPath(key)}/stream`, options, (body, headers) => body && stamped(body, headers));
  }

  /**
   * Follows a rectangle, as `watchMap` does a key. `fields` narrows the data in the view, and not that in the changes.
   * @param {Rectangle} rectangle
   * @param {WatchOptions & {fields?: string[], onView?: (cities: AreaCity[]) => void,
   *   onChange: (change: AreaChange) => void}} options
   * @returns {() => void} Ends the watch.
   */
  watchArea({ x, y, width, height }, options) {
    const query = `x=${x}&y=${y}&width=${width}&height=${height}`;
    const fields = encodeURIComponent(options.fields?.join() ?? "");
    return followChanges(this.#connection, `/v1/area?${query}&fields=${fields}`, `/v1/area/stream?${query}`, options, (body) => body?.cities);
  }

  /**
   * Follows a player's cities, records and place in a clan, as `watchMap` does a key. Only that player and staff may.
   * @param {string} id
   * @param {WatchOptions & {onView?: (player: Player) => void, onChange: (change: PlayerChange) => void}} options
   * @returns {() => void} Ends the watch.
   */
  watchPlayer(id, options) {
    const path = playerPath(id);
    return followChanges(this.#connection, path, `${path}/stream`, options, (body) => body);
  }

  /**
   * Follows the history, for auditors: `onEvent` gets each event that the filters pick, in order and once, across
   * lost connections. It starts after the event `after`, or now. After a restore it calls `onReset` and goes on from the present.
   * @param {Omit<EventFilter, "limit">} filter
   * @param {WatchOptions & {onEvent: (event: Data) => void, onReset?: () => void}} options
   * @returns {() => void} Ends the watch.
   */
  watchEvents({ after, ...filter }, options) {
    const query = new URLSearchParams(Object.entries(filter).filter(([, value]) => value !== undefined));
    return followEvents(this.#connection, `/v1/events/stream?${query}`, String(after ?? ""), options);
  }

  /**
   * Follows the stats: `onStats` is called at once, and again whenever they have changed.
   * @param {WatchOptions & {onStats: (stats: Stats) => void}} options
   * @returns {() => void} Ends the watch.
   */
  watchStats(options) {
    return this.#connection.watch(options, async (signal, onOpen) => {
      for await (const { event, data } of this.#connection.stream("/v1/stats/stream", "", signal, onOpen)) {
        if (event === "stats") deliver(options.onStats, data);
      }
    });
  }

  /**
   * Reports how the game's counters change, until the tracker is stopped or another caller logs in. Log in as a player first.
   * @param {() => Counters} readCounters @param {TrackerOptions} [options]
   */
  trackStats(readCounters, options = {}) {
    const caller = this.caller;
    if (caller?.role !== "player") throw new TypeError("trackStats needs a player: log in first");
    const lastRead = this.#self?.id === caller.name ? this.#self.stats : undefined;
    return new StatsTracker(new RemoteShare(this.#connection, caller.name), this.#storage, readCounters, options, lastRead);
  }

  /** @param {string} path @param {ReadOptions} [options] */
  async #view(path, { at, signal } = {}) {
    const { body, headers } = await this.#connection.send("GET", path, { query: { at }, signal });
    return stamped(body, headers);
  }
}

/** @param {unknown} error */
function nullIfNotFound(error) {
  if (error instanceof CadastreError && error.code === "not_found") return null;
  throw error;
}

/** @param {any} view @param {Headers} headers */
function stamped(view, headers) {
  return { ...view, etag: headers.get("ETag") ?? "", seq: Number(headers.get("Cadastre-Seq")) };
}
