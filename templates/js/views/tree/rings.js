/**
 * Paints the rings and the selection's band, with ink in proportion to cells. A fold keeps all its cells, squeezed into its
 * width. Cells that share a pixel of the screen share the ring's thickness there; a file has every cell.
 */

import { INK } from "pv/core/colours.js";
import { BAND } from "pv/views/tree/scene.js";

/**
 * @import { Colouring } from "pv/core/colouring.js"
 * @import { Pen } from "pv/core/svg_pen.js"
 * @import { Scene } from "pv/views/tree/scene.js"
 * @typedef {{from: number, to: number, first: number, end: number, isFold: boolean}} Run of cells, and where it lies
 * @typedef {{from: number, to: number, out: number, width: number, colour: string, opacity?: number}} Stroke
 */

/** Below this many pixels a cell, viewers would let the paper shine through between the cells of a file. */
const FINEST_PITCH = 0.15;
/** A few selected cells among very many may be darkened until they show, by at most this share of the whole band. */
const MOST_ADDED_INK = 0.01;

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
  const runs = runsOf(scene, !scene.exact, false);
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

/** @param {Pen} pen @param {Scene} scene @param {Stroke[]} strokes of one style @param {number} [beyond] pixels past their ends */
export function paintStrokes(pen, { projection }, strokes, beyond = 0) {
  const [{ colour, width, out, opacity = 1 }] = strokes;
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, globalAlpha: opacity });
  pen.beginPath();
  for (const { from, to } of strokes) {
    pen.moveTo(...projection.point(from, out));
    projection.trace(pen, from, to + beyond / projection.span(out), out);
  }
  pen.stroke();
  pen.globalAlpha = 1;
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
    // In order, each reaching under the next, or the background would show between them.
    if (!scene.exact || scene.pitch < FINEST_PITCH)
      for (const stroke of lengthened(strokes(true)))
        paintStrokes(pen, scene, [stroke], stroke.to < 1 - 1e-9 ? 0.7 : 0);
    if (!scene.exact) continue;
    // Some viewers widen a thin stroke to a pixel. By colour, the last colour would then win; in order, none does.
    if (scene.pitch < FINEST_PITCH) for (const stroke of lengthened(strokes(false))) paintStrokes(pen, scene, [stroke]);
    else paintByStyle(pen, scene, strokes(false));
  }
  if (scene.selection) paintByStyle(pen, scene, bandStrokes(scene, scene.selection));
}
