// Where a client keeps things unless the game says otherwise.

/** @import { Store } from "./types.js" */

/** @returns {Store} */
export function defaultStorage() {
  try {
    if (typeof globalThis.localStorage?.getItem === "function") return globalThis.localStorage;
  } catch {
    // A browser that blocks storage throws at the mere mention of it.
  }
  const items = new Map();
  return { getItem: (key) => items.get(key) ?? null, setItem: (key, value) => void items.set(key, value) };
}
