/** The Fate tab: the early genes that go with each later state, and one gene clone by clone. */

import { ACCENT } from "pv/core/colours.js";
import { number, percent } from "pv/core/format.js";
import { mean } from "pv/core/stats.js";
import { idOf } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { button, dropdown, h, helpOn, remark } from "pv/ui/dom.js";
import { figureOf } from "pv/ui/figure.js";
import { PointPlot } from "pv/ui/point_plot.js";
import { fdrColumn, geneId, nameColumn, numberColumn, variableTable } from "pv/views/shared.js";

/**
 * @import { Tree } from "pv/core/tree.js"
 * @import { Store } from "pv/store.js"
 * @import { Detail } from "pv/views/details/view.js"
 * @import { Details, Panel } from "pv/views/panels/load.js"
 */

/** @type {Panel} */
export const panel = {
  id: "fate",
  title: "Fate",
  rank: 6,
  drawsOn: ["column", "gene"],
  applies: ({ payload }) => payload.table("fate_genes").length > 0,
  build: fatePanel,
};

/** The rows of the state that is chosen. @param {Store} store */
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
  const menu = dropdown("Later state", (laterShare) => store.set({ laterShare }));
  const show = button("Show its early cells", () => store.colourBy(idOf("column", menu.element.value)));
  const columns = [
    nameColumn("gene", "Gene"),
    numberColumn("r", "r", "later_fate"),
    fdrColumn(store.payload.settings.fdr),
  ];
  const table = variableTable(store, { label: "fate genes", rows, columns }, geneId);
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

/** @type {Detail} */
const cloneByClone = {
  id: "fate",
  title: "Clone by clone",
  help: "later_fate",
  keys: ["colouring", "laterShare"],
  applies: (store) =>
    store.payload.table("fate_genes").length > 0 && store.has(idOf("column", chosenRows(store)[0].variable)),
  async build(store, until) {
    const [best] = chosenRows(store);
    const [tree, shareId] = [/** @type {Tree} */ (store.catalog.tree), idOf("column", best.variable)];
    const id = store.state.colouring?.numeric && store.state.colour !== shareId ? store.state.colour : geneId(best);
    if (!store.has(id)) return { element: remark("Choose a number to colour by.") };
    const [early, shares] = await Promise.all([store.load(id), store.load(shareId)]);
    const clones = tree.children(0).flatMap((node) => {
      const later = shares.values.subarray(...tree.clade(node));
      const own = early.values.subarray(...tree.clade(node)).filter((_, cell) => !Number.isNaN(later[cell]));
      return own.length ? [{ node, x: mean(own), y: mean(later) }] : [];
    });
    const plot = new PointPlot(
      {
        describe: (dot) => [`Early: ${number(clones[dot].x)}`, `Later: ${percent(clones[dot].y)} ${best.state}`],
        onClick: (dot) => dot >= 0 && store.selectClade(clones[dot].node),
      },
      until,
    );
    plot.paint({ palette: [ACCENT], shades: clones.map(() => 0), leastRadius: 2.5 });
    const titles = { xTitle: `${early.name}, in a clone’s early cells`, yTitle: `later share of ${best.state}` };
    store.track(plot.show({ x: clones.map(({ x }) => x), y: clones.map(({ y }) => y), ...titles, tool: false }));
    return { element: plot.element, svg: (size) => figureOf([plot.picture()], [], size) };
  },
};

/** @type {Details} */
export const details = { fate: [cloneByClone] };
