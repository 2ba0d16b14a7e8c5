/** Plots how alike relatives are in each gene, against the same in the tissue. */

import { remark } from "pv/ui/dom.js";
import { alternating, dotPlot } from "pv/views/details/scatter.js";
import { geneId } from "pv/views/shared.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Store } from "pv/store.js"
 * @import { Detail } from "pv/views/details/view.js"
 * @import { Details } from "pv/views/panels/load.js"
 */

const EQUAL = { slope: 1, intercept: 0 };

/** @param {Store} store */
const inBoth = ({ payload }) => payload.table("genes").filter((row) => row.c !== null && row.c_spatial !== null);

/** @type {Detail} */
const lineageOrPlace = {
  id: "place",
  title: "Lineage or place",
  help: "spatial",
  applies: (store) => store.catalog.tree !== null && inBoth(store).length > 0,
  build(store, until) {
    const [{ payload }, rows] = [store, inBoth(store)];
    const isPositional = (/** @type {Rows["genes"]} */ row) =>
      row.confounded && row.rival === payload.fact("position_name");
    const dots = alternating(rows, rows.filter(isPositional)).map((row) => ({
      id: geneId(row),
      name: row.gene,
      x: row.c_spatial,
      y: row.c,
      shade: isPositional(row) ? 2 : Number(row.fdr <= payload.settings.gene_fdr),
    }));
    const subtitle = "Under the line, neighbours in the tissue are more alike than relatives.";
    const shades = ["other genes", "heritable", "heritable, but half or more is position"];
    const titles = { xTitle: "c in the tissue", yTitle: "c on the tree", shades, subtitle };
    return { ...dotPlot(store, dots, titles, until, EQUAL), below: remark(subtitle) };
  },
};

/** @type {Details} */
export const details = { genes: [lineageOrPlace] };
