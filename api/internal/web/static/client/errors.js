// The client's one kind of error, and how a game's callbacks are called.

/** A refusal by the server, or the failure to reach it (`status` 0, `code` "unreachable"). */
export class CadastreError extends Error {
  /** Whether the write may have been applied all the same. If so, repeat it with `idempotencyKey`. */
  maybeApplied = false;
  /** @type {string | undefined} */
  idempotencyKey;
  /** How long the server asked the client to wait. */
  retryAfterMs = 0;

  /** @param {number} status @param {string} code @param {string} detail @param {ErrorOptions} [options] */
  constructor(status, code, detail, options) {
    super(detail, options);
    this.name = "CadastreError";
    this.status = status;
    this.code = code;
  }

  /** Whether the same request may succeed later. */
  get temporary() {
    return (this.status === 0 && this.code !== "closed") || this.status === 408 || this.status === 429 || this.status >= 500;
  }
}

/** @param {unknown} cause @returns {never} */
export function unreachable(cause) {
  throw new CadastreError(0, "unreachable", "the server did not answer", { cause });
}

/**
 * Calls the game's own code. What it throws is logged, and must not end a stream or a tracker.
 * @template T @param {((value: T) => void) | undefined} callback @param {T} value
 */
export function deliver(callback, value) {
  try {
    callback?.(value);
  } catch (error) {
    console.error(error);
  }
}
