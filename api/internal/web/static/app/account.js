// The masthead's account button, the forms behind it, and the notice of a ban.

import { field, openForm } from "./dialog.js";
import { byID, fill, html, playerText, setText } from "./dom.js";
import { capitalized, moment } from "./format.js";
import { icon } from "./icons.js";
import { displayName, noteName, playerLabel } from "./names.js";
import { pageLink } from "./router.js";
import { possessive, session } from "./session.js";
import { button, explain } from "./states.js";
import { toast } from "./status.js";

const PURPOSES = new Map([
  ["auditor", "An auditor’s, a moderator’s or an admin’s token opens the history."],
  ["moderator", "This needs a moderator’s or an admin’s token."],
  ["admin", "This needs an admin’s token."],
]);

export function accountButton() {
  const click = () => (session.player ? askForName(session.player) : session.role ? askToSignOut() : askForToken());
  const element = html("button", { type: "button", id: "account", class: "button account", click });
  const draw = () => {
    fill(element, icon("person"), html("span", {}, callerName()));
    element.classList.toggle("signed-in", Boolean(session.role));
    drawBan();
  };
  session.addEventListener("guest", draw);
  session.addEventListener("switch", draw);
  session.addEventListener("self", () => {
    if (session.self) noteName(session.self.id, session.self.name);
    drawBan();
  });
  draw();
  return element;
}

/** @param {string} [role] The least role that will do. Without it any token will. */
export function askForToken(role) {
  const token = html("input", { name: "token", type: "password", required: true, autocomplete: "off", autofocus: true });
  const mayReturn = !role && !session.role && session.world.hasGuest;
  openForm({
    title: "Sign in",
    action: "Sign in",
    content: [
      mayReturn && html("div", { class: "choices" }, choice("Continue as this browser’s guest", enterAsGuest)),
      html("p", {}, PURPOSES.get(role ?? "") ?? "Staff sign in with a token. You need none to play.", " Print one where the server runs:"),
      html("pre", {}, `cadastre token --role ${role ?? "auditor"}`),
      html("p", { class: "quiet" }, "Add ", html("code", {}, "--data cadastre-demo"), " for the demo, or the directory that the server was given."),
      field("Token", token, "It is kept in this tab until you close it or sign out."),
    ],
    async submit() {
      await session.signIn(token.value.trim().replace(/^Bearer\s+/i, ""), role);
      toast(`You signed in with ${possessive(session.role ?? "")} token.`);
    },
  });
}

export function enterAsGuest() {
  return session.enterAsGuest().catch((refusal) => toast(explain(refusal)));
}

/** @param {string} player */
function askForName(player) {
  const name = html("input", { name: "display-name", value: session.self?.name, autocomplete: "nickname", dir: "auto", autofocus: true });
  openForm({
    title: "Your account",
    action: "Save the name",
    content: [
      html("p", {}, session.hasPastedToken ? "You play as " : "You play as a guest, under the name ", html("strong", {}, playerLabel(player)), "."),
      html(
        "div",
        { class: "choices" },
        choice("Your page", () => (location.hash = pageLink("player", player))),
        choice("Use a token", () => askForToken()),
        choice("Sign out", askToSignOut),
      ),
      field("Display name", name, "Everyone sees it. Leave it empty to have none."),
    ],
    async submit(_, once) {
      const { world } = session;
      const wanted = name.value.trim();
      await (wanted ? world.setName(player, wanted, once) : world.removeName(player, once));
      // The server tidies a name. If this read fails, the next pulse brings it.
      noteName(player, wanted || undefined);
      await world.player(player).then((self) => session.noteSelf(self), console.warn);
      toast("You are now called ", playerText(displayName(player)), ".");
    },
  });
}

function askToSignOut() {
  const forget = html("input", { type: "checkbox", name: "forget" });
  openForm({
    title: "Sign out",
    action: "Sign out",
    content: [
      html("p", {}, "You are signed in as ", html("strong", {}, callerName()), ". This signs you out in every tab of this browser."),
      session.isStaff && html("div", { class: "choices" }, choice("Use a token with another role", () => askForToken())),
      !session.hasPastedToken && html("p", { class: "quiet" }, "The browser remembers your guest, so you, or whoever uses it next, can come back to your cities."),
      !session.hasPastedToken && html("label", { class: "check" }, forget, "Forget the guest too. Their cities are then out of your reach for good."),
    ],
    async submit() {
      await session.signOut({ forgetGuest: forget.checked });
      toast("You are signed out.");
    },
  });
}

/** A button that leaves its dialog for something else. @param {string} label @param {() => unknown} next */
function choice(label, next) {
  const element = button(label, () => {
    element.closest("dialog")?.close();
    next();
  });
  return element;
}

function callerName() {
  if (session.player) return playerLabel(session.player);
  return session.role ? capitalized(session.role) : "Sign in";
}

function drawBan() {
  const { banned, ban_reason, banned_until } = session.self ?? {};
  const terms = `You are banned${banned_until ? ` until ${moment(banned_until)}` : ""}. You can look around, but you cannot change anything.`;
  setText(byID("ban"), banned ? `${terms}${ban_reason ? ` The reason given: ${ban_reason}` : ""}` : "");
}
