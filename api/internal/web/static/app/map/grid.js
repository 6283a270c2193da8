// The geometry of a world: keys, the rectangles they cover, and what lies next to what.

/**
 * @typedef {[number, number]} Pair
 * @typedef {Pair[]} Path The steps from the world down: none for the world, three for a spot.
 * @typedef {{x: number, y: number, width: number, height: number}} Rectangle
 */

export const COUNTRY_DEPTH = 2;
export const SPOT_DEPTH = 3;
export const LEVELS = ["world", "region", "country", "spot"];

/** @param {Path} path */
export const keyOf = (path) => ["Map", ...path].join("_");

/** @param {string} key @returns {Path} */
export function pathOf(key) {
  return key.split("_").slice(1).map((step) => /** @type {Pair} */ (step.split(",").map(Number)));
}

/** @param {Path} path */
export function titleOf(path) {
  return ["World", "Region", "Country", "Spot"][path.length] + (path.length ? ` ${path[path.length - 1].join(", ")}` : "");
}

export class Grid {
  /** @param {import("../session.js").Settings["grid"]} grid */
  constructor({ regions, countries, cities }) {
    /** The columns and rows of the map at each depth. */
    this.sizes = [regions, countries, cities];
  }

  /** Null for a key that is malformed or outside this grid. @param {string} key */
  parse(key) {
    if (!/^Map(_\d+,\d+){0,3}$/.test(key)) return null;
    const path = pathOf(key);
    return path.every(([x, y], depth) => x < this.sizes[depth][0] && y < this.sizes[depth][1]) ? path : null;
  }

  /** A map of one cell offers no choice, so the app passes through it. @param {number} depth */
  skips(depth) {
    return depth < COUNTRY_DEPTH && this.sizes[depth][0] * this.sizes[depth][1] === 1;
  }

  /** The first map worth showing at or below a path. @param {Path} path @returns {Path} */
  descend(path) {
    return this.skips(path.length) ? this.descend([...path, [0, 0]]) : path;
  }

  /** The maps worth showing above a path, from the top. @param {Path} path */
  ancestors(path) {
    return path.map((_, depth) => path.slice(0, depth)).filter((above) => !this.skips(above.length));
  }

  /** Calls the top map the world, whichever depth it has. @param {Path} path */
  title(path) {
    return titleOf(this.ancestors(path).length ? path : []);
  }

  /** How many spots wide and high a place at this depth is. @param {number} depth @returns {Pair} */
  span(depth) {
    return this.sizes.slice(depth).reduce(([width, height], [columns, rows]) => [width * columns, height * rows], [1, 1]);
  }

  /** The global positions that a place covers. @param {Path} path @returns {Rectangle} */
  rectangle(path) {
    const [width, height] = this.span(path.length);
    /** @param {number} axis */
    const start = (axis) => path.reduce((sum, step, depth) => sum + step[axis] * this.span(depth + 1)[axis], 0);
    return { x: start(0), y: start(1), width, height };
  }

  /**
   * The place at some depth that holds a global position, or null beyond the world's edge.
   * @param {number} x @param {number} y @param {number} depth @returns {Path | null}
   */
  locate(x, y, depth) {
    const [width, height] = this.span(0);
    if (x < 0 || y < 0 || x >= width || y >= height) return null;
    return this.sizes.slice(0, depth).map(([columns, rows], level) => {
      const [across, down] = this.span(level + 1);
      return [Math.floor(x / across) % columns, Math.floor(y / down) % rows];
    });
  }

  /** The next place of the same depth, across any border. @param {Path} path @param {Pair} direction */
  neighbor(path, [east, south]) {
    const { x, y, width, height } = this.rectangle(path);
    return this.locate(x + east * width, y + south * height, path.length);
  }
}
