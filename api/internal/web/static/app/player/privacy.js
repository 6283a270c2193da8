// An admin's export and erasure of a player.

import { CadastreError } from "../../client.js";
import { field, openForm } from "../dialog.js";
import { facts, fill, html, playerText } from "../dom.js";
import { displayName } from "../names.js";
import { session } from "../session.js";
import { button, explain } from "../states.js";
import { lastingToast, toast } from "../status.js";
import { choice } from "./moderation.js";
import { countOf, MOST_COUNTED, playerPath, readPlayer } from "./reads.js";

const CONFIRMATION = "erase";
/** How long the browser gets to start saving a file. */
const SAVING_MS = 60_000;

/** @param {string} id */
export function exportButton(id) {
  const element = button("Export", async () => {
    if (element.ariaDisabled) return;
    element.ariaDisabled = "true";
    try {
      const href = URL.createObjectURL(await readExport(id));
      html("a", { href, download: `player-${id}.jsonl` }).click();
      setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
      toast("The export is in your downloads.");
    } catch (error) {
      lastingToast(`The export failed. ${explain(error)}`);
    }
    element.ariaDisabled = null;
  });
  return element;
}

/** Takes the bytes as they come, since the client would parse them and round long fractions. @param {string} id */
async function readExport(id) {
  const url = new URL(`../..${playerPath(id, "export")}?consistency=linearizable`, import.meta.url);
  const unreachable = () => Promise.reject(new CadastreError(0, "unreachable", "the server did not answer"));
  const response = await fetch(url, { headers: { Authorization: `Bearer ${session.world.token}` }, cache: "no-store" }).catch(unreachable);
  if (response.ok) return response.blob().catch(unreachable);
  const { code, detail } = await response.json().catch(unreachable);
  throw new CadastreError(response.status, code, detail);
}

/** @param {import("../../client.js").Player} player @param {import("../polling.js").Poller} poller */
export function askToErase({ id }, poller) {
  const name = displayName(id);
  const losses = html("div", { class: "stack losses" }, html("p", { class: "quiet" }, "Counting what goes…"));
  const everything = html("input", { name: "everything", type: "checkbox" });
  const confirmation = html("input", { name: "confirmation", required: true, autofocus: true, autocomplete: "off", autocapitalize: "off" });
  lossesOf(id, poller.signal).then(
    (counted) => fill(losses, ...counted),
    (error) => fill(losses, html("p", { class: "problem" }, `Their cities, records, timers and name go, but could not be counted. ${explain(error)}`)),
  );
  openForm({
    title: `Erase ${name}`,
    action: "Erase for good",
    dangerous: true,
    content: [
      html("p", {}, "This cannot be undone. The player ", html("strong", {}, playerText(id)), " loses all their text in the history, the reason of any ban, the lead of a clan, and:"),
      losses,
      choice("Erase everything", everything, "Also their stats and ranks, clan membership, list of buddies, logins and tokens."),
      html("p", { class: "quiet" }, "Their id stays in the history, with what they did and when. So do a ban, text that others own, and older backups."),
      field(`Type “${CONFIRMATION}” to confirm`, confirmation),
    ],
    async submit(_, once) {
      if (confirmation.value.trim().toLowerCase() !== CONFIRMATION) throw new Error(`Nothing was erased. Type “${CONFIRMATION}” to confirm.`);
      const { on_erase } = await session.world.erase(id, { ...once, everything: everything.checked });
      if (on_erase?.ok === false) lastingToast(`${name} is erased, but the script ${on_erase.batch} failed: ${on_erase.detail ?? on_erase.code}`);
      else toast(`${name} is erased.`);
      poller.refresh();
    },
  });
}

/** @param {string} id @param {AbortSignal} signal */
async function lossesOf(id, signal) {
  const limit = MOST_COUNTED;
  const [player, owned, waiting, { on_erase }] = await Promise.all([
    readPlayer(id, { limit }, signal),
    session.world.request("GET", playerPath(id, "records"), { query: { limit }, signal }),
    session.world.request("GET", "/v1/timers", { query: { player: id, limit }, signal }),
    session.settings(signal),
  ]);
  return [
    facts([
      ["Name", player.name ?? "None"],
      ["Cities", countOf(player.cities, player.next)],
      ["Records", countOf(owned.records, owned.next)],
      ["Timers", countOf(waiting.timers, waiting.next)],
    ]),
    on_erase && html("p", { class: "quiet" }, "The script ", html("strong", {}, playerText(on_erase)), " runs for them first."),
  ];
}
