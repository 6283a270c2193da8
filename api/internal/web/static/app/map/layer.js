// One zoom level of the board: a grid of cells, and how each cell looks and reads.

import { fill, html, playerText, svg } from "../dom.js";
import { cityName, compact, counted, percent, whole } from "../format.js";
import { displayName } from "../names.js";
import { session } from "../session.js";
import { COUNTRY_DEPTH, SPOT_DEPTH, keyOf, titleOf } from "./grid.js";
import { shadeOf } from "./legend.js";
import { SIDE } from "./relief.js";

/**
 * @typedef {import("./grid.js").Path} Path
 * @typedef {import("../../client.js").Cell} Cell
 * @typedef {import("./previews.js").Picture} Picture
 * @typedef {{element: HTMLElement, path: Path, key: string, heading: string, detail: string, look: string,
 *   picture?: Picture, holder?: string}} Tile `holder` is a city's owner, unless that is the visitor.
 */

/** How many spots across the closest zoom shows. */
const CLOSE_UP = 5;
const OWNER_COLORS = 8;
const TOWN_SHAPES = 3;

export class Layer {
  /** @type {Map<string, Tile>} */
  tiles = new Map();

  /** @param {import("./grid.js").Grid} grid @param {Path} path */
  constructor(grid, path) {
    const map = path.slice(0, COUNTRY_DEPTH);
    const [columns, rows] = [0, 1].map((axis) => visibleRange(grid.sizes[map.length][axis], path[COUNTRY_DEPTH]?.[axis]));
    const corner = grid.rectangle([...map, [columns[0], rows[0]]]);
    this.path = path;
    this.key = keyOf(path);
    this.columns = columns;
    this.rows = rows;
    this.rectangle = { ...corner, width: corner.width * columns.length, height: corner.height * rows.length };
    this.element = html(
      "div",
      { class: "layer", role: "grid", "aria-label": grid.title(path), "aria-describedby": "board-help", "data-depth": path.length, "data-key": this.key },
      ...rows.map((y) => html("div", { role: "row" }, ...columns.map((x) => this.#addTile([...map, [x, y]])))),
    );
    this.element.style.setProperty("--columns", String(columns.length));
    this.element.style.setProperty("--rows", String(rows.length));
  }

  /** Touches only the cells that have changed. @param {import("./model.js").MapModel | undefined} model @param {import("./previews.js").Previews} previews */
  paint(model, previews) {
    const me = session.player;
    for (const tile of this.tiles.values()) {
      const cell = model?.cells.get(tile.key);
      if (!model) paintUnknown(tile);
      else if (model.depth === COUNTRY_DEPTH) paintSpot(tile, cell, me);
      else if (cell) paintArea(tile, cell, previews.picture(cell));
      else paintUnknown(tile); // Before its first city, a world may have had a smaller grid.
    }
  }

  /** @param {EventTarget | null} target */
  tileAt(target) {
    const cell = target instanceof Element ? target.closest(".cell") : null;
    return this.tiles.get(cell?.getAttribute("data-key") ?? "");
  }

  /** @param {Path} path */
  #addTile(path) {
    const key = keyOf(path);
    const selected = this.path.length === SPOT_DEPTH ? String(key === this.key) : undefined;
    const element = html("div", { class: "cell", role: "gridcell", tabindex: -1, "data-key": key, "aria-selected": selected });
    this.tiles.set(key, { element, path, key, heading: "", detail: "", look: "" });
    return element;
  }
}

/** A whole axis, or the part of it around a chosen spot. @param {number} size @param {number} [center] */
function visibleRange(size, center) {
  const length = center === undefined ? size : Math.min(size, CLOSE_UP);
  const first = Math.max(0, Math.min(size - length, (center ?? 0) - Math.floor(length / 2)));
  return Array.from({ length }, (_, index) => first + index);
}

/** @param {Tile} tile */
function paintUnknown(tile) {
  if (!restyle(tile, "unknown")) return;
  describe(tile, titleOf(tile.path), "Not loaded");
  for (const name of ["shade", "kind", "color"]) delete tile.element.dataset[name];
  fill(tile.element);
}

/** @param {Tile} tile @param {Cell} cell @param {Picture | undefined} picture */
function paintArea(tile, { cities = 0, free = 0 }, picture) {
  if (!restyle(tile, String(cities)) && picture === tile.picture) return;
  tile.picture = picture;
  const settled = cities ? `${counted(cities, "city", "cities")} (${percent(cities / (cities + free))})` : "No cities";
  describe(tile, titleOf(tile.path), `${settled}, ${whole(free)} free`);
  tile.element.dataset.shade = String(shadeOf(cities, free));
  fill(
    tile.element,
    picture && drawing(picture),
    html("span", { class: "free", "data-short": compact(free) }, html("span", {}, whole(free))),
  );
}

/** @param {Picture} picture */
function drawing({ contours, marks }) {
  return svg(
    "svg",
    { viewBox: `0 0 ${SIDE} ${SIDE}`, preserveAspectRatio: "none", "aria-hidden": "true" },
    ...contours.map(({ land }) => svg("path", { class: "land", d: land })),
    ...contours.map(({ edge }) => svg("path", { class: "edge", d: edge })),
    marks && svg("path", { class: "marks", d: marks }),
  );
}

/** @param {Tile} tile @param {Cell | undefined} city @param {string | undefined} me */
function paintSpot(tile, city, me) {
  const kind = kindOf(city, me);
  const holder = kind === "owned" ? (city?.owner ?? undefined) : undefined;
  if (!restyle(tile, JSON.stringify([kind, holder, displayName(holder), city?.name, session.mapIsHidden]))) return;
  const { element, path } = tile;
  element.dataset.kind = kind;
  if (!city) {
    describe(tile, titleOf(path), session.mapIsHidden ? "Out of sight" : "Free");
    return fill(element);
  }
  describe(tile, cityName(city.name), holder ? `Held by ${displayName(holder)}` : kind === "mine" ? "Yours" : "No owner", holder);
  element.dataset.color = colorOf(city.owner ?? "");
  const town = html("span", { class: "town", "data-shape": hash(tile.key) % TOWN_SHAPES });
  fill(element, town, html("span", { class: "name" }, playerText(cityName(city.name))));
}

/** The value of `data-color` for a player's cities. @param {string} owner */
export function colorOf(owner) {
  return String(hash(owner) % OWNER_COLORS);
}

/** @param {Cell | undefined} city @param {string | undefined} me */
function kindOf(city, me) {
  if (!city) return "free";
  if (!city.owner) return "ownerless";
  return city.owner === me ? "mine" : "owned";
}

/** Says whether the look is new. @param {Tile} tile @param {string} look */
function restyle(tile, look) {
  const changed = tile.look !== look;
  tile.look = look;
  return changed;
}

/** @param {Tile} tile @param {string} heading @param {string} detail @param {string} [holder] */
function describe(tile, heading, detail, holder) {
  Object.assign(tile, { heading, detail, holder });
  tile.element.ariaLabel = `${heading}. ${detail}`;
}

/** @param {string} text */
function hash(text) {
  return [...text].reduce((sum, character) => Math.imul(sum ^ (character.codePointAt(0) ?? 0), 16777619), 2166136261) >>> 8;
}
