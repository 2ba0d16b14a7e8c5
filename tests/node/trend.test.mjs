import assert from "node:assert/strict";
import { test } from "node:test";
import { runningMeans } from "pv/core/trend.js";
import { assertClose, range, sum, uniform } from "./support.mjs";

const random = uniform(2);
const numbers = (values) => Float64Array.from(values);

test("a point is the biweight mean of its branch's cells within a tenth of pseudotime", () => {
  const times = range(201).map((cell) => ((cell * 37) % 201) / 200);
  const values = times.map((_, cell) => (cell === 7 ? Number.NaN : random()));
  const isMember = (cell) => cell % 3 !== 2 || times[cell] === 1;
  const { curves, sparse } = runningMeans(numbers(times), numbers(values), isMember);
  assert.deepEqual([curves.length, curves[0].length, sparse], [1, 81, []]);
  const cells = range(201).filter((cell) => isMember(cell) && cell !== 7);
  for (const [step, { time, value }] of curves[0].entries()) {
    const near = cells.filter((cell) => Math.abs(times[cell] - step / 80) < 0.1);
    const weights = near.map((cell) => (1 - ((times[cell] - step / 80) / 0.1) ** 2) ** 2);
    const means = [times, values].map((of) => sum(near.map((cell, place) => weights[place] * of[cell])) / sum(weights));
    assertClose([time, value], means);
  }
});

test("a curve never crosses a gap, and too few cells get none", () => {
  const times = [...range(30).map((cell) => cell / 100), ...range(30).map((cell) => 0.36 + cell / 100), 0.99, 1];
  const values = times.map((time) => (time < 0.3 ? 1 : 5));
  const { curves, sparse } = runningMeans(numbers(times), numbers(values), () => true);
  assert.deepEqual([curves.length, sparse], [2, [60, 61]]);
  for (const [curve, level, from, to] of [
    [curves[0], 1, 0, 0.29],
    [curves[1], 5, 0.36, 0.65],
  ]) {
    assertClose(
      curve.map(({ value }) => value),
      curve.map(() => level),
    );
    assert.ok(curve.every(({ time }) => time > from && time < to));
  }
});
