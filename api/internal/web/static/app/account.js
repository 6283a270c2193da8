// The masthead's account button, and the forms behind it.

import { field, openForm } from "./dialog.js";
import { fill, html, playerText } from "./dom.js";
import { capitalized, playerName } from "./format.js";
import { icon } from "./icons.js";
import { session } from "./session.js";

export function accountButton() {
  const element = html("button", {
    type: "button",
    id: "account",
    class: "button account",
    click: () => (session.hasPastedToken ? askToSignOut() : askForToken("auditor")),
  });
  const draw = () => fill(element, icon("person"), html("span", {}, playerText(callerName())));
  session.addEventListener("guest", draw);
  session.addEventListener("switch", draw);
  draw();
  return element;
}

/** @param {string} role The role that the example asks for. */
export function askForToken(role) {
  const token = html("input", { name: "token", type: "password", required: true, autocomplete: "off" });
  openForm({
    title: "Sign in with a token",
    action: "Sign in",
    content: [
      html("p", {}, "An auditor’s or a moderator’s token opens the history, and an admin’s the cluster too. You need none to play. Print one where the server runs:"),
      html("pre", {}, `cadastre token --role ${role}`),
      html("p", { class: "quiet" }, "Add ", html("code", {}, "--data cadastre-demo"), " for the demo, or the directory that the server was given."),
      field("Token", token, "It is kept in this tab until you close it."),
    ],
    submit: () => session.signIn(token.value.trim()),
  });
}

function askToSignOut() {
  openForm({
    title: "Sign out",
    action: "Sign out",
    content: [html("p", {}, "You are signed in as ", playerText(callerName()), ". Signing out makes this tab forget the token.")],
    submit: () => session.signOut(),
  });
}

function callerName() {
  if (session.player) return playerName(session.player);
  return session.role ? capitalized(session.role) : "Sign in";
}
