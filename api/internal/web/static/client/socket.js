// Carries requests and streams over one WebSocket.

import { CadastreError, unreachable } from "./errors.js";
import { parseJSON } from "./json.js";
import { backoff } from "./timing.js";
/** @import { Answer, Attempt, ServerEvent } from "./connection.js" */
/** @import { Session } from "./session.js" */
/** @import { Data } from "./types.js" */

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
export class Socket {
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
