/** Details along pseudotime: the cells' density, and the trends of genes. */

import { categoryColour } from "pv/core/categories.js";
import { MUTED } from "pv/core/colours.js";
import { number } from "pv/core/format.js";
import { quantile, sortedPresent } from "pv/core/stats.js";
import { runningMeans } from "pv/core/trend.js";
import { idOf, partsOf } from "pv/core/variables.js";
import { MOST_TRENDS } from "pv/core/view_state.js";
import { chart } from "pv/ui/chart.js";
import { button, dropdown, h, remark } from "pv/ui/dom.js";
import { columnsOnScreen, figureOf } from "pv/ui/figure.js";
import { keyLine } from "pv/ui/key.js";
import { plainLabel } from "pv/ui/plotly.js";
import { paddedExtent } from "pv/ui/point_axes.js";
import { typeahead } from "pv/ui/typeahead.js";
import { CellPlot, cellFigure } from "pv/views/cell_plot.js";
import { choicesOfIds, geneId, offersOf } from "pv/views/shared.js";

/**
 * @import { Legend } from "pv/core/colouring.js"
 * @import { Variable } from "pv/core/variables.js"
 * @import { Family } from "pv/declared.js"
 * @import { Store } from "pv/store.js"
 * @import { Size } from "pv/ui/figure.js"
 * @import { Detail } from "pv/views/details/view.js"
 * @typedef {{name: string, colour: string, has: (cell: number) => boolean}} Branch
 */

const EACH_BRANCH = "each";
const LEADING_GENES = 2;

/** Return the ids of a family's columns that the report holds. @param {Store} store @param {Family} family */
export const held = (store, family) =>
  store.payload
    .columnsOf(family)
    .map((name) => idOf("column", name))
    .filter((id) => store.has(id));

/** All cells count as one branch, if there is none. @param {Store} store @param {string[]} ids @returns {Promise<Branch[]>} */
async function loadBranches(store, ids) {
  const variables = await Promise.all(ids.toSorted().map((id) => store.load(id)));
  if (!variables.length) return [{ name: "all cells", colour: categoryColour(0), has: () => true }];
  return variables.map(({ name, values }, place) => ({
    name,
    colour: categoryColour(place),
    has: (cell) => values[cell] === 0,
  }));
}

/** @param {HTMLElement[]} elements */
const sideBySide = (elements) => h("div", { class: "multiples" }, ...elements);

/** @type {Detail} */
export const alongPseudotime = {
  id: "trajectory",
  title: "Along pseudotime",
  help: "pseudotime",
  keys: ["branch", "eachBranch"],
  applies: (store) => held(store, "pseudotime").length > 0 && held(store, "density").length > 0,
  async build(store, until) {
    const [all, { branch, eachBranch }] = [held(store, "branch"), store.state];
    const ids = eachBranch ? all : all.filter((id) => id === branch);
    const [time, density] = await Promise.all(
      [held(store, "pseudotime")[0], held(store, "density")[0]].map((id) => store.load(id)),
    );
    const menu = dropdown("Branch", (id) =>
      store.set(id === EACH_BRANCH ? { eachBranch: true } : { eachBranch: false, branch: id }),
    );
    const each = all.length > 1 ? [{ value: EACH_BRANCH, label: "Each branch, side by side" }] : [];
    menu.show(
      [{ value: "", label: "All cells" }, ...each, ...choicesOfIds(store, all)],
      ids.length > 1 ? EACH_BRANCH : (ids[0] ?? ""),
    );
    // Plots side by side have the same axes.
    const range = ids.length > 1 ? [...paddedExtent(time.values), ...paddedExtent(density.values)] : undefined;
    const plots = (await loadBranches(store, ids)).map(({ name, has }) => {
      const plot = new CellPlot(store, until);
      const x = time.values.map((value, cell) => (has(cell) ? value : Number.NaN));
      const xTitle = ids.length ? `pseudotime on ${name}` : "pseudotime";
      store.track(plot.show({ x, y: density.values, xTitle, yTitle: "log density", range, tool: "lasso" }));
      return plot;
    });
    return {
      element: sideBySide(plots.map(({ element }) => h("div", { class: "stack" }, element))),
      svg: (/** @type {Size | undefined} */ size) => cellFigure(store, plots, size),
      controls: [menu.element],
    };
  },
};

