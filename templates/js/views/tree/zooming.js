/** Where the tree's buttons and keys zoom to, since they have no pointer to zoom about. */

import { zoomed } from "pv/core/projection.js";
import { isShown } from "pv/views/tree/marks.js";

/**
 * @import { Point } from "pv/core/geometry.js"
 * @import { Viewport } from "pv/core/projection.js"
 * @import { State } from "pv/store.js"
 * @import { Scene } from "pv/views/tree/scene.js"
 */

/** A radial tree's leaves lie level here, at three o'clock, so their names read best. */
const LEVEL_LEAVES = 0.24;
/** Zooming in draws a radial tree's leaves to this many units from the middle of the view, which leaves room for names. */
const LEAVES_FROM_MIDDLE = 0.2;

/**
 * Return the viewport after one step of zoom. It keeps in sight the selected clade's leaves, or else the leaves nearest
 * to the middle of the view, if those are in sight now.
 * @param {State} state @param {Scene} scene @param {{width: number, height: number}} size @param {number} factor
 * @returns {Viewport}
 */
export function zoomedToLeaves({ viewport, clade }, scene, { width, height }, factor) {
  const { layout, radial, projection } = scene;
  const { point, invert, angle, extent, inUnits } = projection;
  const ofClade = clade !== layout.root && isShown(scene, clade) ? [(layout.start[clade] + layout.end[clade]) / 2] : [];
  const nearest = viewport.x || viewport.y ? Math.min(invert(width / 2, height / 2).along, 1) : LEVEL_LEAVES;
  const isInSight = (/** @type {Point} */ [x, y]) => x >= 0 && x <= width && y >= 0 && y <= height;
  const along = [...ofClade, ...(radial ? [nearest] : [])].find((one) => isInSight(point(one, extent)));
  if (along === undefined) return zoomed(viewport, factor, [0, 0]);
  const leaves = inUnits(point(along, extent));
  const next = zoomed(viewport, factor, leaves);
  if (!radial || next.zoom <= viewport.zoom) return next;
  const pull = 1 - viewport.zoom / next.zoom;
  const [x, y] = [Math.cos, Math.sin].map(
    (part, side) => pull * (LEAVES_FROM_MIDDLE * part(angle(along)) - leaves[side]),
  );
  return { zoom: next.zoom, x: next.x + x, y: next.y + y };
}
