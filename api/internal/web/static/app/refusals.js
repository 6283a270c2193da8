// The API's refusals in a player's words.

import { CadastreError } from "../client.js";
import { capitalized } from "./format.js";

/** @type {[code: string, words: string, detail?: RegExp][]} The first that fits is used. */
const WORDS = [
  ["unreachable", "The server does not answer. Check your connection and try again."],
  ["unavailable", "The world cannot answer right now, and nothing was changed. Try again in a moment."],
  ["closed", "You signed in or out meanwhile. Try again."],
  ["paused", "The world is paused for maintenance, and nothing was changed. Try again later."],
  ["disk_full", "The server has run out of space, and nothing was changed. Try again later."],
  ["internal", "Something went wrong on the server. Try again in a moment."],
  ["rate_limited", "That was too fast for this world. Wait a moment and try again."],
  ["spot_taken", "Someone was faster: this spot has just been taken."],
  ["map_full", "No free spot is left here."],
  ["city_limit", "That would be more cities than a player may hold in this world."],
  ["version_mismatch", "Someone was faster: this has just changed. Look at it again first."],
  ["name_taken", "Another player has that name. Choose a different one."],
  ["device_retired", "This browser can no longer sign in as its guest."],
  ["forbidden", "You are banned, so you cannot change anything in this world.", /^player .* is banned$/],
  ["forbidden", "This world takes no guests.", /^this world has guests off/],
  ["forbidden", "This world does not let players do that.", /^this world's player_writes/],
  ["forbidden", "That is not yours to change. It may have changed hands.", / lacks the right /],
  ["forbidden", "The token that you signed in with does not allow that.", /^this needs the role|^the role \w+ may not/],
  ["unauthenticated", "The token has expired.", /^the token has expired/],
  ["unauthenticated", "The token has been revoked.", /^the token was revoked|^the token was signed with the secret that/],
  ["unauthenticated", "The token is not one of this world’s, or a part of it is missing.", /^the token was not signed/],
  ["unauthenticated", "Sign in to see this.", /needs a token|needs the header/],
];

/** Words an error for the visitor. Where the API's own words are about what was typed, they are kept. @param {unknown} error */
export function explain(error) {
  if (!(error instanceof CadastreError)) return error instanceof Error ? error.message : String(error);
  if (error.maybeApplied) return "The server did not answer, so this may or may not have happened. Check before you try again.";
  const code = error.code === "http_error" && error.temporary ? "unreachable" : error.code;
  const fitting = WORDS.find(([known, , detail]) => known === code && (detail?.test(error.message) ?? true));
  return fitting?.[1] ?? capitalized(error.message).replace(/\.?$/, ".");
}
