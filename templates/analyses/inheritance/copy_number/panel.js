/** Lists the changes of copy number, which the tree marks on their branches. */

import { fixed } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { button, h, helpOn, remark, wrappable } from "pv/ui/dom.js";
import { showVariable } from "pv/views/shared.js";
import { dataTable } from "pv/views/table_view.js";
import { changeMark } from "pv/views/tree/changes.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Store } from "pv/store.js"
 * @import { Column } from "pv/views/columns.js"
 * @typedef {Rows["copy_number"]} Row
 */

/** @type {import("pv/views/panels/load.js").Panel} */
export const panel = {
  id: "copy_number",
  title: "Copy number",
  tab: "Lineage",
  rank: 48,
  applies: ({ payload }) => payload.table("copy_number").length > 0,
  build: changesPanel,
};

/** Return a change's name, after the mark that it has on the tree. @param {string} name @param {Row} row */
function markedName(name, row) {
  const { colour, text } = changeMark([row]);
  return h(
    "span",
    { class: "line" },
    h("span", { class: "mark", style: `background:${colour}` }, text),
    wrappable(name),
  );
}

/** Return the table of changes, in which a click selects the clade. @param {Store} store */
function changesPanel(store) {
  const megabases = (/** @type {number} */ bases) => Math.round(bases / 1e6);
  /** @type {Column<Row>[]} */
  const columns = [
    { key: "name", title: "Change", term: "copy_number", format: markedName },
    { key: "start", title: "Mb", width: 58, format: (start, { end }) => `${megabases(start)}–${megabases(end)}` },
    { key: "n_cells", title: "Cells", help: "The number of cells in the clade.", as: "count", width: 44 },
    { key: "log2_fold", title: "Fold", term: "copy_fold", width: 40, format: (log2) => fixed(2)(2 ** log2) },
    "p_value",
    {
      key: "n_genes_explained",
      title: "Explains",
      term: "copy_explained",
      as: "count",
      width: 64,
      optional: true,
    },
  ];
  const rows = store.payload.table("copy_number");
  const table = dataTable(store, {
    label: "copy-number changes",
    rows,
    columns,
    clade: (row) => row.node,
    rowHeight: 32,
  });
  const controls = store.payload
    .columnsOf("carriers")
    .map((name) => button("Colour the cells", () => showVariable(store, idOf("column", name))));
  const limits = remark(
    "Read from RNA. Changes in all cells are invisible, and other mutations are not tested. Each p allows for the whole search.",
  );
  return [block("Copy-number changes", table, { help: helpOn("copy_number"), controls, below: [limits] })];
}
