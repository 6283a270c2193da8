// When work runs: only while somebody is looking, and no more often than they can see.

/**
 * Runs `start` each time the tab is shown, with a signal that aborts when it is hidden. A browser
 * allows six connections to a host, so streams in forgotten tabs would starve the one in use.
 * @param {AbortSignal} signal @param {(signal: AbortSignal) => void} start
 */
export function whileVisible(signal, start) {
  let shown = new AbortController();
  const update = () => {
    shown.abort();
    if (document.hidden || signal.aborted) return;
    shown = new AbortController();
    start(shown.signal);
  };
  document.addEventListener("visibilitychange", update, { signal });
  signal.addEventListener("abort", update);
  update();
}

/**
 * Returns a function that runs `work` at once if it is rested, and otherwise once more after the
 * present run and a rest. Any number of calls in between become that one run.
 * @param {number} restMs @param {() => unknown} work
 */
export function throttled(restMs, work) {
  let busy = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (busy) return;
    busy = true;
    try {
      while (wanted) {
        wanted = false;
        await work();
        await pause(restMs);
      }
    } finally {
      busy = false;
    }
  };
}

/** @param {number} ms @returns {Promise<void>} */
export function pause(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
export const prefersStillness = () => reducedMotion.matches;
