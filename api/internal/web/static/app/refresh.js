// Keeps a part of a page current that has no stream of its own.

import { CadastreError } from "../client.js";
import { freshness } from "./status.js";
import { throttled } from "./timing.js";

const RETRY_MS = 2_000;

/**
 * Like `throttled`, for work that reads. While it fails the page is not "Live", and it is tried again.
 * @param {AbortSignal} signal @param {number} restMs @param {() => Promise<unknown>} read
 * @param {(error: unknown) => void} [onError] Told of each failure.
 */
export function refresher(signal, restMs, read, onError) {
  const report = freshness(signal);
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let retry;
  const refresh = throttled(restMs, async () => {
    clearTimeout(retry);
    if (signal.aborted) return;
    try {
      await read();
      report(true);
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof CadastreError)) console.error(error);
      report(false);
      retry = setTimeout(refresh, RETRY_MS);
      onError?.(error);
    }
  });
  return refresh;
}
