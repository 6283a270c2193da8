/**
 * The Cadastre client, for browsers and Node 20 or later. It is one module with no dependencies,
 * so that a game can import it from any node or keep a copy. In order, it holds:
 *
 * - Cadastre, the routes of the API as methods;
 * - Session, a caller's token and its renewal;
 * - Connection, which makes requests and streams outlast a bad network;
 * - Socket, which carries them over one WebSocket if the game asks for that;
 * - StatsTracker, which reports a game's counters exactly once;
 * - JSON that keeps every digit, and small helpers.
 *
 * @example
 * import { Cadastre } from "http://127.0.0.1:7400/client.js";
 * const world = new Cadastre({ url: "http://127.0.0.1:7400" });
 * await world.loginAsGuest();
 * const { key } = await world.place("Map", { name: "Oakford" });
 * world.trackStats(() => ({ score: game.score }));
 * @module
 */

/**
 * @typedef {Record<string, any>} Data A JSON object. Whole numbers beyond 2^53 are bigints.
 * @typedef {{read?: string[], write?: string[], manage?: string[]}} ACL
 * @typedef {{name: string, data?: Data, private?: Data, acl?: ACL, owner?: string}} NewCity
 * @typedef {{seq: number, key: string}} Written
 * @typedef {{key: string, x: number, y: number, cities?: number, free?: number, owner?: string | null,
 *   name?: string | null}} Cell A region or country with its counts, or a city with its owner and name.
 * @typedef {{key: string, version: number, etag: string, seq: number}} Stamp `seq` is when it was read.
 * @typedef {Stamp & {level: "world" | "region" | "country", width: number, height: number, cities: number,
 *   free: number, cells: Cell[]}} MapView
 * @typedef {Stamp & {level: "city", position: {x: number, y: number}, owner: string | null, name: string | null,
 *   data: Data | null, private?: Data, acl?: ACL, erased?: boolean}} CityView
 * @typedef {{seq: number, time: string, type: string, key: string, owner: string | null, from?: string | null,
 *   name?: string | null, data?: Data | null}} Change
 * @typedef {{x: number, y: number, width: number, height: number}} Rectangle Of global positions.
 * @typedef {Pick<CityView, "key" | "position" | "owner" | "name" | "erased"> & {data?: Data | null}} AreaCity
 * @typedef {Change & Pick<CityView, "position">} AreaChange
 * @typedef {Pick<Change, "seq" | "time" | "type"> & Partial<AreaChange> & {collection?: string, private?: Data | null,
 *   acl?: ACL, clan?: string, player?: string, leader?: string | null}} PlayerChange
 *   Of a city, a record (with `collection`) or a place in a clan (with `clan`).
 * @typedef {{collection: string, key: string, version: number, owner: string | null, data: Data | null, acl?: ACL,
 *   erased?: boolean}} GameRecord
 * @typedef {{data: Data, owner?: string | null, acl?: ACL}} RecordContent An owner or ACL that is left out stays.
 * @typedef {{prefix?: string, owner?: string, reverse?: boolean, after?: string, limit?: number}} RecordRange
 * @typedef {{op: "place" | "edit" | "remove" | "transfer" | "stats" | "put" | "patch" | "delete"} & Data} Command
 * @typedef {{after?: number, limit?: number, key?: string, player?: string, type?: string, collection?: string,
 *   record?: string, batch?: string}} EventFilter
 * @typedef {{seq: number, players: number, totals: Record<string, string>, derived: Record<string, number>}} Stats
 * @typedef {{rank: number, player: string, name?: string, value: string}} LeaderboardEntry
 * @typedef {{period?: string, of?: "players" | "clans", around?: string, after?: string, limit?: number}} RankingsQuery
 * @typedef {{rank: number, player?: string, name?: string, clan?: string, value: string}} RankingEntry
 * @typedef {{stat: string, period?: string, entries: RankingEntry[], next?: string}} Rankings
 * @typedef {{time: string, total: string, players: number}} SeriesPoint
 * @typedef {{id: string, name?: string, clan: string | null, banned: boolean, ban_reason?: string, banned_until?: string,
 *   cities: string[], cities_hidden?: boolean, next?: string, stats: Record<string, string>}} Player
 * @typedef {{provider: string, idToken: string}} Credentials `provider` is a name in the setting `logins`.
 * @typedef {{batch: string, ok: boolean, code?: string, detail?: string}} ScriptOutcome
 * @typedef {Record<string, number | bigint | string | boolean>} Counters
 * @typedef {Pick<Storage, "getItem" | "setItem">} Store
 * @typedef {Record<string, string | number | boolean | undefined>} Query
 * @typedef {{signal?: AbortSignal}} Cancel
 * @typedef {Cancel & {at?: number | string}} ReadOptions `at` is an event's number or an RFC 3339 time, for auditors.
 * @typedef {Cancel & {ifMatch?: string, ifAbsent?: boolean, idempotencyKey?: string | null}} WriteOptions
 *   `ifMatch` is a view's `etag`, and with `ifAbsent` a write only creates. The idempotency key is random unless
 *   given; null sends none.
 * @typedef {WriteOptions & {query?: Query, body?: unknown, fresh?: boolean, patient?: boolean}} RequestOptions
 *   With `fresh` a POST waits, as a read does, until its node has all that this client has seen.
 *   With `patient` a try has no time limit.
 * @typedef {Cancel & {onStatus?: (status: "live" | "reconnecting") => void,
 *   onError?: (error: CadastreError) => void}} WatchOptions `onError` is called when a watch ends for good.
 * @typedef {{event?: string, data?: any, id?: string}} ServerEvent
 * @typedef {{method?: string, headers?: Headers, body?: string, signal?: AbortSignal, streams?: boolean, turn?: Turn}} Attempt
 * @typedef {{ok: boolean, status: number, headers: Headers, json: () => Promise<any>,
 *   events: (onLife: () => void) => AsyncIterable<ServerEvent>}} Answer Over HTTP or over a socket.
 */

