/** Paints a diagram of states and routes, on the screen or into a file. */

import { LABEL_LINE, LABEL_SIZE } from "pv/analyses/lineage/transitions/route_layout.js";
import { BRANCH, INK, WARM } from "pv/core/colours.js";
import { distance } from "pv/core/geometry.js";
import { fillBox, textWidth, writeText } from "pv/ui/text.js";
import { paintDisc } from "pv/views/tree/marks.js";

/**
 * @import { RouteLayout } from "pv/analyses/lineage/transitions/route_layout.js"
 * @import { Point } from "pv/core/geometry.js"
 * @import { Pen } from "pv/core/svg_pen.js"
 * @typedef {{from: number, to: number, count: number, text: string, isSignificant: boolean}} Route between places among the states
 * @typedef {object} Diagram
 * @property {string[]} colours of the states
 * @property {Route[]} routes in the order of painting
 * @property {boolean} directed the first state is then the root
 */

const THINNEST = 0.8;
const COUNT_SIZE = 10;
const COUNT_CLEARANCE = 9;

/** @param {boolean} isSignificant */
export const routeColour = (isSignificant) => (isSignificant ? WARM : BRANCH);

/** Return a path up to where it comes within this distance of its end. @param {Point[]} path @param {number} short @returns {Point[]} */
function stoppingShort(path, short) {
  const end = path[path.length - 1];
  const kept = Math.max(path.findLastIndex((point) => distance(point, end) > short) + 1, 1);
  const [[x, y], [nextX, nextY]] = path.slice(kept - 1, kept + 1);
  const [outside, inside] = [distance(path[kept - 1], end), distance(path[kept], end)];
  const share = Math.max((outside - short) / (outside - inside), 0);
  return [...path.slice(0, kept), [x + share * (nextX - x), y + share * (nextY - y)]];
}

/** @param {Pen} pen @param {Point[]} points */
function trace(pen, points) {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
}

/** @param {Pen} pen @param {Point[]} path @param {number} gap left before its end */
function paintArrow(pen, path, gap) {
  const [length, halfWidth] = [5 + pen.lineWidth, 2.5 + 0.6 * pen.lineWidth];
  const [shaft, whole] = [stoppingShort(path, gap + length), stoppingShort(path, gap)];
  const [[x, y], tip] = [shaft[shaft.length - 1], whole[whole.length - 1]];
  const scale = halfWidth / (distance([x, y], tip) || 1);
  const [asideX, asideY] = [scale * (tip[1] - y), scale * (x - tip[0])];
  trace(pen, shaft);
  pen.stroke();
  trace(pen, [[x + asideX, y + asideY], tip, [x - asideX, y - asideY]]);
  pen.closePath();
  pen.fill();
}

/** Write each route's count, but only where it could not be taken for another route's. @param {Pen} pen @param {Diagram} diagram @param {RouteLayout} layout */
function paintCounts(pen, { routes }, layout) {
  const paths = routes.map(({ from, to }) => layout.path(from, to));
  /** @type {Point[]} */
  const written = [];
  for (const [place, { text }] of [...routes.entries()].reverse()) {
    const [path, width] = [paths[place], textWidth(text, COUNT_SIZE) + 4];
    const others = paths.filter((other) => other !== path).flat();
    const isClear = (/** @type {Point} */ point) =>
      others.every((other) => distance(other, point) > COUNT_CLEARANCE) &&
      written.every((other) => distance(other, point) > width + 4);
    const at = [0.5, 0.4, 0.6, 0.3, 0.7].map((share) => path[Math.floor(share * path.length)]).find(isClear);
    if (!at) continue;
    written.push(at);
    fillBox(pen, "#fff", at[0] - width / 2, at[1] - 5.5, width, 11);
    writeText(pen, text, ...at, { size: COUNT_SIZE, align: "center" });
  }
}

/** @param {Pen} pen @param {Diagram} diagram @param {RouteLayout} layout */
export function paintRoutes(pen, diagram, layout) {
  const { colours, routes, directed } = diagram;
  const most = Math.max(...routes.map(({ count }) => count));
  for (const { from, to, count, isSignificant } of routes) {
    pen.strokeStyle = pen.fillStyle = routeColour(isSignificant);
    pen.lineWidth = Math.max((layout.widest * count) / most, THINNEST);
    pen.globalAlpha = isSignificant ? 1 : 0.7;
    if (directed) paintArrow(pen, layout.path(from, to), layout.radius + (to ? 1 : 3));
    else {
      trace(pen, layout.path(from, to));
      pen.stroke();
    }
  }
  pen.globalAlpha = 1;
  if (layout.isRoomy) paintCounts(pen, diagram, layout);
  for (const [place, { at, lines, textAt, align }] of layout.states.entries()) {
    if (directed && place === 0) paintDisc(pen, at, layout.radius + 2.5, INK);
    paintDisc(pen, at, layout.radius, colours[place]);
    for (const [line, text] of lines.entries()) {
      const y = textAt[1] + (line - (lines.length - 1) / 2) * LABEL_LINE;
      writeText(pen, text, textAt[0], y, { size: LABEL_SIZE, align });
    }
  }
}
