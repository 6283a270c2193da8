// Who the visitor is. A pasted token lasts as long as the tab; a guest as long as the browser's storage.

import { Cadastre } from "../client.js";

/**
 * @typedef {[number, number]} Size
 * @typedef {{grid: {regions: Size, countries: Size, cities: Size}, guests: boolean, player_writes: string[],
 *   max_cities_per_player: number, stats: Record<string, {leaderboard?: boolean, private?: boolean} & Data>, map_reads?: string,
 *   derived: Record<string, {of: string, per?: string}>} & Data} Settings
 * @typedef {import("../client.js").Data} Data
 */

const TOKEN_KEY = "cadastre:token";
const url = new URL("..", import.meta.url);

class Session extends EventTarget {
  world = new Cadastre({ url, socket: true });
  /** Whether map_reads keeps this visitor from seeing where others' cities are. */
  mapIsHidden = false;

  /** Picks up where the visitor left off. */
  async resume() {
    const token = sessionStorage.getItem(TOKEN_KEY) ?? undefined;
    const former = this.world;
    this.world = new Cadastre({ url, token, attempts: 4, socket: true });
    setTimeout(() => former.close(), 60_000);
    // A world that no longer takes guests can still be looked at.
    if (!token && this.world.hasGuest) await this.world.loginAsGuest().catch(console.warn);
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
    return this.role === "auditor" || this.role === "moderator" || this.role === "admin";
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

  /** Makes a guest of a visitor who has no token yet. */
  async ensureCaller() {
    if (this.role) return;
    await this.world.loginAsGuest();
    this.dispatchEvent(new Event("guest"));
  }

  /** Keeps the token only if the server accepts it. @param {string} token */
  async signIn(token) {
    if (!/^[\w.-]+$/.test(token)) throw new Error("That is not a token. Paste the whole line that the command printed.");
    await new Cadastre({ url, token, attempts: 2 }).request("GET", "/v1/config");
    sessionStorage.setItem(TOKEN_KEY, token);
    await this.#switched();
  }

  async signOut() {
    sessionStorage.removeItem(TOKEN_KEY);
    await this.#switched();
  }

  /** @param {AbortSignal} signal @returns {Promise<Settings>} */
  settings(signal) {
    return this.world.request("GET", "/v1/config", { signal });
  }

  async #switched() {
    await this.resume();
    this.dispatchEvent(new Event("switch"));
  }
}

/** Fires "guest" when the visitor becomes one, and "switch" when they become someone else. */
export const session = new Session();