const GUEST_STORAGE_KEY = "cadastre:guest";

/** A refusal by the server, or the failure to reach it (`status` 0, `code` "unreachable"). */
export class CadastreError extends Error {
  /** Whether the write may have been applied all the same. If so, repeat it with `idempotencyKey`. */
  maybeApplied = false;
  /** @type {string | undefined} */
  idempotencyKey;
  /** How long the server asked the client to wait. */
  retryAfterMs = 0;

  /** @param {number} status @param {string} code @param {string} detail @param {ErrorOptions} [options] */
  constructor(status, code, detail, options) {
    super(detail, options);
    this.name = "CadastreError";
    this.status = status;
    this.code = code;
  }

  /** Whether the same request may succeed later. */
  get temporary() {
    return (this.status === 0 && this.code !== "closed") || this.status === 408 || this.status === 429 || this.status >= 500;
  }
}

/** One world, as one caller sees it. */
export class Cadastre {
  #connection;
  #storage;
  /** The game's own, which a guest's replaces for as long as the guest plays. */
  #renewToken;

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
    return Boolean(this.#storage.getItem(GUEST_STORAGE_KEY));
  }

  /**
   * Plays as the guest that belongs to this storage, and renews its token from now on. Once the
   * guest's device secret is retired, this or the next request fails with the code "device_retired".
   * @returns {Promise<string>} The player's id.
   */
  async loginAsGuest() {
    const device = this.#storage.getItem(GUEST_STORAGE_KEY) || randomID();
    this.#storage.setItem(GUEST_STORAGE_KEY, device);
    /** @param {string} token */
    const keep = (token) => this.#storage.getItem(GUEST_STORAGE_KEY) === device && this.#storage.setItem(this.#guestTokenKey, token);
    let retired = false;
    const login = async () => {
      if (!retired) {
        try {
          const token = await this.#getToken("/v1/guests", { device });
          keep(token);
          return token;
        } catch (error) {
          if (!(error instanceof CadastreError && error.status === 401)) throw error;
          retired = true;
          keep("");
        }
      }
      throw new CadastreError(401, "device_retired", "this guest's device secret has been retired; use a linked login");
    };
    // Logins are limited by address, so a reload reuses the token that it has.
    return this.#playAs(this.#storage.getItem(this.#guestTokenKey) || (await login()), login);
  }

  /** Drops this storage's guest, so that `loginAsGuest` makes a new one. Unless a login is linked to it, it is lost for good. */
  forgetGuest() {
    this.#storage.setItem(GUEST_STORAGE_KEY, "");
    this.#storage.setItem(this.#guestTokenKey, "");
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
    const device = this.#storage.getItem(GUEST_STORAGE_KEY);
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
    if (session.isCallerOf(this.#storage.getItem(this.#guestTokenKey) ?? "")) {
      if (options?.device) this.forgetGuest();
      else this.#storage.setItem(this.#guestTokenKey, "");
    }
    if (this.#connection.session === session) this.#playAs(undefined, undefined);
    return written;
  }

  get #guestTokenKey() {
    return `${GUEST_STORAGE_KEY}:${this.#connection.url}`;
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
  player(id, { after, at, signal } = {}) {
    return this.request("GET", playerPath(id), { query: { after, at }, signal });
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
    return this.#watchChanges(mapPath(key), `${mapPath(key)}/stream`, options, (body, headers) => body && stamped(body, headers));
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
    return this.#watchChanges(`/v1/area?${query}&fields=${fields}`, `/v1/area/stream?${query}`, options, (body) => body?.cities);
  }

  /**
   * Follows a player's cities, records and place in a clan, as `watchMap` does a key. Only that player and staff may.
   * @param {string} id
   * @param {WatchOptions & {onView?: (player: Player) => void, onChange: (change: PlayerChange) => void}} options
   * @returns {() => void} Ends the watch.
   */
  watchPlayer(id, options) {
    const path = playerPath(id);
    return this.#watchChanges(path, `${path}/stream`, options, (body) => body);
  }

  /**
   * Reads a view, and follows a stream from there.
   * @param {string} viewPath @param {string} streamPath
   * @param {WatchOptions & {onView?: (view: any) => void, onChange: (change: any) => void}} options
   * @param {(body: any, headers: Headers) => unknown} viewOf
   */
  #watchChanges(viewPath, streamPath, options, viewOf) {
    let cursor = "";
    return this.#connection.watch(options, async (signal, onOpen) => {
      if (!cursor) {
        const { body, headers } = await this.#connection.snapshot(viewPath, signal);
        signal.throwIfAborted();
        cursor = `${headers.get("Cadastre-Epoch")}-${headers.get("Cadastre-Seq")}`;
        deliver(options.onView, viewOf(body, headers));
      }
      for await (const { event, data, id } of this.#connection.stream(streamPath, cursor, signal, onOpen)) {
        if (event === "reset") {
          cursor = "";
          return;
        }
        cursor = id || cursor;
        if (!data) continue;
        this.#connection.note(data.seq);
        deliver(options.onChange, data);
      }
    });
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
    const key = `cadastre:stats:${caller.name}/${options.name ?? ""}`;
    return new StatsTracker(this, caller.name, this.#storage, key, readCounters, options);
  }

