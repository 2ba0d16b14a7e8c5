/** Paints many points, in an order that favours no colour. */

import { INK } from "pv/core/colours.js";
import { SvgPen } from "pv/core/svg_pen.js";
import { inTurns } from "pv/core/turns.js";
import { fillBox, textWidth, writeText } from "pv/ui/text.js";

/**
 * @import { Pen } from "pv/core/svg_pen.js"
 * @typedef {{x: Float32Array, y: Float32Array}} Pixels NaN for a point that is out of sight
 * @typedef {object} PointStyle
 * @property {string[]} palette
 * @property {ArrayLike<number>} shades each point's place in the palette
 * @property {Uint8Array | null} [selection] the other points are grey, and lie beneath
 * @property {number} [leastRadius] points of any shade but 0 then stand out: they are this large, and lie on top
 * @property {{point: number, count: number, text: string}[]} [piles] the places that several points share, the fullest first
 */

export const UNSELECTED = "#e1e4e8";
export const HALO = "#b9dbe1";
const WIDEST_HALO = 13;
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

/** Paint the points that are in sight. @param {Pen} pen @param {Pixels} pixels @param {PointStyle} style @param {number} area */
export function paintPoints(pen, pixels, style, area) {
  const { palette, shades, selection, leastRadius = 0 } = style;
  const radius = usualRadius(pixels, area);
  const [behind, inFront] = /** @type {number[][]} */ ([[], []]);
  for (let point = 0; point < pixels.x.length; point++) {
    const standsOut = selection ? selection[point] : !leastRadius || shades[point];
    if (!Number.isNaN(pixels.x[point])) (standsOut ? inFront : behind).push(point);
  }
  // A few selected points must stand out among very many.
  const frontRadius = Math.max(radius, selection ? Math.min(radiusFor(inFront.length, area) * 0.6, 3.2) : leastRadius);
  const batches = [
    { members: behind, colour: selection ? UNSELECTED : palette[0], radius },
    ...inTurns(inFront, (point) => shades[point]).map(({ shade, members }) => ({
      members,
      colour: palette[shade],
      radius: frontRadius,
    })),
  ];
  if (pixels.x.length > MOST_DRAWN_WHOLE && !(pen instanceof SvgPen)) dropCovered(batches, pixels);
  pen.fillStyle = HALO;
  for (const halo of withHalos(pixels, style, area)) paintDots(pen, pixels, [halo.point], halo.radius);
  for (const batch of batches.filter(({ members }) => members.length)) {
    pen.fillStyle = batch.colour;
    paintDots(pen, pixels, batch.members, batch.radius);
  }
}

/** Give each pile the radius of its halo, whose area is in proportion to its points. @param {Pixels} pixels @param {PointStyle} style @param {number} area */
function withHalos(pixels, { piles = [] }, area) {
  if (!piles.length) return [];
  const dot = usualRadius(pixels, area);
  const perPoint = Math.min((WIDEST_HALO ** 2 - dot ** 2) / piles[0].count, dot ** 2);
  return piles.map((pile) => ({ ...pile, radius: Math.sqrt(dot ** 2 + perPoint * pile.count) }));
}

/** Write the number of points in each pile, as far as those labels do not touch. @param {Pen} pen @param {Pixels} pixels @param {PointStyle} style @param {number} area @param {number} right */
export function paintPileCounts(pen, pixels, style, area, right) {
  /** @type {number[][]} */
  const taken = [];
  for (const { point, radius, text } of withHalos(pixels, style, area)) {
    const [width, x, gap] = [textWidth(text, 10), pixels.x[point], 0.7 * radius];
    // The label goes toward the middle of the plot, since piles lie along its edges.
    const left = x + gap + width < right ? x + gap : x - gap - width;
    const y = pixels.y[point] + (pixels.y[point] < 3 * WIDEST_HALO ? 1 : -1) * (gap + 6);
    if (touches(taken, left, width, y)) continue;
    taken.push([left, left + width, y]);
    writeText(pen, text, left, y, { size: 10, colour: INK });
  }
}

/** Tell whether a label would touch another. @param {number[][]} taken the start, end and level of each @param {number} left @param {number} width @param {number} y */
const touches = (taken, left, width, y) =>
  taken.some(([start, end, middle]) => left < end + 4 && left + width > start - 4 && Math.abs(middle - y) < 11);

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
      !touches(taken, left, width, y[point]) &&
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
 * @param {{members: number[]}[]} batches in the order of painting @param {{x: ArrayLike<number>, y: ArrayLike<number>}} pixels
 */
function dropCovered(batches, { x, y }) {
  const taken = new Uint8Array(GRID * GRID);
  for (const batch of batches.toReversed()) {
    batch.members = batch.members.filter((point) => {
      const isOnGrid = x[point] >= 0 && x[point] < GRID && y[point] >= 0 && y[point] < GRID;
      if (!isOnGrid) return true;
      const pixel = Math.floor(y[point]) * GRID + Math.floor(x[point]);
      const isFree = !taken[pixel];
      taken[pixel] = 1;
      return isFree;
    });
  }
}
