/** Paints the branches. A clade narrower than a pixel is one line, so the work is bounded by the screen. */

import { mix } from "pv/core/colours.js";

/**
 * @import { Pen } from "pv/core/svg_pen.js"
 * @import { Scene } from "pv/views/tree/scene.js"
 */

const NARROWEST = 0.6;

/** @param {string} colour */
export const faded = (colour) => mix(colour, "#f4f5f6", 0.75);

/** The nodes to draw, in preorder, and which of them stand for all below. @param {Scene} scene */
export function nodesToDraw({ tree, layout, projection, inSight }) {
  const { root, start, end, along, reach, isTip } = layout;
  const span = projection.span(projection.extent);
  const [nodes, ends] = [/** @type {number[]} */ ([]), new Set()];
  let last = root;
  for (let node = root; node < root + tree.size[root]; ) {
    const hidden = end[node] < inSight[0] || start[node] > inSight[1];
    const terminal = isTip[node] || (end[node] - start[node]) * span < NARROWEST;
    const covered =
      terminal &&
      tree.parent[node] === tree.parent[last] &&
      (along[node] - along[last]) * span < NARROWEST &&
      reach[node] <= reach[last];
    if (!hidden && !covered) {
      nodes.push(node);
      if (terminal) {
        ends.add(node);
        last = node;
      }
    }
    node += hidden || terminal ? tree.size[node] : 1;
  }
  return { nodes, ends };
}

/** @param {Pen} pen @param {Scene} scene @param {ReturnType<typeof nodesToDraw>} drawn */
export function paintBranches(pen, scene, { nodes, ends }) {
  const { tree, layout, projection, palette, branchShades, selectedBelow, pitch } = scene;
  const { extent, point, trace } = projection;
  const { root, along, depth, reach, firstChild, lastChild, isTip } = layout;
  /** @type {number[][]} */
  const batches = [];
  for (const node of nodes) {
    const batch = (branchShades?.[node] ?? 0) + (!selectedBelow || selectedBelow[node] ? palette.length : 0);
    batches[batch] ??= [];
    batches[batch].push(node);
  }
  paintGuides(pen, scene, ends);
  pen.lineWidth = Math.min(Math.max(pitch * 0.5, 0.8), 1.8);
  batches.forEach((members, batch) => {
    const colour = palette[batch % palette.length];
    pen.strokeStyle = batch < palette.length ? faded(colour) : colour;
    pen.beginPath();
    for (const node of members) {
      const out = extent * (ends.has(node) && !isTip[node] ? reach[node] : depth[node]);
      pen.moveTo(...point(along[node], node === root ? 0 : extent * depth[tree.parent[node]]));
      pen.lineTo(...point(along[node], out));
      if (ends.has(node)) continue;
      pen.moveTo(...point(firstChild[node], out));
      trace(pen, firstChild[node], lastChild[node], out);
    }
    pen.stroke();
  });
  for (const node of ends) if (isTip[node] && tree.size[node] > 1) paintFold(pen, scene, node);
}

/** Faint lines from short leaves out to the rings, where they would not merge into a wash. @param {Pen} pen @param {Scene} scene @param {Set<number>} ends */
function paintGuides(pen, { layout, projection, pitch }, ends) {
  if (pitch < 4) return;
  pen.strokeStyle = "#e4e7eb";
  pen.lineWidth = 0.7;
  pen.beginPath();
  for (const node of ends) {
    pen.moveTo(...projection.point(layout.along[node], projection.extent * layout.reach[node]));
    pen.lineTo(...projection.point(layout.along[node], projection.extent));
  }
  pen.stroke();
}

/** @param {Pen} pen @param {Scene} scene @param {number} node */
function paintFold(pen, { tree, layout, projection, rings, foldSummary, selectedBelow }, node) {
  const colour = rings[0]?.palette[rings[0].shadeOfRun(...tree.clade(node), foldSummary)] ?? "#8a939f";
  const inset = 0.1 * (layout.end[node] - layout.start[node]);
  pen.fillStyle = !selectedBelow || selectedBelow[node] ? colour : faded(colour);
  pen.beginPath();
  pen.moveTo(...projection.point(layout.along[node], projection.extent * layout.depth[node]));
  projection.trace(pen, layout.start[node] + inset, layout.end[node] - inset, projection.extent * layout.reach[node]);
  pen.closePath();
  pen.fill();
}
