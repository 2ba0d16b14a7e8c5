/** Histograms, bars, boxes and curves. */

import { listenToClicks } from "pv/ui/clicks.js";
import { h } from "pv/ui/dom.js";
import { figureOf } from "pv/ui/figure.js";
import {
  axis,
  labelOfLines,
  listen,
  plot,
  plotDrawing,
  purge,
  TITLE_LINE,
  titleLines,
  valuesAt,
} from "pv/ui/plotly.js";
import { onResize } from "pv/ui/surface.js";
import { fitted, textWidth, wrapped } from "pv/ui/text.js";

/**
 * @import { Legend } from "pv/core/colouring.js"
 * @import { SelectMode } from "pv/core/masks.js"
 * @import { Picture, Size } from "pv/ui/figure.js"
 * @typedef {object} ChartSpec
 * @property {object[]} traces
 * @property {string} xTitle
 * @property {string} [yTitle]
 * @property {string[]} [rows] labels from the top, for a chart with a row for each; traces give y as 0, 1, …
 * @property {string} [heading] for a file
 * @property {number[]} [xRange]
 * @property {number[]} [yRange]
 * @property {Legend[]} [legends] for a file, where the page's own legend is not at hand
 * @property {Record<string, any>} [layout]
 * @property {(from: number, to: number, mode: SelectMode) => unknown} [onDrag] over x, or over rows
 * @property {(place: number, mode: SelectMode) => unknown} [onClick] with x, or with the row
 */

/** Left alone, Plotly sizes bars by their spacing within a trace, so those of traces that take turns overlap. */
export const ROW_BAR = 0.8;
const ROW_HEIGHT = 14;
const FEWEST_ROWS = 5;
const LABEL_SIZE = 10;
const LABEL_LINE = 13;
const LEAST_BAR_ROOM = 110;
/** The height of a chart of rows, less its rows. */
const AXIS_ROOM = 64;

/** @param {AbortSignal} until */
export function chart(until) {
  const canvas = h("div", { class: "plot" });
  const sized = h("div", { class: "sized" }, canvas);
  const element = h("div", { class: "scroller" }, sized);
  /** @type {ChartSpec | undefined} */
  let current;
  const mode = listenToClicks(canvas, (down, how) => {
    const at = valuesAt(canvas, down);
    if (!at || !current) return;
    const { rows, onClick } = current;
    const row = Math.max(Math.round(at.y), 0);
    if (!rows || row < rows.length) onClick?.(rows ? row : at.x, how);
  });

  /** @param {ChartSpec} spec */
  async function show(spec) {
    current = spec;
    const { traces, rows, onDrag } = spec;
    sized.style.minHeight = `${rows ? rows.length * ROW_HEIGHT + AXIS_ROOM : 0}px`;
    // Plotly would keep a drawn selection, and dim the bars outside it.
    const copies = traces.map((trace) => ({ hoverinfo: "text", ...trace, selectedpoints: null }));
    const scrolls = sized.clientHeight > element.clientHeight;
    const layout = layoutOf(spec, sized.clientWidth, sized.clientHeight, { whole: false, onTop: scrolls });
    if (until.aborted || !(await plot(canvas, copies, layout))) return;
    listen(canvas, "plotly_selected", (event) => {
      const range = event?.range?.[rows ? "y" : "x"];
      if (range) onDrag?.(Math.min(...range), Math.max(...range), mode());
    });
  }

  onResize(element, () => current && show(current));
  until.addEventListener("abort", () => purge(canvas));
  const picture = () => pictureOf(/** @type {ChartSpec} */ (current), sized);
  const svg = (/** @type {Size | undefined} */ size) => figureOf([picture()], current?.legends ?? [], size);
  return { element, show, picture, svg };
}

/** @param {string[]} labels */
const widest = (labels) => Math.max(0, ...labels.map((label) => textWidth(label, LABEL_SIZE)));

