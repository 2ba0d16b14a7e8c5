/** Small statistics. NaN is missing throughout, as is a category's code of -1. */

/** @typedef {Float32Array | Float64Array} Numbers */

/** The values that are not missing, in order. @param {Numbers} values */
export function sortedPresent(values) {
  const sorted = new Float64Array(values).sort();
  let count = sorted.length;
  while (count && Number.isNaN(sorted[count - 1])) count--;
  return sorted.subarray(0, count);
}

/** @param {Float64Array} sorted @param {number} share */
export function quantile(sorted, share) {
  const place = share * (sorted.length - 1);
  const [below, above] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
  return below + (above - below) * (place % 1);
}

/** Ranks from 1; tied values share their mean rank. @param {Numbers} values */
export function averageRanks(values, sorted = sortedPresent(values)) {
  const rankAt = new Float64Array(sorted.length);
  for (let start = 0, end = 0; start < sorted.length; start = end) {
    while (sorted[end] === sorted[start]) end++;
    rankAt[start] = (start + end + 1) / 2;
  }
  const ranks = new Float64Array(values.length);
  for (let cell = 0; cell < values.length; cell++) {
    const value = values[cell];
    let [low, high] = [0, sorted.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (sorted[middle] < value) low = middle + 1;
      else high = middle;
    }
    ranks[cell] = Number.isNaN(value) ? Number.NaN : rankAt[low];
  }
  return ranks;
}

/** @param {Numbers} values */
export function mean(values) {
  let [sum, count] = [0, 0];
  for (const value of values) {
    if (Number.isNaN(value)) continue;
    sum += value;
    count++;
  }
  return sum / count;
}

/** Both arrays, less the cells that either lacks. @param {Numbers} x @param {Numbers} y */
function paired(x, y) {
  return [x, y].map((values) => values.filter((_, cell) => !Number.isNaN(x[cell] + y[cell])));
}

/** Pearson's r, and the least-squares line of y on x. @param {Numbers} allX @param {Numbers} allY */
export function linearFit(allX, allY) {
  const [x, y] = paired(allX, allY);
  const [meanX, meanY] = [mean(x), mean(y)];
  let [xx, xy, yy] = [0, 0, 0];
  for (let cell = 0; cell < x.length; cell++) {
    xx += (x[cell] - meanX) ** 2;
    xy += (x[cell] - meanX) * (y[cell] - meanY);
    yy += (y[cell] - meanY) ** 2;
  }
  return { r: xy / Math.sqrt(xx * yy), slope: xy / xx, intercept: meanY - (xy / xx) * meanX };
}

/** @param {Numbers} allX @param {Numbers} allY */
export function spearman(allX, allY) {
  const [x, y] = paired(allX, allY);
  return linearFit(averageRanks(x), averageRanks(y)).r;
}

/** @param {ArrayLike<number>} codes @param {number} nLevels @param {Uint8Array | null} [among] */
export function levelCounts(codes, nLevels, among = null) {
  const counts = new Array(nLevels).fill(0);
  for (let cell = 0; cell < codes.length; cell++)
    if (codes[cell] >= 0 && (!among || among[cell])) counts[codes[cell]]++;
  return /** @type {number[]} */ (counts);
}

/** The commonest code, or -1 if there is none. @param {Iterable<number>} codes */
export function mode(codes) {
  const counts = new Map();
  let best = -1;
  for (const code of codes) {
    if (code < 0) continue;
    counts.set(code, (counts.get(code) ?? 0) + 1);
    if (counts.get(code) > (counts.get(best) ?? 0)) best = code;
  }
  return best;
}

/** One number for a folded clade. @param {Numbers} values @param {string} how */
export function summarise(values, how) {
  if (how === "mean") return mean(values);
  const sorted = sortedPresent(values);
  if (how === "median") return quantile(sorted, 0.5);
  // The geometric mean of negative values is NaN, which shows as missing.
  if (how === "geometric mean") return sorted[0] < 0 ? Number.NaN : Math.exp(mean(sorted.map(Math.log)));
  let [best, longest] = [Number.NaN, 0];
  for (let start = 0, end = 0; start < sorted.length; start = end) {
    while (sorted[end] === sorted[start]) end++;
    if (end - start > longest) [best, longest] = [sorted[start], end - start];
  }
  return best;
}

/** Each level's values. @param {Numbers} values @param {ArrayLike<number>} codes @param {number} nLevels */
export function splitByLevel(values, codes, nLevels) {
  const parts = levelCounts(codes, nLevels).map((count) => new Float64Array(count));
  const filled = new Uint32Array(nLevels);
  for (let cell = 0; cell < values.length; cell++)
    if (codes[cell] >= 0) parts[codes[cell]][filled[codes[cell]]++] = values[cell];
  return parts;
}

/** For each level, the chance that its cell has a higher value than another labelled cell.
 * @param {Numbers} values @param {ArrayLike<number>} codes @param {number} nLevels */
export function aucByLevel(values, codes, nLevels) {
  const ranks = averageRanks(values.map((value, cell) => (codes[cell] < 0 ? Number.NaN : value)));
  const [sums, counts] = [new Float64Array(nLevels), new Float64Array(nLevels)];
  let total = 0;
  for (let cell = 0; cell < ranks.length; cell++) {
    if (Number.isNaN(ranks[cell])) continue;
    sums[codes[cell]] += ranks[cell];
    counts[codes[cell]]++;
    total++;
  }
  return Array.from(counts, (count, level) => (sums[level] - (count * (count + 1)) / 2) / (count * (total - count)));
}

/** Benjamini-Hochberg. @param {number[]} pValues */
export function falseDiscoveryRates(pValues) {
  const order = pValues.map((_, place) => place).sort((a, b) => pValues[b] - pValues[a]);
  const rates = new Array(order.length);
  let least = 1;
  for (const [fromLast, place] of order.entries()) {
    least = Math.min(least, (pValues[place] * order.length) / (order.length - fromLast));
    rates[place] = least;
  }
  return /** @type {number[]} */ (rates);
}
