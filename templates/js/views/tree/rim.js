/** Paints what lies beyond the leaves: rings, the selection's band, and labels. */

import { INK, MUTED } from "pv/core/colours.js";
import { counted } from "pv/core/format.js";
import { tipAt } from "pv/core/tree_layout.js";
import { fitted, writeText } from "pv/ui/text.js";
import { BAND, LABEL_SIZE } from "pv/views/tree/scene.js";

/**
 * @import { Pen } from "pv/core/svg_pen.js"
 * @import { Scene } from "pv/views/tree/scene.js"
 * @typedef {{from: number, to: number, first: number, end: number, tip: number}} Run `tip` is -1 for several
 */

/** The tips in sight, joined into runs at least a pixel long. @param {Scene} scene */
function runsInSight({ tree, layout, projection, inSight }) {
  const pixel = 1 / projection.span(projection.extent);
  const [firstTip, lastTip] = inSight.map((along) => tipAt(layout, along));
  /** @type {Run[]} */
  const runs = [];
  for (const tip of layout.tips) {
    if (tip < firstTip || tip > lastTip) continue;
    const first = tree.firstLeaf[tip];
    const end = first + tree.leafCount[tip];
    const last = runs[runs.length - 1];
    if (last && layout.end[tip] - last.from < 1.5 * pixel) {
      last.to = layout.end[tip];
      last.end = end;
      last.tip = -1;
    } else runs.push({ from: layout.start[tip], to: layout.end[tip], first, end, tip });
  }
  return runs;
}

/** @param {Pen} pen @param {Scene} scene */
export function paintRim(pen, scene) {
  const { rings, ringWidth, foldSummary, selection } = scene;
  const runs = runsInSight(scene);
  for (const [place, ring] of rings.entries()) {
    const colourOf = (/** @type {Run} */ { first, end, tip }) =>
      ring.palette[ring.shadeOfRun(first, end, tip < 0 ? "mean" : foldSummary)];
    paintRing(pen, scene, runs, colourOf, scene.ringAt(place), ringWidth);
    if (rings.length > 1) {
      const before = (scene.radial ? 7 : 8) / scene.projection.span(scene.ringAt(place));
      writeText(pen, String(place + 1), ...scene.projection.point(-before, scene.ringAt(place)), {
        size: 9,
        colour: MUTED,
        align: "center",
      });
    }
  }
  if (selection)
    paintRing(
      pen,
      scene,
      runs,
      ({ first, end }) => (selection.subarray(first, end).includes(1) ? INK : ""),
      scene.edge - BAND / 2,
      BAND,
    );
  if (scene.labelWidth) for (const { tip } of runs) paintLabel(pen, scene, tip);
}

/** @param {Pen} pen @param {Scene} scene @param {Run[]} runs @param {(run: Run) => string} colourOf @param {number} out @param {number} width */
function paintRing(pen, { projection }, runs, colourOf, out, width) {
  /** @type {Map<string, number[][]>} */
  const stretches = new Map();
  let previous = "";
  for (const run of runs) {
    const colour = colourOf(run);
    const own = stretches.get(colour) ?? [];
    if (colour === previous && own.length) own[own.length - 1][1] = run.to;
    else own.push([run.from, run.to]);
    stretches.set(colour, own);
    previous = colour;
  }
  stretches.delete("");
  // Neighbours overlap a little, or the background would show between them.
  const overlap = 0.2 / projection.span(out);
  pen.lineWidth = width;
  for (const [colour, own] of stretches) {
    pen.strokeStyle = colour;
    pen.beginPath();
    for (const [from, to] of own) {
      pen.moveTo(...projection.point(from - overlap, out));
      projection.trace(pen, from - overlap, to + overlap, out);
    }
    pen.stroke();
  }
}

/** @param {Pen} pen @param {Scene} scene @param {number} tip */
function paintLabel(pen, { tree, layout, projection, names, edge, labelWidth, selectedBelow }, tip) {
  const text = tree.size[tip] > 1 ? counted(tree.leafCount[tip], "cell") : names[tree.firstLeaf[tip]];
  const angle = projection.angle(layout.along[tip]);
  const flipped = Math.cos(angle) < 0;
  writeText(pen, fitted(text, labelWidth, LABEL_SIZE), ...projection.point(layout.along[tip], edge + 3), {
    size: LABEL_SIZE,
    colour: !selectedBelow || selectedBelow[tip] ? INK : "#9aa2ad",
    align: flipped ? "right" : "left",
    angle: flipped ? angle + Math.PI : angle,
  });
}
