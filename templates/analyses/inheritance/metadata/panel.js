/** The Metadata tab: how alike neighbours are in each column. */

import { twoDecimals } from "pv/core/format.js";
import { block } from "pv/ui/block.js";
import { h, helpOn, wrappable } from "pv/ui/dom.js";
import { againstDepth } from "pv/views/details/gene_sets.js";
import { acrossClusters } from "pv/views/details/records.js";
import { groupStrip } from "pv/views/group_strip.js";
import { heritabilityColumns } from "pv/views/heritability.js";
import { columnId, fdrColumn, variableTable } from "pv/views/shared.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Details, Panel } from "pv/views/panels/load.js"
 * @import { Store } from "pv/store.js"
 * @import { TableColumn } from "pv/ui/table.js"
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

/** The name, C′ or V, and FDR of rows of the metadata table. @param {Store} store @returns {TableColumn<Row>[]} */
export function autocorrelationColumns({ payload, catalog }) {
  const fdr = fdrColumn(payload.settings.fdr);
  const untested = () => h("span", { class: "faint", title: helpOn("derived") }, "derived");
  const statistic = (/** @type {number} */ value, /** @type {Row} */ { kind }) =>
    h(
      "span",
      { title: helpOn(kind === "numeric" ? "c_prime" : "v") },
      h("small", {}, kind === "numeric" ? "C′ " : "V "),
      twoDecimals(value),
    );
  return [
    { key: "variable", title: "Variable", format: (_, row) => wrappable(catalog.nameOf(columnId(row))) },
    { key: "statistic", title: "C′ or V", help: `${helpOn("c_prime")}\n${helpOn("v")}`, width: 62, format: statistic },
    {
      ...fdr,
      width: 58,
      format: (value, row) => (payload.columns.get(row.variable)?.circular ? untested() : fdr.format?.(value, row)),
    },
  ];
}

/** @param {Store} store */
function metadataPanel(store) {
  const { payload } = store;
  const strip = groupStrip(store, columnId);
  const [given, proteins] = [payload.columnsOf("metadata"), payload.columnsOf("protein")];
  const computed = [...payload.columns.keys()].filter((name) => !given.includes(name) && !proteins.includes(name));
  const sections = { "Your metadata": given, Proteins: proteins, "Computed in this run": computed };
  const blocks = Object.entries(sections).flatMap(([title, names]) => {
    const rows = payload.table("metadata").filter((row) => names.includes(row.variable));
    if (!rows.length) return [];
    const column = { ...strip.column, title: "AUC" };
    const [name, ...tests] = autocorrelationColumns(store);
    const columns = [name, ...heritabilityColumns(rows), ...tests, column];
    const table = variableTable(store, { label: title, rows, columns, rowHeight: 28 }, columnId);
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
