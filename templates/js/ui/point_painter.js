/** Paints many points, a colour at a time. */

import { INK, mix } from "pv/core/colours.js";
import { SvgPen } from "pv/core/svg_pen.js";
import { textWidth, writeText } from "pv/ui/text.js";

/**
 * @import { Pen } from "pv/core/svg_pen.js"
 * @typedef {{x: Float32Array, y: Float32Array}} Pixels NaN for a point that is out of sight
 * @typedef {object} PointStyle
 * @property {string[]} palette
 * @property {ArrayLike<number>} shades each point's place in the palette; later places are painted on top
 * @property {boolean} [shuffled] paint in no order, so that no category hides another
 * @property {Uint8Array | null} [selection] the other points fade
 */

const FADE = 0.82;
const ROUNDS = 8;

/** @param {number} count @param {number} area */
export const radiusFor = (count, area) => Math.min(Math.max(0.21 * Math.sqrt(area / count), 0.7), 4.5);

/** @param {Pen} pen @param {Pixels} pixels @param {PointStyle} style @param {number} radius */
export function paintPoints(pen, pixels, { palette, shades, shuffled, selection }, radius) {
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
  batches.forEach((points, batch) => {
    const colour = palette[batch % palette.length];
    pen.fillStyle = batch < rounds * palette.length ? mix(colour, "#f1f2f4", FADE) : colour;
    paintDots(pen, pixels, points, radius);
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

/** As many labels as fit without touching. @param {Pen} pen @param {Pixels} pixels @param {{point: number, text: string}[]} labels @param {number} right */
export function paintLabels(pen, { x, y }, labels, right) {
  /** @type {number[][]} */
  const taken = [];
  for (const { point, text } of labels) {
    const width = textWidth(text, 10);
    const left = x[point] + 5 + width > right ? x[point] - 5 - width : x[point] + 5;
    const touches = taken.some(
      ([start, end, middle]) => left < end + 4 && left + width > start - 4 && Math.abs(middle - y[point]) < 11,
    );
    if (touches || Number.isNaN(left)) continue;
    taken.push([left, left + width, y[point]]);
    writeText(pen, text, left, y[point], { size: 10, colour: INK });
  }
}
