// Who the visitor is. A pasted token lasts as long as the tab, a guest as long as the browser's storage,
// and a sign-out ends both in every tab.

import { Cadastre, CadastreError } from "../client.js";
import { hasCode } from "./states.js";

/**
 * @typedef {[number, number]} Size
 * @typedef {import("../client.js").Data} Data
 * @typedef {{grid: {regions: Size, countries: Size, cities: Size}, guests: boolean, player_writes: string[],
 *   max_cities_per_player: number, stats: Record<string, {leaderboard?: boolean, private?: boolean} & Data>, map_reads?: string,
 *   derived: Record<string, {of: string, per?: string}>} & Data} Settings
 */

const TOKEN_KEY = "cadastre:token";
/** When the visitor last signed out. A tab keeps a copy beside its token, so it cannot sleep through a sign-out. */
const SIGNED_OUT_KEY = "cadastre:signed-out";
/** When the visitor last entered as a guest, or "" if they have signed out since. */
const ENTERED_KEY = "cadastre:entered";
/** Each may do in the app what those before it may. */
const STAFF_RANKS = ["auditor", "moderator", "admin"];
const READ_TIMEOUT_MS = 10_000;
const url = new URL("..", import.meta.url);

/** @param {string} [token] */
const connect = (token) => new Cadastre({ url, token, attempts: 4, socket: true });

/** Such as "an admin’s". @param {string} role */
export const possessive = (role) => `${role.startsWith("a") ? "an" : "a"} ${role}’s`;

class Session extends EventTarget {
  /** A client that has been replaced finishes its writes, and its idle socket then closes. */
  world = connect();
  /** Whether map_reads keeps this visitor from seeing where others' cities are. */
  mapIsHidden = false;
  /** @type {import("../client.js").Player | undefined} The visitor's player, as last read. */
  self;

  /** Picks up where the visitor left off, and follows what they do in other tabs. */
  async resume() {
    addEventListener("storage", ({ key }) => {
      if (key === null || key === SIGNED_OUT_KEY || (key === ENTERED_KEY && !this.hasPastedToken)) this.#switch();
    });
    await this.#connect();
  }

  get role() {
    return this.world.caller?.role;
  }

  get player() {
    return this.role === "player" ? this.world.caller?.name : undefined;
  }

  get isStaff() {
    return Boolean(this.role) && this.role !== "player";
  }

  get readsHistory() {
    return STAFF_RANKS.includes(this.role ?? "");
  }

  get moderates() {
    return this.role === "moderator" || this.role === "admin";
  }

  get writesAnyCity() {
    return this.role === "server" || this.role === "admin";
  }

  get hasPastedToken() {
    return sessionStorage.getItem(TOKEN_KEY) !== null;
  }

  /** Makes a guest of a visitor who has no token yet. A browser is always the same guest, until it forgets them. */
  async ensureCaller() {
    if (this.role) return;
    await this.world.loginAsGuest();
    localStorage.setItem(ENTERED_KEY, String(Date.now()));
    this.dispatchEvent(new Event("guest"));
  }

  async enterAsGuest() {
    await this.ensureCaller();
    this.dispatchEvent(new Event("switch"));
  }

  /** Keeps the token only if the server accepts it. @param {string} token @param {string} [needed] The least role that will do. */
  async signIn(token, needed) {
    const trial = new Cadastre({ url, token, attempts: 2 });
    const role = trial.caller?.role;
    if (!role || !/^[\w.-]+$/.test(token)) throw new Error("That is not a token. Paste the whole line that the command printed.");
    if (needed && STAFF_RANKS.indexOf(role) < STAFF_RANKS.indexOf(needed)) {
      throw new Error(`That is ${possessive(role)} token. This needs ${possessive(needed)}.`);
    }
    // A node that is being repaired still tells an admin about its cluster, over HTTP.
    await trial.request("GET", role === "admin" ? "/v1/cluster" : "/v1/config");
    sessionStorage.setItem(TOKEN_KEY, token);
    sessionStorage.setItem(SIGNED_OUT_KEY, localStorage.getItem(SIGNED_OUT_KEY) ?? "");
    await this.#switch();
  }

  /** @param {{forgetGuest?: boolean}} [options] A guest who is forgotten is lost for good. */
  async signOut({ forgetGuest } = {}) {
    if (forgetGuest) this.world.forgetGuest();
    localStorage.setItem(ENTERED_KEY, "");
    localStorage.setItem(SIGNED_OUT_KEY, String(Date.now()));
    await this.#switch();
  }

  /**
   * Goes on as nobody if an error means that the guest can get no new token.
   * @param {unknown} error @returns {boolean} Whether it does.
   */
  dropLapsedGuest(error) {
    const retired = hasCode(error, "device_retired");
    if (!this.player || this.hasPastedToken || !(retired || meansNoGuests(error))) return false;
    if (retired) this.world.forgetGuest();
    this.#use(connect());
    this.dispatchEvent(new Event("switch"));
    return true;
  }

  /** @param {import("../client.js").Player} player */
  noteSelf(player) {
    if (player.id !== this.player) return;
    this.self = player;
    this.dispatchEvent(new Event("self"));
  }

  /** @param {AbortSignal} signal @returns {Promise<Settings>} */
  settings(signal) {
    return this.world.request("GET", "/v1/config", { signal });
  }

  /** Reads a view as the server wrote it, since the client rounds long fractions. It is null if there is none. @param {string} path */
  async readText(path) {
    const { token } = this.world;
    const request = { headers: new Headers(token ? { Authorization: `Bearer ${token}` } : {}), signal: AbortSignal.timeout(READ_TIMEOUT_MS) };
    try {
      const answer = await fetch(new URL(path, url), request);
      if (answer.ok) return { text: await answer.text(), etag: answer.headers.get("ETag") ?? "" };
      if (answer.status === 404) return null;
      const { code, detail } = await answer.json();
      throw new CadastreError(answer.status, code, detail);
    } catch (cause) {
      throw cause instanceof CadastreError ? cause : new CadastreError(0, "unreachable", "the server did not answer", { cause });
    }
  }

  async #connect() {
    if ((sessionStorage.getItem(SIGNED_OUT_KEY) ?? "") !== (localStorage.getItem(SIGNED_OUT_KEY) ?? "")) sessionStorage.removeItem(TOKEN_KEY);
    const world = connect(sessionStorage.getItem(TOKEN_KEY) ?? undefined);
    this.#use(world);
    // A world that no longer takes guests can still be looked at.
    if (!world.token && world.hasGuest && localStorage.getItem(ENTERED_KEY) !== "") await world.loginAsGuest().catch(console.warn);
  }

  /** @param {Cadastre} world */
  #use(world) {
    this.world = world;
    this.self = undefined;
  }

  async #switch() {
    await this.#connect();
    this.dispatchEvent(new Event("switch"));
  }
}

/** @param {unknown} error */
function meansNoGuests(error) {
  return error instanceof CadastreError && error.code === "forbidden" && error.message.includes("guests off");
}

/** Fires "guest" when the visitor becomes one, "switch" when they become someone else, and "self" when `self` has been read. */
export const session = new Session();
