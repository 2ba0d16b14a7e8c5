/** Reference values are SciPy's. */

import assert from "node:assert/strict";
import { test } from "node:test";
import * as stats from "pv/core/stats.js";
import { assertClose, range, slowAuc, slowRanks, uniform } from "./support.mjs";

const random = uniform(1);
const MISSING = Number.NaN;
const numbers = (...values) => Float64Array.from(values);
const tied = range(200).map(() => (random() < 0.1 ? MISSING : Math.floor(12 * random()) - 3));
const codes = range(200).map(() => Math.floor(4 * random()) - 1);

test("quantiles interpolate among the values that are present", () => {
  const sorted = stats.sortedPresent(numbers(10, MISSING, -2, 4, 1));
  assertClose(sorted, [-2, 1, 4, 10]);
  assertClose(
    [0, 0.25, 0.5, 0.9, 1].map((share) => stats.quantile(sorted, share)),
    [-2, 0.25, 2.5, 8.2, 10],
  );
});

test("tied values share their mean rank, and missing ones have none", () => {
  assertClose(stats.averageRanks(numbers(...tied)), slowRanks(tied));
});

test("correlations leave out the cells that either variable lacks", () => {
  const [x, y] = [numbers(1, 2, MISSING, 2, 4, 7, 9, 3), numbers(3, 1, 2, 4, 4, 9, 6, MISSING)];
  const { r, slope, intercept } = stats.linearFit(x, y);
  assertClose([r, slope, intercept], [0.7672817679805833, 0.659016393442623, 1.7540983606557372]);
  assertClose(stats.spearman(x, y), 0.8088235294117647);
});

test("a fold is summarised by its mean, geometric mean, median or mode", () => {
  const values = numbers(8, 1, MISSING, 2, 2, 32, 4, 8, 2);
  const found = ["mean", "geometric mean", "median", "mode"].map((how) => stats.summarise(values, how));
  assertClose(found, [59 / 8, 4, 3, 2]);
  assertClose(stats.summarise(numbers(-1, -4), "geometric mean"), MISSING);
});

test("levels are counted and split without the unlabelled cells", () => {
  const among = Uint8Array.from(codes, (_, cell) => cell % 2);
  const ofLevel = range(3).map((level) => range(200).filter((cell) => codes[cell] === level));
  assertClose(
    stats.levelCounts(codes, 3, among),
    ofLevel.map((cells) => cells.filter((cell) => among[cell]).length),
  );
  for (const [level, values] of stats.splitByLevel(numbers(...tied), codes, 3).entries())
    assertClose(
      values,
      ofLevel[level].map((cell) => tied[cell]),
    );
  assert.deepEqual([stats.mode([-1, -1, -1, 2, 0, 2]), stats.mode([-1])], [2, -1]);
});

test("a level's AUC is its share of wins over the other labelled cells", () => {
  const where = (isIn) => tied.filter((value, cell) => !Number.isNaN(value) && codes[cell] >= 0 && isIn(codes[cell]));
  const expected = range(3).map((level) =>
    slowAuc(
      where((code) => code === level),
      where((code) => code !== level),
    ),
  );
  assertClose(stats.aucByLevel(numbers(...tied), codes, 3), expected);
});

test("false discovery rates are Benjamini and Hochberg's", () => {
  const rates = stats.falseDiscoveryRates([0.04, 0.001, 0.5, 0.03, 0.03, 0.9, 0.012]);
  assertClose(rates, [0.056, 0.007, 0.5833333333333334, 0.0525, 0.0525, 0.9, 0.042]);
});
