// Starts the app, and mounts the page that the URL names.

import { CadastreError } from "../client.js";
import { accountButton, askForToken, enterAsGuest } from "./account.js";
import { adminPage } from "./admin/page.js";
import { clusterPage } from "./cluster/page.js";
import { byID, fill, html } from "./dom.js";
import { mapPage } from "./map/page.js";
import { playerPage } from "./player/page.js";
import { takePulse } from "./pulse.js";
import { currentRoute, mapLink } from "./router.js";
import { session } from "./session.js";
import { button, explain, hasCode, loadingState, messageState } from "./states.js";
import { statsPage } from "./stats/page.js";
import { showConnection, toast } from "./status.js";
import { themeButton } from "./theme.js";

/**
 * @typedef {object} PageContext
 * @property {import("./session.js").Settings} settings
 * @property {AbortSignal} signal Aborts when the page is left.
 * @property {(error: unknown) => void} fail Replaces the page with the error.
 *
 * @typedef {{element: HTMLElement, navigate?: (route: import("./router.js").Route) => void}} Page
 * @typedef {(context: Omit<PageContext, "settings">) => Page | Promise<Page>} Opener
 */

/** @type {Map<string, Opener>} */
const PAGES = new Map([
  ["map", withSettings(mapPage)],
  ["stats", withSettings(statsPage)],
  ["player", withSettings(playerPage)],
  ["admin", withSettings(adminPage)],
  ["cluster", clusterPage], // It must open on a node that can read nothing else.
]);
const RETRY_MS = 3_000;

/** @type {{name: string, life: AbortController, page?: Page} | undefined} */
let mounted;

/** @param {(context: PageContext) => Page} create @returns {Opener} */
function withSettings(create) {
  return async (context) => {
    const settings = await session.settings(context.signal);
    context.signal.throwIfAborted();
    takePulse(context.signal, context.fail);
    return create({ ...context, settings });
  };
}

async function mount() {
  mounted?.life.abort();
  const name = currentRoute().page;
  const life = new AbortController();
  const { signal } = life;
  mounted = { name, life };
  for (const link of document.querySelectorAll("[data-page]")) {
    link.ariaCurrent = link.getAttribute("data-page") === name ? "page" : null;
    link.toggleAttribute("hidden", link.getAttribute("data-page") === "admin" && name !== "admin" && session.role !== "admin");
  }
  const create = PAGES.get(name);
  if (!create) {
    const home = html("a", { class: "button primary", href: mapLink("Map") }, "Go to the map");
    return showInstead(messageState("search", "No such page", "The address may be mistyped.", home));
  }

  /** @param {unknown} error */
  const fail = (error) => signal.aborted || showFailure(error);
  showConnection("connecting");
  fill(byID("page"), loadingState("the world"));
  try {
    const page = await create({ signal, fail });
    if (signal.aborted) return;
    mounted.page = page;
    fill(byID("page"), page.element);
    page.navigate?.(currentRoute());
  } catch (error) {
    fail(error);
  }
}

/** @param {HTMLElement} state */
function showInstead(state) {
  mounted?.life.abort();
  mounted = undefined;
  document.title = "Cadastre";
  showConnection("idle");
  fill(byID("page"), state);
}

/** @param {unknown} error */
function showFailure(error) {
  if (session.dropLapsedGuest(error)) return toast(`${explain(error)} You are signed out.`);
  if (hasCode(error, "unauthenticated")) return showInstead(lockedState(error));
  const state = messageState("warning", "This page could not be loaded", explain(error), button("Try again", mount, "primary"));
  showInstead(state);
  if (error instanceof CadastreError && error.temporary) setTimeout(() => state.isConnected && mount(), RETRY_MS);
}

/** @param {unknown} error */
function lockedState(error) {
  if (session.hasPastedToken) {
    const signOut = button("Sign out", () => session.signOut(), "primary");
    const choices = html("div", { class: "actions" }, button("Use another token", () => askForToken()), signOut);
    return messageState("lock", "Your token is no longer accepted", explain(error), choices);
  }
  const choices = [button("Use a token", () => askForToken()), button("Enter as a guest", enterAsGuest, "primary")];
  return messageState("lock", "This world is for its players", "Sign in to see it.", html("div", { class: "actions" }, ...choices));
}

function onNavigation() {
  const route = currentRoute();
  if (route.page === mounted?.name) mounted.page?.navigate?.(route);
  else mount();
}

try {
  const theme = themeButton();
  await session.resume();
  fill(byID("tools"), theme, accountButton());
  addEventListener("hashchange", onNavigation);
  session.addEventListener("switch", mount);
  mount();
} catch (error) {
  showInstead(messageState("warning", "This page needs the browser’s storage", explain(error)));
}
