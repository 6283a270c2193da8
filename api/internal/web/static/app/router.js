// The URL's fragment says what is shown, so every view can be linked to and Back works.

/**
 * @typedef {object} Route `#/PAGE/ID?PARAMS`
 * @property {string} page
 * @property {string} id Decoded, and empty if there is none.
 * @property {string} key The id, or the world's key if there is none.
 * @property {URLSearchParams} params
 * @property {number} [at] The parameter `at`, if it is an event's number.
 * @property {string} [atTime] The parameter `at` as RFC 3339, if it is a time.
 * @property {string} [atProblem] What to tell the visitor if it is neither.
 */

const EVENT_NUMBER = /^(?:\d+|\d{1,3}(?:[, _\u00a0\u202f]\d{3})+)$/;
// A query's "+" arrives as a space.
const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d{1,9})?)?(Z|[-+ ]\d\d:\d\d)?)?$/i;

/** @returns {Route} */
export function currentRoute() {
  const [, page, escapedID = "", query] = /^#?\/?([^/?]*)(?:\/([^?]*?)\/?)?(?:\?(.*))?$/s.exec(location.hash) ?? [];
  const id = decoded(escapedID);
  const params = new URLSearchParams(query);
  return { page: page || "map", id, key: id || "Map", params, ...parseMoment(params.get("at") ?? "") };
}

/** Reads an event's number or a time. A time without a zone is local. @param {string} given @returns {Pick<Route, "at" | "atTime" | "atProblem">} */
export function parseMoment(given) {
  const text = given.trim();
  if (!text) return {};
  const at = EVENT_NUMBER.test(text) ? Number(text.replace(/\D/g, "")) : 0;
  if (at > 0 && Number.isSafeInteger(at)) return { at };
  const atTime = parseTime(text);
  return atTime ? { atTime } : { atProblem: `“${text.slice(0, 40)}” is neither an event’s number nor a time such as 2030-01-31T18:00Z.` };
}

/** @param {string} page @param {string} [id] @param {Record<string, string | number | undefined>} [params] Empty ones are left out. */
export function pageLink(page, id = "", params = {}) {
  const query = Object.entries(params).flatMap(([name, value]) => (value ? [`${name}=${escaped(String(value))}`] : []));
  return `#/${page}${id && `/${escaped(id)}`}${query.length ? `?${query.join("&")}` : ""}`;
}

/** @param {string} key @param {number | string} [at] */
export function mapLink(key, at) {
  return pageLink("map", key, { at });
}

/** @param {string} key @param {number | string} [at] */
export function goToMap(key, at) {
  location.hash = mapLink(key, at);
}

/** @param {string} text */
function parseTime(text) {
  const [, day, minute = "00:00", second = ":00", zone = ""] = TIME.exec(text) ?? [];
  // Date takes 30 February for a day in March.
  if (new Date(`${day}T00:00Z`).toJSON()?.slice(0, 10) !== day) return undefined;
  const time = `${day}T${minute}${second}${zone.toUpperCase().replace(" ", "+")}`;
  const utc = new Date(time).toJSON();
  return utc && zone ? time : utc;
}

/** Keeps keys and ids readable. @param {string} text */
function escaped(text) {
  return encodeURIComponent(text).replace(/%2C|%3A/g, decodeURIComponent);
}

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // It has a "%" that escapes nothing.
  }
}
