// A caller's token and its renewal.

/** One caller's token. A request keeps the session that it began with, so no retry is made in another's name. */
export class Session {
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
