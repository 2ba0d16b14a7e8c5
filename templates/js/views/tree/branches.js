/** Paints the branches. On screen, a clade narrower than a pixel is one line, which bounds the work. */

import { BRANCH, mix } from "pv/core/colours.js";
import { inTurns } from "pv/core/turns.js";
import { CROWDED_PITCH } from "pv/views/tree/scene.js";

/**
 * @import { Pen } from "pv/core/svg_pen.js"
 * @import { Scene } from "pv/views/tree/scene.js"
 */

const NARROWEST = 0.6;

/** @param {string} colour */
export const faded = (colour) => mix(colour, "#f4f5f6", 0.75);

/** The nodes to draw, in preorder, and which of them stand for all below. @param {Scene} scene */
export function nodesToDraw({ tree, layout, projection, inSight, exact, selectedBelow }) {
  const { root, start, end, along, reach, isTip } = layout;
  const narrowest = exact ? 0 : NARROWEST / projection.span(projection.extent);
  const [nodes, ends] = [/** @type {number[]} */ ([]), new Set()];
  let last = root;
  for (let node = root; node < root + tree.size[root]; ) {
    const hidden = end[node] < inSight[0] || start[node] > inSight[1];
    const terminal = isTip[node] || end[node] - start[node] < narrowest;
    const covered =
      terminal &&
      tree.parent[node] === tree.parent[last] &&
      along[node] - along[last] < narrowest &&
      (!selectedBelow?.[node] || selectedBelow[last] > 0) &&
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
  const hasBranch = (/** @type {number} */ node) =>
    !tree.isForest || (node > 0 && (tree.parent[node] > 0 || tree.size[node] > 1));
  const batches = [false, true].flatMap((isBright) =>
    inTurns(
      nodes.filter((node) => hasBranch(node) && isBright === (!selectedBelow || selectedBelow[node] > 0)),
      (node) => branchShades?.[node] ?? 0,
      pitch < CROWDED_PITCH,
    ).map(({ shade, members }) => ({ members, colour: isBright ? palette[shade] : faded(palette[shade]) })),
  );
  paintGuides(pen, scene, ends);
  pen.lineWidth = Math.min(Math.max(pitch * 0.5, scene.exact ? 0.4 : 0.8), 1.8);
  for (const { members, colour } of batches) {
    pen.strokeStyle = colour;
    pen.beginPath();
    for (const node of members) {
      const out = extent * (ends.has(node) && !isTip[node] ? reach[node] : depth[node]);
      const beginsClone = tree.isForest && tree.parent[node] === 0;
      pen.moveTo(...point(along[node], node === root ? 0 : extent * depth[beginsClone ? node : tree.parent[node]]));
      pen.lineTo(...point(along[node], out));
      if (ends.has(node)) continue;
      pen.moveTo(...point(firstChild[node], out));
      trace(pen, firstChild[node], lastChild[node], out);
    }
    pen.stroke();
  }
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

/** The slices of a fold: each category, and of each the selected cells apart. @param {Scene} scene @param {number} node */
function slicesOf({ tree, rings: [ring], foldSummary, selection }, node) {
  const [first, end] = tree.clade(node);
  const shares = ring?.sharesOfRun(first, end, foldSummary) ?? [{ shade: 0, share: 1 }];
  /** @type {Map<number, number>} */
  const selected = new Map();
  for (let cell = first; selection && cell < end; cell++) {
    const shade = shares.length > 1 ? ring.shades[cell] : shares[0].shade;
    selected.set(shade, (selected.get(shade) ?? 0) + selection[cell]);
  }
  const slices = shares.flatMap(({ shade, share }) => {
    const colour = ring?.palette[shade] ?? BRANCH;
    const bright = selection ? (selected.get(shade) ?? 0) / (end - first) : share;
    return [
      { colour, share: bright },
      { colour: faded(colour), share: share - bright },
    ];
  });
  return slices.filter(({ share }) => share > 0);
}

/** @param {Pen} pen @param {Scene} scene @param {number} node */
function paintFold(pen, scene, node) {
  const { layout, projection } = scene;
  const width = 0.8 * (layout.end[node] - layout.start[node]);
  let from = layout.along[node] - width / 2;
  for (const { colour, share } of slicesOf(scene, node)) {
    pen.fillStyle = colour;
    pen.beginPath();
    pen.moveTo(...projection.point(layout.along[node], projection.extent * layout.depth[node]));
    projection.trace(pen, from, from + share * width, projection.extent * layout.reach[node]);
    pen.closePath();
    pen.fill();
    from += share * width;
  }
}