  /** @param {string} path @param {ReadOptions} [options] */
  async #view(path, { at, signal } = {}) {
    const { body, headers } = await this.#connection.send("GET", path, { query: { at }, signal });
    return stamped(body, headers);
  }
}

/** @param {string} token */
function callerOf(token) {
  try {
    const payload = token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/");
    const claims = JSON.parse(new TextDecoder().decode(Uint8Array.from(atob(payload), (c) => c.charCodeAt(0))));
    return { role: String(claims.role), name: String(claims.sub ?? "") };
  } catch {
    return null;
  }
}

/** @param {string} id */
function playerPath(id) {
  return `/v1/players/${encodeURIComponent(id)}`;
}

/** @param {string} key */
function mapPath(key) {
  return `/v1/maps/${encodeURIComponent(key)}`;
}

/** @param {string} collection @param {string} key */
function recordPath(collection, key) {
  // A URL drops these from its path, however they are escaped.
  if (["", ".", ".."].includes(key)) throw new CadastreError(422, "invalid", `"${key}" cannot be a record's key`);
  return `/v1/records/${encodeURIComponent(collection)}/${encodeURIComponent(key)}`;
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

/** One caller's token. A request keeps the session that it began with, so no retry is made in another's name. */
class Session {
  /** @type {{token?: string, caller: ReturnType<typeof callerOf>}} A page asks who is playing at every change. */
  #claims = { caller: null };
  /** @type {Promise<void> | undefined} */
  #renewal;

  /** @param {string} [token] @param {() => Promise<string>} [renewToken] */
  constructor(token, renewToken) {
    this.token = token;
    this.renewToken = renewToken;
  }

  get caller() {
    if (this.#claims.token !== this.token) this.#claims = { token: this.token, caller: callerOf(this.token ?? "") };
    return this.#claims.caller;
  }

  /** @param {string | undefined} token */
  isCallerOf(token) {
    const other = callerOf(token ?? "");
    return other !== null && other.role === this.caller?.role && other.name === this.caller.name;
  }

  /**
   * Replaces a token once, however many requests it was refused for.
   * @param {string | undefined} refused @returns {Promise<boolean>} Whether to try again.
   */
  async renew(refused) {
    if (this.token === refused) {
      if (!this.renewToken) return false;
      this.#renewal ??= Promise.resolve(this.renewToken())
        .then((token) => void (this.token = token))
        .finally(() => (this.#renewal = undefined));
      await this.#renewal;
    }
    return callerOf(refused ?? "")?.role !== "player" || this.isCallerOf(refused);
  }
}

const REQUEST_TIMEOUT_MS = 15_000;
const LONGEST_PAUSE_MS = 5_000;
/** A stream that lacks even keep-alives for this long is dead, whatever the socket says. */
const STREAM_SILENCE_MS = 60_000;

/** The way to one server. It knows tokens, retries and streams, and no route. */
class Connection {
  /** The latest event this client has seen, which every later read waits for. */
  #seq = 0;
  #epoch = "";
  #socket;
  #closed = false;
  /** @type {Set<AbortController>} */
  #watches = new Set();

  /** @param {string} url @param {number} attempts @param {Session} session @param {Socket} [socket] */
  constructor(url, attempts, session, socket) {
    this.url = url;
    this.attempts = attempts;
    this.session = session;
    this.#socket = socket;
  }

  close() {
    this.#closed = true;
    for (const watch of this.#watches) watch.abort();
    this.#socket?.close();
  }

  /** Makes later reads at least as fresh as an event. @param {number} seq */
  note(seq) {
    this.#seq = Math.max(this.#seq, seq);
  }

  /**
   * Tries a request until it gets a final answer. Every try of a write carries the same idempotency
   * key, so a write whose answer was lost is applied once.
   * @param {string} method @param {string} path @param {RequestOptions} [options]
   */
  async send(method, path, options = {}, session = this.session) {
    // A login takes no turn, since the writes before it may be waiting for its token.
    const isPlainWrite = method !== "GET" && !options.fresh && !options.patient && (session.token || session.renewToken);
    const turn = isPlainWrite ? this.#socket?.takeTurn() : undefined;
    try {
      return await this.#retry(method, path, options, session, turn);
    } finally {
      if (turn) this.#socket?.endTurn(turn);
    }
  }

  /** @param {string} method @param {string} path @param {RequestOptions} options @param {Session} session @param {Turn} [turn] */
  async #retry(method, path, { query, body, fresh, patient, ifMatch, ifAbsent, signal, idempotencyKey = randomID() }, session, turn) {
    const reads = method === "GET";
    const json = body === undefined ? undefined : stringifyJSON(body);
    const headers = new Headers(json ? { "Content-Type": "application/json" } : {});
    if (ifMatch) headers.set("If-Match", ifMatch);
    if (!reads && ifAbsent) headers.set("If-None-Match", "*");
    if (!reads && idempotencyKey) headers.set("Idempotency-Key", idempotencyKey);
    let maybeApplied = false;
    for (let attempt = 1; ; attempt++) {
      try {
        const asked = (reads || fresh) && this.#seq ? { min_seq: this.#seq, ...query } : query;
        const response = await this.#fetch(path, asked, { method, headers, body: json, turn, signal: patient ? signal : withTimeout(signal) }, session);
        if (!response.ok) throw await refusal(response);
        return { body: await response.json(), headers: response.headers };
      } catch (error) {
        signal?.throwIfAborted();
        if (!(error instanceof CadastreError)) throw error;
        maybeApplied ||= !reads && error.temporary && !["unavailable", "paused", "disk_full", "rate_limited"].includes(error.code);
        if (!error.temporary || attempt >= this.attempts || error.retryAfterMs > LONGEST_PAUSE_MS) {
          // A refusal by the rules comes after the search for a receipt, so it ends the doubt.
          error.maybeApplied = maybeApplied && (error.temporary || error.status === 401 || error.status === 0);
          if (!reads) error.idempotencyKey = idempotencyKey ?? undefined;
          throw error;
        }
        await sleep(Math.max(error.retryAfterMs, backoff(attempt)), signal);
      }
    }
  }

  /**
   * Reads a view with the position that its stream starts from. A free spot has a position too.
   * @param {string} path @param {AbortSignal} signal
   */
  async snapshot(path, signal) {
    const query = { min_seq: this.#seq || undefined };
    const response = await this.#fetch(path, query, { signal: withTimeout(signal) });
    if (!response.ok && response.status !== 404) throw await refusal(response);
    const body = await response.json();
    return { body: response.ok ? body : null, headers: response.headers };
  }

  /**
   * Keeps a stream connected until it is ended or refused.
   * @param {WatchOptions} options
   * @param {(signal: AbortSignal, onOpen: () => void) => Promise<void>} connect Lasts as long as one connection.
   */
  watch({ signal: outer, onStatus, onError = console.error }, connect) {
    const ended = new AbortController();
    const signal = outer ? AbortSignal.any([outer, ended.signal]) : ended.signal;
    const run = async () => {
      for (let failures = 1; !signal.aborted; failures++) {
        try {
          await connect(signal, () => {
            failures = 1;
            deliver(onStatus, "live");
          });
        } catch (error) {
          if (!(error instanceof CadastreError && error.temporary)) throw error;
        }
        signal.throwIfAborted();
        deliver(onStatus, "reconnecting");
        await sleep(backoff(failures), signal);
      }
    };
    this.#watches.add(ended);
    run()
      .finally(() => this.#watches.delete(ended))
      .catch((error) => signal.aborted || onError(error));
    return () => ended.abort();
  }

  /**
   * Reads a stream's events until it breaks off.
   * @param {string} path @param {string} cursor @param {AbortSignal} signal @param {() => void} onOpen
   * @returns {AsyncGenerator<ServerEvent>}
   */
  async *stream(path, cursor, signal, onOpen) {
    const connection = new AbortController();
    const close = () => connection.abort();
    signal.addEventListener("abort", close);
    let watchdog = setTimeout(close, REQUEST_TIMEOUT_MS);
    try {
      signal.throwIfAborted();
      const headers = new Headers(cursor ? { "Last-Event-ID": cursor } : {});
      const response = await this.#fetch(path, {}, { headers, signal: connection.signal, streams: true });
      if (!response.ok) throw await refusal(response);
      onOpen();
      clearTimeout(watchdog);
      const onLife = () => {
        clearTimeout(watchdog);
        watchdog = setTimeout(close, STREAM_SILENCE_MS);
      };
      for await (const event of response.events(onLife)) {
        signal.throwIfAborted();
        yield event;
      }
    } finally {
      clearTimeout(watchdog);
      signal.removeEventListener("abort", close);
      close();
    }
  }

  /**
   * Makes one exchange, renewing the token if need be, and notes how far the world has come.
   * @param {string} path @param {Query | undefined} query @param {Attempt} attempt
   */
  async #fetch(path, query, attempt, session = this.session) {
    const url = new URL(this.url + path);
    for (const [name, value] of Object.entries(query ?? {})) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    const exchange = () => {
      if (this.#closed) throw new CadastreError(0, "closed", "the client is closed");
      return this.#socket?.carries(url) ? this.#socket.exchange(url, attempt, session) : exchangeOverHTTP(url, attempt, session);
    };
    const { token } = session;
    let response = await exchange();
    if (response.status === 401) {
      const refused = await refusal(response);
      if (!(await session.renew(token))) throw refused;
      response = await exchange();
    }
    const epoch = response.headers.get("Cadastre-Epoch") ?? this.#epoch;
    // A restore reuses sequence numbers, so what was seen in another epoch may never come.
    if (epoch !== this.#epoch) this.#seq = 0;
    this.#epoch = epoch;
    this.note(Number(response.headers.get("Cadastre-Seq")));
    return response;
  }
}

/** @param {URL} url @param {Attempt} attempt @param {Session} session @returns {Promise<Answer>} */
async function exchangeOverHTTP(url, { method, headers: given, body, signal, streams }, { token }) {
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

/** @param {Answer} response */
async function refusal(response) {
  const { status, headers } = response;
  const problem = await response.json().catch(() => null);
  const error = new CadastreError(status, problem?.code ?? "http_error", problem?.detail ?? `HTTP status ${status}`);
  error.retryAfterMs = Number(headers.get("Retry-After")) * 1000 || 0;
  return error;
}

/** @param {unknown} cause @returns {never} */
function unreachable(cause) {
  throw new CadastreError(0, "unreachable", "the server did not answer", { cause });
}

/** @param {AbortSignal} [signal] */
function withTimeout(signal) {
  const timeout = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  // Node collects a timeout that has no listener, even while a combined signal depends on it.
  timeout.addEventListener("abort", () => {});
  return signal ? AbortSignal.any([signal, timeout]) : timeout;
}

/** Doubles with each failure, with jitter so that a crowd does not return at once. @param {number} failures */
function backoff(failures) {
  return Math.min(LONGEST_PAUSE_MS, 125 * 2 ** failures) * (0.5 + Math.random() / 2);
}

/**
 * @typedef {object} Turn A plain write's place in the order of writes, across all its tries.
 * @property {boolean} sent Whether it is on the present WebSocket, and has not been refused there.
 * @property {SocketCall} [waiting] Its try that is yet to be sent.
 *
 * @typedef {object} SocketCall A request that awaits its answer, or a stream that has not ended.
 * @property {string} message
 * @property {Session} session
 * @property {(message: Data) => void} onMessage
 * @property {(cause: unknown) => void} onEnd
 */

/** A socket that is silent for one beat is asked for a sign of life, and after another it is dead. */
const HEARTBEAT_MS = 10_000;
const IDLE_BEATS = 6;
/** As many as a node takes from a socket at once. */
const WRITES_UNDER_WAY = 64;
const MOST_UNANSWERED_WRITES = 10_000;
const DOWNLOAD_PATH = /^\/v1\/(?:cities|audit|digest|backup|players\/[^/]+\/export)$/;

/**
 * Carries tries over a WebSocket, which it opens when there is one to carry. It repeats nothing: when the
 * WebSocket ends, its calls fail as they would over HTTP. It only keeps their next tries in order.
 */
class Socket {
  #base;
  #WebSocket;
  /** @type {WebSocket | undefined} */
  #webSocket;
  #isOpen = false;
  #failures = 0;
  #lastID = 0;
  /** @type {Map<number, SocketCall>} */
  #calls = new Map();
  /** @type {Set<SocketCall>} Those that wait for the WebSocket to open, and have no turn. */
  #unsent = new Set();
  /** @type {Set<Turn>} */
  #turns = new Set();
  /** @type {{session?: Session, token: string}} Whom the node takes the caller for. */
  #told = { token: "" };
  #epoch = "";
  #silentBeats = 0;
  #idleBeats = 0;
  /** @type {ReturnType<typeof setTimeout> | undefined} The pause before connecting, and then the next beat. */
  #timer;

  /** @param {string} base @param {new (url: string) => WebSocket} webSocket */
  constructor(base, webSocket) {
    this.#base = new URL(base);
    this.#WebSocket = webSocket;
  }

  /** @param {URL} url */
  carries(url) {
    const path = this.#pathOf(url);
    return path.startsWith("/v1/") && !DOWNLOAD_PATH.test(path);
  }

  takeTurn() {
    if (this.#turns.size >= MOST_UNANSWERED_WRITES) {
      throw new CadastreError(429, "rate_limited", `this client has ${MOST_UNANSWERED_WRITES} unanswered writes; wait for some of them`);
    }
    const turn = { sent: false };
    this.#turns.add(turn);
    return turn;
  }

  /** @param {Turn} turn */
  endTurn(turn) {
    this.#turns.delete(turn);
    this.#flush();
  }

  /** @param {URL} url @param {Attempt} attempt @param {Session} session @returns {Promise<Answer>} */
  exchange(url, attempt, session) {
    const { method = "GET", body, signal, streams, turn } = attempt;
    const id = ++this.#lastID;
    const headers = Object.fromEntries([...(attempt.headers ?? [])].filter(([name]) => name !== "content-type"));
    const head = JSON.stringify({ id, method: method.toUpperCase(), path: this.#pathOf(url) + url.search, headers });
    const message = body === undefined ? head : `${head.slice(0, -1)},"body":${body}}`;
    const events = new EventQueue();
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abandon = () => {
        if (streams && this.#isOpen) this.#webSocket?.send(JSON.stringify({ id, cancel: true }));
        call.onEnd(signal?.reason);
      };
      /** @type {SocketCall} */
      const call = {
        message,
        session,
        onMessage: ({ end, status, cursor, event, data, ...answer }) => {
          if (!status && !end) return events.push({ id: cursor, event, data });
          // However a stream ends, it is opened again, and that is refused if the reason lasts.
          if (!end) resolve(this.#answerOf(status, answer, events));
          if (turn && status >= 300) turn.sent = false;
          if (end || !streams || status !== 200) call.onEnd(null);
        },
        onEnd: (cause) => {
          signal?.removeEventListener("abort", abandon);
          this.#calls.delete(id);
          this.#unsent.delete(call);
          if (turn?.waiting === call) turn.waiting = undefined;
          events.end();
          reject(cause); // which does nothing after an answer
        },
      };
      signal?.addEventListener("abort", abandon);
      this.#calls.set(id, call);
      this.#idleBeats = 0;
      if (turn) turn.waiting = call;
      else this.#unsent.add(call);
      this.#timer ??= setTimeout(() => this.#connect(), this.#failures && backoff(this.#failures));
      this.#flush();
    }).catch(unreachable);
  }

  close() {
    this.#drop(new Error("the socket was closed"));
  }

  /** @param {URL} url */
  #pathOf(url) {
    return url.pathname.slice(this.#base.pathname.replace(/\/$/, "").length);
  }

  /** @param {number} status @param {Data} answer @param {EventQueue} events @returns {Answer} */
  #answerOf(status, { seq, etag, retry_after, body }, events) {
    const values = { "Cadastre-Seq": seq, "Cadastre-Epoch": this.#epoch || undefined, ETag: etag, "Retry-After": retry_after };
    const headers = new Headers(Object.entries(values).filter(([, value]) => value !== undefined));
    return { ok: status < 300, status, headers, json: async () => body, events: () => events.drain() };
  }

  #connect() {
    this.#timer = setTimeout(() => this.#beat(), HEARTBEAT_MS);
    try {
      const webSocket = new this.#WebSocket(`${this.#base.href.replace(/^http/, "ws").replace(/\/$/, "")}/v1/socket`);
      this.#webSocket = webSocket;
      /** @param {string} type @param {(event: any) => void} handle */
      const on = (type, handle) => webSocket.addEventListener(type, (event) => this.#webSocket === webSocket && handle(event));
      on("open", () => {
        this.#isOpen = true;
        this.#flush();
      });
      on("message", ({ data }) => this.#receive(data));
      on("error", ({ error }) => this.#fail(error ?? new Error("the socket failed")));
      on("close", ({ code }) => this.#fail(new Error(`the socket ended with the code ${code}`)));
    } catch (error) {
      this.#fail(error); // such as a page with TLS that names a node without
    }
  }

  /** A write goes out only once those before it have, so a node gets them in order even when they are repeated. */
  #flush() {
    if (!this.#isOpen) return;
    for (const call of this.#unsent) this.#send(call);
    this.#unsent.clear();
    let room = WRITES_UNDER_WAY;
    for (const turn of this.#turns) {
      if (turn.waiting) {
        this.#send(turn.waiting);
        turn.waiting = undefined;
        turn.sent = true;
      }
      if (!turn.sent || --room === 0) return;
    }
  }

  /** @param {SocketCall} call */
  #send({ message, session }) {
    if ((session.token ?? "") !== this.#told.token) this.#tell(session);
    this.#webSocket?.send(message);
  }

  /** No call has this id. If the token is bad, the requests behind it say so. @param {Session} [session] */
  #tell(session) {
    this.#told = { session, token: session?.token ?? "" };
    this.#webSocket?.send(JSON.stringify({ id: 0, token: this.#told.token }));
  }

  /** @param {string} text */
  #receive(text) {
    try {
      const message = parseJSON(text);
      this.#silentBeats = this.#failures = 0;
      this.#epoch = message.epoch ?? this.#epoch;
      this.#calls.get(message.id)?.onMessage(message);
    } catch (error) {
      this.#fail(error);
    }
  }

  #beat() {
    this.#timer = setTimeout(() => this.#beat(), HEARTBEAT_MS);
    this.#idleBeats = this.#calls.size > 0 ? 0 : this.#idleBeats + 1;
    if (this.#idleBeats > IDLE_BEATS) this.close();
    else if (++this.#silentBeats > 2) this.#fail(new Error("the socket has gone silent"));
    else if (this.#silentBeats === 2 && this.#isOpen) this.#tell(this.#told.session); // A page cannot see the node's pings.
  }

  /** @param {unknown} cause */
  #fail(cause) {
    this.#failures++;
    this.#drop(cause);
  }

  /** @param {unknown} cause */
  #drop(cause) {
    const webSocket = this.#webSocket;
    clearTimeout(this.#timer);
    this.#webSocket = this.#timer = undefined;
    this.#isOpen = false;
    this.#told = { token: "" };
    this.#silentBeats = 0;
    webSocket?.close(1000);
    for (const turn of this.#turns) turn.sent = false;
    for (const call of this.#calls.values()) call.onEnd(cause);
  }
}

/** The events of one stream of a socket. A watch takes each as soon as it comes, so few wait here. */
class EventQueue {
  /** @type {ServerEvent[]} */
  #events = [];
  #ended = false;
  #wake = () => {};

  /** @param {ServerEvent} event */
  push(event) {
    this.#events.push(event);
    this.#wake();
  }

  end() {
    this.#ended = true;
    this.#wake();
  }

  async *drain() {
    while (this.#events.length > 0 || !this.#ended) {
      if (this.#events.length > 0) yield* this.#events.splice(0);
      else await new Promise((resolve) => (this.#wake = () => resolve(undefined)));
    }
  }
}

/**
 * @typedef {object} TrackerOptions
 * @property {number} [intervalMs] 5,000 by default.
 * @property {string} [name] Tells apart several trackers of one player.
 * @property {Counters} [baseline] What the server has already counted, used when storage holds nothing. Zero by default.
 * @property {(error: unknown) => void} [onError] Told of each failure. The tracker carries on.
 *
 * @typedef {{n: number, deltas: Record<string, number | bigint>, refusals: number, patienceMs: number}} Report
 *   `patienceMs` is for how much longer a refusal as too fast does not count against it.
 *
 * @typedef {object} Ledger What a tracker keeps in storage.
 * @property {string} client
 * @property {number} n The number of the latest report.
 * @property {Map<string, bigint>} baseline The counters once every unanswered report has been counted.
 * @property {Report[]} unanswered
 * @property {number} heldUpMs For how long the game has run, since the latest report was made, with no way to make the next.
 */

/** Long enough for one tab's write to storage to reach the others. */
const SETTLE_MS = 50;
/** A minute at the default interval, during which an allowance of `max_per_second` builds up. */
const REFUSALS_BEFORE_GIVING_UP = 12;
const LARGEST_DELTA = 2n ** 63n - 1n;

/**
 * Reports a game's counters exactly once. A report is stored before it is sent, and is repeated with
 * the same `client` and `n` until it is answered, by this page or by the next one to load. Tabs share
 * the ledger, so it is read afresh after every wait.
 */
class StatsTracker {
  #world;
  #player;
  #storage;
  #key;
  #readCounters;
  #firstBaseline;
  #onError;
  #timer;
  #stopped = false;
  #lastRoundEnded = performance.now();
  /** @type {Promise<boolean> | undefined} The latest round, until it ends. */
  #round;
  /** @type {Map<string, bigint>} What this tab has got through, so that an idle tab does not undo a busy one. */
  #reported = new Map();

  /**
   * @param {Cadastre} world @param {string} player @param {Store} storage @param {string} key
   * @param {() => Counters} readCounters @param {TrackerOptions} options
   */
  constructor(world, player, storage, key, readCounters, { intervalMs = 5_000, baseline = {}, onError = console.warn }) {
    this.#world = world;
    this.#player = player;
    this.#storage = storage;
    this.#key = key;
    this.#readCounters = readCounters;
    this.#onError = onError;
    this.#firstBaseline = this.#wholeNumbers(baseline);
    this.#timer = setInterval(() => this.#round ?? this.flush(), intervalMs);
  }

  /**
   * Reports now. Once stopped, it only repeats what is unanswered.
   * @returns {Promise<boolean>} Whether the server has answered everything.
   */
  flush() {
    const round = Promise.resolve(this.#round)
      .then(() => this.#report())
      .catch((error) => {
        deliver(this.#onError, error);
        return false;
      })
      .finally(() => {
        this.#lastRoundEnded = performance.now();
        if (this.#round === round) this.#round = undefined;
      });
    this.#round = round;
    return round;
  }

  /**
   * Makes a last report, of the counters as they are now, and no more after it.
   * @returns {Promise<boolean>} Whether the server has answered everything.
   */
  async stop() {
    if (!this.#stopped) {
      this.#stopped = true;
      clearInterval(this.#timer);
      // Stored without waiting for older reports, so that an outage cannot lose the end of the game.
      if (this.#hasItsPlayer()) this.#enqueue(this.#wholeNumbers(this.#readCounters()));
    }
    return this.flush();
  }

  #hasItsPlayer() {
    const { caller } = this.#world;
    return caller?.role === "player" && caller.name === this.#player;
  }

  /** Throws unless its player is logged in. Under another caller the counters may be theirs, so it reads them no more. */
  #requireItsPlayer() {
    if (this.#hasItsPlayer()) return;
    if (this.#world.caller) {
      this.#stopped = true;
      clearInterval(this.#timer);
    }
    throw new Error(`these stats are those of ${this.#player}, who is no longer logged in`);
  }

  async #report() {
    if (!(await this.#sendUnanswered())) return false;
    if (this.#stopped) return true;
    this.#requireItsPlayer();
    const counters = this.#wholeNumbers(this.#readCounters());
    this.#enqueue(counters);
    const answered = await this.#sendUnanswered();
    const { baseline } = this.#load();
    for (const [name, value] of counters) {
      if (value === (baseline.get(name) ?? 0n)) this.#reported.set(name, value);
    }
    return answered;
  }

  /** @param {Map<string, bigint>} counters */
  #enqueue(counters) {
    const ledger = this.#load();
    /** @type {[string, bigint][]} */
    const deltas = [];
    for (const [name, value] of counters) {
      if (value === this.#reported.get(name)) continue;
      this.#reported.delete(name);
      const before = ledger.baseline.get(name) ?? 0n;
      const delta = clamp(value - before, LARGEST_DELTA); // The rest of a larger one goes in the next report.
      ledger.baseline.set(name, before + delta);
      if (delta !== 0n) deltas.push([name, delta]);
    }
    // Even an empty first report is sent: it counts the player.
    if (deltas.length === 0 && ledger.n > 0) return;
    ledger.unanswered.push({ n: ++ledger.n, deltas: Object.fromEntries(deltas), refusals: 0, patienceMs: ledger.heldUpMs });
    ledger.heldUpMs = 0;
    this.#save(ledger);
  }

  /** Says whether no report is left. */
  async #sendUnanswered() {
    while (this.#load().unanswered.length > 0) {
      // Storage has no lock, so two tabs can store different reports under one number. After a
      // pause both see the one that was stored last, and both send that.
      await sleep(SETTLE_MS);
      const { client, unanswered: [sent] } = this.#load();
      if (!sent) break;
      const refused = await this.#send(client, sent).catch((error) => {
        const ledger = this.#load();
        this.#noteHoldUp(ledger);
        this.#save(ledger);
        throw error;
      });
      const ledger = this.#load();
      const [report] = ledger.unanswered;
      if (ledger.client !== client || report?.n !== sent.n) continue; // Another tab was answered first.

      // The report that was held up by an outage or a pause restarts the allowance, so the play since then
      // looks too fast. Waiting as long again cures that, and holds up the next report in turn.
      const tooFast = refused?.message.includes("max_per_second");
      const patient = tooFast && report.patienceMs > 0;
      if (patient) report.patienceMs -= this.#noteHoldUp(ledger);
      const waits = patient || (tooFast && ++report.refusals < REFUSALS_BEFORE_GIVING_UP);
      // One bad counter refuses a whole report. Its change is given up, and the rest is sent again.
      const culprit = refused && blame(Object.keys(sent.deltas), refused);
      if (typeof culprit !== "string") ledger.unanswered.shift();
      else if (!waits) delete report.deltas[culprit];
      this.#save(ledger);
      if (refused) deliver(this.#onError, refused);
      if (waits) return false;
    }
    return true;
  }

  /** Counts the time since the last round as held up, and returns it. @param {Ledger} ledger */
  #noteHoldUp(ledger) {
    const elapsedMs = Math.ceil(performance.now() - this.#lastRoundEnded);
    ledger.heldUpMs += elapsedMs;
    return elapsedMs;
  }

  /**
   * Resolves to null or to a final refusal. It throws when the report must be repeated.
   * @param {string} client @param {Report} report
   */
  async #send(client, { n, deltas }) {
    this.#requireItsPlayer();
    try {
      await this.#world.request("POST", "/v1/stats", { body: { client, n, deltas }, idempotencyKey: null });
      return null;
    } catch (error) {
      if (error instanceof CadastreError && !error.temporary && error.status !== 401 && error.status !== 0) return error;
      throw error;
    }
  }

  /** @param {Counters} counters */
  #wholeNumbers(counters) {
    /** @type {Map<string, bigint>} */
    const whole = new Map();
    for (const [name, value] of Object.entries(counters)) {
      try {
        const number = BigInt(typeof value === "number" ? Math.trunc(value) : value);
        if (number !== BigInt.asIntN(64, number)) throw new RangeError(`${number} is too large`);
        whole.set(name, number);
      } catch (cause) {
        deliver(this.#onError, new TypeError(`the counter "${name}" is not a number of 64 bits`, { cause }));
      }
    }
    return whole;
  }

  /** @returns {Ledger} */
  #load() {
    const text = this.#storage.getItem(this.#key);
    if (text === null) return newLedger(this.#firstBaseline);
    try {
      const { client, n, baseline, unanswered, heldUpMs = 0 } = parseJSON(text);
      return { client, n, baseline: this.#wholeNumbers(baseline), unanswered: [...unanswered], heldUpMs };
    } catch (cause) {
      // What was counted is unknown. Going on from here loses a little; going on from zero would count it all twice.
      deliver(this.#onError, new Error("the stored stats are damaged: counting on from here", { cause }));
      const ledger = newLedger(this.#wholeNumbers(this.#readCounters()));
      this.#save(ledger);
      return ledger;
    }
  }

  /** @param {Ledger} ledger */
  #save(ledger) {
    this.#storage.setItem(this.#key, stringifyJSON({ ...ledger, baseline: Object.fromEntries(ledger.baseline) }));
  }
}

/** @param {Map<string, bigint>} baseline @returns {Ledger} */
function newLedger(baseline) {
  return { client: randomID(), n: 0, baseline: new Map(baseline), unanswered: [], heldUpMs: 0 };
}

/**
 * Finds the counter that a refusal quotes. Failing that, it suspects a name that the server would
 * have shortened or escaped.
 * @param {string[]} names @param {CadastreError} error
 */
function blame(names, error) {
  const quoted = names.find((name) => error.message.includes(JSON.stringify(name)));
  return quoted ?? names.find((name) => !/^(?:[^\p{C}\p{Z}]| ){1,64}$/u.test(name));
}

/** @param {bigint} value @param {bigint} limit */
function clamp(value, limit) {
  if (value > limit) return limit;
  return value < -limit ? -limit : value;
}

/**
 * Like JSON.parse, but whole numbers beyond 2^53 become bigints and keep every digit.
 * @param {string} text @returns {any}
 */
export function parseJSON(text) {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  const mark = randomID();
  const marked = text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g, (token) =>
    /^-?[1-9]\d*$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${mark}${token}"` : token,
  );
  return JSON.parse(marked, (_, value) =>
    typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}

/**
 * Like JSON.stringify, but writes bigints as numbers.
 * @param {unknown} value @param {number} [indent]
 */
export function stringifyJSON(value, indent) {
  const mark = randomID();
  const marked = JSON.stringify(value, (_, item) => (typeof item === "bigint" ? mark + item : item), indent);
  return marked.replace(new RegExp(`"${mark}(-?\\d+)"`, "g"), "$1");
}

/**
 * Calls the game's own code. What it throws is logged, and must not end a stream or a tracker.
 * @template T @param {((value: T) => void) | undefined} callback @param {T} value
 */
function deliver(callback, value) {
  try {
    callback?.(value);
  } catch (error) {
    console.error(error);
  }
}

/** Ends early when the signal aborts. @param {number} ms @param {AbortSignal} [signal] @returns {Promise<void>} */
function sleep(ms, signal) {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    signal?.addEventListener("abort", wake);
  });
}

/** 128 random bits. Not randomUUID, which pages served over plain HTTP lack. */
function randomID() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** @returns {Store} */
function defaultStorage() {
  try {
    if (typeof globalThis.localStorage?.getItem === "function") return globalThis.localStorage;
  } catch {
    // A browser that blocks storage throws at the mere mention of it.
  }
  const items = new Map();
  return { getItem: (key) => items.get(key) ?? null, setItem: (key, value) => void items.set(key, value) };
}
