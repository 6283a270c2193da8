// Follows a stream from a cursor, so that a lost connection neither drops nor repeats anything.

import { deliver } from "./errors.js";
/** @import { Connection } from "./connection.js" */
/** @import { Data, WatchOptions } from "./types.js" */

/**
 * Reads a view, and follows a stream from there.
 * @param {Connection} connection @param {string} viewPath @param {string} streamPath
 * @param {WatchOptions & {onView?: (view: any) => void, onChange: (change: any) => void}} options
 * @param {(body: any, headers: Headers) => unknown} viewOf
 */
export function followChanges(connection, viewPath, streamPath, options, viewOf) {
  let cursor = "";
  return connection.watch(options, async (signal, onOpen) => {
    if (!cursor) {
      const { body, headers } = await connection.snapshot(viewPath, signal);
      signal.throwIfAborted();
      cursor = `${headers.get("Cadastre-Epoch")}-${headers.get("Cadastre-Seq")}`;
      deliver(options.onView, viewOf(body, headers));
    }
    for await (const { event, data, id } of connection.stream(streamPath, cursor, signal, onOpen)) {
      if (event === "reset") {
        cursor = "";
        return;
      }
      cursor = id || cursor;
      if (!data) continue;
      connection.note(data.seq);
      deliver(options.onChange, data);
    }
  });
}

/**
 * Follows a stream of events. With an empty cursor it starts now.
 * @param {Connection} connection @param {string} streamPath @param {string} cursor
 * @param {WatchOptions & {onEvent: (event: Data) => void, onReset?: () => void}} options
 */
export function followEvents(connection, streamPath, cursor, options) {
  return connection.watch(options, async (signal, onOpen) => {
    for await (const { event, data, id } of connection.stream(streamPath, cursor, signal, onOpen)) {
      cursor = id || cursor;
      if (event === "reset") deliver(options.onReset, undefined);
      else if (data) {
        connection.note(data.seq);
        deliver(options.onEvent, data);
      }
    }
  });
}
