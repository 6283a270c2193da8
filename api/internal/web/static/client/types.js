// The types of the client's arguments and results.

/** @import { CadastreError } from "./errors.js" */

/**
 * @typedef {Record<string, any>} Data A JSON object. Whole numbers beyond 2^53 are bigints.
 * @typedef {{read?: string[], write?: string[], manage?: string[]}} ACL
 * @typedef {{name: string, data?: Data, private?: Data, acl?: ACL, owner?: string}} NewCity
 * @typedef {{seq: number, key: string}} Written
 * @typedef {{key: string, x: number, y: number, cities?: number, free?: number, owner?: string | null,
 *   name?: string | null}} Cell A region or country with its counts, or a city with its owner and name.
 * @typedef {{key: string, version: number, etag: string, seq: number}} Stamp `seq` is when it was read.
 * @typedef {Stamp & {level: "world" | "region" | "country", width: number, height: number, cities: number,
 *   free: number, cells: Cell[]}} MapView
 * @typedef {Stamp & {level: "city", position: {x: number, y: number}, owner: string | null, name: string | null,
 *   data: Data | null, private?: Data, acl?: ACL, erased?: boolean}} CityView
 * @typedef {{seq: number, time: string, type: string, key: string, owner: string | null, from?: string | null,
 *   name?: string | null, data?: Data | null}} Change
 * @typedef {{x: number, y: number, width: number, height: number}} Rectangle Of global positions.
 * @typedef {Pick<CityView, "key" | "position" | "owner" | "name" | "erased"> & {data?: Data | null}} AreaCity
 * @typedef {Change & Pick<CityView, "position">} AreaChange
 * @typedef {Pick<Change, "seq" | "time" | "type"> & Partial<AreaChange> & {collection?: string, private?: Data | null,
 *   acl?: ACL, clan?: string, player?: string, leader?: string | null}} PlayerChange
 *   Of a city, a record (with `collection`) or a place in a clan (with `clan`).
 * @typedef {{collection: string, key: string, version: number, owner: string | null, data: Data | null, acl?: ACL,
 *   erased?: boolean}} GameRecord
 * @typedef {{data: Data, owner?: string | null, acl?: ACL}} RecordContent An owner or ACL that is left out stays.
 * @typedef {{prefix?: string, owner?: string, reverse?: boolean, after?: string, limit?: number}} RecordRange
 * @typedef {{op: "place" | "edit" | "remove" | "transfer" | "stats" | "put" | "patch" | "delete"} & Data} Command
 * @typedef {{after?: number, limit?: number, key?: string, player?: string, type?: string, collection?: string,
 *   record?: string, batch?: string}} EventFilter
 * @typedef {{seq: number, players: number, totals: Record<string, string>, derived: Record<string, number>}} Stats
 * @typedef {{rank: number, player: string, name?: string, value: string}} LeaderboardEntry
 * @typedef {{period?: string, of?: "players" | "clans", around?: string, after?: string, limit?: number}} RankingsQuery
 * @typedef {{rank: number, player?: string, name?: string, clan?: string, value: string}} RankingEntry
 * @typedef {{stat: string, period?: string, entries: RankingEntry[], next?: string}} Rankings
 * @typedef {{time: string, total: string, players: number}} SeriesPoint
 * @typedef {{id: string, name?: string, clan: string | null, banned: boolean, ban_reason?: string, banned_until?: string,
 *   cities: string[], cities_hidden?: boolean, next?: string, stats: Record<string, string>}} Player
 * @typedef {{provider: string, idToken: string}} Credentials `provider` is a name in the setting `logins`.
 * @typedef {{batch: string, ok: boolean, code?: string, detail?: string}} ScriptOutcome
 * @typedef {Record<string, number | bigint | string | boolean>} Counters
 * @typedef {Pick<Storage, "getItem" | "setItem">} Store
 * @typedef {Record<string, string | number | boolean | undefined>} Query
 * @typedef {{signal?: AbortSignal}} Cancel
 * @typedef {Cancel & {at?: number | string}} ReadOptions `at` is an event's number or an RFC 3339 time, for auditors.
 * @typedef {Cancel & {ifMatch?: string, ifAbsent?: boolean, idempotencyKey?: string | null}} WriteOptions
 *   `ifMatch` is a view's `etag`, and with `ifAbsent` a write only creates. The idempotency key is random unless
 *   given; null sends none.
 * @typedef {WriteOptions & {query?: Query, body?: unknown, fresh?: boolean, patient?: boolean}} RequestOptions
 *   With `fresh` a POST waits, as a read does, until its node has all that this client has seen.
 *   With `patient` a try has no time limit.
 * @typedef {Cancel & {onStatus?: (status: "live" | "reconnecting") => void,
 *   onError?: (error: CadastreError) => void}} WatchOptions `onError` is called when a watch ends for good.
 */

/**
 * @typedef {object} TrackerOptions
 * @property {number} [intervalMs] 5,000 by default.
 * @property {string} [name] Tells apart several trackers of one player.
 * @property {boolean} [absolute] Sets the player's stats to the counters, for a save that moves between devices.
 *   Otherwise the counters are added to whatever other devices, trackers and servers have given the player.
 * @property {Counters} [baseline] What the server has already counted, used when storage holds nothing. Zero by default.
 *   The player's present stats as a baseline mean `absolute`.
 * @property {(error: unknown) => void} [onError] Told of each failure. The tracker carries on.
 */

export {};
