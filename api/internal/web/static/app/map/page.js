// The map page: it joins the URL, the map's source, the board and the cards around it.

import { fill, html } from "../dom.js";
import { goToMap, mapLink } from "../router.js";
import { session } from "../session.js";
import { hasCode, messageState } from "../states.js";
import { showConnection, toast } from "../status.js";
import { throttled } from "../timing.js";
import { activityCard } from "./activity.js";
import { Board } from "./board.js";
import { cityCard } from "./city.js";
import { finder } from "./finder.js";
import { COUNTRY_DEPTH, Grid, SPOT_DEPTH, keyOf } from "./grid.js";
import { historyCard } from "./history.js";
import { holdingsCard } from "./holdings.js";
import { legend } from "./legend.js";
import { rankingCard } from "./ranking.js";
import { MapSource } from "./source.js";
import { summaryCard } from "./summary.js";
import { Timeline } from "./timeline.js";
import { toolbar } from "./toolbar.js";

/** @typedef {import("./grid.js").Path} Path */

const HELP = "Click or scroll to zoom. On the map, arrow keys move, Enter zooms in and Escape zooms out.";

/** @param {import("../main.js").PageContext} context @returns {import("../main.js").Page} */
export function mapPage({ settings, signal, fail }) {
  const grid = new Grid(settings.grid);
  session.mapIsHidden = settings.map_reads === "owners" && !session.isStaff;
  /** @type {Path} */
  let path = [];
  /** @type {number | undefined} */
  let at;
  /** @type {MapSource | undefined} */
  let source;
  /** @type {{summary?: ReturnType<typeof summaryCard>, city?: ReturnType<typeof cityCard>, history?: ReturnType<typeof historyCard>}} */
  let cards = {};

  /** @param {Path} target */
  const go = (target) => goToMap(keyOf(target), at);
  const board = new Board(grid, go);
  const tools = toolbar(grid, board, go);
  const holdings = holdingsCard(signal);
  const ranking = rankingCard();
  const activity = activityCard(grid);
  const timeline = session.readsHistory ? new Timeline(travel, signal) : undefined;
  const [placeSlot, historySlot, legendSlot] = [1, 2, 3].map(() => html("div", { class: "slot" }));
  const layout = html(
    "div",
    { class: "map-page" },
    html("div", { class: "stage" }, tools.element, board.element, legendSlot, timeline?.element),
    html("div", { class: "side" }, finder(grid, go), placeSlot, holdings.element, ranking.element, html("p", { class: "help", id: "board-help" }, HELP)),
    html("div", { class: "news" }, historySlot, activity.element),
  );
  const element = html("div", {}, layout);

  function draw() {
    if (!source?.model) return;
    source.previews.follow(source.model, source.at);
    board.show(path, source.model, source.previews);
    cards.summary?.show(source.model, source.at);
    ranking.show(source.model, source.at);
    timeline?.extendTo(source.model.seq);
  }
  const drawSoon = throttled(120, draw);

  function refreshSpot() {
    cards.city?.load(at);
    cards.history?.catchUp();
  }

  /** @type {import("./source.js").Listener} */
  const listener = {
    onPreview: drawSoon,
    onModel() {
      draw();
      refreshSpot();
      if (!at) holdings.refresh();
    },
    onChange(change) {
      drawSoon();
      board.highlight(change.key);
      activity.add({ ...change, name: change.name ?? source?.model?.cells.get(change.key)?.name });
      if (change.key === keyOf(path)) refreshSpot();
      if (session.player && [change.owner, change.from].includes(session.player)) holdings.refresh();
    },
    onError(error) {
      if (!at || !(hasCode(error, "invalid") || hasCode(error, "not_found"))) return fail(error);
      toast("The history does not reach that moment, so this is the map as it is now.");
      travel(undefined);
    },
  };

  /** @param {import("../router.js").Route} route */
  function navigate(route) {
    const target = grid.parse(route.key);
    if (!target) return showNowhere(route.key);
    if (!layout.isConnected) fill(element, layout);
    path = grid.descend(target);
    if (route.at && !timeline) toast("The past needs an auditor’s token, so this is the map as it is now.");
    document.title = `${grid.title(path)} · Cadastre`;

    const mapKey = keyOf(path.slice(0, COUNTRY_DEPTH));
    if (source?.key !== mapKey) {
      source?.close();
      source = new MapSource(grid, mapKey, listener);
    }
    cards = path.length === SPOT_DEPTH
      ? { city: cityCard(grid, path, settings), history: timeline && historyCard(keyOf(path)) }
      : { summary: summaryCard(grid, path, settings) };
    fill(placeSlot, cards.city?.element, cards.summary?.element);
    fill(historySlot, cards.history?.element);
    fill(legendSlot, legend(path.length));
    travel(timeline && route.at);
    refreshSpot();
    draw();
    board.element.scrollIntoView({ block: "nearest" }); // On a phone, a link below the map leads back up to it.
  }

  /** Moves through time in place, so that a playback does not fill the browser's history. @param {number | undefined} moment */
  async function travel(moment) {
    at = moment;
    history.replaceState(null, "", mapLink(keyOf(path), at));
    timeline?.show(at);
    tools.show(path, at);
    activity.follow(keyOf(path.slice(0, COUNTRY_DEPTH)), at);
    board.element.classList.toggle("past", Boolean(at));
    await source?.seek(at);
  }

  /** @param {string} key */
  function showNowhere(key) {
    source?.close();
    source = undefined;
    showConnection("idle");
    const home = html("a", { class: "button primary", href: mapLink("Map") }, "Show the world");
    fill(element, messageState("search", "That is off the map", `This world has no place called ${key}.`, home));
  }

  signal.addEventListener("abort", () => source?.close());
  return { element, navigate };
}
