/**
 * Paints the rings and the selection's band, with ink in proportion to cells. A fold keeps all its cells, squeezed into its
 * width. Cells that share a pixel of the screen share the ring's thickness there. A file has each cell apart, unless they
 * are too narrow for a viewer to draw.
 */

import { INK } from "pv/core/colours.js";
import { SvgPen } from "pv/core/svg_pen.js";
import { BAND, CROWDED_PITCH } from "pv/views/tree/scene.js";

/**
 * @import { Colouring } from "pv/core/colouring.js"
 * @import { Pen } from "pv/core/svg_pen.js"
 * @import { Scene } from "pv/views/tree/scene.js"
 * @typedef {{from: number, to: number, first: number, end: number, isFold: boolean}} Run of cells, and where it lies
 * @typedef {{from: number, to: number, out: number, width: number, colour: string, opacity?: number}} Stroke
 */

/** Below this many pixels a cell, viewers round a cell's colour away, and a ring of single cells would turn grey. */
const FINEST_PITCH = 0.15;
/** Below this many pixels a cell, the paper that shows in the seams between cells would make a ring pale. */
const SEAMLESS_PITCH = 4;
/** A piece of a ring reaches so many pixels under the next, which leaves no seam. */
const OVERLAP = 0.7;
/** A few selected cells among very many may be darkened until they show, by at most this share of the whole band. */
const MOST_ADDED_INK = 0.01;

/** Tell whether every cell has its own piece of a ring. @param {Scene} scene */
const showsEachCell = ({ exact, pitch }) => exact && pitch >= FINEST_PITCH;

/**
 * @param {Scene} scene @param {boolean} merged those whose middles are in one pixel are joined
 * @param {boolean} wholeFolds or else each of their cells has a place
 * @param {number} [detail] into how many a pixel is divided for that
 */
export function runsOf({ tree, layout, projection, tipsInSight }, merged, wholeFolds, detail = 1) {
  const [span, origin] = [detail * projection.span(projection.extent), projection.invert(0, 0).along];
  /** @type {Run[]} */
  const runs = [];
  let lastPixel = Number.NaN;
  for (const tip of tipsInSight) {
    const [first, count] = [tree.firstLeaf[tip], tree.leafCount[tip]];
    const step = wholeFolds ? count : 1;
    const length = ((layout.end[tip] - layout.start[tip]) * step) / count;
    for (let cell = first, from = layout.start[tip]; cell < first + count; cell += step, from += length) {
      const pixel = merged && length * span < 1 ? Math.floor((from + length / 2 - origin) * span) : Number.NaN;
      if (pixel === lastPixel) {
        const run = runs[runs.length - 1];
        [run.to, run.end, run.isFold] = [from + length, cell + step, false];
      } else runs.push({ from, to: from + length, first: cell, end: cell + step, isFold: step > 1 });
      lastPixel = pixel;
    }
  }
  return runs;
}

/** @param {Scene} scene @param {Colouring} ring @param {number} middle @param {boolean} merged @returns {Stroke[]} */
function ringStrokes(scene, ring, middle, merged) {
  const { ringWidth, foldSummary } = scene;
  return runsOf(scene, merged, ring.numeric).flatMap(({ from, to, first, end, isFold }) => {
    let inner = middle - ringWidth / 2;
    return ring.sharesOfRun(first, end, isFold ? foldSummary : "mean").map(({ shade, share }) => {
      const width = share * ringWidth;
      inner += width;
      return { from, to, out: share === 1 ? middle : inner - width / 2, width, colour: ring.palette[shade] };
    });
  });
}

/** @param {Scene} scene @param {Uint8Array} selection @returns {Stroke[]} */
function bandStrokes(scene, selection) {
  const runs = runsOf(scene, !showsEachCell(scene), false);
  const marked = runs.flatMap(({ from, to, first, end }) => {
    const count = selection.subarray(first, end).reduce((sum, selected) => sum + selected, 0);
    return count ? [{ from, to, share: count / (end - first) }] : [];
  });
  const faintest = Math.min((MOST_ADDED_INK * runs.length) / marked.length, 0.6);
  const style = { out: scene.edge - BAND / 2, width: BAND, colour: INK };
  return marked.map(({ from, to, share }) => ({ from, to, ...style, opacity: Math.max(share, faintest) }));
}

/** Joins each to the one before it, where they are alike and touch. @param {Stroke[]} strokes */
function lengthened(strokes) {
  /** @type {Stroke[]} */
  const joined = [];
  for (const stroke of strokes) {
    const last = joined.at(-1);
    const isAlike = last?.colour === stroke.colour && last.out === stroke.out && last.opacity === stroke.opacity;
    if (isAlike && Math.abs(last.to - stroke.from) < 1e-9) last.to = stroke.to;
    else joined.push(stroke);
  }
  return joined;
}

/** Paint strokes of one style. @param {Pen} pen @param {Scene} scene @param {Stroke[]} strokes */
export function paintStrokes(pen, { projection }, strokes) {
  const [{ colour, width, out, opacity = 1 }] = strokes;
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, globalAlpha: opacity });
  // A canvas would join the point that it moved to with the start of the arc, and that join would cover the neighbours.
  const onePath = pen instanceof SvgPen;
  pen.beginPath();
  for (const { from, to } of strokes) {
    if (onePath) pen.moveTo(...projection.point(from, out));
    projection.trace(pen, from, to, out);
    if (onePath) continue;
    pen.stroke();
    pen.beginPath();
  }
  if (onePath) pen.stroke();
  pen.globalAlpha = 1;
}

/** Fill the pieces of a ring in order, each reaching under the next along it and outward. @param {Pen} pen @param {Scene} scene @param {Stroke[]} pieces @param {number} rim its outer edge */
function paintSeamless(pen, { projection }, pieces, rim) {
  for (const { from, to, out, width, colour } of pieces) {
    const end = Math.min(to + OVERLAP / projection.span(out), 1);
    pen.fillStyle = colour;
    pen.beginPath();
    projection.trace(pen, from, end, out - width / 2);
    projection.trace(pen, end, from, Math.min(out + width / 2 + OVERLAP, rim));
    pen.fill();
  }
}

/** One path for each style. @param {Pen} pen @param {Scene} scene @param {Stroke[]} strokes */
function paintByStyle(pen, scene, strokes) {
  /** @type {Map<string, Stroke[]>} */
  const styles = new Map();
  for (const stroke of lengthened(strokes)) {
    const style = `${stroke.colour} ${stroke.opacity}`;
    if (!styles.get(style)?.push(stroke)) styles.set(style, [stroke]);
  }
  for (const alike of styles.values()) paintStrokes(pen, scene, alike);
}

/** @param {Pen} pen @param {Scene} scene */
export function paintRings(pen, scene) {
  for (const [place, ring] of scene.rings.entries()) {
    const strokes = (/** @type {boolean} */ merged) => ringStrokes(scene, ring, scene.ringAt(place), merged);
    if (!scene.exact || scene.pitch < SEAMLESS_PITCH)
      paintSeamless(pen, scene, lengthened(strokes(true)), scene.ringAt(place) + scene.ringWidth / 2);
    if (!showsEachCell(scene)) continue;
    // A colour at a time, the last colour would win every pixel that cells share. In order, none does.
    if (scene.pitch < CROWDED_PITCH)
      for (const stroke of lengthened(strokes(false))) paintStrokes(pen, scene, [stroke]);
    else paintByStyle(pen, scene, strokes(false));
  }
  if (scene.selection) paintByStyle(pen, scene, bandStrokes(scene, scene.selection));
}
