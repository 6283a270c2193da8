// Makes requests and streams outlast a bad network.

import { CadastreError, deliver } from "./errors.js";
import { exchangeOverHTTP } from "./http.js";
import { stringifyBody } from "./json.js";
import { randomID } from "./random.js";
import { backoff, LONGEST_PAUSE_MS, sleep } from "./timing.js";
/** @import { Session } from "./session.js" */
/** @import { Socket, Turn } from "./socket.js" */
/** @import { Query, RequestOptions, WatchOptions } from "./types.js" */

/**
 * @typedef {{event?: string, data?: any, id?: string}} ServerEvent
 * @typedef {{method?: string, headers?: Headers, body?: string, signal?: AbortSignal, streams?: boolean, turn?: Turn}} Attempt
 * @typedef {{ok: boolean, status: number, headers: Headers, json: () => Promise<any>,
 *   events: (onLife: () => void) => AsyncIterable<ServerEvent>}} Answer Over HTTP or over a socket.
 * @typedef {RequestOptions & {onRetry?: () => void}} SendOptions
 */

const REQUEST_TIMEOUT_MS = 15_000;
/** A stream that lacks even keep-alives for this long is dead, whatever the socket says. */
const STREAM_SILENCE_MS = 60_000;

/** The way to one server. It knows tokens, retries and streams, and no route. */
export class Connection {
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

  /** That of the latest answer. */
  get epoch() {
    return this.#epoch;
  }

  /** Makes later reads at least as fresh as an event. @param {number} seq */
  note(seq) {
    this.#seq = Math.max(this.#seq, seq);
  }

  /**
   * Tries a request until it gets a final answer. Every try of a write carries the same idempotency
   * key, so a write whose answer was lost is applied once.
   * @param {string} method @param {string} path @param {SendOptions} [options]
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

  /** @param {string} method @param {string} path @param {SendOptions} options @param {Session} session @param {Turn} [turn] */
  async #retry(method, path, { query, body, fresh, patient, ifMatch, ifAbsent, signal, onRetry, idempotencyKey = randomID() }, session, turn) {
    const reads = method === "GET";
    const json = body === undefined ? undefined : stringifyBody(body);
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
        onRetry?.();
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

/** @param {Answer} response */
async function refusal(response) {
  const { status, headers } = response;
  const problem = await response.json().catch(() => null);
  const error = new CadastreError(status, problem?.code ?? "http_error", problem?.detail ?? `HTTP status ${status}`);
  error.retryAfterMs = Number(headers.get("Retry-After")) * 1000 || 0;
  return error;
}

/** @param {AbortSignal} [signal] */
function withTimeout(signal) {
  const timeout = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  // Node collects a timeout that has no listener, even while a combined signal depends on it.
  timeout.addEventListener("abort", () => {});
  return signal ? AbortSignal.any([signal, timeout]) : timeout;
}
