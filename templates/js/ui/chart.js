/** Histograms, bars and boxes. */

import { shortened } from "pv/core/format.js";
import { listenToClicks } from "pv/ui/clicks.js";
import { h } from "pv/ui/dom.js";
import { figure } from "pv/ui/figure.js";
import { axis, listen, plainLabel, plot, plotDrawing, purge, valuesAt } from "pv/ui/plotly.js";
import { onResize } from "pv/ui/surface.js";
import { fitted, textWidth } from "pv/ui/text.js";

/**
 * @import { Legend } from "pv/core/colouring.js"
 * @import { SelectMode } from "pv/core/masks.js"
 * @typedef {object} ChartSpec
 * @property {object[]} traces
 * @property {string} xTitle
 * @property {string} [yTitle]
 * @property {string[]} [rows] labels from the top, for a chart with a row for each; traces give y as 0, 1, …
 * @property {Record<string, any>} [layout]
 * @property {(from: number, to: number, mode: SelectMode) => unknown} [onDrag] over x, or over rows
 * @property {(place: number, mode: SelectMode) => unknown} [onClick] with x, or with the row
 */

/** Left alone, Plotly sizes bars by their spacing within a trace, so those of traces that take turns overlap. */
export const ROW_BAR = 0.8;
const ROW_HEIGHT = 14;
const FEWEST_ROWS = 5;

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
    sized.style.minHeight = `${rows ? rows.length * ROW_HEIGHT + 64 : 0}px`;
    // Plotly would keep a drawn selection, and dim the bars outside it.
    const copies = traces.map((trace) => ({ hoverinfo: "text", ...trace, selectedpoints: null }));
    if (
      until.aborted ||
      !(await plot(canvas, copies, {
        ...layoutOf(spec, sized.clientWidth, sized.clientHeight > element.clientHeight),
        ...spec.layout,
      }))
    )
      return;
    listen(canvas, "plotly_selected", (event) => {
      const range = event?.range?.[rows ? "y" : "x"];
      if (range) onDrag?.(Math.min(...range), Math.max(...range), mode());
    });
  }

  onResize(element, () => current && show(current));
  until.addEventListener("abort", () => purge(canvas));
  return {
    element,
    show,
    svg: async (/** @type {Legend[]} */ legends = []) => figure([await plotDrawing(canvas)], legends),
  };
}

/** @param {ChartSpec} spec @param {number} width @param {boolean} onTop a long list scrolls, and its axis should be in sight from the start */
function layoutOf({ xTitle, yTitle = "", rows, onDrag, layout }, width, onTop) {
  const labels = rows?.map((row) => fitted(row, width * 0.5, 10));
  const byRow = labels && {
    tickvals: labels.map((_, row) => row),
    ticktext: labels.map(plainLabel),
    range: [Math.max(labels.length, FEWEST_ROWS) - 0.4, -0.6],
  };
  const left = labels ? Math.max(...labels.map((label) => textWidth(label, 10)), 0) + 16 : 48;
  return {
    margin: {
      l: left,
      r: 14,
      t: (onTop ? 38 : 6) + (layout?.showlegend && !layout.legend ? 20 : 0),
      b: onTop ? 6 : 38,
    },
    xaxis: axis(shortened(xTitle, Math.floor((width - left) / 6.5)), {
      fixedrange: !onDrag,
      side: onTop ? "top" : "bottom",
    }),
    yaxis: axis(yTitle, { fixedrange: !onDrag, ...byRow }),
    legend: {
      orientation: "h",
      x: 1,
      xanchor: "right",
      y: 1,
      yref: "container",
      yanchor: "top",
      itemclick: false,
      itemdoubleclick: false,
    },
    dragmode: onDrag ? "select" : false,
    selectdirection: rows ? "v" : "h",
    selections: [],
    hovermode: "closest",
  };
}
