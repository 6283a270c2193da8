// The map itself: it shows one layer, and turns clicks, the wheel and keys into moves.

import { fill, html, playerText } from "../dom.js";
import { playerLabel } from "../names.js";
import { SPOT_DEPTH, keyOf, pathOf } from "./grid.js";
import { Layer } from "./layer.js";
import { fly, ripple } from "./motion.js";
import { veil } from "./veil.js";

/** @typedef {import("./grid.js").Path} Path @typedef {import("./layer.js").Tile} Tile */

/** @type {Map<string, import("./grid.js").Pair>} */
const ARROWS = new Map([["ArrowUp", [0, -1]], ["ArrowDown", [0, 1]], ["ArrowLeft", [-1, 0]], ["ArrowRight", [1, 0]]]);
const ZOOM_IN_KEYS = ["Enter", " ", "+", "="];
const ZOOM_OUT_KEYS = ["Escape", "Backspace", "-"];
/** A touchpad sends a long tail of wheel events for one gesture. */
const WHEEL_REST_MS = 450;
const MOST_RULER_MARKS = 20;
const MOST_RIPPLES = 12;

export class Board {
  #grid;
  #go;
  /** @type {Layer | undefined} */
  #layer;
  /** @type {Tile | undefined} The one cell that Tab stops at. */
  #cursor;
  /** @type {Path | undefined} Where the cursor belongs on the next layer. */
  #nextCursor;
  /** @type {Tile | undefined} The cell whose tooltip is shown. */
  #explained;
  #lastWheel = -Infinity;
  #top = html("div", { class: "ruler top", "aria-hidden": "true" });
  #left = html("div", { class: "ruler left", "aria-hidden": "true" });
  #ripples = html("div", { class: "ripples" });
  #tooltip = html("div", { class: "tooltip", hidden: true, "aria-hidden": "true" });
  #viewport = html("div", { class: "viewport" }, this.#ripples);
  veil = veil();
  element = html("div", { class: "board" }, this.#top, this.#left, this.#viewport, this.veil.element, this.#tooltip);

  /** @param {import("./grid.js").Grid} grid @param {(path: Path) => void} go */
  constructor(grid, go) {
    this.#grid = grid;
    this.#go = go;
    const viewport = this.#viewport;
    viewport.addEventListener("click", (event) => this.#enter(this.#layer?.tileAt(event.target)));
    viewport.addEventListener("keydown", (event) => this.#onKey(event));
    viewport.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
    viewport.addEventListener("pointerover", (event) => event.pointerType === "touch" || this.#explain(this.#layer?.tileAt(event.target)));
    viewport.addEventListener("pointerleave", () => this.#explain());
    viewport.addEventListener("focusout", () => this.#explain());
    new MutationObserver(() => this.#onTooltipText()).observe(this.#tooltip, { subtree: true, childList: true });
  }

  /**
   * Turns to a place at once. Its cells are blank until there is a model.
   * @param {Path} path @param {import("./model.js").MapModel | undefined} model @param {import("./previews.js").Previews} previews
   */
  show(path, model, previews) {
    const old = this.#layer;
    const layer = old?.key === keyOf(path) ? old : new Layer(this.#grid, path);
    layer.paint(model, previews);
    if (layer === old) return this.#explain(this.#explained);

    const hadFocus = this.#viewport.contains(document.activeElement);
    this.#layer = layer;
    this.#ripples.before(layer.element);
    fill(this.#ripples);
    this.#explain();
    this.#frame(layer);
    this.#moveCursor(this.#startingTile(layer, old?.path ?? []), hadFocus);
    if (old) fly(old, layer);
  }

  /** @param {string} cityKey */
  highlight(cityKey) {
    if (this.#layer && this.#ripples.childElementCount < MOST_RIPPLES) {
      ripple(this.#ripples, this.#layer.rectangle, this.#grid.rectangle(pathOf(cityKey)));
    }
  }

  zoomIn() {
    this.#enter(this.#cursor);
  }

  /** Says whether there was anywhere to go. */
  zoomOut() {
    const above = this.#layer && this.#grid.ancestors(this.#layer.path).at(-1);
    if (above) this.#go(above);
    return Boolean(above);
  }

  /** @param {Tile} [tile] */
  #enter(tile) {
    if (tile) this.#go(tile.path);
  }

  /** Where the visitor was heading or came from, or else the middle. @param {Layer} layer @param {Path} origin */
  #startingTile(layer, origin) {
    const tiles = [...layer.tiles.values()];
    const wanted = layer.path.length === SPOT_DEPTH ? layer.path : (this.#nextCursor ?? origin);
    this.#nextCursor = undefined;
    const middle = (layer.rows.length >> 1) * layer.columns.length + (layer.columns.length >> 1);
    return layer.tiles.get(keyOf(wanted.slice(0, tiles[0].path.length))) ?? tiles[middle];
  }

  /** Shapes the board and numbers its edges. @param {Layer} layer */
  #frame({ columns, rows }) {
    this.element.style.setProperty("--aspect", String(Math.max(0.5, Math.min(2.5, columns.length / rows.length))));
    /** @param {number[]} numbers */
    const marks = (numbers) => {
      const every = Math.ceil(numbers.length / MOST_RULER_MARKS);
      return numbers.map((number) => html("span", {}, number % every === 0 && String(number)));
    };
    fill(this.#top, ...marks(columns));
    fill(this.#left, ...marks(rows));
  }

  /** @param {Tile} tile @param {boolean} focus */
  #moveCursor(tile, focus) {
    if (this.#cursor) this.#cursor.element.tabIndex = -1;
    this.#cursor = tile;
    tile.element.tabIndex = 0;
    if (focus) tile.element.focus({ preventScroll: true });
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const tile = this.#layer?.tileAt(event.target);
    const arrow = ARROWS.get(event.key);
    if (!tile || event.altKey || event.ctrlKey || event.metaKey) return;
    if (arrow) this.#step(this.#grid.neighbor(tile.path, arrow));
    else if (ZOOM_IN_KEYS.includes(event.key)) this.#enter(tile);
    else if (ZOOM_OUT_KEYS.includes(event.key)) this.zoomOut();
    else return;
    event.preventDefault();
  }

  /** Moves the cursor, and over the edge moves the map. @param {Path | null} path */
  #step(path) {
    if (!path || !this.#layer) return;
    const tile = this.#layer.tiles.get(keyOf(path));
    if (tile) {
      this.#moveCursor(tile, true);
      this.#explain(tile);
    } else {
      this.#nextCursor = path;
      this.#go(path.slice(0, this.#layer.path.length));
    }
  }

  /** @param {WheelEvent} event */
  #onWheel(event) {
    if (Math.abs(event.deltaY) <= Math.abs(event.deltaX)) return;
    if (event.timeStamp - this.#lastWheel > WHEEL_REST_MS) {
      if (event.deltaY < 0) this.#enter(this.#layer?.tileAt(event.target));
      else if (!this.zoomOut()) return; // Past the top map, the wheel scrolls the page.
      this.#lastWheel = event.timeStamp;
    }
    event.preventDefault();
  }

  /** Shows a tile's tooltip, or none. @param {Tile} [tile] */
  #explain(tile) {
    this.#explained = tile;
    this.#tooltip.hidden = !tile;
    if (!tile) return fill(this.#tooltip);
    // Only here is a holder's name read, since a country can have hundreds of holders.
    const detail = tile.holder ? html("span", {}, "Held by ", playerLabel(tile.holder)) : playerText(tile.detail);
    fill(this.#tooltip, html("strong", {}, playerText(tile.heading)), detail);
  }

  /** Follows the tooltip's text, which changes once more when a name arrives. */
  #onTooltipText() {
    const tile = this.#explained;
    if (!tile) return;
    tile.element.ariaLabel = [...this.#tooltip.children].map((line) => line.textContent).join(". ");
    const [board, cell] = [this.element, tile.element].map((element) => element.getBoundingClientRect());
    const width = this.#tooltip.offsetWidth;
    const left = Math.max(0, Math.min(board.width - width, cell.left - board.left + (cell.width - width) / 2));
    Object.assign(this.#tooltip.style, { left: `${left}px`, top: `${cell.top - board.top}px` });
  }
}
