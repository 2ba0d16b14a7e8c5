/** Shows the early genes that go with each later state, and one gene clone by clone. */

import { ACCENT } from "pv/core/colours.js";
import { subjectOf } from "pv/core/detail_choice.js";
import { counted, number, percent } from "pv/core/format.js";
import { mean } from "pv/core/stats.js";
import { idOf, partsOf } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { button, dropdown, h, helpOn, remark } from "pv/ui/dom.js";
import { figureOf } from "pv/ui/figure.js";
import { keyLine } from "pv/ui/key.js";
import { HALO } from "pv/ui/point_painter.js";
import { PointPlot } from "pv/ui/point_plot.js";
import { geneId } from "pv/views/shared.js";
import { dataTable } from "pv/views/table_view.js";

/**
 * @import { Legend } from "pv/core/colouring.js"
 * @import { Tree } from "pv/core/tree.js"
 * @import { Store } from "pv/store.js"
 * @import { Detail } from "pv/views/details/view.js"
 * @import { Details, Panel } from "pv/views/panels/load.js"
 */

/** @type {Panel} */
export const panel = {
  id: "fate",
  title: "Later fate",
  tab: "Lineage",
  rank: 35,
  drawsOn: ["column", "gene"],
  applies: ({ payload }) => payload.table("fate_genes").length > 0,
  build: fatePanel,
  figures: { fate: { detail: "fate", most: 1, accepts: isEarlyNumber } },
};

/** Tell whether a variable is the share of a later state. @param {Store} store @param {string} id */
const isLaterShare = ({ payload }, id) =>
  partsOf(id).family === "column" && payload.columnsOf("later_share").includes(partsOf(id).name);

/** Tell whether a variable is a number that the early cells themselves have. @param {Store} store @param {string} id */
function isEarlyNumber(store, id) {
  return store.has(id) && !store.catalog.isLabel(id) && !isLaterShare(store, id);
}

/** Return the rows of the later state that is chosen. @param {Store} store */
function chosenRows({ payload, state }) {
  const all = payload.table("fate_genes");
  const name = all.some(({ variable }) => variable === state.laterShare) ? state.laterShare : all[0].variable;
  return all.filter(({ variable }) => variable === name);
}

/** @param {Store} store */
function fatePanel(store) {
  const rows = store.payload.table("fate_genes");
  const choices = [...new Map(rows.map((row) => [row.variable, row.state]))].map(([value, label]) => ({
    value,
    label,
  }));
  const menu = dropdown("Later state", (laterShare) => {
    store.set({ laterShare });
    if (isLaterShare(store, store.state.colour)) store.colourBy(idOf("column", laterShare));
  });
  const show = button("Show its early cells", () => store.colourBy(idOf("column", menu.element.value)));
  const table = dataTable(store, {
    label: "fate genes",
    rows,
    variable: geneId,
    columns: ["gene", { key: "r", title: "r", term: "later_fate", as: "decimal" }, "fdr"],
  });
  store.watch(["laterShare"], () => {
    menu.show(choices, chosenRows(store)[0].variable);
    table.show(chosenRows(store));
  });
  const chooser = h(
    "div",
    { class: "field" },
    h("span", {}, "Later state"),
    h("span", { class: "line" }, menu.element, show),
  );
  return [
    block("Early genes and later fate", table, {
      help: helpOn("later_fate"),
      controls: [table.filterIfLong()],
      above: [h("div", { class: "form" }, chooser)],
      below: [remark(`The leading genes, over ${number(rows[0].n_clones)} clones. All are in fate_genes.tsv.`)],
    }),
  ];
}

/** Return, for each clone, all the clones that lie at its place. @param {{x: number, y: number}[]} clones */
function pilesOf(clones) {
  /** @type {Map<string, number[]>} */
  const places = new Map();
  return clones.map(({ x, y }, dot) => {
    const place = `${x.toPrecision(5)} ${y.toPrecision(5)}`;
    const pile = places.get(place) ?? [];
    places.set(place, pile);
    pile.push(dot);
    return pile;
  });
}

/** Select the cells of one clone or several. @param {Store} store @param {Tree} tree @param {number[]} nodes */
function selectClones(store, tree, nodes) {
  if (nodes.length === 1) return store.selectClade(nodes[0]);
  const cells = new Uint8Array(store.catalog.nCells);
  for (const node of nodes) cells.fill(1, ...tree.clade(node));
  store.select(cells);
}

/** @type {Detail} */
const cloneByClone = {
  id: "fate",
  title: "Clone by clone",
  help: "later_fate",
  keys: ["colouring", "inspected", "laterShare"],
  applies: (store) =>
    store.payload.table("fate_genes").length > 0 && store.has(idOf("column", chosenRows(store)[0].variable)),
  async build(store, until) {
    const [best] = chosenRows(store);
    const [tree, shareId] = [/** @type {Tree} */ (store.catalog.tree), idOf("column", best.variable)];
    const chosen = subjectOf(store.state, "colour");
    const id = !store.has(chosen) || isEarlyNumber(store, chosen) ? chosen : geneId(best);
    if (!store.has(id)) return { element: remark(`The values of ${store.catalog.nameOf(id)} are not in this report.`) };
    const [early, shares] = await Promise.all([store.load(id), store.load(shareId)]);
    const clones = tree.children(0).flatMap((node) => {
      const later = shares.values.subarray(...tree.clade(node));
      const own = early.values.subarray(...tree.clade(node)).filter((_, cell) => !Number.isNaN(later[cell]));
      return own.length ? [{ node, x: mean(own), y: mean(later) }] : [];
    });
    const pileOf = pilesOf(clones);
    const plot = new PointPlot(
      {
        describe: (dot) => [
          counted(pileOf[dot].length, "clone"),
          `Early: ${number(clones[dot].x)}`,
          `Later: ${percent(clones[dot].y)} ${best.state}`,
        ],
        onClick: (dot) =>
          dot >= 0 &&
          selectClones(
            store,
            tree,
            pileOf[dot].map((one) => clones[one].node),
          ),
      },
      until,
    );
    const piles = [...new Set(pileOf)]
      .filter((pile) => pile.length > 1)
      .sort((first, second) => second.length - first.length)
      .map((pile) => ({ point: pile[0], count: pile.length, text: counted(pile.length, "clone") }));
    plot.paint({ palette: [ACCENT], shades: clones.map(() => 0), piles });
    /** @type {Legend} */
    const legend = { title: "", entries: [{ colour: HALO, label: "halo: several clones at one place", mark: "disc" }] };
    const titles = { xTitle: `${early.name}, in a clone’s early cells`, yTitle: `later share of ${best.state}` };
    store.track(plot.show({ x: clones.map(({ x }) => x), y: clones.map(({ y }) => y), ...titles, tool: false }));
    return {
      element: h("div", { class: "stack tight" }, piles.length > 0 && keyLine(legend), plot.element),
      svg: (size) => figureOf([plot.picture()], piles.length ? [legend] : [], size),
    };
  },
};

/** @type {Details} */
export const details = { fate: [cloneByClone] };
