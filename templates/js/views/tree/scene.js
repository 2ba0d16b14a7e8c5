/** Everything that a drawing of the tree depends on, for one size. */

import { BRANCH } from "pv/core/colours.js";
import { counted } from "pv/core/format.js";
import { project } from "pv/core/projection.js";
import { tipAt } from "pv/core/tree_layout.js";
import { textWidth } from "pv/ui/text.js";
import { pinnedRings } from "pv/views/shared.js";

/**
 * @import { Tree } from "pv/core/tree.js"
 * @import { TreeLayout } from "pv/core/tree_layout.js"
 * @import { Store } from "pv/store.js"
 * @import { Edits } from "pv/views/tree/edits.js"
 * @typedef {ReturnType<typeof sceneOf>} Scene
 */

export const LABEL_SIZE = 10;
export const BAND = 4;
/** Below this many pixels a leaf, adjacent leaves share pixels, so the order of painting matters. */
export const CROWDED_PITCH = 1.5;
const GAP = 2;
/** Names are whole or absent, and take no more than this share of the room. */
const MOST_FOR_LABELS = 0.5;
const MEASURED_LABELS = 30;
const WIDEST_SITE = 14;
/** The edits take no more than these shares of the radius, or of the width. */
const MOST_FOR_EDITS = { radial: 0.42, rectangular: 0.55 };
export const SITE_NAME_SIZE = 9;
/** The names of sites take no more than this share of the height. */
const MOST_FOR_SITE_NAMES = 0.25;
/** The axis of recorder time has at least this many pixels above the tree, where no button covers it. */
const ROOM_FOR_AXIS = 28;

/** @param {Store} store @param {Tree} tree @param {TreeLayout} layout @param {number} width @param {number} height @param {Edits | null} edits */
export function sceneOf({ state, payload }, tree, layout, width, height, edits) {
  const { radial, viewport, colouring, selection } = state;
  const rings = [...(colouring ? [colouring] : []), ...pinnedRings(state)];
  const ringWidth = Math.max(Math.min(Math.min(width, height) / 36, 16) * (rings.length > 3 ? 0.7 : 1), 8);
  const pastRings = GAP + rings.length * (ringWidth + 1) + 1;
  const room = radial ? (MOST_FOR_EDITS.radial * Math.min(width, height)) / 2 : MOST_FOR_EDITS.rectangular * width;
  const editsWidth = edits ? Math.min(edits.sites.length * WIDEST_SITE, room) : 0;
  const siteNames = edits && !radial ? edits.sites.map((name) => textWidth(name, SITE_NAME_SIZE)) : [];
  const headroom = Math.min(Math.max(0, ...siteNames), MOST_FOR_SITE_NAMES * height);
  const isDated = Boolean(payload.fact("tree_is_built")) && !state.ultrametric;
  const aboveTree = Math.max(headroom, isDated && !radial ? ROOM_FOR_AXIS : 0);
  /** @param {number} beyond pixels kept beyond the leaves */
  const projected = (beyond, view = viewport) => project(radial, width, height, view, beyond, aboveTree);
  const rim = pastRings + (edits ? editsWidth + 2 * GAP : 0) + BAND;
  const selectedBelow = selection && tree.cladeSums(selection);
  /** @param {number} tip */
  function labelOf(tip) {
    if (tree.size[tip] === 1) return payload.cells[tree.firstLeaf[tip]];
    const selected = selectedBelow?.[tip] ?? 0;
    const part = selected && selected < tree.leafCount[tip] ? `${selected.toLocaleString("en-US")} of ` : "";
    return part + counted(tree.leafCount[tip], "cell");
  }
  const hasRoom = (/** @type {ReturnType<typeof project>} */ { span, extent }) =>
    span(extent + rim) / layout.slots >= LABEL_SIZE;
  const bare = projected(rim);
  const labelWidth = hasRoom(bare) ? widestLabel(layout.tips.map(labelOf)) + 6 : Infinity;
  // A radial tree would jump if it gave way to labels midway through a zoom, so it does that only when it needs no zoom.
  const givesWay =
    labelWidth <= MOST_FOR_LABELS * (radial ? bare.unit : width - editsWidth) &&
    hasRoom(projected(rim + labelWidth, radial ? { ...viewport, zoom: 1 } : viewport));
  const projection = givesWay ? projected(rim + labelWidth) : bare;
  const labelled = givesWay || (radial && viewport.zoom > 1.5 && hasRoom(bare));
  const inSight = alongInSight(projection, radial, width, height);
  const [firstTip, lastTip] = inSight.map((along) => tipAt(layout, along));
  const shaded = state.branches === "grey" ? undefined : colouring;
  const inferredShades = state.branches === "inferred" ? shaded?.inferredShades() : undefined;
  return {
    /** For a file: nothing is merged, however small. */
    exact: false,
    tree,
    layout,
    projection,
    rings,
    ringWidth,
    radial,
    /** Whether the lengths that are drawn are recorder time. */
    isDated,
    labelOf,
    labelWidth: labelled ? labelWidth : 0,
    /** Pixels between two leaves. */
    pitch: projection.span(projection.extent) / layout.slots,
    ringAt: (/** @type {number} */ ring) => projection.extent + GAP + ring * (ringWidth + 1) + ringWidth / 2,
    edits,
    editsFrom: projection.extent + pastRings + GAP,
    editsWidth,
    /** The height in pixels that the names of sites have. */
    headroom,
    /** The height in pixels that they and the axis of time have. */
    aboveTree,
    edge: projection.extent + rim,
    inSight,
    tipsInSight: layout.tips.filter((tip) => tip >= firstTip && tip <= lastTip),
    palette: shaded?.palette ?? [BRANCH],
    inferred: inferredShades !== undefined,
    branchShades: inferredShades ?? shaded?.cladeShades(tree),
    selectedBelow,
    selection,
    foldSummary: state.foldSummary,
  };
}

/** Measuring is slow, so of very many only some of the longest are measured. @param {string[]} labels */
function widestLabel(labels) {
  const most = labels.reduce((letters, label) => Math.max(letters, label.length), 0);
  const longest =
    labels.length > 1000 ? labels.filter((label) => label.length === most).slice(0, MEASURED_LABELS) : labels;
  return Math.max(...longest.map((label) => textWidth(label, LABEL_SIZE)));
}

/** The stretch of leaves that can be seen. @param {ReturnType<typeof project>} projection @param {boolean} radial @param {number} width @param {number} height */
function alongInSight(projection, radial, width, height) {
  const corners = [0, width].flatMap((x) => [0, height].map((y) => projection.invert(x, y).along));
  const [from, to] = [Math.min(...corners), Math.max(...corners)];
  return radial && to - from > 0.5 ? [0, 1] : [from, to];
}
