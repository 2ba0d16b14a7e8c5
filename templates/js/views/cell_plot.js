/** Plots whose points are cells. */

import { ACCENT, INK } from "pv/core/colours.js";
import { twoDecimals } from "pv/core/format.js";
import { linearFit, spearman } from "pv/core/stats.js";
import { approximately } from "pv/core/variables.js";
import { columnsOnScreen, figureOf } from "pv/ui/figure.js";
import { UNSELECTED } from "pv/ui/point_painter.js";
import { PointPlot } from "pv/ui/point_plot.js";
import { describeCell } from "pv/views/shared.js";

/**
 * @import { Colouring, Entry } from "pv/core/colouring.js"
 * @import { Store } from "pv/store.js"
 * @import { Size } from "pv/ui/figure.js"
 * @import { Frame } from "pv/ui/point_axes.js"
 */

/** It has the selection of every other view, and their colouring unless it is given its own. */
export class CellPlot extends PointPlot {
  /** @type {Colouring | undefined} */
  own;
  #store;

  /** @param {Store} store @param {AbortSignal} until @param {(range: number[]) => unknown} [onZoom] */
  constructor(store, until, onZoom) {
    super(
      {
        describe: (cell) => describeCell(store, cell, this.own?.variable),
        onClick: (cell, mode) => store.selectWhere((other) => other === cell, mode),
        onSelect: (inside, mode) => store.selectWhere(inside, mode),
        onZoom,
      },
      until,
    );
    this.#store = store;
    store.watch(["colouring", "selection"], () => this.colourBy(this.own), until);
    store.watch(["preview"], ({ preview }) => this.highlight(preview), until);
  }

  /** @param {Colouring | undefined} own */
  colourBy(own) {
    const { state, catalog } = this.#store;
    const { palette, shades } = own ?? state.colouring ?? { palette: [ACCENT], shades: new Uint8Array(catalog.nCells) };
    this.own = own;
    this.paint({ palette, shades, selection: state.selection });
  }
}

/** Plots of cells with a key to every mark. @param {Store} store @param {CellPlot[]} plots @param {Size} [size] @param {string[]} [headings] */
export function cellFigure({ state }, plots, size, headings = []) {
  // Among plots of several colourings, each says which it has.
  const differ = plots.some(({ own }) => own);
  const pictures = plots.map((plot, place) => {
    const legend = differ ? (plot.own ?? state.colouring)?.legend : undefined;
    return { ...plot.picture(), heading: legend?.title ?? headings[place], legend: legend && { ...legend, title: "" } };
  });
  /** @type {Entry[]} */
  const entries = [];
  if (state.selection) entries.push({ colour: UNSELECTED, label: "not selected" });
  if (plots.some(({ frame }) => frame?.line)) entries.push({ colour: INK, label: "least squares", mark: "line" });
  const note = state.selection ? "Selected cells are drawn on top." : undefined;
  const legends = [
    ...(state.colouring && !differ ? [state.colouring.legend] : []),
    ...(entries.length ? [{ title: "", note, entries }] : []),
  ];
  return figureOf(
    pictures,
    legends,
    size,
    columnsOnScreen(plots.map(({ element }) => element.parentElement ?? element)),
  );
}

/** Two variables as axes, with their correlation. @param {Store} store @param {string} xId @param {string} yId @returns {Promise<Frame>} */
export async function variableFrame(store, xId, yId) {
  const [x, y] = await Promise.all([store.load(xId), store.load(yId)]);
  const line = linearFit(x.values, y.values);
  const is = approximately(x, y) || "=";
  const caption = `Pearson r ${is} ${twoDecimals(line.r)}, Spearman ρ ${is} ${twoDecimals(spearman(x.values, y.values))}`;
  return {
    x: x.values,
    y: y.values,
    xTitle: x.name,
    yTitle: y.name,
    caption,
    line: Number.isFinite(line.slope) ? line : undefined,
    tool: "lasso",
  };
}
