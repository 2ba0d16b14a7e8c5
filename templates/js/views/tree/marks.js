/** Paints marks over the tree: a clade's sector, the scale or the axis of time, and the cut. */

import { ACCENT, INK, MUTED } from "pv/core/colours.js";
import { number } from "pv/core/format.js";
import { fillBox, writeText } from "pv/ui/text.js";

/**
 * @import { Pen } from "pv/core/svg_pen.js"
 * @import { Scene } from "pv/views/tree/scene.js"
 */

/** Return whether the node is drawn: inside the shown clade, and in no folded one. @param {Scene} scene @param {number} node */
export const isShown = ({ layout }, node) => node >= 0 && layout.end[node] > 0;

/** @param {Scene} scene @param {number} node */
export const pointOf = ({ layout, projection }, node) =>
  projection.point(layout.along[node], projection.extent * layout.depth[node]);

/** @param {Pen} pen @param {[number, number]} point @param {number} radius @param {string} colour */
export function paintDisc(pen, [x, y], radius, colour) {
  for (const [size, fill] of /** @type {const} */ ([
    [radius + 1, "#fff"],
    [radius, colour],
  ])) {
    pen.fillStyle = fill;
    pen.beginPath();
    pen.arc(x, y, size, 0, 2 * Math.PI);
    pen.fill();
  }
}

/** @param {Pen} pen @param {Scene} scene @param {number} node @param {number} opacity */
export function paintClade(pen, scene, node, opacity) {
  const { layout, projection } = scene;
  pen.fillStyle = ACCENT;
  pen.globalAlpha = opacity;
  pen.beginPath();
  projection.trace(pen, layout.start[node], layout.end[node], projection.extent * layout.depth[node]);
  projection.trace(pen, layout.end[node], layout.start[node], scene.edge);
  pen.closePath();
  pen.fill();
  pen.globalAlpha = 1;
  // It is a large open circle in the accent colour, since small black dots mean supported branches.
  for (const [colour, width] of /** @type {const} */ ([
    ["#fff", 3.5],
    [ACCENT, 1.8],
  ])) {
    Object.assign(pen, { strokeStyle: colour, lineWidth: width });
    pen.beginPath();
    pen.arc(...pointOf(scene, node), 4.5, 0, 2 * Math.PI);
    pen.stroke();
  }
}

/** @param {Pen} pen @param {Scene} scene @param {number} depth */
export function paintCut(pen, { projection }, depth) {
  pen.strokeStyle = INK;
  pen.lineWidth = 1;
  pen.beginPath();
  projection.trace(pen, 0, 1, projection.extent * depth);
  pen.stroke();
}

/** Paint a bar of a round branch length. @param {Pen} pen @param {Scene} scene @param {number} height */
export function paintScale(pen, { tree, layout, projection }, height) {
  const tip = layout.tips.reduce((deepest, one) => (layout.depth[one] > layout.depth[deepest] ? one : deepest));
  const perPixel = (tree.depth[tip] - tree.depth[layout.root]) / (layout.depth[tip] * projection.extent);
  if (!(perPixel > 0)) return;
  const power = 10 ** Math.floor(Math.log10(45 * perPixel));
  const length = power * ([5, 2].find((step) => step * power <= 45 * perPixel) ?? 1);
  fillBox(pen, MUTED, 10, height - 9, length / perPixel, 1.5);
  writeText(pen, number(length), 14 + length / perPixel, height - 8, { size: 10, colour: MUTED });
}

const LEAST_BETWEEN_TICKS = 40;

/**
 * Paint the axis above a rectangular tree that was built from the edits. Every cell of such a tree is at time 1.
 * @param {Pen} pen @param {Scene} scene
 */
export function paintTimeAxis(pen, { tree, layout, projection, aboveTree, editsFrom }) {
  const span = tree.depth.reduce((most, depth) => Math.max(most, depth)) - tree.depth[layout.root];
  if (!(span > 0)) return;
  const xOf = (/** @type {number} */ time) => projection.point(0, projection.extent * (1 - (1 - time) / span))[0];
  // The stems of a forest come before time 0, and their length is unknown.
  const [earliest, line] = [Math.max(1 - span, 0), aboveTree + 2];
  const least = (LEAST_BETWEEN_TICKS * span) / projection.extent;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = Math.min(power * ([1, 2, 5].find((times) => times * power >= least) ?? 10), 1);
  fillBox(pen, "#fff", 0, 0, projection.point(0, editsFrom)[0], line + 2);
  fillBox(pen, MUTED, xOf(earliest), line, xOf(1) - xOf(earliest), 1);
  for (let steps = 0; 1 - steps * step > earliest - step / 1000; steps++) {
    const time = Math.abs(Number((1 - steps * step).toFixed(9)));
    fillBox(pen, MUTED, xOf(time) - 0.5, line - 3, 1, 3);
    writeText(pen, String(time), xOf(time), line - 9, { size: 10, colour: MUTED, align: "center" });
  }
  const middle = (xOf(earliest) + xOf(1)) / 2;
  writeText(pen, "recorder time", middle, line - 21, { size: 10, colour: MUTED, align: "center" });
}
