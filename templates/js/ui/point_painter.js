/** Paints many points, a colour at a time. */

import { INK } from "pv/core/colours.js";
import { SvgPen } from "pv/core/svg_pen.js";
import { fillBox, textWidth, writeText } from "pv/ui/text.js";

/**
 * @import { Pen } from "pv/core/svg_pen.js"
 * @typedef {{x: Float32Array, y: Float32Array}} Pixels NaN for a point that is out of sight
 * @typedef {object} PointStyle
 * @property {string[]} palette
 * @property {ArrayLike<number>} shades each point's place in the palette; later places are painted on top
 * @property {boolean} [shuffled] paint in no order, so that no category hides another
 * @property {Uint8Array | null} [selection] the other points are grey
 * @property {number} [leastRadius] for points of any shade but 0
 */

export const UNSELECTED = "#e1e4e8";
const ROUNDS = 8;
const MOST_DRAWN_WHOLE = 50_000;
const GRID = 4096;

/** @param {number} count @param {number} area */
const radiusFor = (count, area) => Math.min(Math.max(0.21 * Math.sqrt(area / count), 0.7), 4.5);

/** @param {Pixels} pixels @param {number} area */
export const usualRadius = ({ x }, area) =>
  radiusFor(
    Math.max(
      x.reduce((count, at) => count + Number(!Number.isNaN(at)), 0),
      200,
    ),
    area,
  );

/** @param {Pen} pen @param {Pixels} pixels @param {PointStyle} style @param {number} area */
export function paintPoints(pen, pixels, { palette, shades, shuffled, selection, leastRadius = 0 }, area) {
  const radius = usualRadius(pixels, area);
  const rounds = shuffled ? ROUNDS : 1;
  /** @type {number[][]} */
  const batches = [];
  for (let point = 0; point < pixels.x.length; point++) {
    if (Number.isNaN(pixels.x[point])) continue;
    const layer = (!selection || selection[point] ? rounds : 0) + (shades[point] ? point % rounds : 0);
    const batch = layer * palette.length + shades[point];
    batches[batch] ??= [];
    batches[batch].push(point);
  }
  const nInFront = batches.slice(rounds * palette.length).reduce((count, points) => count + points.length, 0);
  // A few selected points must stand out among very many.
  const frontRadius = selection ? Math.max(radius, Math.min(radiusFor(nInFront, area) * 0.6, 3.2)) : radius;
  if (pixels.x.length > MOST_DRAWN_WHOLE && !(pen instanceof SvgPen)) dropCovered(batches, pixels);
  batches.forEach((points, batch) => {
    const [inFront, shade] = [batch >= rounds * palette.length, batch % palette.length];
    pen.fillStyle = inFront ? palette[shade] : UNSELECTED;
    paintDots(pen, pixels, points, !inFront ? radius : Math.max(frontRadius, shade ? leastRadius : 0));
  });
}

/** @param {Pen} pen @param {Pixels} pixels @param {Iterable<number>} points @param {number} radius */
export function paintDots(pen, { x, y }, points, radius) {
  // An SVG is smallest as one path; a canvas is fastest with many small ones, and squares where no one can tell.
  const onePath = pen instanceof SvgPen;
  const canvas = !onePath && radius < 1.3 ? /** @type {CanvasRenderingContext2D} */ (pen) : undefined;
  pen.beginPath();
  for (const point of points) {
    if (canvas) {
      canvas.fillRect(x[point] - radius * 0.9, y[point] - radius * 0.9, radius * 1.8, radius * 1.8);
      continue;
    }
    pen.moveTo(x[point] + radius, y[point]);
    pen.arc(x[point], y[point], radius, 0, 2 * Math.PI);
    if (onePath) continue;
    pen.fill();
    pen.beginPath();
  }
  if (onePath) pen.fill();
}

/** As many labels as fit without touching each other or a coloured point. They veil the grey ones.
 * @param {Pen} pen @param {Pixels} pixels @param {PointStyle} style @param {{point: number, text: string}[]} labels @param {number} right */
export function paintLabels(pen, { x, y }, { shades }, labels, right) {
  /** @type {number[][]} */
  const taken = [];
  for (const { point, text } of labels) {
    const width = textWidth(text, 10);
    const isFree = (/** @type {number} */ left) =>
      left > 56 &&
      left + width < right &&
      !taken.some(
        ([start, end, middle]) => left < end + 4 && left + width > start - 4 && Math.abs(middle - y[point]) < 11,
      ) &&
      !x.some(
        (at, other) => shades[other] && at > left - 2 && at < left + width + 2 && Math.abs(y[other] - y[point]) < 6,
      );
    const left = [x[point] + 6, x[point] - 6 - width].find(isFree);
    if (left === undefined) continue;
    taken.push([left, left + width, y[point]]);
    pen.globalAlpha = 0.8;
    fillBox(pen, "#fff", left - 1, y[point] - 5.5, width + 2, 11);
    pen.globalAlpha = 1;
    writeText(pen, text, left, y[point], { size: 10, colour: INK });
  }
}

/**
 * Leaves only the top point on each pixel, so that the screen bounds the work.
 * @param {number[][]} batches in the order of painting @param {{x: ArrayLike<number>, y: ArrayLike<number>}} pixels
 */
function dropCovered(batches, { x, y }) {
  const taken = new Uint8Array(GRID * GRID);
  for (let batch = batches.length - 1; batch >= 0; batch--) {
    if (!batches[batch]) continue;
    batches[batch] = batches[batch].filter((point) => {
      const isOnGrid = x[point] >= 0 && x[point] < GRID && y[point] >= 0 && y[point] < GRID;
      if (!isOnGrid) return true;
      const pixel = Math.floor(y[point]) * GRID + Math.floor(x[point]);
      const isFree = !taken[pixel];
      taken[pixel] = 1;
      return isFree;
    });
  }
}
