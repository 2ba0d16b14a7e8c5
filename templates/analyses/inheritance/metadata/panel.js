/** Shows how alike relatives are in each column of the cells. */

import { twoDecimals } from "pv/core/format.js";
import { block } from "pv/ui/block.js";
import { h, helpOn } from "pv/ui/dom.js";
import { fdrAt } from "pv/views/columns.js";
import { againstDepth } from "pv/views/details/gene_sets.js";
import { acrossClusters } from "pv/views/details/records.js";
import { groupStrip } from "pv/views/group_strip.js";
import { columnId } from "pv/views/shared.js";
import { dataTable } from "pv/views/table_view.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Details, Panel } from "pv/views/panels/load.js"
 * @import { Store } from "pv/store.js"
 * @import { Column } from "pv/views/columns.js"
 * @typedef {Rows["metadata"]} Row
 */

/** @type {Panel} */
export const panel = {
  id: "metadata",
  title: "Metadata",
  tab: "Cells",
  rank: 50,
  drawsOn: ["column"],
  applies: ({ payload }) => payload.table("metadata").length > 0,
  build: metadataPanel,
};

/** @type {Details} */
export const details = { metadata: [acrossClusters, againstDepth("colour")] };

/** Describe the name, C′ or V, and FDR of rows of the metadata table. @param {Store} store @returns {Column<Row>[]} */
export function autocorrelationColumns({ payload }) {
  const fdr = fdrAt(payload.settings.fdr);
  const untested = () => h("span", { class: "faint", title: helpOn("derived") }, "derived");
  const statistic = (/** @type {number} */ value, /** @type {Row} */ { kind }) =>
    h(
      "span",
      { title: helpOn(kind === "numeric" ? "c_prime" : "v") },
      h("small", {}, kind === "numeric" ? "C′ " : "V "),
      twoDecimals(value),
    );
  return [
    { key: "variable", title: "Variable", as: "variable" },
    { key: "statistic", title: "C′ or V", help: `${helpOn("c_prime")}\n${helpOn("v")}`, width: 62, format: statistic },
    {
      key: "fdr",
      width: 58,
      format: (value, row) => (payload.columns.get(row.variable)?.circular ? untested() : fdr(value)),
    },
  ];
}

/** Return a column's row with its heritability, which for a program's score is in the table of programs. @param {Store} store @param {Row} row @returns {Row} */
function withHeritability({ catalog }, row) {
  const { heritability, h_low, h_high } = catalog.moduleOf(columnId(row)) ?? row;
  return { ...row, heritability, h_low, h_high };
}

/** @param {Store} store */
function metadataPanel(store) {
  const { payload } = store;
  const strip = groupStrip(store, columnId);
  const [given, proteins] = [payload.columnsOf("metadata"), payload.columnsOf("protein")];
  const computed = [...payload.columns.keys()].filter((name) => !given.includes(name) && !proteins.includes(name));
  const sections = { "Your metadata": given, Proteins: proteins, "Computed in this run": computed };
  const blocks = Object.entries(sections).flatMap(([title, names]) => {
    const rows = payload
      .table("metadata")
      .filter((row) => names.includes(row.variable))
      .map((row) => withHeritability(store, row));
    if (!rows.length) return [];
    const column = { ...strip.column, title: "AUC" };
    const [name, ...tests] = autocorrelationColumns(store);
    /** @type {Column<Row>[]} */
    const columns = [name, "heritability", ...tests, column];
    const table = dataTable(store, { label: title, rows, columns, variable: columnId, rowHeight: 28 });
    const height = Math.min(rows.length, 12) * 28 + 64;
    return [
      block(title, table, {
        controls: [table.filterIfLong()],
        grow: `${Number(names === computed)} ${Number(rows.length > 4)} ${height}px`,
      }),
    ];
  });
  blocks.at(-1)?.append(strip.key);
  return blocks;
}
