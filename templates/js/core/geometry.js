/** @typedef {[number, number]} Point */

/** A test for whether a point lies in the polygon. @param {Point[]} polygon */
export function insideOf(polygon) {
  const [xs, ys] = [0, 1].map((axis) => Float64Array.from(polygon, (point) => point[axis]));
  const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
  return (/** @type {number} */ x, /** @type {number} */ y) => {
    if (!(x >= left && x <= right && y >= top && y <= bottom)) return false;
    let inside = false;
    for (let i = 0, j = xs.length - 1; i < xs.length; j = i++) {
      if (ys[i] > y !== ys[j] > y && x < ((xs[j] - xs[i]) * (y - ys[i])) / (ys[j] - ys[i]) + xs[i]) inside = !inside;
    }
    return inside;
  };
}

/** @param {Point} first @param {Point} second */
export const distance = (first, second) => Math.hypot(first[0] - second[0], first[1] - second[1]);

/** @param {Point} point @param {Point} from @param {Point} to */
export function distanceToSegment([x, y], [x0, y0], [x1, y1]) {
  const [dx, dy] = [x1 - x0, y1 - y0];
  const share = Math.min(Math.max(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1), 0), 1);
  return Math.hypot(x - x0 - share * dx, y - y0 - share * dy);
}
