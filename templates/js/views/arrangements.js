/** Says where the panes go, for each kind of screen. The heroes are the tree and the embedding. */

import { column, pane, row } from "pv/ui/tiles.js";

/**
 * @import { Size, Tile } from "pv/ui/tiles.js"
 * @typedef {object} Arrangement
 * @property {Tile} tile
 * @property {string[]} turns panes that have room for only one of them at a time
 */

const ALL = ["panel", "tree", "embedding", "values", "details"];
/** From this height in pixels there is room for all the panes at once. */
const TALL = 740;
/** From this height in pixels one column has room for a long legend, the values and the details. */
const VERY_TALL = 1000;
const [PICTURES, CHARTS] = [ALL.slice(1), ALL.slice(3)];

/** @param {string} name */
const sizable = (name) => (/** @type {Size} */ size) => pane(name, size);
const [panel, tree, embedding, values, details, legend] = [...ALL, "legend"].map(sizable);

/** @param {string[]} names */
const inTurn = (names, size = 60) => names.map((name) => pane(name, size));

/** Return the arrangement of the panes for a window of this size. @param {number} width @param {number} height @param {Set<string>} wanted the panes that are not put away @param {number} nPlots in the embedding @returns {Arrangement} */
export function arrangementFor(width, height, wanted, nPlots) {
  if (width < 700) return { tile: column(1, ...inTurn(ALL), legend("fit")), turns: ALL };
  if (width < 1000 && height < 440) return { tile: row(1, ...inTurn(ALL, 78), legend(22)), turns: ALL };
  if (width < 1000 && height < 860)
    return { tile: row(1, panel(42), column(58, ...inTurn(PICTURES), legend("fit"))), turns: PICTURES };
  const heroes = ["tree", "embedding"].filter((name) => wanted.has(name));
  if (width < 1000 || height > 1.1 * width) return upright(heroes);
  return heroes.length === 2 ? withBothHeroes(width, height, nPlots) : withOneHero(height, heroes, wanted);
}

/** @param {string[]} heroes @returns {Arrangement} */
function upright(heroes) {
  if (heroes.length === 1) {
    const below = row(48, pane(heroes[0], 60), column(40, legend("fit"), values(50)));
    return { tile: column(1, row(52, panel(50), details(50)), below), turns: [] };
  }
  const above = row(53, panel(50), column(50, details(60), values(40)));
  return { tile: column(1, above, row(41, tree(50), embedding(50)), legend("fit")), turns: [] };
}

/** @param {number} width @param {number} height @param {number} nPlots @returns {Arrangement} */
function withBothHeroes(width, height, nPlots) {
  const [isWide, isTall] = [width >= 1260, height >= TALL];
  if (width >= 1600 && height >= 880) {
    const [above, below] = [row(65, tree(50), embedding(50)), row(35, legend(17), values(33), details(50))];
    return { tile: row(1, panel(26), column(74, above, below)), turns: [] };
  }
  if (isWide && isTall) {
    const [above, below] = [row(62, tree(45), embedding(38), legend(17)), row(38, values(38), details(62))];
    return { tile: row(1, panel(29), column(71, above, below)), turns: [] };
  }
  const turns = PICTURES.slice(1);
  if (!isTall && nPlots > 1)
    return { tile: row(1, panel(28), column(29, tree(60), legend("fit")), column(43, ...inTurn(turns))), turns };
  if (isWide && height >= 580) {
    const right = column(38, row(58, embedding(69), legend(31)), ...inTurn(CHARTS, 42));
    return { tile: row(1, panel(28), tree(34), right), turns: CHARTS };
  }
  if (isTall) {
    // Values and details side by side would leave neither room for its plot.
    const views = column(66, row(54, tree(50), embedding(50)), row(46, legend(24), ...inTurn(CHARTS, 76)));
    return { tile: row(1, panel(34), views), turns: CHARTS };
  }
  return { tile: row(1, panel(32), tree(33), column(35, ...inTurn(turns), legend("fit"))), turns };
}

/** @param {number} height @param {string[]} heroes one or none @param {Set<string>} wanted @returns {Arrangement} */
function withOneHero(height, heroes, wanted) {
  const left = [panel(27), ...inTurn(heroes, 42)];
  if (!CHARTS.some((name) => wanted.has(name))) return { tile: row(1, ...left, legend(12)), turns: [] };
  return {
    tile: row(1, ...left, column(31, legend("fit"), values(45), details(55))),
    turns: height < VERY_TALL ? CHARTS : [],
  };
}
