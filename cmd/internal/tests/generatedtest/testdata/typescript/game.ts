// What a game must be able to write with the generated types.

import type { components, operations } from "./generated";

type Schemas = components["schemas"];
type CityPatch = operations["editCity"]["requestBody"]["content"]["application/json"];
type Commands = operations["runCommands"]["requestBody"]["content"]["application/json"];

export const placement: Schemas["Placement"] = { name: "Oakford", data: { walls: 2 } };
export const rename: CityPatch = { name: "Ashford" };
export const demolish: CityPatch = { data: { walls: null } };
export const oneSetting: Schemas["SettingsPatch"] = { paused: true };
export const reset: Schemas["SettingsPatch"] = { guests: null, stats: { gold: null } };
export const commands: Commands = { commands: [{ op: "place", key: "Map", name: "Elm" }] };
export const walls = (city: Schemas["City"]): unknown => city.data?.walls;
export const placed = (event: Schemas["LoggedEvent"]): string | undefined => (event.type === "city_placed" ? event.key : undefined);

// @ts-expect-error A city has a name.
export const nameless: Schemas["Placement"] = {};
