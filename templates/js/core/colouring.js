/** Turns a variable into a colour for each cell and each clade. */

import { levelColour } from "pv/core/categories.js";
import { ABOUT_ZERO, BRANCH, MISSING, stepOf, VIRIDIS } from "pv/core/colours.js";
import { number } from "pv/core/format.js";
import { averageRanks, quantile, sortedPresent, summarise } from "pv/core/stats.js";

/**
 * @import { Tree } from "pv/core/tree.js"
 * @import { Variable } from "pv/core/variables.js"
 * @typedef {{colour: string, label: string, mark?: "line" | "wedge" | "disc" | "circle"}} Entry a square, unless it has a mark
 * @typedef {{colours: string[], low: string, middle?: string, high: string, ends?: Entry[]}} Ramp `ends` say what its two sides mean
 * @typedef {object} Legend
 * @property {string} title
 * @property {string} [subtitle]
 * @property {Entry[]} [entries]
 * @property {Ramp} [ramp]
 * @property {string} [note] a sentence for the caption of a figure, which is not drawn among the keys
 */

const CLIPPED_SHARE = 0.01;

/** A shade is a place in `palette`. Shade 0 is missing, and shade 1 a clade of mixed categories. */
export class Colouring {
  /** @type {Uint16Array | undefined} */
  #branches;

  /** @param {Variable} variable @param {{ranks: boolean, clip: boolean}} scale */
  constructor(variable, { ranks, clip }, usualRamp = VIRIDIS) {
    /** What the two sides of zero mean, if the ramp is centred on zero. Ranks have no zero. */
    this.ends = ranks ? undefined : variable.ends;
    this.ramp = this.ends ? ABOUT_ZERO : usualRamp;
    this.variable = variable;
    this.numeric = variable.kind === "numeric";
    this.ranks = ranks && this.numeric;
    this.palette = [
      MISSING,
      BRANCH,
      ...(this.numeric ? this.ramp : variable.levels.map((_, level) => levelColour(variable, level))),
    ];
    this.sorted = this.numeric ? sortedPresent(variable.values) : new Float64Array();
    /** The numbers that the ramp shows. */
    this.shown = this.ranks ? averageRanks(variable.values, this.sorted) : variable.values;
    const [low, high] = this.ranks ? [1, this.sorted.length] : limits(this.sorted, clip);
    this.high = this.ends ? Math.max(-low, high) : high;
    this.low = this.ends ? -this.high : low;
    this.shades = new Uint16Array(this.shown.length);
    for (let cell = 0; cell < this.shown.length; cell++) this.shades[cell] = this.shadeOf(this.shown[cell]);
  }

  /** @param {number} value */
  shadeOf(value) {
    if (this.numeric) return Number.isNaN(value) ? 0 : 2 + stepOf(this.ramp, value, this.low, this.high);
    return value < 0 ? 0 : 2 + value;
  }

  /** The shades of a run of cells: each category with its share, or one for a summary of numbers. @param {number} start @param {number} end @param {string} how */
  sharesOfRun(start, end, how) {
    if (end - start === 1) return [{ shade: this.shades[start], share: 1 }];
    if (this.numeric) return [{ shade: this.shadeOf(summarise(this.shown.subarray(start, end), how)), share: 1 }];
    /** @type {Map<number, number>} */
    const counts = new Map();
    for (const shade of this.shades.subarray(start, end)) counts.set(shade, (counts.get(shade) ?? 0) + 1);
    return [...counts]
      .sort(([first], [second]) => first - second)
      .map(([shade, count]) => ({ shade, share: count / (end - start) }));
  }

  /** For each node: its clade's mean, or its category where its cells agree. @param {Tree} tree */
  cladeShades(tree) {
    this.#branches ??= this.numeric ? this.#meanShades(tree) : this.#sharedShades(tree);
    return this.#branches;
  }

  /** For each node, what the analysis inferred there, if it did. */
  inferredShades() {
    const { nodeValues } = this.variable;
    if (!nodeValues || this.ranks) return undefined;
    return Uint16Array.from(nodeValues, (value) => this.shadeOf(value) || 1);
  }

  /** @param {Tree} tree */
  #meanShades(tree) {
    const sums = tree.cladeSums(this.shown.map((value) => value || 0));
    const counts = tree.cladeSums(this.shades.map((shade) => Math.min(shade, 1)));
    const shades = new Uint16Array(tree.nNodes);
    for (let node = 0; node < shades.length; node++) shades[node] = this.shadeOf(sums[node] / counts[node]);
    return shades;
  }

  /** @param {Tree} tree */
  #sharedShades(tree) {
    const shades = new Uint16Array(tree.nNodes);
    for (let node = tree.nNodes - 1; node > 0; node--) {
      const parent = tree.parent[node];
      if (tree.size[node] === 1) shades[node] = this.shades[tree.firstLeaf[node]];
      if (shades[node] && shades[parent] !== shades[node]) shades[parent] = shades[parent] ? 1 : shades[node];
    }
    return shades;
  }

  /** @returns {Legend} */
  get legend() {
    const { name: title, unit, levels } = this.variable;
    const missing = this.shades.includes(0)
      ? [{ colour: MISSING, label: this.variable.missingLabel ?? "missing" }]
      : [];
    if (!this.numeric) {
      return {
        title,
        entries: [...levels.map((label, level) => ({ colour: this.palette[2 + level], label })), ...missing],
      };
    }
    const low = (this.low > this.sorted[0] ? "≤ " : "") + number(this.low);
    const high = (this.high < this.sorted[this.sorted.length - 1] ? "≥ " : "") + number(this.high);
    const ends = this.ends?.map((label, side) => ({ label, colour: this.ramp[side * (this.ramp.length - 1)] }));
    const labels = this.ranks ? { low: "lowest", high: "highest" } : { low, high, ...(ends && { middle: "0", ends }) };
    const ramp = { colours: this.ramp, ...labels };
    return { title, subtitle: this.ranks ? "rank" : unit, ramp, entries: missing };
  }
}

/** @param {Float64Array} sorted @param {boolean} clip */
function limits(sorted, clip) {
  const [low, high] = [quantile(sorted, CLIPPED_SHARE), quantile(sorted, 1 - CLIPPED_SHARE)];
  return clip && high > low ? [low, high] : [sorted[0], sorted[sorted.length - 1]];
}
