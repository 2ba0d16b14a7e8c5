/** What lies under the pointer, or inside a lasso. */

import { distanceToSegment, insideOf } from "pv/core/geometry.js";
import { tipAt } from "pv/core/tree_layout.js";
import { pointOf } from "pv/views/tree/marks.js";

/**
 * @import { Point } from "pv/core/geometry.js"
 * @import { Scene } from "pv/views/tree/scene.js"
 */

const REACH = { mouse: 7, finger: 16 };
const FORK_REACH = 3;

/** A fork right under the pointer, or else the nearest branch, or the tip of a ring or fold; -1 for none. @param {Scene} scene @param {number[]} nodes @param {Point} at */
export function nodeAt(scene, nodes, at, byFinger = false) {
  const reach = byFinger ? REACH.finger : REACH.mouse;
  const { tree, layout, projection } = scene;
  const { along, out } = projection.invert(...at);
  const tip = along >= 0 && along <= 1 ? tipAt(layout, along) : -1;
  const inFold = tree.size[tip] > 1 && out > projection.extent * layout.depth[tip];
  if (tip >= 0 && (inFold || out > projection.extent) && out <= scene.edge + scene.labelWidth) return tip;
  let [nearest, least] = [-1, reach];
  for (const node of nodes) {
    const point = pointOf(scene, node);
    const toFork = Math.hypot(point[0] - at[0], point[1] - at[1]);
    const from = projection.point(
      layout.along[node],
      node === layout.root ? 0 : projection.extent * layout.depth[tree.parent[node]],
    );
    const onCrossbar = !layout.isTip[node] && along >= layout.firstChild[node] && along <= layout.lastChild[node];
    const toLines = Math.min(
      distanceToSegment(at, from, point),
      onCrossbar ? Math.abs(out - projection.extent * layout.depth[node]) : reach,
    );
    const distance = tree.size[node] > 1 && toFork < FORK_REACH ? toFork - FORK_REACH : toLines;
    if (distance < least) [nearest, least] = [node, distance];
  }
  return nearest;
}

/** The cells whose tip, or whose place on the first ring, lies in the outline. @param {Scene} scene @param {Point[]} outline */
export function cellsInside(scene, outline) {
  const { tree, layout, projection } = scene;
  const [inside, cells] = [insideOf(outline), new Uint8Array(tree.leaves.length)];
  for (const tip of layout.tips) {
    const outs = [projection.extent * layout.reach[tip], scene.ringAt(0)];
    if (outs.some((out) => inside(...projection.point(layout.along[tip], out)))) cells.fill(1, ...tree.clade(tip));
  }
  return cells;
}
