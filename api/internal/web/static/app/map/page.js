// The map page: it joins the URL, the map's source, the board and the cards around it.
//
// The whole page turns to another place at once, and is blank until that is read. It turns to another
// moment only when that has been read, and says meanwhile that it is loading.

import { askForToken } from "../account.js";
import { fill, html } from "../dom.js";
import { moment as timeText, whole } from "../format.js";
import { goToMap, mapLink } from "../router.js";
import { session } from "../session.js";
import { button, hasCode, messageState } from "../states.js";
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
import { LogWatch } from "./log.js";
import { rankingCard } from "./ranking.js";
import { sequelCard } from "./sequel.js";
import { MapSource } from "./source.js";
import { summaryCard } from "./summary.js";
import { Timeline } from "./timeline.js";
import { toolbar } from "./toolbar.js";

/** @typedef {import("./grid.js").Path} Path @typedef {import("./source.js").Moment} Moment */

const HELP = "Click or scroll to zoom. On the map, arrow keys move, Enter zooms in and Escape zooms out.";

/** @param {import("../main.js").PageContext} context @returns {import("../main.js").Page} */
export function mapPage({ settings, signal, fail }) {
  const grid = new Grid(settings.grid);
  session.mapIsHidden = settings.map_reads === "owners" && !session.isStaff;
  /** @type {Path} */
  let path = [];
  let address = "";
  /** @type {MapSource | undefined} */
  let source;
  /** @type {{summary?: ReturnType<typeof summaryCard>, city?: ReturnType<typeof cityCard>, history?: ReturnType<typeof historyCard>}} */
  let cards = {};
  /** Aborts when the visitor leaves the place that those cards are of. */
  let visit = new AbortController();

  /** @param {Path} target */
  const go = (target) => goToMap(keyOf(target), source?.asked);
  const board = new Board(grid, go);
  const tools = toolbar(grid, board, go);
  const ranking = rankingCard();
  const activity = activityCard(grid, signal);
  const sequel = sequelCard(grid, signal);
  const log = session.readsHistory ? new LogWatch(signal, { onGrowth, onRewrite, onError: fail }) : undefined;
  const timeline = log && new Timeline(log, travel, signal);
  const [noticeSlot, placeSlot, historySlot, legendSlot] = [1, 2, 3, 4].map(() => html("div", { class: "slot" }));
  const layout = html(
    "div",
    { class: "map-page" },
    finder(grid, go),
    html("div", { class: "stage" }, noticeSlot, tools.element, board.element, legendSlot, timeline?.element),
    html("div", { class: "side" }, placeSlot, holdingsCard(grid, signal), ranking.element, html("p", { class: "help", id: "board-help" }, HELP)),
    html("div", { class: "news" }, historySlot, activity.element, sequel.element),
  );
  const element = html("div", {}, layout);

  /** Draws all that follows from the source. */
  function draw() {
    if (!source) return;
    const { key, model, at, asked, previews } = source;
    if (model) {
      previews.follow(model, at);
      log?.note(model.seq);
    }
    board.show(path, model, previews);
    board.element.classList.toggle("past", Boolean(at));
    drawVeil(source);
    cards.summary?.show(model, at);
    ranking.show(model, at);
    timeline?.show(Boolean(model), at);
    activity.element.hidden = Boolean(model ? at : asked);
    sequel.follow(key, model && at);
  }
  const drawSoon = throttled(120, draw);

  /** @param {MapSource} shown */
  function drawVeil(shown) {
    const { model, asked, failure, isLoading, previews } = shown;
    if (failure) board.veil.failed(nameOf(asked), failure, () => shown.reload(), () => travel(undefined));
    else if (isLoading) board.veil.loading(asked || model ? nameOf(asked) : "the map", timeline?.isPlaying ? "aside" : "loading");
    else if (previews.areBehind) board.veil.loading("this moment’s dots", "aside");
    else board.veil.lift();
  }

  function drawSpot() {
    if (source?.model) cards.city?.load(source.at);
    else cards.city?.clear();
    cards.history?.showMoment(source?.at);
  }

  function onGrowth() {
    draw();
    if (!source?.asked) return;
    cards.history?.catchUp();
    sequel.catchUp();
  }

  /** @param {string} [player] */
  function onRewrite(player) {
    cards.history?.forget(player);
    activity.forget(player);
    sequel.forget();
    if (source?.asked) source.reload();
  }

  /** @type {import("./source.js").Listener} */
  const listener = {
    prepare: (at, reading) => cards.city?.prepare(at, reading),
    onPreview: drawSoon,
    onModel() {
      if (source?.at && source.at === source.asked) showAddress(source.at); // A time has become its event.
      if (source?.model && !source.at) {
        activity.keepWithin(source.key, source.model.seq);
        cards.history?.catchUp();
      }
      draw();
      drawSpot();
    },
    onChange(change) {
      drawSoon();
      board.highlight(change.key);
      activity.add({ ...change, name: change.name ?? source?.model?.cells.get(change.key)?.name });
      if (change.key !== keyOf(path)) return;
      drawSpot();
      cards.history?.catchUp();
    },
    onError(error) {
      if (!source?.asked || !(hasCode(error, "invalid") || hasCode(error, "not_found"))) return fail(error);
      toast("The history does not reach that moment, so this is the map as it is now.");
      travel(undefined);
    },
  };

  /** @param {import("../router.js").Route} route */
  function navigate(route) {
    address = location.hash;
    visit.abort();
    const target = grid.parse(route.key);
    if (!target) return showNowhere(route.key);
    if (!layout.isConnected) fill(element, layout);
    path = grid.descend(target);
    document.title = `${grid.title(path)} · Cadastre`;

    const mapKey = keyOf(path.slice(0, COUNTRY_DEPTH));
    if (source?.key !== mapKey) {
      source?.close();
      source = new MapSource(grid, mapKey, listener);
      activity.keepWithin(mapKey);
    }
    placeCards();
    const moment = route.at ?? route.atTime;
    const notice = noticeOf(route);
    fill(noticeSlot, notice);
    source.seek(timeline && moment);
    showAddress(source.asked);
    // The address keeps a moment that is not shown, so that it still leads there after signing in.
    if (notice) rewriteAddress(mapLink(keyOf(path), route.params.get("at") ?? undefined));
    draw();
    drawSpot();
    board.element.scrollIntoView({ block: "nearest" }); // On a phone, a link below the map leads back up to it.
  }

  function placeCards() {
    visit = new AbortController();
    const visiting = AbortSignal.any([signal, visit.signal]);
    cards = path.length === SPOT_DEPTH
      ? { city: cityCard(grid, path, settings, visiting), history: timeline && historyCard(keyOf(path), visiting) }
      : { summary: summaryCard(grid, path, settings) };
    fill(placeSlot, cards.city?.element, cards.summary?.element);
    fill(historySlot, cards.history?.element);
    fill(legendSlot, legend(path.length));
  }

  /** Moves through time in place, so that a playback does not fill the browser's history. @param {number | undefined} moment */
  async function travel(moment) {
    if (!source) return;
    const arrival = source.seek(moment);
    fill(noticeSlot);
    showAddress(moment);
    draw();
    await arrival;
  }

  /** Makes the address, and the controls that lead on from it, name the moment that was asked for. @param {Moment} moment */
  function showAddress(moment) {
    rewriteAddress(mapLink(keyOf(path), moment));
    tools.show(path, moment);
    timeline?.follow(typeof moment === "number" ? moment : undefined);
  }

  /** Leaves alone an address that the visitor has just gone to, and that the page has yet to follow. @param {string} next */
  function rewriteAddress(next) {
    if (location.hash !== address || next === address) return;
    history.replaceState(null, "", next);
    address = location.hash;
  }

  /** @param {string} key */
  function showNowhere(key) {
    source?.close();
    source = undefined;
    timeline?.stop();
    document.title = "Cadastre";
    showConnection("idle");
    const home = html("a", { class: "button primary", href: mapLink("Map") }, "Show the world");
    fill(element, messageState("search", "That is off the map", `This world has no place called ${key}.`, home));
  }

  signal.addEventListener("abort", () => source?.close());
  return { element, navigate };
}

/** @param {Moment} moment */
function nameOf(moment) {
  if (!moment) return "the present";
  return typeof moment === "number" ? `event ${whole(moment)}` : timeText(moment);
}

/** Says why the present is shown in place of the moment that an address names. @param {import("../router.js").Route} route */
function noticeOf({ at, atTime, atProblem }) {
  /** @param {string} why @param {import("../dom.js").Child} [action] */
  const notice = (why, action) => html("div", { class: "map-notice", role: "status" }, html("p", {}, `${why} This is the map as it is now.`), action);
  if (atProblem) return notice(atProblem);
  if (session.readsHistory || !(at ?? atTime)) return undefined;
  return notice(`The map at ${nameOf(at ?? atTime)} needs an auditor’s token.`, button("Sign in", () => askForToken("auditor")));
}
