/** Seeded random numbers, a comparison with a tolerance, and slow twins that several tests share. */

import assert from "node:assert/strict";

/** Return a function that gives numbers between 0 and 1, by the Park-Miller generator. */
export function uniform(seed) {
  let state = seed * 7919 + 104729;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

export const range = (count) => Array.from({ length: count }, (_, place) => place);

export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** Assert that two numbers, or two lists of numbers, agree to a relative tolerance. */
export function assertClose(actual, expected, tolerance = 1e-9) {
  const [ours, theirs] = [actual, expected].map((one) => (typeof one === "number" ? [one] : Array.from(one)));
  assert.equal(ours.length, theirs.length);
  for (const [place, value] of theirs.entries()) {
    const agrees = Object.is(ours[place], value) || Math.abs(ours[place] - value) <= tolerance * Math.abs(value);
    assert.ok(agrees, `at ${place}: ${ours[place]} is not ${value}`);
  }
}

/** Rank each value by counting the smaller and the equal ones. */
export const slowRanks = (values) =>
  values.map((value) =>
    Number.isNaN(value)
      ? Number.NaN
      : values.filter((one) => one < value).length + (values.filter((one) => one === value).length + 1) / 2,
  );

/** Return the share of pairs in which the first group's value is higher, with ties as halves. */
export const slowAuc = (a, b) => sum(a.flatMap((x) => b.map((y) => (Math.sign(x - y) + 1) / 2))) / a.length / b.length;
