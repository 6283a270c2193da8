// The URL's fragment says what is shown, so every view can be linked to and Back works.

/** @typedef {{page: string, key: string, at: number | undefined}} Route */

/** @returns {Route} */
export function currentRoute() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const [page, key] = path.split("/");
  const at = Number(new URLSearchParams(query).get("at"));
  return {
    page: page || "map",
    key: (key || "Map").replace(/%2C/gi, ","),
    at: Number.isSafeInteger(at) && at > 0 ? at : undefined,
  };
}

/** @param {string} key @param {number} [at] */
export function mapLink(key, at) {
  return `#/map/${key}${at ? `?at=${at}` : ""}`;
}

/** @param {string} key @param {number} [at] */
export function goToMap(key, at) {
  location.hash = mapLink(key, at);
}
