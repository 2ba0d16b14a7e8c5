/** Decides where a diagram's states and routes go: a few states lie on a circle, and many in a list with arcs beside it. */

import { fitted, textWidth, wrapped } from "pv/ui/text.js";

/**
 * @import { Point } from "pv/core/geometry.js"
 * @typedef {{at: Point, lines: string[], textAt: Point, align: CanvasTextAlign}} PlacedState
 * @typedef {object} RouteLayout
 * @property {PlacedState[]} states
 * @property {(from: number, to: number) => Point[]} path from the middle of one state to that of the other
 * @property {number} radius of a state
 * @property {number} widest the width of the commonest route
 * @property {boolean} isRoomy there is room for each route's count
 */

export const LABEL_SIZE = 11;
export const LABEL_LINE = 12;
const MOST_ON_CIRCLE = 8;
const MOST_LINES = 3;
const CIRCLE_HEIGHT = { least: 120, perState: 22 };
const LEAST_RADIUS = 45;
const LIST_ROW = 14;
const LEAST_ARC_ROOM = 150;
const MARGIN = 8;
const STEPS = 48;
/** The two directions of a route bow apart by this share of its length. */
const BOW = 0.2;

/** @param {string} label */
const widthOf = (label) => textWidth(label, LABEL_SIZE);

/** @param {(share: number) => Point} pointAt */
const traced = (pointAt) => Array.from({ length: STEPS + 1 }, (_, step) => pointAt(step / STEPS));

/** Return the height in which this many states are legible. @param {number} nStates */
export const heightForStates = (nStates) =>
  nStates <= MOST_ON_CIRCLE
    ? CIRCLE_HEIGHT.least + nStates * CIRCLE_HEIGHT.perState
    : Math.max(nStates * LIST_ROW + 2 * MARGIN, 240);

/** Return the width in which no label is cut, whatever the layout. @param {string[]} labels */
export const widthForLabels = (labels) => Math.max(...labels.map(widthOf)) + LEAST_ARC_ROOM + 3 * MARGIN;

/** Lay the states out on a circle, or return nothing if their labels leave it no room. @param {string[]} labels @param {number} width @param {number} height @param {boolean} directed @returns {RouteLayout | undefined} */
function onCircle(labels, width, height, directed) {
  const [radius, gap] = [7, 12];
  const room = Math.min(Math.max(...labels.map(widthOf)), 0.27 * width);
  const lines = labels.map((label) => wrapped(label, room + 1, LABEL_SIZE));
  const mostLines = Math.max(...lines.map((own) => own.length));
  const across = width / 2 - room - gap - MARGIN / 2;
  const down = height / 2 - mostLines * LABEL_LINE - gap - MARGIN / 2;
  const reach = [Math.min(across, 1.4 * down), Math.min(down, 1.4 * across)];
  if (mostLines > MOST_LINES || Math.min(...reach) < LEAST_RADIUS) return undefined;
  /** @type {PlacedState[]} */
  const states = lines.map((own, place) => {
    const angle = (2 * Math.PI * place) / labels.length;
    const [right, up] = [Math.sin(angle), Math.cos(angle)];
    const [x, y] = [width / 2 + reach[0] * right, height / 2 - reach[1] * up];
    if (Math.abs(right) > 0.01)
      return { at: [x, y], lines: own, textAt: [x + Math.sign(right) * gap, y], align: right > 0 ? "left" : "right" };
    return { at: [x, y], lines: own, textAt: [x, y - up * (gap + (own.length * LABEL_LINE) / 2)], align: "center" };
  });
  /** @param {number} from @param {number} to */
  function path(from, to) {
    const [[x, y], [endX, endY]] = [states[from].at, states[to].at];
    return traced((share) => {
      const aside = directed ? 2 * BOW * share * (1 - share) : 0;
      return [x + share * (endX - x) + aside * (endY - y), y + share * (endY - y) - aside * (endX - x)];
    });
  }
  return { states, path, radius, widest: 9, isRoomy: true };
}

/** @param {string[]} labels @param {number} width @param {number} height @param {boolean} directed @returns {RouteLayout} */
function inList(labels, width, height, directed) {
  const radius = 4.5;
  const room = Math.min(Math.max(...labels.map(widthOf)), width - LEAST_ARC_ROOM - 3 * MARGIN);
  const [x, pitch] = [room + 2 * MARGIN, (height - 2 * MARGIN) / labels.length];
  const yOf = (/** @type {number} */ place) => MARGIN + (place + 0.5) * pitch;
  /** @type {PlacedState[]} */
  const states = labels.map((label, place) => ({
    at: [x, yOf(place)],
    lines: [fitted(label, room + 1, LABEL_SIZE)],
    textAt: [x - MARGIN - 1, yOf(place)],
    align: "right",
  }));
  /** @param {number} from @param {number} to */
  function path(from, to) {
    const span = Math.abs(to - from) / (labels.length - 1);
    const bulge = Math.min(width - x - MARGIN, height) * span ** 0.65 * (directed && to < from ? 1 - 1.5 * BOW : 1);
    return traced((share) => {
      const angle = Math.PI * share;
      return [x + bulge * Math.sin(angle), yOf(from) + ((yOf(to) - yOf(from)) * (1 - Math.cos(angle))) / 2];
    });
  }
  return { states, path, radius, widest: 7, isRoomy: false };
}

/** @param {string[]} labels @param {number} width @param {number} height @param {boolean} directed */
export const layOutRoutes = (labels, width, height, directed) =>
  (labels.length <= MOST_ON_CIRCLE && onCircle(labels, width, height, directed)) ||
  inList(labels, width, height, directed);
