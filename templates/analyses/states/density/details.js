/** Details of cell-state density. */

import { number, percent } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { remark } from "pv/ui/dom.js";
import { alternating, dotPlot } from "pv/views/details/scatter.js";
import {
  cladeTable,
  columnId,
  kinColumns,
  nameColumn,
  numberColumn,
  pColumn,
  rangeColumn,
  variableTable,
} from "pv/views/shared.js";

/**
 * @import { Detail } from "pv/views/details/view.js"
 * @import { TableColumn } from "pv/ui/table.js"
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
    /** @type {TableColumn<Rows["density_correlations"]>[]} */
    const columns = [
      nameColumn("variable", "Variable"),
      numberColumn("r", "Spearman ρ", "artefacts", undefined, 90),
      rangeColumn(),
      ...kinColumns(rows, store.payload.settings.fdr),
    ];
    return variableTable(store, { label: "correlates of density", rows, columns }, columnId, until);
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
    /** @type {TableColumn<Rows["rare_clades"]>[]} */
    const columns = [
      { key: "n_cells", title: "Clade", format: (/** @type {number} */ size) => `${number(size)} cells` },
      numberColumn("n_rare", "Among the rarest tenth", "rare_clades", number, 150),
      numberColumn("rare_share", "Share", "rare_clades", percent, 56),
      pColumn("rare_clades"),
    ];
    const table = cladeTable(store, { label: "clades rich in rare cells", rows, columns }, until);
    const below = remark(
      "Drift and inherited depth give such clades too, so p, which is against shuffles, only ranks.",
    );
    return { element: table.element, csv: () => table.csv(), below };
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
