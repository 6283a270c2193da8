// The guest that belongs to a storage: its device secret, and its last token for one world.

import { CadastreError } from "./errors.js";
import { randomID } from "./random.js";
/** @import { Store } from "./types.js" */

const GUEST_STORAGE_KEY = "cadastre:guest";

export class Guest {
  #storage;
  #tokenKey;

  /** @param {Store} storage @param {string} url */
  constructor(storage, url) {
    this.#storage = storage;
    this.#tokenKey = `${GUEST_STORAGE_KEY}:${url}`;
  }

  get device() {
    return this.#storage.getItem(GUEST_STORAGE_KEY);
  }

  get token() {
    return this.#storage.getItem(this.#tokenKey) ?? "";
  }

  forgetToken() {
    this.#storage.setItem(this.#tokenKey, "");
  }

  forget() {
    this.#storage.setItem(GUEST_STORAGE_KEY, "");
    this.forgetToken();
  }

  /**
   * Makes a device secret if there is none, and returns the function that logs in with it.
   * @param {(device: string) => Promise<string>} getToken @returns {() => Promise<string>}
   */
  prepareLogin(getToken) {
    const device = this.device || randomID();
    this.#storage.setItem(GUEST_STORAGE_KEY, device);
    /** @param {string} token */
    const keep = (token) => this.device === device && this.#storage.setItem(this.#tokenKey, token);
    let retired = false;
    return async () => {
      if (!retired) {
        try {
          const token = await getToken(device);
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
  }
}
