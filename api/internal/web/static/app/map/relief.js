// Contour lines of how densely the land is settled, which make a grid of counts read as a map.

/** @typedef {import("./model.js").MapModel} MapModel @typedef {[x: number, y: number]} Point */

/** The shares of settled spots along which a contour runs. */
const LEVELS = [0.002, 0.02, 0.06, 0.13, 0.25, 0.45];
/** How many units wide and high a cell is in SVG paths. */
export const SIDE = 1000;

/** The density of a whole map, sampled a few times in each cell, so that contours run on across borders. */
export class Relief {
  #across;
  #down;
  #width;
  #height;
  #samples;

  /**
   * @param {MapModel} parent @param {import("./grid.js").Pair} childSize
   * @param {(key: string) => MapModel | undefined} childAt
   */
  constructor(parent, [columns, rows], childAt) {
    this.#across = samplesAlong(columns);
    this.#down = samplesAlong(rows);
    this.#width = parent.width * this.#across;
    this.#height = parent.height * this.#down;
    this.#samples = new Float32Array(this.#width * this.#height);
    const weight = this.#samples.length / parent.capacity;
    for (const cell of parent.cells.values()) {
      for (const { x, y, cities = 1 } of (cell.cities && childAt(cell.key)?.cells.values()) || []) {
        const column = cell.x * this.#across + Math.floor((x * this.#across) / columns);
        const row = cell.y * this.#down + Math.floor((y * this.#down) / rows);
        this.#samples[row * this.#width + column] += cities * weight;
      }
    }
    // Where a sample holds few spots, single cities would each make an island. No blur reaches past the next cell.
    const passes = Math.min(weight > 0.02 ? 4 : 1, this.#across - 1, this.#down - 1);
    for (let pass = 0; pass < passes; pass++) {
      this.#blur(1, 0);
      this.#blur(0, 1);
    }
  }

  /**
   * For each level that a cell reaches, the land above it and its edge, as SVG paths.
   * @param {{x: number, y: number}} cell
   */
  contours(cell) {
    return LEVELS.map((level) => this.#contour(cell, level)).filter(({ land }) => land);
  }

  /** Marching squares. @param {{x: number, y: number}} cell @param {number} level */
  #contour(cell, level) {
    const [left, top] = [cell.x * this.#across, cell.y * this.#down];
    /** @param {number} x @param {number} y */
    const height = (x, y) => this.#at(left + x, top + y) - level;
    /** @param {Point[]} points */
    const path = (points) => `M${points.map(([x, y]) => point((x + 0.5) / this.#across, (y + 0.5) / this.#down)).join("L")}`;
    let [land, edge] = ["", ""];
    for (let y = -1; y < this.#down; y++) {
      /** @param {number} x */
      const cornersAbove = (x) => Number(height(x, y) > 0) + Number(height(x, y + 1) > 0);
      for (let x = -1; x < this.#across; x++) {
        if (cornersAbove(x) + cornersAbove(x + 1) === 0) continue;
        // A run of squares that lie wholly above the level is one rectangle.
        const start = x;
        while (cornersAbove(x) + cornersAbove(x + 1) + cornersAbove(x + 2) === 6 && x + 1 < this.#across) x++;
        const { shape, crossings } = cut([[start, y], [x + 1, y], [x + 1, y + 1], [start, y + 1]], height);
        land += `${path(shape)}z`;
        for (let index = 0; index < crossings.length; index += 2) edge += path(crossings.slice(index, index + 2));
      }
    }
    return { land, edge };
  }

  /** Beyond the map's border, the nearest sample stands in. @param {number} x @param {number} y */
  #at(x, y) {
    return this.#samples[Math.max(0, Math.min(this.#height - 1, y)) * this.#width + Math.max(0, Math.min(this.#width - 1, x))];
  }

  /** Blends each sample with its two neighbors in one direction. @param {number} right @param {number} below */
  #blur(right, below) {
    const blurred = new Float32Array(this.#samples.length);
    for (let y = 0; y < this.#height; y++) {
      for (let x = 0; x < this.#width; x++) {
        blurred[y * this.#width + x] = 0.6 * this.#at(x, y) + 0.2 * (this.#at(x - right, y - below) + this.#at(x + right, y + below));
      }
    }
    this.#samples = blurred;
  }
}

/** Every sample covers the same area, or an even density would show stripes. @param {number} size */
function samplesAlong(size) {
  return size > 10 && size % 2 === 0 ? size / 2 : size;
}

/**
 * Cuts from a rectangle the part whose height is above zero. The crossings come in pairs, one for each new side.
 * @param {Point[]} corners @param {(x: number, y: number) => number} heightAt
 */
function cut(corners, heightAt) {
  /** @type {{shape: Point[], crossings: Point[]}} */
  const { shape, crossings } = { shape: [], crossings: [] };
  const heights = corners.map(([x, y]) => heightAt(x, y));
  const first = heights.findIndex((height) => height > 0);
  for (let step = 0; step < 4; step++) {
    const [from, to] = [(first + step) % 4, (first + step + 1) % 4];
    if (heights[from] > 0) shape.push(corners[from]);
    if (heights[from] > 0 === heights[to] > 0) continue;
    const part = heights[from] / (heights[from] - heights[to]);
    const [[x, y], [nextX, nextY]] = [corners[from], corners[to]];
    /** @type {Point} */
    const crossing = [x + part * (nextX - x), y + part * (nextY - y)];
    shape.push(crossing);
    crossings.push(crossing);
  }
  return { shape, crossings };
}

/** A point of a cell, given in parts of its sides, as SVG path data. @param {number} x @param {number} y */
export function point(x, y) {
  return `${Math.round(x * SIDE)} ${Math.round(y * SIDE)}`;
}