/** Those that the reader added, and the gene that colours the views; or else the genes that change most in rare states. @param {Store} store */
function trendIds(store) {
  const { trends, colour } = store.state;
  const chosen = [...trends, ...(partsOf(colour).family === "gene" ? [colour] : [])].filter((id) => store.has(id));
  const leading = new Set(store.payload.table("change_genes").map(geneId));
  return chosen.length ? [...new Set(chosen)] : [...leading].filter((id) => store.has(id)).slice(0, LEADING_GENES);
}

/** @param {Variable} time @param {Variable} variable @param {Branch[]} branches */
function trendChart(time, variable, branches) {
  const xRange = paddedExtent(time.values);
  const traces = branches.flatMap(({ name, colour, has }, place) => {
    const { curves, sparse } = runningMeans(time.values, variable.values, has);
    // Branches share their first cells, so each is thinner than those that it may cover.
    const width = 1.4 + (1.4 * (branches.length - 1 - place)) / Math.max(branches.length - 1, 1);
    /** @param {{time: number, value: number}[]} points @param {string} what */
    const through = (points, what) => ({
      type: "scatter",
      name: plainLabel(name),
      x: points.map((point) => point.time),
      y: points.map((point) => point.value),
      hovertext: points.map((point) => plainLabel(`${name}: ${what} ${number(point.value)} at ${number(point.time)}`)),
    });
    const cells = sparse.map((cell) => ({ time: time.values[cell], value: variable.values[cell] }));
    return [
      ...curves.map((curve) => ({ ...through(curve, "mean"), mode: "lines", line: { color: colour, width } })),
      ...(cells.length
        ? [{ ...through(cells, "one cell,"), mode: "markers", marker: { color: colour, size: 2 + 0.8 * width } }]
        : []),
    ];
  });
  // The axis spans the bulk of the cells, or a flat trend's wobbles would fill it.
  const bulk = [0.1, 0.9].map((share) => quantile(sortedPresent(variable.values), share));
  const yRange = paddedExtent([...bulk, ...traces.flatMap(({ y }) => y)]);
  return { traces, xTitle: "pseudotime", yTitle: variable.unit ?? "value", xRange, yRange };
}

/** @param {Store} store @param {string} id */
function trendHeading(store, id) {
  const [name, { trends }] = [store.catalog.nameOf(id), store.state];
  const remove = () => store.set({ trends: store.state.trends.filter((other) => other !== id) });
  const close =
    trends.includes(id) && button("✕", remove, { class: "badge", "aria-label": `Remove the trend of ${name}` });
  return h("div", { class: "line heading" }, h("strong", { title: name }, name), close);
}

/** @type {Detail} */
export const geneTrends = {
  id: "trends",
  title: "Trends",
  keys: ["colour", "trends"],
  applies: (store) => held(store, "pseudotime").length > 0,
  async build(store, until) {
    const adder = typeahead(
      "Add a gene…",
      () => offersOf(store, true).filter(({ absent }) => !absent),
      (id) => store.set({ trends: [...new Set([...store.state.trends, id])].slice(-MOST_TRENDS) }),
    );
    const loaded = await Promise.all([held(store, "pseudotime")[0], ...trendIds(store)].map((id) => store.load(id)));
    const [time, ...variables] = loaded.filter(({ kind }) => kind === "numeric");
    if (!variables.length)
      return { element: remark("Add a gene or a score to see its trend."), controls: [adder.element] };
    const branches = await loadBranches(store, held(store, "branch"));
    const plots = variables.map(() => chart(until));
    const specs = variables.map((variable) => trendChart(time, variable, branches));
    await Promise.all(plots.map((plot, place) => plot.show(specs[place])));
    const panels = plots.map(({ element }, place) =>
      h("div", { class: "stack tight" }, trendHeading(store, variables[place].id), element),
    );
    /** @type {Legend} */
    const legend = {
      title: "Running mean",
      note: "The running mean describes the cells, and is not a test.",
      entries: branches.map(({ name, colour }) => ({ colour, label: name, mark: "line" })),
    };
    if (specs.some(({ traces }) => traces.some(({ mode }) => mode === "markers")))
      legend.entries?.push({ colour: MUTED, label: "dots: cells too sparse for a mean", mark: "disc" });
    const pictures = () => plots.map(({ picture }, place) => ({ ...picture(), heading: variables[place].name }));
    return {
      element: sideBySide(panels),
      svg: (/** @type {Size | undefined} */ size) => figureOf(pictures(), [legend], size, columnsOnScreen(panels)),
      controls: [adder.element, keyLine(legend), h("span", { class: "faint" }, "Running means; not a test")],
    };
  },
};
