/** Up to four plots of the cells: embeddings, or any two variables. */

import { ACCENT } from "pv/core/colours.js";
import { twoDecimals } from "pv/core/format.js";
import { linearFit, spearman } from "pv/core/stats.js";
import { MOST_PLOTS } from "pv/core/view_state.js";
import { card, exportMenu } from "pv/ui/block.js";
import { choicesOf, dropdown, fill, h, iconButton, segmented } from "pv/ui/dom.js";
import { figure } from "pv/ui/figure.js";
import { PointPlot } from "pv/ui/point_plot.js";
import { typeahead } from "pv/ui/typeahead.js";
import { describeCell, offersOf } from "pv/views/shared.js";

/**
 * @import { Plot } from "pv/core/view_state.js"
 * @import { Store } from "pv/store.js"
 * @import { Frame } from "pv/ui/point_plot.js"
 */

/** A plot whose points are cells, in the colouring and with the selection of every other. @param {Store} store @param {AbortSignal} until @param {(range: number[]) => unknown} [onZoom] */
export function cellPlot(store, until, onZoom) {
  const plot = new PointPlot(
    {
      describe: (cell) => describeCell(store, cell),
      onClick: (cell, mode) => store.selectWhere((other) => other === cell, mode),
      onSelect: (inside, mode) => store.selectWhere(inside, mode),
      onZoom,
    },
    until,
  );
  const plain = { palette: [ACCENT], shades: new Uint8Array(store.catalog.nCells), numeric: true };
  store.watch(
    ["colouring", "selection"],
    ({ colouring, selection }) => {
      const { palette, shades, numeric } = colouring ?? plain;
      plot.paint({ palette, shades, shuffled: !numeric, selection });
    },
    until,
  );
  store.watch(["preview"], ({ preview }) => plot.highlight(preview), until);
  return plot;
}

/** Two variables as axes, with their correlation. @param {Store} store @param {string} xId @param {string} yId @returns {Promise<Frame>} */
export async function variableFrame(store, xId, yId) {
  const [x, y] = await Promise.all([store.load(xId), store.load(yId)]);
  const line = linearFit(x.values, y.values);
  const caption = `Pearson r = ${twoDecimals(line.r)}, Spearman ρ = ${twoDecimals(spearman(x.values, y.values))}`;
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

/** @param {Store} store @param {Plot} plot @returns {Promise<Frame>} */
async function frameOf(store, { embedding, x, y }) {
  if (!embedding) return variableFrame(store, x, y);
  const [xs, ys] = await store.catalog.embedding(embedding);
  const name = embedding.replace(/ \(given\)$/, "");
  return { x: xs, y: ys, xTitle: `${name} 1`, yTitle: `${name} 2`, map: true, tool: "lasso" };
}

/** @param {Store} store @param {number} place @param {AbortSignal} until */
function panel(store, place, until) {
  const change = (/** @type {Partial<Plot>} */ changes) =>
    store.set({
      plots: store.state.plots.map((one, other) => (other === place ? { ...one, range: undefined, ...changes } : one)),
    });
  const plot = cellPlot(store, until, (range) => change({ range }));
  const chooser = dropdown(`Axes of plot ${place + 1}`, (embedding) =>
    change(embedding ? { embedding } : { ...store.state.plots[place], ...firstAxes(store), range: undefined }),
  );
  const [x, y] = ["x", "y"].map((side) =>
    typeahead(
      `${side} axis`,
      () => offersOf(store, true).filter(({ absent }) => !absent),
      (id) => change({ [side]: id }),
    ),
  );
  const axes = h("div", { class: "line axes" }, "x", x.element, "y", y.element);
  const close = iconButton("✕", `Close plot ${place + 1}`, () =>
    store.set({ plots: store.state.plots.filter((_, other) => other !== place) }),
  );
  const choices = [...store.catalog.embeddings.map((name) => ({ value: name, label: name }))];
  if (store.has(firstAxes(store).x)) choices.push({ value: "", label: "Two variables" });

  store.watch(
    ["plots", "plotTool", "lists"],
    async ({ plots, plotTool }, isStale) => {
      const own = plots[place];
      if (!own || !(own.embedding || (store.has(own.x) && store.has(own.y)))) return;
      chooser.show(choices, own.embedding);
      axes.hidden = Boolean(own.embedding);
      x.show(store.catalog.nameOf(own.x));
      y.show(store.catalog.nameOf(own.y));
      const frame = await frameOf(store, own);
      if (!isStale()) await plot.show({ ...frame, range: own.range, tool: /** @type {Frame["tool"]} */ (plotTool) });
    },
    until,
  );
  return { plot, chooser: chooser.element, close, body: [axes, plot.element] };
}

/** @param {Store} store */
function firstAxes(store) {
  const numeric = store.catalog.columnIds("numeric");
  const y = store.state.colouring?.numeric ? store.state.colour : (numeric[1] ?? numeric[0]);
  const others = numeric.filter((id) => id !== y);
  return {
    embedding: "",
    x: others.find((id) => store.state.plots.every(({ x }) => x !== id)) ?? others[0] ?? y ?? "",
    y,
  };
}

/** @param {Store} store */
export function embeddingView(store) {
  const [grid, lead] = [h("div", { class: "plots" }), h("span", { class: "lead" })];
  const tool = segmented(
    "Dragging in the plots",
    choicesOf({ lasso: "Lasso", select: "Box", pan: "Pan" }),
    (plotTool) => store.set({ plotTool }),
  );
  const reset = iconButton("⟲", "Reset the zoom", () =>
    store.set({ plots: store.state.plots.map((one) => ({ ...one, range: undefined })) }),
  );
  const add = iconButton("+", "Add a plot", () => {
    const { plots } = store.state;
    const unseen = store.catalog.embeddings.find((name) => plots.every(({ embedding }) => embedding !== name));
    const axes = firstAxes(store);
    store.set({
      plots: [...plots, unseen ? { embedding: unseen, x: "", y: "" } : store.has(axes.x) ? axes : plots[0]],
    });
  });
  let [panels, shown] = [/** @type {ReturnType<typeof panel>[]} */ ([]), new AbortController()];

  store.watch(["plotTool"], ({ plotTool }) => tool.show(plotTool));
  store.watch(["plots"], ({ plots }) => {
    if (plots.length === panels.length) return;
    shown.abort();
    shown = new AbortController();
    panels = plots.map((_, place) => panel(store, place, shown.signal));
    const several = panels.length > 1;
    add.disabled = panels.length >= MOST_PLOTS;
    grid.dataset.count = String(panels.length);
    fill(lead, several ? h("h2", {}, "Cells") : panels[0].chooser);
    fill(
      grid,
      ...panels.map(({ chooser, close, body }) =>
        h("div", { class: "panel" }, several && h("div", { class: "line" }, chooser, close), ...body),
      ),
    );
  });
  const svg = async () =>
    figure(
      await Promise.all(panels.map(({ plot }) => plot.drawing())),
      store.state.colouring ? [store.state.colouring.legend] : [],
    );
  const element = card("Embedding", [lead, tool.element, add, reset, exportMenu(() => "embedding", { svg })], grid);
  return { element, cellOnPage: (/** @type {number} */ cell, place = 0) => panels[place].plot.onPage(cell) };
}
