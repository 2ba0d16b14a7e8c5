/** Up to four plots of the cells: embeddings, or any two variables. Each may have a colouring of its own. */

import { Colouring } from "pv/core/colouring.js";
import { counted } from "pv/core/format.js";
import { isTissue } from "pv/core/tissue.js";
import { MOST_PLOTS } from "pv/core/view_state.js";
import { card, exportMenu } from "pv/ui/block.js";
import { choicesOf, dropdown, fill, h, iconButton, segmented } from "pv/ui/dom.js";
import { keyLine } from "pv/ui/key.js";
import { typeahead } from "pv/ui/typeahead.js";
import { zoomButtons } from "pv/ui/zoom.js";
import { CellPlot, cellFigure, variableFrame } from "pv/views/cell_plot.js";
import { offersOf } from "pv/views/shared.js";

/**
 * @import { Plot } from "pv/core/view_state.js"
 * @import { Store } from "pv/store.js"
 * @import { Size } from "pv/ui/figure.js"
 * @import { Frame } from "pv/ui/point_axes.js"
 */

const SHARED_COLOUR = { id: "", name: "As in the legend", kind: "" };

/** @param {Store} store @param {Plot} plot */
const ownColouring = async (store, { colour }) =>
  colour && store.has(colour) ? new Colouring(await store.load(colour), store.state) : undefined;

/** The view's plots as a file, without the screen. @param {Store} store @param {Size} size @param {AbortSignal} until */
export async function embeddingFigure(store, size, until) {
  const plots = store.state.plots.map(async (one) => {
    const plot = new CellPlot(store, until);
    plot.colourBy(await ownColouring(store, one));
    await plot.show({ ...(await frameOf(store, one)), range: one.range });
    return plot;
  });
  return cellFigure(store, await Promise.all(plots), size);
}

/** @param {Store} store @param {Plot} plot @returns {Promise<Frame>} */
async function frameOf(store, { embedding, x, y }) {
  if (!embedding) return variableFrame(store, x, y);
  const [xs, ys] = await store.catalog.embedding(embedding);
  if (isTissue(store.catalog, embedding)) {
    const nUnplaced = xs.filter(Number.isNaN).length;
    const caption = nUnplaced ? `no position: ${counted(nUnplaced, "cell")}` : undefined;
    return { x: xs, y: ys, xTitle: "tissue x", yTitle: "tissue y", caption, map: true, tool: "lasso" };
  }
  const name = embedding.replace(/ \(given\)$/, "");
  return { x: xs, y: ys, xTitle: `${name} 1`, yTitle: `${name} 2`, map: true, tool: "lasso" };
}

/** @param {Store} store @param {number} place @param {AbortSignal} until */
function panel(store, place, until) {
  const change = (/** @type {Partial<Plot>} */ changes) =>
    store.set({
      plots: store.state.plots.map((one, other) => (other === place ? { ...one, range: undefined, ...changes } : one)),
    });
  const plot = new CellPlot(store, until, (range) => change({ range }));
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
  const choices = store.catalog.embeddings.map((name) => ({
    value: name,
    label: isTissue(store.catalog, name) ? "Tissue" : name,
  }));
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
  const { picker, key } = colourControls(store, place, plot, until);
  return { plot, chooser: chooser.element, picker, close, body: [axes, plot.element, key] };
}

/** The choice of a plot's own colouring, and its key. @param {Store} store @param {number} place @param {CellPlot} plot @param {AbortSignal} until */
function colourControls(store, place, plot, until) {
  const picker = typeahead(
    `Colour of plot ${place + 1}`,
    () => [SHARED_COLOUR, ...offersOf(store).filter(({ absent }) => !absent)],
    (id) =>
      store.set({
        plots: store.state.plots.map((one, other) => (other === place ? { ...one, colour: id || undefined } : one)),
      }),
  );
  const key = h("div", { class: "own-key" });
  store.watch(
    ["plots", "pins", "ranks", "clip", "lists", "saved", "cutDepth", "ultrametric"],
    async ({ plots }, isStale) => {
      const own = plots[place] && (await ownColouring(store, plots[place]));
      if (isStale()) return;
      if (own || plot.own) plot.colourBy(own);
      picker.show(own?.variable.name ?? "");
      picker.element.hidden = plots.length === 1 && !own;
      fill(key, own && keyLine(own.legend));
    },
    until,
  );
  return { picker: picker.element, key };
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
    // Whoever compares colourings wants the same axes again.
    const last = plots[plots.length - 1];
    if (last.colour) return store.set({ plots: [...plots, { ...last, colour: undefined }] });
    const unseen = store.catalog.embeddings.find((name) => plots.every(({ embedding }) => embedding !== name));
    const axes = firstAxes(store);
    store.set({
      plots: [...plots, unseen ? { embedding: unseen, x: "", y: "" } : store.has(axes.x) ? axes : plots[0]],
    });
  });
  let [panels, shown] = [/** @type {ReturnType<typeof panel>[]} */ ([]), new AbortController()];
  const zoom = (/** @type {number} */ factor) =>
    store.set({
      plots: store.state.plots.map((one, place) => ({ ...one, range: panels[place].plot.zoomedRange(factor) })),
    });
  const zoomer = zoomButtons("the plots", zoom, reset);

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
      ...panels.map(({ chooser, picker, close, body }) =>
        h(
          "div",
          { class: "panel" },
          h("div", { class: "line heading" }, several && chooser, picker, several && close),
          ...body,
        ),
      ),
      zoomer,
    );
  });
  const svg = () =>
    cellFigure(
      store,
      panels.map(({ plot }) => plot),
    );
  const element = card("Embedding", [lead, tool.element, add, exportMenu(() => "embedding", { svg })], grid);
  return { element, cellOnPage: (/** @type {number} */ cell, place = 0) => panels[place].plot.onPage(cell) };
}
