/** From a tree layout to pixels, radial or rectangular. */

/**
 * @import { Point } from "pv/core/geometry.js"
 * @import { Pen } from "pv/core/svg_pen.js"
 * @typedef {{zoom: number, x: number, y: number}} Viewport the pan is in units, so that it holds at any size
 * @typedef {object} Projection Positions are `along` the leaves, from 0 to 1, and `out` from the root, in pixels.
 * @property {number} unit the size in pixels of the tree when it is not zoomed
 * @property {number} extent how far out the deepest leaf is
 * @property {(out: number) => number} span the length in pixels of the whole run of leaves
 * @property {(along: number, out: number) => Point} point
 * @property {(x: number, y: number) => {along: number, out: number}} invert
 * @property {(point: Point) => Point} inUnits measures a point in units from the middle of the view
 * @property {(pen: Pen, from: number, to: number, out: number) => void} trace extends a path along the leaves
 * @property {(along: number) => number} angle the direction that points outward
 */

const MARGIN = 10;
const SWEEP = 2 * Math.PI * 0.965;
const FIRST_ANGLE = -Math.PI / 2 + (2 * Math.PI - SWEEP) / 2;

/**
 * @param {boolean} radial @param {number} width @param {number} height @param {Viewport} view
 * @param {number} rim pixels kept beyond the leaves, for rings and labels
 * @param {number} [headroom] pixels kept above a rectangular tree
 * @returns {Projection}
 */
export function project(radial, width, height, view, rim, headroom = 0) {
  const unit = radial ? Math.max(Math.min(width, height) / 2 - MARGIN - rim, 20) : (height - headroom) * 0.91;
  const [middleX, middleY] = [width / 2, (height + headroom) / 2];
  const [centreX, centreY] = [middleX + unit * view.x, middleY + unit * view.y];
  /** @type {Projection["inUnits"]} */
  const inUnits = ([x, y]) => [(x - middleX) / unit, (y - middleY) / unit];
  if (radial) {
    const angle = (/** @type {number} */ along) => FIRST_ANGLE + along * SWEEP;
    return {
      unit,
      inUnits,
      extent: unit * view.zoom,
      span: (out) => out * SWEEP,
      angle,
      point: (along, out) => [centreX + out * Math.cos(angle(along)), centreY + out * Math.sin(angle(along))],
      invert: (x, y) => ({
        along: ((Math.atan2(y - centreY, x - centreX) - FIRST_ANGLE + 4 * Math.PI) % (2 * Math.PI)) / SWEEP,
        out: Math.hypot(x - centreX, y - centreY),
      }),
      trace: (pen, from, to, out) => pen.arc(centreX, centreY, out, angle(from), angle(to), to < from),
    };
  }
  const span = unit * view.zoom;
  const top = centreY - span / 2;
  return {
    unit,
    inUnits,
    extent: Math.max(width - 2 * MARGIN - rim, 20),
    span: () => span,
    angle: () => 0,
    point: (along, out) => [MARGIN + out, top + along * span],
    invert: (x, y) => ({ along: (y - top) / span, out: x - MARGIN }),
    trace: (pen, from, to, out) => {
      pen.lineTo(MARGIN + out, top + from * span);
      pen.lineTo(MARGIN + out, top + to * span);
    },
  };
}

/** Zooms about a point, given in units from the middle of the view. @param {Viewport} view @param {number} factor @param {Point} about */
export function zoomed(view, factor, [x, y]) {
  const zoom = Math.min(Math.max(view.zoom * factor, 1), 20000);
  const ratio = zoom / view.zoom;
  return zoom === 1 ? { zoom, x: 0, y: 0 } : { zoom, x: x + (view.x - x) * ratio, y: y + (view.y - y) * ratio };
}
