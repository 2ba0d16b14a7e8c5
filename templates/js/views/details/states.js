/** Details of cell-state density. */

import { number, percent, pValue } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { dropdown, remark } from "pv/ui/dom.js";
import { figure } from "pv/ui/figure.js";
import { cellPlot } from "pv/views/embedding.js";
import {
  choicesOfIds,
  cladeTable,
  columnId,
  kinColumns,
  nameColumn,
  numberColumn,
  rangeColumn,
  variableTable,
} from "pv/views/shared.js";

/**
 * @import { Store } from "pv/store.js"
 * @import { Detail } from "pv/views/details/view.js"
 */

/** @param {Store} store @param {string} family */
const held = (store, family) =>
  store.payload
    .columnsOf(family)
    .map((name) => idOf("column", name))
    .filter((id) => store.has(id));

/** @type {Detail} */
export const alongPseudotime = {
  title: "Along pseudotime",
  help: "pseudotime",
  keys: ["branch"],
  applies: (store) => held(store, "pseudotime").length > 0 && held(store, "density").length > 0,
  async build(store, until) {
    const branches = held(store, "branch");
    const chosen = branches.includes(store.state.branch) ? store.state.branch : "";
    const [time, density, branch] = await Promise.all(
      [held(store, "pseudotime")[0], held(store, "density")[0], chosen].map((id) => (id ? store.load(id) : undefined)),
    );
    const menu = dropdown("Branch", (id) => store.set({ branch: id }));
    menu.show([{ value: "", label: "All cells" }, ...choicesOfIds(store, branches)], chosen);
    const plot = cellPlot(store, until);
    const x = time?.values.map((value, cell) => (branch?.values[cell] ? Number.NaN : value)) ?? [];
    await plot.show({
      x,
      y: density?.values ?? [],
      xTitle: branch ? `pseudotime on ${branch.name}` : "pseudotime",
      yTitle: "log density",
      tool: "lasso",
    });
    const svg = async () => figure([await plot.drawing()], store.state.colouring ? [store.state.colouring.legend] : []);
    return { element: plot.element, svg, controls: [menu.element] };
  },
};

/** @type {Detail} */
export const densityRelations = {
  title: "Goes with density",
  help: "artefacts",
  applies: ({ payload }) => payload.table("density_correlations").length > 0,
  build(store, until) {
    const columns = [
      nameColumn("variable", "Variable"),
      numberColumn("r", "Spearman ρ", "artefacts", undefined, 90),
      rangeColumn(),
      ...kinColumns(store.payload.table("density_correlations"), store.payload.settings.fdr),
    ];
    const table = variableTable(store, { label: "correlates of density", columns }, columnId, until);
    table.show(store.payload.table("density_correlations"));
    return table;
  },
};

/** @type {Detail} */
export const rareClades = {
  title: "Rare clades",
  help: "rare_clades",
  applies: ({ payload }) => payload.table("rare_clades").length > 0,
  build(store, until) {
    const columns = [
      { key: "n_cells", title: "Clade", format: (/** @type {number} */ size) => `${number(size)} cells` },
      numberColumn("n_rare", "Among the rarest tenth", "rare_clades", number, 150),
      numberColumn("rare_share", "Share", "rare_clades", percent, 56),
      numberColumn("p_value", "p", "rare_clades", pValue, 56),
    ];
    const table = cladeTable(store, "clades rich in rare cells", columns, until);
    table.show(store.payload.table("rare_clades"));
    const below = remark(
      "Drift and inherited depth give such clades too, so p, which is against shuffles, only ranks.",
    );
    return { element: table.element, csv: () => table.csv(), below };
  },
};
