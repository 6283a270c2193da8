// What the map's cards have in common when they tell of a city or an event.

import { fill, html, playerText } from "../dom.js";
import { valueText, whole } from "../format.js";
import { playerLink } from "../names.js";

/**
 * @typedef {import("../../client.js").Change & {actor?: string, batch?: string, private?: import("../../client.js").Data | null,
 *   acl?: import("../../client.js").ACL, renamed?: boolean, erased?: boolean}} CityEvent
 *   From the log, or from a map's stream, which does not tell who acted.
 */

const MOST_CHARACTERS = 200;

/** Who caused an event, and through which batch. @param {CityEvent} event @returns {import("../dom.js").Child[]} */
export function causeOf({ actor, batch }) {
  if (!actor) return [];
  const [role, name] = actor.split(/:(.*)/s);
  const who = role === "player" ? [playerLink(name)] : [`the ${role}`, name && name !== role && html("span", {}, " “", playerText(name), "”")];
  return ["By ", ...who, batch && html("span", {}, ", in the batch ", playerText(`“${batch}”`))];
}

/** A value from a city's data. A long one is cut until the visitor asks for all of it. @param {unknown} value */
export function shortValue(value) {
  const text = valueText(value);
  if (text.length <= MOST_CHARACTERS) return text;
  const showAll = () => {
    fill(element, text);
    element.focus();
  };
  const start = text.slice(0, MOST_CHARACTERS / 4).replace(/\p{Cs}$/u, "");
  const label = `Show all ${whole([...text].length)} characters`;
  /** @type {HTMLElement} */
  const element = html("span", { tabindex: -1 }, `${start}… `, html("button", { type: "button", class: "show-all", click: showAll }, label));
  return element;
}
