// Reads again and again what no stream tells of: the settings, names, clans and the turn of a period.

import { refresher } from "../refresh.js";
import { whileVisible } from "../timing.js";

const INTERVAL_MS = 2_000;

/**
 * Reads at once and then at intervals, while the tab is shown. The page is not "Live" while that fails.
 * @param {AbortSignal} signal @param {(signal: AbortSignal) => Promise<void>} read @param {(error: unknown) => void} onError
 */
export function poll(signal, read, onError) {
  whileVisible(signal, (visible) => {
    const refresh = refresher(visible, INTERVAL_MS, async () => {
      await read(visible);
      refresh();
    }, onError);
    refresh();
  });
}
