/**
 * Tests of each gene between two groups of cells, visiting only non-zero values.
 * A worker runs this file and cannot see the import map, so it imports nothing.
 */

/**
 * @typedef {{values: Float64Array, zeros: number, size: number}} Sample one group's non-zero values, in order
 * @typedef {{p: number} | {z: number}} Tail a two-sided p-value, or the standard normal deviate that has it
 * @typedef {object} GeneTest
 * @property {number} slot
 * @property {number} statistic Student's t where `freedom` is finite, and else standard normal; positive if A is higher
 * @property {number} freedom
 * @property {Tail} shuffled how rarely shuffling the cells between the groups would set them so far apart
 * @property {number} auc
 * @property {number} foldChange
 * @property {number} seenA
 * @property {number} seenB
 */

/** The saddlepoint formula is 0 / 0 at no difference, and nothing within this many SDs of it could be called. */
const LEAST_SADDLEPOINT_Z = 0.5;

/**
 * @param {{starts: Uint32Array, cells: Uint32Array, values: Float64Array}} block
 * @param {{sides: Uint8Array, sizes: number[], test: string, leastCells: number}} job a cell's side is 1 (A), 2 (B) or 0
 * @returns {GeneTest[]}
 */
export function testBlock({ starts, cells, values }, { sides, sizes, test, leastCells }) {
  const buffers = sizes.map((size) => new Float64Array(size));
  const logFactorials = logFactorialsTo(sizes[0] + sizes[1]);
  const tests = [];
  for (let slot = 0; slot + 1 < starts.length; slot++) {
    const counts = [0, 0];
    for (let at = starts[slot]; at < starts[slot + 1]; at++) {
      const side = sides[cells[at]] - 1;
      if (side >= 0) buffers[side][counts[side]++] = values[at];
    }
    if (counts[0] + counts[1] < Math.max(leastCells, 1)) continue;
    const [a, b] = sizes.map((size, side) => ({
      values: buffers[side].subarray(0, counts[side]).sort(),
      zeros: size - counts[side],
      size,
    }));
    const { auc, z, ranks } = rankSum(a, b);
    const fit = test === "wilcoxon" ? logistic(ranks[0], ranks[1]) : logistic(a, b);
    const [statistic, freedom] = test === "welch" ? welch(a, b) : [test === "logistic" ? fit.root : z, Infinity];
    tests.push({
      slot,
      statistic,
      freedom,
      shuffled: tailIfApart(a, b, logFactorials) ?? saddlepointTail(fit),
      auc,
      foldChange: foldChange(a, b),
      seenA: counts[0] / a.size,
      seenB: counts[1] / b.size,
    });
  }
  return tests;
}

let knownLogFactorials = new Float64Array();

/** They are kept from one block to the next. @param {number} most */
function logFactorialsTo(most) {
  if (knownLogFactorials.length <= most) {
    knownLogFactorials = new Float64Array(most + 1);
    for (let n = 2; n <= most; n++) knownLogFactorials[n] = knownLogFactorials[n - 1] + Math.log(n);
  }
  return knownLogFactorials;
}

/** @param {Sample} a @param {Sample} b */
function foldChange(a, b) {
  const floor = 1 / Math.sqrt(a.size * b.size);
  const [meanA, meanB] = [a, b].map(
    ({ values, size }) => values.reduce((sum, value) => sum + Math.expm1(value * Math.LN2), 0) / size,
  );
  return Math.log2((meanA + floor) / (meanB + floor));
}

/**
 * The tie-corrected z, with no continuity correction; and the samples as ranks, shifted so that zeros stay zero.
 * @param {Sample} a @param {Sample} b
 */
function rankSum(a, b) {
  const [n, pairs] = [a.size + b.size, a.size * b.size];
  const ranks = [a, b].map((sample) => ({ ...sample, values: new Float64Array(sample.values.length) }));
  let [i, j, below, belowInB, wins, ties, rankOfZero, zerosDone] = [0, 0, 0, 0, 0, 0, 0, false];
  while (i < a.values.length || j < b.values.length || !zerosDone) {
    const value = Math.min(a.values[i] ?? Infinity, b.values[j] ?? Infinity, zerosDone ? Infinity : 0);
    const [firstInA, firstInB] = [i, j];
    while (a.values[i] === value) i++;
    while (b.values[j] === value) j++;
    const inA = i - firstInA + (value === 0 ? a.zeros : 0);
    const inB = j - firstInB + (value === 0 ? b.zeros : 0);
    const rank = below + (inA + inB) / 2;
    for (let at = firstInA; at < i; at++) ranks[0].values[at] = rank;
    for (let at = firstInB; at < j; at++) ranks[1].values[at] = rank;
    if (value === 0) [rankOfZero, zerosDone] = [rank, true];
    wins += inA * (belowInB + inB / 2);
    below += inA + inB;
    belowInB += inB;
    ties += (inA + inB) ** 3 - (inA + inB);
  }
  for (const { values } of ranks) for (let at = 0; at < values.length; at++) values[at] = (values[at] - rankOfZero) / n;
  const variance = (pairs / 12) * (n + 1 - ties / (n * (n - 1)));
  return { auc: wins / pairs, z: variance > 1e-9 ? (wins - pairs / 2) / Math.sqrt(variance) : 0, ranks };
}

