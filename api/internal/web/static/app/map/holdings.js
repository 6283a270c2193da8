// The visitor's own cities, so that they can always find the way home.

import { fill, html, playerText } from "../dom.js";
import { cityName } from "../format.js";
import { icon } from "../icons.js";
import { mapLink } from "../router.js";
import { session } from "../session.js";
import { throttled } from "../timing.js";

const MOST_SHOWN = 8;

/** @param {AbortSignal} signal */
export function holdingsCard(signal) {
  const list = html("ul", { class: "holdings" });
  const element = html("section", { class: "card", hidden: true }, html("h2", {}, "Your cities"), list);

  const refresh = throttled(500, async () => {
    if (!session.player) return;
    try {
      const { cities: keys } = await session.world.player(session.player, { signal });
      const cities = await Promise.all(keys.slice(0, MOST_SHOWN).map((key) => session.world.city(key, { signal })));
      fill(list, ...cities.map((city) => city && html("li", {}, link(city))));
      element.hidden = list.childElementCount === 0;
    } catch {
      // A new guest is unknown to the server. After any other failure the last list is still the best one.
    }
  });
  return { element, refresh };
}

/** @param {import("../../client.js").CityView} city */
function link({ key, name, position }) {
  return html("a", { href: mapLink(key) }, icon("flag"), playerText(cityName(name)), html("small", {}, `${position.x}, ${position.y}`));
}
