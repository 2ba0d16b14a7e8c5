import { twoDecimals } from "pv/core/format.js";
import { block } from "pv/ui/block.js";
import { h, helpOn, remark, wrappable } from "pv/ui/dom.js";
import { groupStrip } from "pv/views/group_strip.js";
import { columnId, fdrColumn, variableTable } from "pv/views/shared.js";

/**
 * @import { Row } from "pv/core/payload.js"
 * @import { Store } from "pv/store.js"
 * @import { TableColumn } from "pv/ui/table.js"
 */

/** The name, C′ or V, and FDR of rows of the metadata table. @param {Store} store @returns {TableColumn[]} */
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
export function metadataPanel(store) {
  const { payload } = store;
  const strip = groupStrip(store, columnId);
  const familyOf = (/** @type {Row} */ row) => payload.columns.get(row.variable)?.family;
  const sections = { metadata: "Your metadata", protein: "Proteins", other: "Computed in this run" };
  const blocks = Object.entries(sections).flatMap(([family, title]) => {
    const rows = payload
      .table("metadata")
      .filter((row) =>
        family === "other" ? !["metadata", "protein"].includes(familyOf(row) ?? "") : familyOf(row) === family,
      );
    if (!rows.length) return [];
    const column = { ...strip.column, title: "AUC" };
    const table = variableTable(
      store,
      { label: title, columns: [...autocorrelationColumns(store), column], rowHeight: 28 },
      columnId,
    );
    table.show(rows);
    const height = Math.min(rows.length, 12) * 28 + 64;
    return [
      block(title, table, {
        controls: rows.length > 8 ? [table.filter] : [],
        grow: `${Number(family === "other")} ${Number(rows.length > 4)} ${height}px`,
      }),
    ];
  });
  blocks.at(-1)?.append(strip.key);
  return blocks.length ? blocks : [block("Metadata", { element: remark("This run had no metadata.") })];
}
