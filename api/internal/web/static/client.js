/**
 * The Cadastre client, for browsers and Node 20 or later. It has no dependencies, and a node serves
 * it as one file, so that a game can import it from there or keep a copy.
 *
 * @example
 * import { Cadastre } from "http://127.0.0.1:7400/client.js";
 * const world = new Cadastre({ url: "http://127.0.0.1:7400" });
 * await world.loginAsGuest();
 * const { key } = await world.place("Map", { name: "Oakford" });
 * world.trackStats(() => ({ score: game.score }));
 * @module
 */

export { Cadastre } from "./client/cadastre.js";
export { CadastreError } from "./client/errors.js";
export { parseJSON, stringifyJSON } from "./client/json.js";
export * from "./client/types.js";
