/** Details of cell-state density. */

import { number } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { remark } from "pv/ui/dom.js";
import { alternating, dotPlot } from "pv/views/details/scatter.js";
import { columnId } from "pv/views/shared.js";
import { compareColumn, dataTable } from "pv/views/table_view.js";

/**
 * @import { Detail } from "pv/views/details/view.js"
 * @import { Column } from "pv/views/columns.js"
 * @import { Rows } from "pv/declared.js"
 */

const CHANGING_GENES = 50;

/** @type {Detail} */
export const densityRelations = {
  id: "density",
  title: "Goes with density",
  help: "artefacts",
  applies: ({ payload }) => payload.table("density_correlations").length > 0,
  build(store, until) {
    const rows = store.payload.table("density_correlations");
    /** @type {Column<Rows["density_correlations"]>[]} */
    const columns = [
      { key: "variable", title: "Variable", as: "variable" },
      { key: "r", title: "Spearman ρ", term: "artefacts", as: "decimal", width: 80 },
      "low",
      "r_kin",
      { key: "fdr", optional: true },
    ];
    return dataTable(store, { label: "correlates of density", rows, columns, variable: columnId }, until);
  },
};

/** @type {Detail} */
export const rareClades = {
  id: "rare_clades",
  title: "Rare clades",
  help: "rare_clades",
  applies: ({ payload }) => payload.table("rare_clades").length > 0,
  build(store, until) {
    const rows = store.payload.table("rare_clades");
    /** @type {Column<Rows["rare_clades"]>[]} */
    const columns = [
      { key: "n_cells", title: "Clade", format: (/** @type {number} */ size) => `${number(size)} cells` },
      { key: "n_rare", title: "Among the rarest tenth", term: "rare_clades", as: "count", width: 150 },
      { key: "rare_share", title: "Share", term: "rare_clades", as: "percent", width: 56 },
      { key: "p_value", term: "rare_clades" },
      compareColumn(store),
    ];
    const table = dataTable(
      store,
      { label: "clades rich in rare cells", rows, columns, clade: (row) => row.node },
      until,
    );
    const below = remark(
      "Drift and inherited depth give such clades too, so p, which is against shuffles, only ranks.",
    );
    return { ...table, below };
  },
};

/** @type {Detail} */
export const inheritedOrChanging = {
  id: "changing",
  title: "Inherited or changing",
  help: "change",
  applies: ({ payload, catalog }) => catalog.tree !== null && payload.table("genes").length > 0,
  build(store, until) {
    const { payload } = store;
    const tested = new Map(payload.table("genes").map((row) => [row.gene, row]));
    const changing = payload.table("change_scores").filter((row) => tested.has(row.gene) && row.all > 0);
    const scores = new Map(changing.map((row, rank) => [row.gene, { score: row.all, rank }]));
    const dots = alternating([...tested.keys()], [...scores.keys()]).flatMap((gene) => {
      const [test, change] = [tested.get(gene), scores.get(gene)];
      if (!test || !change) return [];
      const shade = Number(test.fdr <= payload.settings.gene_fdr) + 2 * Number(change.rank < CHANGING_GENES);
      return [{ id: idOf("gene", gene), name: gene, x: test.z, y: Math.log10(change.score), shade }];
    });
    const shades = ["other genes", "heritable", `the ${CHANGING_GENES} highest change scores`, "both"];
    return dotPlot(store, dots, { xTitle: "z on the tree", yTitle: "log₁₀ change score", shades }, until);
  },
};
