// The paths of things that have names.

import { CadastreError } from "./errors.js";

/** @param {string} id */
export function playerPath(id) {
  return `/v1/players/${encodeURIComponent(id)}`;
}

/** @param {string} key */
export function mapPath(key) {
  return `/v1/maps/${encodeURIComponent(key)}`;
}

/** @param {string} collection @param {string} key */
export function recordPath(collection, key) {
  // A URL drops these from its path, however they are escaped.
  if (["", ".", ".."].includes(key)) throw new CadastreError(422, "invalid", `"${key}" cannot be a record's key`);
  return `/v1/records/${encodeURIComponent(collection)}/${encodeURIComponent(key)}`;
}
