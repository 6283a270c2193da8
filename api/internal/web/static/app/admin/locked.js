// What stands in for an admin's page until an admin signs in.

import { askForToken } from "../account.js";
import { button, messageState } from "../states.js";
import { showConnection } from "../status.js";

/** @param {string} title @param {string} text @returns {import("../main.js").Page} */
export function adminsOnly(title, text) {
  showConnection("idle");
  return { element: messageState("lock", title, text, button("Use an admin token", () => askForToken("admin"), "primary")) };
}
