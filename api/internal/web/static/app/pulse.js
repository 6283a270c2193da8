// Asks the node for a sign of life. A stream is as silent when its node hangs, or is cut off from its cluster, as when nothing happens.

import { CadastreError } from "../client.js";
import { session } from "./session.js";
import { freshness } from "./status.js";
import { pause, whileVisible } from "./timing.js";

const BEAT_MS = 2_000;
const PATIENCE_MS = 3_000;
/** Only a round of consensus shows that the node is current, and that is too dear for every beat. */
const BEATS_PER_ROUND = 5;

/**
 * Keeps the page from being "Live" while its node does not answer or has no quorum. The question is the visitor's
 * own player, which also brings news of a ban.
 * @param {AbortSignal} signal @param {(error: unknown) => void} onRefusal
 */
export function takePulse(signal, onRefusal) {
  const report = freshness(signal, { untried: true });
  whileVisible(signal, async (visible) => {
    let beat = 0;
    visible.addEventListener("abort", () => report(false)); // A hidden tab follows nothing.
    while (!visible.aborted) {
      const query = { limit: 1, consistency: beat % BEATS_PER_ROUND === 0 ? "linearizable" : undefined };
      const path = `/v1/players/${encodeURIComponent(session.player ?? "nobody")}`;
      try {
        const player = await session.world.request("GET", path, { query, signal: AbortSignal.any([visible, AbortSignal.timeout(PATIENCE_MS)]) });
        if (visible.aborted) return;
        session.noteSelf(player);
        report(true);
        beat++; // So a round that fails is tried again.
      } catch (error) {
        if (visible.aborted) return;
        if (error instanceof CadastreError && !error.temporary) return onRefusal(error);
        report(false);
      }
      await pause(BEAT_MS);
    }
  });
}
