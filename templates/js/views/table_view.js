/** Ties a table to the view. */

import { number } from "pv/core/format.js";
import { remark } from "pv/ui/dom.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Store } from "pv/store.js"
 * @import { Table } from "pv/ui/table.js"
 */

/**
 * Makes the table's filter and order part of the view, by its panel and label, and keeps its current row in sight.
 * @template {Record<string, any>} Row @param {Store} store @param {Table<Row>} table @param {AbortSignal} [until]
 */
export function keepInView(store, table, until) {
  const id = `${store.state.panel}/${table.label}`;
  table.onArrange = (arrangement) => {
    const others = store.state.tables.filter((one) => one.id !== id);
    store.set({ tables: arrangement.filter || arrangement.sortBy ? [...others, { id, ...arrangement }] : others });
  };
  store.watch(["tables"], ({ tables }) => table.arrangeAs(tables.find((one) => one.id === id)), until);
  store.watch(["colour", "clade"], () => table.revealCurrent(), until);
  return table;
}

/** Clear the filters of a panel's tables and those of its details, but keep their orders. @param {Store} store @param {string} panel */
export function clearFilters(store, panel) {
  const cleared = store.state.tables.map((one) => (one.id.startsWith(`${panel}/`) ? { ...one, filter: "" } : one));
  store.set({ tables: cleared.filter(({ filter, sortBy }) => filter || sortBy) });
}

/**
 * Says so, if the report holds only the leading rows of a table.
 * @param {Store} store @param {keyof Rows} name @param {string} nouns what the rows are
 * @param {number} [nOthers] rows of other kinds, which are all there and are not counted
 */
export function cutRemark({ payload }, name, nouns, nOthers = 0) {
  const [held, all] = [payload.table(name).length - nOthers, payload.manifest.tableSizes[name] - nOthers];
  return held < all
    ? remark(`This report has the leading ${number(held)} of ${number(all)} ${nouns}. All are in ${name}.tsv.`)
    : undefined;
}
