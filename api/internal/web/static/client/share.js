// What a tracker asks of the server, and what the answers mean.

import { valuesOf } from "./counters.js";
import { CadastreError } from "./errors.js";
import { playerPath } from "./paths.js";
/** @import { Connection, SendOptions } from "./connection.js" */
/** @import { Values } from "./counters.js" */
/** @import { Ledger, Report } from "./ledger.js" */

/**
 * @typedef {{epoch: string, values: Values}} Share A player's value of every stat that is declared.
 */

/** One player's share of the stats. It makes no request in another caller's name. */
export class RemoteShare {
  #connection;

  /** @param {Connection} connection @param {string} player */
  constructor(connection, player) {
    this.#connection = connection;
    this.player = player;
  }

  get isLoggedIn() {
    const { caller } = this.#connection.session;
    return caller?.role === "player" && caller.name === this.player;
  }

  get hasAnotherCaller() {
    return !this.isLoggedIn && this.#connection.session.caller !== null;
  }

  /** Reads the share, with all that any tab has reported. @param {Pick<Ledger, "epoch" | "seq">} ledger @returns {Promise<Share>} */
  async read({ epoch, seq }) {
    const asked = this.#connection.epoch;
    if (asked === epoch) this.#connection.note(seq);
    const { body, headers } = await this.#send("GET", playerPath(this.player), { query: { limit: 1 } });
    const share = { epoch: headers.get("Cadastre-Epoch") ?? "", values: valuesOf(body.stats) };
    const isStale = asked !== epoch && share.epoch === epoch && Number(headers.get("Cadastre-Seq")) < seq;
    return isStale ? this.read({ epoch, seq }) : share;
  }

  /**
   * Resolves to the server's answer, which may be a refusal. It throws if there is none.
   * @param {string} client @param {Report} report @param {() => void} onRetry
   * @returns {Promise<{seq: number, refusal?: CadastreError}>}
   */
  async report(client, { n, deltas, values, cancelled }, onRetry) {
    const counters = values ? { values } : { deltas: cancelled ? {} : deltas };
    try {
      return (await this.#send("POST", "/v1/stats", { body: { client, n, ...counters }, idempotencyKey: null, onRetry })).body;
    } catch (error) {
      if (!(error instanceof CadastreError)) throw error;
      if (error.code === "paused" || !(error.temporary || [0, 401].includes(error.status))) return { seq: 0, refusal: error };
      throw error;
    }
  }

  /** @param {string} method @param {string} path @param {SendOptions} options */
  #send(method, path, options) {
    if (!this.isLoggedIn) throw new Error(`these stats are those of ${this.player}, who is no longer logged in`);
    return this.#connection.send(method, path, options);
  }
}

/** Finds the stat that a refusal quotes, if it is about one. @param {CadastreError} refusal @param {Report} report */
export function refusedStat({ message }, { deltas }) {
  return Object.keys(deltas).find((name) => message.includes(JSON.stringify(name)));
}

/** Reads from a refusal for `max_per_second` how much may be gained now. @param {CadastreError} refusal */
export function allowanceIn({ message }) {
  const found = / in ([\d.]+) s, above its max_per_second of ([\d.]+)$/.exec(message);
  if (!found) return null;
  const [seconds, perSecond] = found.slice(1).map(Number);
  const [span, rate] = [seconds, perSecond].map((number) => BigInt(Math.round(number * 1000)));
  return { seconds, perSecond, gain: (span * rate) / 1_000_000n };
}
