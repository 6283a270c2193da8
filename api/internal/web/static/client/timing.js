// Pauses between tries.

export const LONGEST_PAUSE_MS = 5_000;

/** Doubles with each failure, with jitter so that a crowd does not return at once. @param {number} failures */
export function backoff(failures) {
  return Math.min(LONGEST_PAUSE_MS, 125 * 2 ** failures) * (0.5 + Math.random() / 2);
}

/** Ends early when the signal aborts. @param {number} ms @param {AbortSignal} [signal] @returns {Promise<void>} */
export function sleep(ms, signal) {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    signal?.addEventListener("abort", wake);
  });
}
