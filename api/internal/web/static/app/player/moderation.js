// The forms with which a moderator bans, renames and revokes.

import { field, openForm } from "../dialog.js";
import { html } from "../dom.js";
import { moment } from "../format.js";
import { displayName } from "../names.js";
import { session } from "../session.js";
import { toast } from "../status.js";
/** @import { Player } from "../../client.js" */
/** @import { Poller } from "../polling.js" */

const HOUR_MS = 3_600_000;
const BAN_HOURS = { "For an hour": 1, "For a day": 24, "For a week": 7 * 24, "For 30 days": 30 * 24 };

/** @param {Player} player @param {Poller} poller */
export function askToBan({ id, banned, ban_reason, banned_until }, poller) {
  const name = displayName(id);
  const reason = html("textarea", { name: "reason", class: "prose", rows: 3, required: true, maxlength: 1_000 }, ban_reason);
  // Each choice is a fixed time, so that a second try sends what the first did.
  const ends = [
    ...(banned_until ? [[`Until ${moment(banned_until)}`, banned_until]] : []),
    ["Until it is lifted", ""],
    ...Object.entries(BAN_HOURS).map(([label, hours]) => [label, new Date(Date.now() + hours * HOUR_MS).toISOString()]),
  ];
  const until = html("select", { name: "until" }, ...ends.map(([label, value]) => html("option", { value }, label)));
  openForm({
    title: banned ? `Change the ban of ${name}` : `Ban ${name}`,
    action: banned ? "Change the ban" : "Ban the player",
    dangerous: true,
    content: [
      html("p", {}, "While banned they cannot write, their timers wait, and their stats leave every total and board. A clan that they lead passes on for good."),
      field("Reason", reason, "The player and staff can read it."),
      field("How long", until),
    ],
    async submit(_, once) {
      if (!reason.value.trim()) throw new Error("Give a reason.");
      await session.world.ban(id, { reason: reason.value.trim(), until: until.value || undefined }, once);
      announce(banned ? "The ban is changed." : `${name} is banned.`, poller);
    },
  });
}

/** @param {Player} player @param {Poller} poller */
export function askToLiftBan({ id }, poller) {
  openForm({
    title: `Lift the ban of ${displayName(id)}`,
    action: "Lift the ban",
    content: [html("p", {}, "They can write again, their stats return to the totals and boards, and their timers that fell due run at once.")],
    async submit(_, once) {
      await session.world.unban(id, once);
      announce("The ban is lifted.", poller);
    },
  });
}

/** @param {Player} player @param {Poller} poller */
export function askToRename({ id, name }, poller) {
  const input = html("input", { name: "name", value: name, autocomplete: "off" });
  openForm({
    title: `Rename ${displayName(id)}`,
    action: "Save the name",
    content: [field("Name", input, "Up to 64 characters, and no other player’s. Leave it empty to take the name away.")],
    async submit(_, once) {
      const wanted = input.value.trim();
      await (wanted ? session.world.setName(id, wanted, once) : session.world.removeName(id, once));
      announce(wanted ? "The name is saved." : "The name is taken away.", poller);
    },
  });
}

/** @param {Player} player @param {Poller} poller */
export function askToRevoke({ id }, poller) {
  const device = html("input", { name: "device", type: "checkbox" });
  openForm({
    title: `Revoke the tokens of ${displayName(id)}`,
    action: "Revoke them",
    dangerous: true,
    content: [
      html("p", {}, "All their tokens stop working, which signs them out everywhere. They can sign in again: to keep them out, ban them."),
      id.startsWith("guest:") && choice("Also retire the device secret", device, "For a stolen one. It is for good: without a linked login, the guest cannot come back."),
    ],
    async submit(_, once) {
      await session.world.revoke(id, { ...once, device: device.checked || undefined });
      announce(device.checked ? "The tokens are revoked, and the device secret is retired." : "The tokens are revoked.", poller);
    },
  });
}

/** @param {string} label @param {HTMLInputElement} checkbox @param {string} hint */
export function choice(label, checkbox, hint) {
  return html("label", { class: "choice" }, checkbox, html("span", {}, label), html("small", {}, hint));
}

/** @param {string} outcome @param {Poller} poller */
function announce(outcome, poller) {
  toast(outcome);
  poller.refresh();
}
