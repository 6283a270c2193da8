/**
 * The Cadastre client, for browsers and Node 20 or later. It is one module with no dependencies,
 * so that a game can import it from any node or keep a copy. In order, it holds:
 *
 * - Cadastre, the routes of the API as methods;
 * - Connection, which makes requests and streams outlast a bad network;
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
 * @typedef {{seq: number, players: number, totals: Record<string, string>, derived: Record<string, number>}} Stats
 * @typedef {{rank: number, player: string, value: string}} LeaderboardEntry
 * @typedef {{id: string, clan: string | null, banned: boolean, cities: string[], next?: string,
 *   stats: Record<string, string>}} Player
 * @typedef {Record<string, number | bigint | string | boolean>} Counters
 * @typedef {Pick<Storage, "getItem" | "setItem">} Store
 * @typedef {Record<string, string | number | undefined>} Query
 * @typedef {{signal?: AbortSignal}} Cancel
 * @typedef {Cancel & {at?: number | string}} ReadOptions `at` is an event's number or an RFC 3339 time, for auditors.
 * @typedef {Cancel & {ifMatch?: string, idempotencyKey?: string | null}} WriteOptions
 *   `ifMatch` is a view's `etag`. The idempotency key is random unless given; null sends none.
 * @typedef {WriteOptions & {query?: Query, body?: unknown}} RequestOptions
 * @typedef {Cancel & {onStatus?: (status: "live" | "reconnecting") => void,
 *   onError?: (error: CadastreError) => void}} WatchOptions `onError` is called when a watch ends for good.
 * @typedef {{event: string, data: string, id: string}} ServerEvent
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
    return this.status === 0 || this.status === 408 || this.status === 429 || this.status >= 500;
  }
}

/** One world, as one caller sees it. */
export class Cadastre {
  #connection;
  #storage;
  /** @type {{token?: string, caller: ReturnType<typeof callerOf>}} A page asks who is playing at every change. */
  #claims = { caller: null };

  /**
   * @param {object} options
   * @param {string | URL} options.url Any node, or a load balancer.
   * @param {string} [options.token]
   * @param {() => Promise<string>} [options.renewToken] Called when the server no longer accepts the token.
   * @param {Store} [options.storage] localStorage by default, and memory where there is none.
   * @param {number} [options.attempts] How often a request is tried.
   */
  constructor({ url, token, renewToken, storage = defaultStorage(), attempts = 6 }) {
    this.#connection = new Connection(String(url).replace(/\/+$/, ""), attempts, token, renewToken);
    this.#storage = storage;
  }

  get token() {
    return this.#connection.token;
  }

  set token(token) {
    this.#connection.token = token;
  }

  /** Who the token says the caller is. Only the server can tell whether that is true. */
  get caller() {
    if (this.#claims.token !== this.token) this.#claims = { token: this.token, caller: callerOf(this.token ?? "") };
    return this.#claims.caller;
  }

  /** Whether this storage has played as a guest before. */
  get hasGuest() {
    return this.#storage.getItem(GUEST_STORAGE_KEY) !== null;
  }

  /**
   * Plays as the guest that belongs to this storage, and renews its token from now on.
   * @returns {Promise<string>} The player's id.
   */
  async loginAsGuest() {
    const device = this.#storage.getItem(GUEST_STORAGE_KEY) ?? randomID();
    this.#storage.setItem(GUEST_STORAGE_KEY, device);
    const { url, attempts } = this.#connection;
    // Logins are limited by address, so a reload reuses the token that it has.
    const tokenKey = `${GUEST_STORAGE_KEY}:${url}`;
    const login = async () => {
      const { body } = await new Connection(url, attempts).send("POST", "/v1/guests", { body: { device }, idempotencyKey: null });
      this.#storage.setItem(tokenKey, body.token);
      return body.token;
    };
    this.token = this.#storage.getItem(tokenKey) ?? (await login());
    this.#connection.renewToken = login;
    return this.caller?.name ?? "";
  }

  /**
   * Reads the world, a region or a country.
   * @param {string} key @param {ReadOptions} [options] @returns {Promise<MapView>}
   */
  map(key, options) {
    return this.#view(key, options);
  }

  /**
   * Reads a city. A free spot is null.
   * @param {string} key @param {ReadOptions} [options] @returns {Promise<CityView | null>}
   */
  async city(key, options) {
    try {
      return await this.#view(key, options);
    } catch (error) {
      if (error instanceof CadastreError && error.code === "not_found") return null;
      throw error;
    }
  }

  /**
   * Lists the cities in a rectangle of global positions.
   * @param {{x: number, y: number, width: number, height: number}} rectangle @param {Cancel} [options]
   * @returns {Promise<Pick<CityView, "key" | "position" | "owner" | "name">[]>}
   */
  async area(rectangle, options) {
    return (await this.request("GET", "/v1/area", { ...options, query: rectangle })).cities;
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
   * Runs one of the game's scripts.
   * @param {string} name @param {Data} [args] @param {WriteOptions} [options]
   * @returns {Promise<{seq: number, result: any}>}
   */
  batch(name, args = {}, options = {}) {
    return this.request("POST", `/v1/batches/${encodeURIComponent(name)}`, { ...options, body: args });
  }

  /** @param {string} id @param {Cancel & {after?: string}} [options] @returns {Promise<Player>} */
  player(id, { after, signal } = {}) {
    return this.request("GET", `/v1/players/${encodeURIComponent(id)}`, { query: { after }, signal });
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
    let cursor = "";
    return this.#connection.watch(options, async (signal, onOpen) => {
      if (!cursor) {
        const { body, headers } = await this.#connection.snapshot(mapPath(key), signal);
        signal.throwIfAborted();
        cursor = `${headers.get("Cadastre-Epoch")}-${headers.get("Cadastre-Seq")}`;
        deliver(options.onView, body && stamped(body, headers));
      }
      for await (const { event, data, id } of this.#connection.stream(`${mapPath(key)}/stream`, cursor, signal, onOpen)) {
        if (event === "reset") {
          cursor = "";
          return;
        }
        cursor = id || cursor;
        if (!data) continue;
        const change = parseJSON(data);
        this.#connection.note(change.seq);
        deliver(options.onChange, change);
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
        if (event === "stats") deliver(options.onStats, parseJSON(data));
      }
    });
  }