/** The lines of each row's label. @param {ChartSpec} spec @param {number} width @param {boolean} whole or else cut to half the width */
function labelsOf({ rows, yTitle }, width, whole) {
  const room = Math.max(width - LEAST_BAR_ROOM - (yTitle ? 18 : 0), width / 2);
  return rows?.map((row) => (whole ? wrapped(row, room, LABEL_SIZE) : [fitted(row, width / 2, LABEL_SIZE)]));
}

/** @param {ChartSpec} spec @param {HTMLElement} onScreen @returns {Picture} */
function pictureOf(spec, onScreen) {
  const { rows, traces } = spec;
  /** @param {number} width @param {number} line the height of one, in a label */
  function heightOfRows(width, line) {
    const lines = Math.max(1, ...(labelsOf(spec, width, true) ?? []).map((label) => label.length));
    return rows ? rows.length * (line + (lines - 1) * LABEL_LINE) + AXIS_ROOM : 0;
  }
  return {
    heading: spec.heading,
    shown: () => [
      Math.max(onScreen.clientWidth, 2 * LEAST_BAR_ROOM + widest(rows ?? [])),
      Math.max(onScreen.clientHeight, 160),
    ],
    heightFor: (width) => Math.max(rows ? heightOfRows(width, rows.length > 20 ? 11 : 17) : 0.7 * width, 140),
    draw(width, asked) {
      const height = Math.max(asked, heightOfRows(width, LABEL_SIZE));
      return plotDrawing(traces, layoutOf(spec, width, height, { whole: true, onTop: false }), width, height);
    },
  };
}

/** What the rows are, at the chart's left edge. @param {string[]} lines @param {number} margin @param {boolean} onTop */
const rowsTitle = (lines, margin, onTop) => ({
  text: labelOfLines(lines),
  textangle: -90,
  showarrow: false,
  ...{ xref: "paper", x: 0, xanchor: "left", xshift: 2 - margin },
  ...{ yref: "paper", y: onTop ? 1 : 0.5, yanchor: onTop ? "top" : "middle" },
});

/**
 * @param {ChartSpec} spec @param {number} width @param {number} height
 * @param {{whole: boolean, onTop: boolean}} how whether no text is cut; and a long list scrolls, so its axis should come first
 */
function layoutOf(spec, width, height, { whole, onTop }) {
  const { xTitle, yTitle = "", xRange, yRange, onDrag, layout } = spec;
  const labels = labelsOf(spec, width, whole);
  const byRow = labels && {
    // Or Plotly measures every label, which takes a minute at a thousand. It does so for a title too.
    ticklabeloverflow: "allow",
    tickvals: labels.map((_, row) => row),
    ticktext: labels.map(labelOfLines),
    range: [Math.max(labels.length, whole ? 0 : FEWEST_ROWS) - 0.4, -0.6],
  };
  const yLines = titleLines(yTitle, height - 50, whole);
  const left = (labels ? widest(labels.flat()) + (yTitle ? 34 : 12) : 50) + TITLE_LINE * (yLines.length - 1);
  const xLines = titleLines(xTitle, width - left, whole);
  const axisRoom = 38 + TITLE_LINE * (xLines.length - 1);
  // On the screen, room is kept for a key that a click would bring, so that the rows stay under the pointer.
  const keyRoom = layout?.showlegend || (labels && !whole && layout?.showlegend === false) ? 20 : 0;
  return {
    margin: { l: left, r: 14, t: (onTop ? axisRoom : 6) + keyRoom, b: onTop ? 6 : axisRoom },
    xaxis: axis(xLines, { fixedrange: !onDrag, side: onTop ? "top" : "bottom", range: xRange }),
    annotations: labels && yTitle ? [rowsTitle(yLines, left, onTop)] : [],
    yaxis: axis(labels ? [] : yLines, { fixedrange: !onDrag, range: yRange, ...byRow }),
    legend: {
      orientation: "h",
      x: 1,
      xanchor: "right",
      y: 1,
      yref: "container",
      yanchor: "top",
      font: { size: LABEL_SIZE },
      itemclick: false,
      itemdoubleclick: false,
    },
    dragmode: onDrag ? "select" : false,
    selectdirection: labels ? "v" : "h",
    selections: [],
    hovermode: "closest",
    ...layout,
  };
}
