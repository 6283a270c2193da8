// The visitor's own cities, so that they can always find the way home. Their own stream keeps the list current.

import { fill, html, playerText, setText } from "../dom.js";
import { cityName, whole } from "../format.js";
import { icon } from "../icons.js";
import { refresher } from "../refresh.js";
import { mapLink } from "../router.js";
import { session } from "../session.js";
import { button, explain } from "../states.js";
import { freshness } from "../status.js";
import { whileVisible } from "../timing.js";
import { pathOf } from "./grid.js";

/** Each name costs a read, so a long list is shown in parts. */
const PAGE_SIZE = 50;

/** The keys of a player's cities, in order. @param {string} player @param {{after?: string, signal: AbortSignal}} options */
export async function* citiesOf(player, { after, signal }) {
  do {
    const page = await session.world.player(player, { after, signal });
    yield* page.cities;
    after = page.next;
  } while (after);
}

/** @param {import("./grid.js").Grid} grid @param {AbortSignal} signal */
export function holdingsCard(grid, signal) {
  /** @type {Map<string, string | null>} */
  let names = new Map();
  let most = PAGE_SIZE;
  let shown = "";
  const report = freshness(signal);
  const [title, list] = [html("h2"), html("ul", { class: "holdings" })];
  const problem = html("p", { class: "problem" });
  const moreButton = button("Show more", showMore, "wide");
  const element = html("section", { class: "card", id: "holdings", hidden: true }, title, list, problem, moreButton);

  const refresh = refresher(signal, 300, async () => {
    const keys = [];
    for await (const key of citiesOf(session.player ?? "", { signal })) keys.push(key);
    const known = names;
    await Promise.all(keys.slice(0, most).filter((key) => !known.has(key)).map(async (key) => {
      const city = await session.world.city(key, { signal });
      if (city && !known.has(key)) known.set(key, city.name); // A name that the stream gave meanwhile is newer.
    }));
    draw(keys, known);
  });

  function showMore() {
    most += PAGE_SIZE;
    refresh();
  }

  /** @param {string[]} keys @param {typeof names} known */
  function draw(keys, known) {
    const cities = keys.slice(0, most).filter((key) => known.has(key)).map((key) => ({ key, name: known.get(key) }));
    element.hidden = keys.length === 0;
    moreButton.hidden = keys.length <= most;
    setText(title, keys.length > 1 ? `Your ${whole(keys.length)} cities` : "Your city");
    const look = JSON.stringify(cities);
    if (look !== shown) fill(list, ...cities.map(row));
    shown = look;
  }

  /** @param {{key: string, name?: string | null}} city */
  function row({ key, name }) {
    const { x, y } = grid.rectangle(pathOf(key));
    return html("li", {}, html("a", { href: mapLink(key) }, icon("flag"), playerText(cityName(name)), html("small", {}, `${x}, ${y}`)));
  }

  /** @param {import("../../client.js").PlayerChange} change */
  function onChange({ type, key, name }) {
    if (!key || !type.startsWith("city_")) return;
    if (name !== undefined) names.set(key, name);
    if (name !== undefined || type !== "city_edited") refresh();
  }

  function watch() {
    const { player } = session;
    if (!player) return;
    whileVisible(signal, (visible) =>
      session.world.watchPlayer(player, {
        signal: visible,
        onChange,
        onStatus: (status) => report(status === "live"),
        onView() {
          names = new Map();
          setText(problem, "");
          refresh();
        },
        onError(error) {
          shown = "";
          fill(list);
          moreButton.hidden = true;
          setText(problem, explain(error));
          report(true); // Nothing is left that could be out of date.
        },
      }),
    );
  }

  watch();
  session.addEventListener("guest", watch, { signal, once: true });
  return element;
}
