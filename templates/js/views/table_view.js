/** Builds the report's tables from descriptions of their rows and columns, and ties them to the view. */

import { subjectOf } from "pv/core/detail_choice.js";
import { number } from "pv/core/format.js";
import { isBarcoded } from "pv/core/view_state.js";
import { button, remark } from "pv/ui/dom.js";
import { Table } from "pv/ui/table.js";
import { tableColumns } from "pv/views/columns.js";
import { showVariable } from "pv/views/shared.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Store } from "pv/store.js"
 * @import { TableSpec } from "pv/ui/table.js"
 * @import { Column } from "pv/views/columns.js"
 */

/**
 * @template Row
 * @typedef {object} Meaning what a table's rows stand for, and what is shown of them
 * @property {Column<NoInfer<Row>>[]} columns
 * @property {string} [id] by which saved views hold its filter and order, so it never changes; by default, its label
 * @property {(row: NoInfer<Row>) => string} [variable] the id of the row's variable, by which a click colours the views
 * @property {(row: NoInfer<Row>) => number} [clade] the node of the row's clade, which a click selects
 */

/**
 * Build a table of the report. Its filter and order are part of the view, and its current row stays in sight.
 * A detail may return it as it is, and a panel puts it in a `block`.
 * @template {Record<string, any>} Row
 * @param {Store} store @param {Omit<TableSpec<Row>, "columns"> & Meaning<Row>} description
 * @param {AbortSignal} [until] when the table leaves the page
 */
export function dataTable(store, { variable, clade, columns, id, ...spec }, until) {
  /** @type {Table<Row>} */
  const table = new Table({
    ...(variable && ofVariables(store, variable)),
    ...(clade && ofClades(store, clade)),
    ...spec,
    columns: tableColumns(store, columns, spec.rows, variable),
  });
  const key = `${store.state.panel}/${id ?? spec.label}`;
  table.onArrange = (arrangement) => {
    const others = store.state.tables.filter((one) => one.id !== key);
    store.set({ tables: arrangement.filter || arrangement.sortBy ? [...others, { id: key, ...arrangement }] : others });
  };
  store.watch(["colour", "inspected", "clade", "grouping", "reach"], () => table.refresh(), until);
  store.watch(["tables"], ({ tables }) => table.arrangeAs(tables.find((one) => one.id === key)), until);
  store.watch(["colour", "inspected", "clade"], () => table.revealCurrent(), until);
  return table;
}

/** Return how rows that are variables answer a click, and which is current. @template Row @param {Store} store @param {(row: Row) => string} idOf */
const ofVariables = (store, idOf) => ({
  onPick: (/** @type {Row} */ row) => showVariable(store, idOf(row)),
  status: (/** @type {Row} */ row) => ({
    current: idOf(row) === subjectOf(store.state, "colour"),
    absent: !store.has(idOf(row)),
  }),
});

/** Return how rows that are clades answer a click, and which is current. @template Row @param {Store} store @param {(row: Row) => number} nodeOf */
const ofClades = (store, nodeOf) => ({
  onPick: (/** @type {Row} */ row) => store.selectClade(nodeOf(row)),
  status: (/** @type {Row} */ row) => ({ current: nodeOf(row) === store.state.clade }),
  empty: "No clade is large enough.",
});

/** Describe a column of buttons that compare each row's clade with its sisters, if there are genes to compare. @param {Store} store @returns {Column<{node: number}>} */
export function compareColumn(store) {
  const title = isBarcoded(store.catalog)
    ? "Compare this clone with all other cells"
    : "Compare this clade with its sisters";
  const format = (/** @type {unknown} */ _, /** @type {{node: number}} */ { node }) =>
    button("Compare", () => store.compareWithSisters(node), { class: "badge", title, "aria-controls": "side" });
  return store.catalog.genes.haveValues && { title: "", width: 76, format };
}

/** Clear the filters of a panel's tables and those of its details, but keep their orders. @param {Store} store @param {string} panel */
export function clearFilters(store, panel) {
  const cleared = store.state.tables.map((one) => (one.id.startsWith(`${panel}/`) ? { ...one, filter: "" } : one));
  store.set({ tables: cleared.filter(({ filter, sortBy }) => filter || sortBy) });
}

/**
 * Return a remark that the report holds only the leading rows of a table, or nothing if it holds them all.
 * @param {Store} store @param {keyof Rows} name @param {string} nouns what the rows are
 * @param {number} [nOthers] rows of other kinds, which are all there and are not counted
 */
export function cutRemark({ payload }, name, nouns, nOthers = 0) {
  const [held, all] = [payload.table(name).length - nOthers, payload.manifest.tableSizes[name] - nOthers];
  return held < all
    ? remark(`This report has the leading ${number(held)} of ${number(all)} ${nouns}. All are in ${name}.tsv.`)
    : undefined;
}
