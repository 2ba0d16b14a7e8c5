import assert from "node:assert/strict";
import { test } from "node:test";
import { pValuesOf } from "pv/core/comparison.js";
import { testBlock } from "pv/core/differential.js";
import { assertClose, range, slowAuc, slowRanks, sum } from "./support.mjs";

/** Test one gene. A cell's side is 1 for group A, 2 for group B, and 0 for neither. */
function tested(values, sides, test, leastCells = 1) {
  const cells = range(values.length).filter((cell) => values[cell]);
  const block = { starts: [0, cells.length], cells, values: cells.map((cell) => values[cell]) };
  const sizes = [1, 2].map((side) => sides.filter((one) => one === side).length);
  const [result] = testBlock(block, { sides, sizes, test, leastCells });
  return result && { ...result, ...pValuesOf(result, test) };
}

const A = [0, 0, 0, 1, 1, 2.5, 3, 3, 4.5, 0.5];
const B = [0, 0, 0, 0, 0, 0, 0, 1, 0.5, 2, 0, 3, 0, 0.5];
const VALUES = [...A, 9, 9, ...B];
const SIDES = [...A.map(() => 1), 0, 0, ...B.map(() => 2)];

test("the textbook p-values are SciPy's, also where values are negative", () => {
  const reference = { wilcoxon: 0.05559403732437859, welch: 0.08263553645264604, logistic: 0.04569618799601637 };
  for (const values of [VALUES, VALUES.map((value) => value - 1)]) {
    for (const [name, p] of Object.entries(reference)) {
      const result = tested(values, SIDES, name);
      assertClose([result.textbook_p_value, result.auc], [p, slowAuc(A, B)], 1e-7);
      assert.ok(result.statistic > 0);
    }
  }
});

test("the fold change is of means before the logarithm, and a gene seen too rarely is not tested", () => {
  const [meanA, meanB] = [A, B].map((logs) => sum(logs.map((log) => 2 ** log - 1)) / logs.length);
  const floor = 1 / Math.sqrt(A.length * B.length);
  const { foldChange, seenA, seenB } = tested(VALUES, SIDES, "welch", 12);
  assertClose([foldChange, seenA, seenB], [Math.log2((meanA + floor) / (meanB + floor)), 7 / 10, 5 / 14]);
  assert.equal(tested(VALUES, SIDES, "welch", 13), undefined);
});

/** These are draws from a log-normal distribution, for a gene that is seen in 25 cells and one seen in all. */
const SPARSE = [
  1.133976, 0.876249, 1.897283, 1.1106, 0.585277, 1.435617, 3.684003, 2.578173, 0.494734, 0.28212, 0.536186, 1.042192,
  0.09778, 0.803489, 0.287679, 0.480818, 0.580272, 0.728841, 1.509277, 2.836337, 0.879383, 3.921458, 0.514173, 1.421212,
  2.468153,
];
const DENSE = [
  2.198089, 2.325834, 1.078524, 0.240082, 0.873677, 0.463238, 0.241052, 1.294925, 0.566346, 0.357077, 0.352396,
  1.307893, 1.431427, 3.752632, 0.986182, 2.834427, 4.064395, 3.158716, 0.093921, 3.416729, 1.404414, 1.527712,
  1.449513, 1.466322, 1.376321, 0.698435, 0.149324, 0.896807, 0.447655, 2.945161, 0.749187, 1.087058, 0.427583,
  0.600122, 0.988533, 0.226417, 1.350784, 0.89936, 0.305526, 0.090878, 1.670382, 0.74261, 0.5886, 0.789659, 6.150147,
  0.951419, 1.090481, 0.226033, 5.193143, 2.502995, 2.906457, 1.048827, 2.50091, 1.449106, 1.84631, 0.858823, 0.229033,
  2.797859, 0.14443, 0.786678, 0.815036, 0.352445, 1.846188, 0.818461, 0.646056, 1.681761, 0.620904, 4.010757, 1.421134,
  0.6223, 0.143092, 0.270427, 2.964863, 0.950655, 0.753426, 5.171959, 0.277302, 0.55674, 0.623387, 1.797393, 0.515027,
  0.541497, 0.20086, 2.073731, 2.239246, 0.621029, 1.177437, 0.274543, 0.62387, 3.966765, 1.145373, 10.078087, 0.455121,
  1.786546, 0.822419, 1.760887, 0.992815, 0.570525, 0.419951, 21.456695, 0.92557, 0.133099, 0.522777, 1.970012,
  0.606526, 3.897932, 2.724809, 0.858697, 0.623619, 0.366117, 0.496602, 0.229204, 3.334745, 4.907187, 0.284752,
  0.306762, 0.170587, 0.38142, 0.044765, 0.319091,
];

test("p-values are those of trying every group of three among 120 cells", () => {
  const cells = range(120);
  const groups = cells.flatMap((i) => range(i).flatMap((j) => range(j).map((k) => [i, j, k])));
  const [sparse, dense] = [SPARSE, DENSE].map((seen) => cells.map((cell) => seen[cell] ?? 0));
  const median = sum([...Float64Array.from(dense).sort().subarray(59, 61)]) / 2;
  for (const values of [sparse, dense, dense.map((value) => value - median)]) {
    for (const [scores, names] of [
      [slowRanks(values), ["wilcoxon"]],
      [values, ["logistic", "welch"]],
    ]) {
      const sums = Float64Array.from(groups, ([i, j, k]) => Math.round(1e9 * (scores[i] + scores[j] + scores[k])));
      const sorted = sums.slice().sort();
      for (const rank of [0, 1, 3, 10, 100, 1000, 5000, sums.length - 1]) {
        const own = sorted.at(-1 - rank);
        const exact = Math.min(
          (2 * Math.min(sorted.lastIndexOf(own) + 1, sums.length - sorted.indexOf(own))) / sums.length,
          1,
        );
        const inA = groups[sums.indexOf(own)];
        const sides = cells.map((cell) => (inA.includes(cell) ? 1 : 2));
        for (const name of names) {
          const ratio = tested(values, sides, name).p_value / exact;
          assert.ok(ratio > 1 / 2.5, `${name} at rank ${rank}: ${ratio}`);
          if (name !== "wilcoxon") continue; // the others must also pass their textbook test, so they may be larger
          assert.ok(ratio < 2, `at rank ${rank}: ${ratio}`);
          if (rank === 0 || rank === sums.length - 1) assertClose(ratio, 1, 1e-6);
        }
      }
    }
  }
});