/**
 * The exact tail where no cell of one group is above any of the other, as when a gene is zero throughout one.
 * Only shuffles of the cells that are tied at the boundary leave the groups so far apart.
 * @param {Sample} a @param {Sample} b @param {Float64Array} logFactorials @returns {Tail | undefined}
 */
function tailIfApart(a, b, logFactorials) {
  const lowest = (/** @type {Sample} */ { values, zeros }) => Math.min(values[0] ?? 0, zeros ? 0 : Infinity);
  const highest = (/** @type {Sample} */ { values, zeros }) => Math.max(values.at(-1) ?? 0, zeros ? 0 : -Infinity);
  const boundary = Math.max(lowest(a), lowest(b));
  if (boundary < Math.min(highest(a), highest(b))) return undefined;
  const [tiedA, tiedB] = [a, b].map(({ values, zeros }) =>
    boundary === 0 ? zeros : values.filter((value) => value === boundary).length,
  );
  const logWays = (/** @type {number} */ inA, /** @type {number} */ inB) =>
    logFactorials[inA + inB] - logFactorials[inA] - logFactorials[inB];
  return { p: Math.min(2 * Math.exp(logWays(tiedA, tiedB) - logWays(a.size, b.size)), 1) };
}

/**
 * The tail of group A's sum over all shuffles, by the double saddlepoint approximation in its r* form.
 * That saddlepoint is the fit of a logistic regression of group on the values that are summed.
 * @param {ReturnType<typeof logistic>} fit @returns {Tail}
 */
function saddlepointTail({ root, wald }) {
  if (Math.abs(root) < LEAST_SADDLEPOINT_Z) return { z: root };
  return { z: Math.max(Math.abs(root) + Math.log(wald / root) / Math.abs(root), 0) };
}

/** @param {Sample} a @param {Sample} b */
function welch(a, b) {
  const [first, second] = [a, b].map(({ values, zeros, size }) => {
    const mean = values.reduce((sum, value) => sum + value, 0) / size;
    const squares = values.reduce((sum, value) => sum + (value - mean) ** 2, zeros * mean ** 2);
    return { mean, error: squares / (size - 1) / size, size };
  });
  const error = first.error + second.error;
  if (!(error > 0)) return [0, Infinity];
  const freedom = error ** 2 / (first.error ** 2 / (first.size - 1) + second.error ** 2 / (second.size - 1));
  return [(first.mean - second.mean) / Math.sqrt(error), freedom];
}

/**
 * Regresses group on the values. `root` is the signed root of the likelihood ratio statistic, and `wald` is the slope
 * scaled by its information, given the groups' sizes.
 * @param {Sample} a @param {Sample} b
 */
function logistic(a, b) {
  let fit = likelihood(a, b, Math.log(a.size / b.size), 0);
  const atNull = fit;
  for (let step = 0; step < 100; step++) {
    const determinant = fit.h00 * fit.h11 - fit.h01 ** 2;
    if (!(determinant > 1e-12 * fit.h00 * fit.h11)) break;
    const intercept = (fit.h11 * fit.g0 - fit.h01 * fit.g1) / determinant;
    const slope = (fit.h00 * fit.g1 - fit.h01 * fit.g0) / determinant;
    if (intercept * fit.g0 + slope * fit.g1 < 1e-10) break;
    let next = fit;
    for (let length = 1; length > 1e-6 && !(next.log > fit.log); length /= 2) {
      next = likelihood(a, b, fit.intercept + length * intercept, fit.slope + length * slope);
    }
    if (!(next.log > fit.log)) break;
    fit = next;
  }
  return {
    root: Math.sign(fit.slope) * Math.sqrt(2 * (fit.log - atNull.log)),
    wald: fit.slope * Math.sqrt(Math.max(fit.h00 * fit.h11 - fit.h01 ** 2, 0) / atNull.h00),
  };
}

/** The log likelihood, its gradient and its negated Hessian. @param {Sample} a @param {Sample} b @param {number} intercept @param {number} slope */
function likelihood(a, b, intercept, slope) {
  let [log, g0, g1, h00, h01, h11] = [0, 0, 0, 0, 0, 0];
  for (const { values, zeros } of [a, b]) {
    const sign = values === a.values ? 1 : -1;
    for (let at = -1; at < values.length; at++) {
      const x = at < 0 ? 0 : values[at];
      const count = at < 0 ? zeros : 1;
      const margin = sign * (intercept + slope * x);
      const small = Math.exp(-Math.abs(margin));
      const miss = (count * (margin > 0 ? small : 1)) / (1 + small);
      const weight = (count * small) / (1 + small) ** 2;
      log += count * (Math.min(margin, 0) - Math.log1p(small));
      g0 += sign * miss;
      g1 += sign * miss * x;
      h00 += weight;
      h01 += weight * x;
      h11 += weight * x * x;
    }
  }
  return { intercept, slope, log, g0, g1, h00, h01, h11 };
}
