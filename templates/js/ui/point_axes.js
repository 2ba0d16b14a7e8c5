/** Where a scatter plot's points lie at one size, and its axes as Plotly draws them. */

import { INK } from "pv/core/colours.js";
import { axis, plainLabel, TITLE_LINE, titleLines } from "pv/ui/plotly.js";
import { textWidth } from "pv/ui/text.js";

/**
 * @typedef {object} Frame
 * @property {ArrayLike<number>} x
 * @property {ArrayLike<number>} y
 * @property {string} xTitle
 * @property {string} yTitle
 * @property {boolean} [map] both axes on one scale, without ticks
 * @property {number[]} [range] left, right, bottom, top; by default all points
 * @property {string} [caption]
 * @property {{slope: number, intercept: number}} [line]
 * @property {{point: number, text: string}[]} [labels]
 * @property {"lasso" | "select" | "pan" | false} tool
 * @typedef {ReturnType<typeof axesOf>} Axes
 */

/** @param {Frame} frame @param {number} width @param {number} height @param {boolean} whole no title is cut */
export function axesOf(frame, width, height, whole) {
  const { map, caption } = frame;
  const [xLines, yLines] = [titleLines(frame.xTitle, width - 64, whole), titleLines(frame.yTitle, height - 56, whole)];
  const margin = {
    l: (map ? 24 : roomForTicks(paddedExtent(frame.y))) + TITLE_LINE * (yLines.length - 1),
    r: map ? 8 : 12,
    t: caption ? 22 : 8,
    b: (map ? 24 : 38) + TITLE_LINE * (xLines.length - 1),
  };
  const inner = [Math.max(width - margin.l - margin.r, 1), Math.max(height - margin.t - margin.b, 1)];
  return { width, margin, inner, area: inner[0] * inner[1], range: rangeOf(frame, inner), xLines, yLines };
}

/** @param {Frame} frame @param {number[]} inner */
function rangeOf({ x, y, map, range }, [width, height]) {
  const [left, right, bottom, top] = range ?? [...paddedExtent(x), ...paddedExtent(y)];
  if (!map) return [left, right, bottom, top];
  const half = Math.max((right - left) / width, (top - bottom) / height) / 2;
  const [middleX, middleY] = [(left + right) / 2, (bottom + top) / 2];
  return [middleX - half * width, middleX + half * width, middleY - half * height, middleY + half * height];
}

/** @param {Frame} frame @param {Axes} axes */
export function pixelsOf({ x, y }, { range: [left, right, bottom, top], inner: [width, height], margin }) {
  const pixels = { x: new Float32Array(x.length), y: new Float32Array(x.length) };
  for (let point = 0; point < x.length; point++) {
    const inSight = x[point] >= left && x[point] <= right && y[point] >= bottom && y[point] <= top;
    pixels.x[point] = inSight ? margin.l + ((x[point] - left) / (right - left)) * width : Number.NaN;
    pixels.y[point] = margin.t + ((top - y[point]) / (top - bottom)) * height;
  }
  return pixels;
}

/** @param {Frame} frame @param {Axes} axes */
export function plotlyAxes({ map, caption, line, tool }, { range, margin, width, xLines, yLines }) {
  const [left, right, bottom, top] = range;
  const ticks = map ? { showticklabels: false, ticks: "" } : {};
  const corner = { xref: "paper", yref: "paper", x: 1, y: 1, xanchor: "right", yanchor: "bottom", showarrow: false };
  const brief = (/** @type {string} */ text) =>
    textWidth(text, 10) > width - margin.r - 4 ? text.replace(/[A-Z]\w+ /g, "") : text;
  const layout = {
    margin: { ...margin, autoexpand: false },
    xaxis: axis(xLines, { range: [left, right], ...ticks }),
    yaxis: axis(yLines, { range: [bottom, top], ...ticks }),
    annotations: caption ? [{ text: plainLabel(brief(caption)), font: { size: 10 }, ...corner }] : [],
    dragmode: tool,
    selections: [],
    hovermode: false,
  };
  // Plotly offers box and lasso only where some trace has markers.
  const invisible = { type: "scatter", x: [left, right], marker: { size: 0, opacity: 0 }, selectedpoints: null };
  const trace = line
    ? {
        mode: "lines+markers",
        y: [left, right].map((x) => line.intercept + line.slope * x),
        line: { color: INK, width: 1.2 },
      }
    : { mode: "markers", y: [bottom, top] };
  return { traces: [{ ...invisible, ...trace }], layout };
}

/** Ticks are long where values differ only in late digits, or have leading zeros. @param {number[]} extent */
function roomForTicks([low, high]) {
  const greatest = Math.max(Math.abs(low), Math.abs(high), 1);
  return 52 + 6 * Math.min(Math.max(Math.ceil(Math.log10(greatest / (high - low))) - 1, 0), 6);
}

/** @param {ArrayLike<number>} values */
export function paddedExtent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (let point = 0; point < values.length; point++) {
    if (values[point] < low) low = values[point];
    if (values[point] > high) high = values[point];
  }
  const pad = 0.05 * (high - low) || 1;
  return low <= high ? [low - pad, high + pad] : [0, 1];
}
