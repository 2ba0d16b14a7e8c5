/** Everything that a drawing of the tree depends on, for one size. */

import { BRANCH } from "pv/core/colours.js";
import { project } from "pv/core/projection.js";
import { textWidth } from "pv/ui/text.js";
import { pinnedRings } from "pv/views/shared.js";

/**
 * @import { Tree } from "pv/core/tree.js"
 * @import { TreeLayout } from "pv/core/tree_layout.js"
 * @import { Store } from "pv/store.js"
 * @typedef {ReturnType<typeof sceneOf>} Scene
 */

export const LABEL_SIZE = 10;
export const BAND = 4;
const GAP = 2;
const WIDEST_LABEL = 150;

/** @param {Store} store @param {Tree} tree @param {TreeLayout} layout @param {number} width @param {number} height */
export function sceneOf({ state, payload }, tree, layout, width, height) {
  const { radial, viewport, colouring, selection } = state;
  const rings = [...(colouring ? [colouring] : []), ...pinnedRings(state)];
  const ringWidth = Math.min(Math.max(Math.min(width, height) / 36, 8), 16) * (rings.length > 3 ? 0.7 : 1);
  const rim = GAP + rings.length * (ringWidth + 1) + 1 + BAND;
  const [first, last] = tree.clade(layout.root);
  const labelWidth = Math.min(
    Math.max(...payload.cells.slice(first, Math.min(last, first + 200)).map((name) => textWidth(name, LABEL_SIZE))) + 6,
    WIDEST_LABEL,
    width / 3,
  );
  const hasRoom = (/** @type {ReturnType<typeof project>} */ { span, extent }) =>
    span(extent + rim) / layout.slots >= LABEL_SIZE;
  // A radial tree would jump if it gave way to labels midway through a zoom, so it does that only when it needs no zoom.
  const givesWay = hasRoom(
    project(radial, width, height, radial ? { ...viewport, zoom: 1 } : viewport, rim + labelWidth),
  );
  const projection = project(radial, width, height, viewport, rim + (givesWay ? labelWidth : 0));
  const labelled = givesWay || (viewport.zoom > 1.5 && hasRoom(projection));
  const shaded = state.branches === "grey" ? undefined : colouring;
  return {
    tree,
    layout,
    projection,
    rings,
    ringWidth,
    radial,
    names: payload.cells,
    labelWidth: labelled ? labelWidth : 0,
    /** Pixels between two leaves. */
    pitch: projection.span(projection.extent) / layout.slots,
    ringAt: (/** @type {number} */ ring) => projection.extent + GAP + ring * (ringWidth + 1) + ringWidth / 2,
    edge: projection.extent + rim,
    inSight: alongInSight(projection, radial, width, height),
    palette: shaded?.palette ?? [BRANCH],
    branchShades: (state.branches === "inferred" && shaded?.inferredShades()) || shaded?.cladeShades(tree),
    selectedBelow: selection && tree.cladeSums(selection),
    selection,
    foldSummary: state.foldSummary,
  };
}

/** The stretch of leaves that can be seen. @param {ReturnType<typeof project>} projection @param {boolean} radial @param {number} width @param {number} height */
function alongInSight(projection, radial, width, height) {
  const corners = [0, width].flatMap((x) => [0, height].map((y) => projection.invert(x, y).along));
  const [from, to] = [Math.min(...corners), Math.max(...corners)];
  return radial && to - from > 0.5 ? [0, 1] : [from, to];
}
