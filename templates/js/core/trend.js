/** A running mean along pseudotime. It describes the cells, and tests nothing. */

import { sortedPresent } from "pv/core/stats.js";

/** @import { Numbers } from "pv/core/stats.js" */

/** These are shares of the whole range of pseudotime. */
const HALF_WINDOW = 0.1;
const WIDEST_GAP = 0.05;
const STEP = 0.0125;
const FEWEST_CELLS = 10;

/**
 * One curve for each stretch of pseudotime that has enough cells, and the cells of the others. A point is the weighted mean of the times and values of the cells
 * around it, so a curve never leaves its cells: not past their ends, nor across a gap, nor beyond their values.
 * @param {Numbers} times @param {Numbers} values @param {(cell: number) => boolean} isMember
 */
export function runningMeans(times, values, isMember) {
  const sorted = sortedPresent(times);
  const range = sorted[sorted.length - 1] - sorted[0];
  const cells = Array.from(times.keys())
    .filter((cell) => isMember(cell) && !Number.isNaN(times[cell] + values[cell]))
    .sort((first, second) => times[first] - times[second]);
  /** @type {number[][]} */
  const stretches = [];
  for (const [place, cell] of cells.entries()) {
    if (!place || times[cell] - times[cells[place - 1]] > WIDEST_GAP * range) stretches.push([]);
    stretches[stretches.length - 1].push(cell);
  }
  const isDense = (/** @type {number[]} */ stretch) => stretch.length >= FEWEST_CELLS;
  return {
    curves: stretches.filter(isDense).map((stretch) => curveThrough(stretch, times, values, range)),
    sparse: stretches.flatMap((stretch) => (isDense(stretch) ? [] : stretch)),
  };
}

/** @param {number[]} cells in order of time @param {Numbers} times @param {Numbers} values @param {number} range */
function curveThrough(cells, times, values, range) {
  const [first, last] = [times[cells[0]], times[cells[cells.length - 1]]];
  const steps = Math.ceil((last - first) / (STEP * range)) || 1;
  return Array.from({ length: steps + 1 }, (_, step) => {
    const centre = first + ((last - first) * step) / steps;
    let [total, time, value] = [0, 0, 0];
    for (const cell of cells) {
      const away = (times[cell] - centre) / (HALF_WINDOW * range || 1);
      const weight = Math.max(1 - away ** 2, 0) ** 2;
      total += weight;
      time += weight * times[cell];
      value += weight * values[cell];
    }
    return { time: time / total, value: value / total };
  });
}