  /**
   * Reports how the game's counters change, until the tracker is stopped. Log in as a player first.
   * @param {() => Counters} readCounters @param {TrackerOptions} [options]
   */
  trackStats(readCounters, options = {}) {
    const caller = this.caller;
    if (caller?.role !== "player") throw new TypeError("trackStats needs a player: log in first");
    const key = `cadastre:stats:${caller.name}/${options.name ?? ""}`;
    return new StatsTracker(this, this.#storage, key, readCounters, options);
  }

  /** @param {string} key @param {ReadOptions} [options] */
  async #view(key, { at, signal } = {}) {
    const { body, headers } = await this.#connection.send("GET", mapPath(key), { query: { at }, signal });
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

/** @param {string} key */
function mapPath(key) {
  return `/v1/maps/${encodeURIComponent(key)}`;
}

/** @param {any} view @param {Headers} headers */
function stamped(view, headers) {
  return { ...view, etag: headers.get("ETag") ?? "", seq: Number(headers.get("Cadastre-Seq")) };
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

  /** @param {string} url @param {number} attempts @param {string} [token] @param {() => Promise<string>} [renewToken] */
  constructor(url, attempts, token, renewToken) {
    this.url = url;
    this.attempts = attempts;
    this.token = token;
    this.renewToken = renewToken;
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
  async send(method, path, { query, body, ifMatch, signal, idempotencyKey = randomID() } = {}) {
    const reads = method === "GET";
    const json = body === undefined ? undefined : stringifyJSON(body);
    const headers = new Headers(json ? { "Content-Type": "application/json" } : {});
    if (ifMatch) headers.set("If-Match", ifMatch);
    if (!reads && idempotencyKey) headers.set("Idempotency-Key", idempotencyKey);
    let maybeApplied = false;
    for (let attempt = 1; ; attempt++) {
      try {
        const fresh = reads && this.#seq ? { min_seq: this.#seq, ...query } : query;
        const response = await this.#fetch(path, fresh, { method, headers, body: json, signal: withTimeout(signal) });
        if (!response.ok) throw await refusal(response);
        return { body: await readJSON(response), headers: response.headers };
      } catch (error) {
        signal?.throwIfAborted();
        if (!(error instanceof CadastreError)) throw error;
        maybeApplied ||= !reads && error.temporary && !["unavailable", "disk_full", "rate_limited"].includes(error.code);
        if (!error.temporary || attempt >= this.attempts || error.retryAfterMs > LONGEST_PAUSE_MS) {
          // A refusal by the rules comes after the search for a receipt, so it ends the doubt.
          error.maybeApplied = maybeApplied && (error.temporary || error.status === 401);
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
    const body = await readJSON(response);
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
    run().catch((error) => signal.aborted || onError(error));
    return () => ended.abort();
  }

  /**
   * Reads one connection's events. It uses fetch, since EventSource sends no token and Node 20 lacks it.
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
      // Outside the cache, because a browser makes a second tab wait for the first one's cache entry.
      const response = await this.#fetch(path, {}, { headers, signal: connection.signal, cache: "no-store" });
      if (!response.ok || !response.body) throw await refusal(response);
      onOpen();
      const reader = response.body.getReader();
      const decoder = new TextDecoder();
      for (let unfinished = ""; ; ) {
        clearTimeout(watchdog);
        watchdog = setTimeout(close, STREAM_SILENCE_MS);
        const { done, value } = await reader.read().catch(unreachable);
        if (done) return;
        const blocks = (unfinished + decoder.decode(value, { stream: true })).split("\n\n");
        unfinished = blocks.pop() ?? "";
        for (const block of blocks) {
          signal.throwIfAborted();
          yield parseServerEvent(block);
        }
      }
    } finally {
      clearTimeout(watchdog);
      signal.removeEventListener("abort", close);
      close();
    }
  }

  /**
   * Makes one exchange, renewing the token if need be, and notes how far the world has come.
   * @param {string} path @param {Query | undefined} query @param {RequestInit} init
   */
  async #fetch(path, query, init) {
    const url = new URL(this.url + path);
    for (const [name, value] of Object.entries(query ?? {})) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    const exchange = () => {
      const headers = new Headers(init.headers);
      if (this.token) headers.set("Authorization", `Bearer ${this.token}`);
      return fetch(url, { ...init, headers }).catch(unreachable);
    };
    let response = await exchange();
    if (response.status === 401 && this.renewToken) {
      await response.text().catch(unreachable);
      this.token = await this.renewToken();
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

/** @param {string} block @returns {ServerEvent} */
function parseServerEvent(block) {
  const found = { event: "", data: "", id: "" };
  for (const line of block.split("\n")) {
    const name = line.slice(0, line.indexOf(":"));
    if (name === "event" || name === "data" || name === "id") found[name] += line.slice(name.length + 1).trim();
  }
  return found;
}

/** An answer that is cut short, or is some gateway's page, counts as no answer. @param {Response} response */
function readJSON(response) {
  return response.text().then(parseJSON).catch(unreachable);
}

/** @param {Response} response */
async function refusal(response) {
  const { status, headers } = response;
  const problem = await readJSON(response).catch(() => null);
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
 * @typedef {object} TrackerOptions
 * @property {number} [intervalMs] 5,000 by default.
 * @property {string} [name] Tells apart several trackers of one player.
 * @property {Counters} [baseline] What the server has already counted, used when storage holds nothing. Zero by default.
 * @property {(error: unknown) => void} [onError] Told of each failure. The tracker carries on.
 *
 * @typedef {{n: number, deltas: Record<string, number | bigint>, refusals: number}} Report
 *
 * @typedef {object} Ledger What a tracker keeps in storage.
 * @property {string} client
 * @property {number} n The number of the latest report.
 * @property {Map<string, bigint>} baseline The counters once every unanswered report has been counted.
 * @property {Report[]} unanswered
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
  #storage;
  #key;
  #readCounters;
  #firstBaseline;
  #onError;
  #timer;
  #stopped = false;
  /** @type {Promise<boolean> | undefined} The latest round, until it ends. */
  #round;
  /** @type {Map<string, bigint>} What this tab has got through, so that an idle tab does not undo a busy one. */
  #reported = new Map();

  /**
   * @param {Cadastre} world @param {Store} storage @param {string} key
   * @param {() => Counters} readCounters @param {TrackerOptions} options
   */
  constructor(world, storage, key, readCounters, { intervalMs = 5_000, baseline = {}, onError = console.warn }) {
    this.#world = world;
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
      this.#enqueue(this.#wholeNumbers(this.#readCounters()));
    }
    return this.flush();
  }

  async #report() {
    if (!(await this.#sendUnanswered())) return false;
    if (this.#stopped) return true;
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
    ledger.unanswered.push({ n: ++ledger.n, deltas: Object.fromEntries(deltas), refusals: 0 });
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
      const refused = await this.#send(client, sent);
      const ledger = this.#load();
      const [report] = ledger.unanswered;
      if (ledger.client !== client || report?.n !== sent.n) continue; // Another tab was answered first.

      // Honest play looks too fast after an outage, and waiting cures that.
      const waits = refused?.message.includes("max_per_second") && ++report.refusals < REFUSALS_BEFORE_GIVING_UP;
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

  /**
   * Resolves to null or to a final refusal. It throws when the report must be repeated.
   * @param {string} client @param {Report} report
   */
  async #send(client, { n, deltas }) {
    try {
      await this.#world.request("POST", "/v1/stats", { body: { client, n, deltas }, idempotencyKey: null });
      return null;
    } catch (error) {
      if (error instanceof CadastreError && !error.temporary && error.status !== 401) return error;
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
      const { client, n, baseline, unanswered } = parseJSON(text);
      return { client, n, baseline: this.#wholeNumbers(baseline), unanswered: [...unanswered] };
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
  return { client: randomID(), n: 0, baseline: new Map(baseline), unanswered: [] };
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
