/** The page that compares clones, and the pieces from which each analysis's `cohort.js` builds its blocks. */

import { number } from "pv/core/format.js";
import { VIEW_FORMAT, VIEW_PREFIX } from "pv/core/view_state.js";
import { block } from "pv/ui/block.js";
import { h } from "pv/ui/dom.js";
import { Table } from "pv/ui/table.js";

/**
 * @import { Tables } from "pv/core/tables.js"
 * @import { View } from "pv/core/view_state.js"
 * @import { CohortRows } from "pv/declared.js"
 * @import { TableColumn } from "pv/ui/table.js"
 * @typedef {CohortRows["clones"]} Clone
 * @typedef {{tables: Tables<CohortRows>, clones: Clone[], fdr: number}} Cohort `clones` are those that are compared
 * @typedef {object} Comparison what a `cohort.js` exports, as `comparison`
 * @property {number} rank its place on the page, from the least
 * @property {TableColumn<Clone>[]} [overview] its columns in the list of clones
 * @property {(cohort: Cohort) => HTMLElement[]} blocks
 */

/** @template {string} Key @param {Key} key @param {string} title @param {string} [help] */
export const countColumn = (key, title, help) => ({
  key,
  title,
  help,
  width: 16 + 5.4 * Math.max(title.length, 7),
  format: number,
});

/** @param {HTMLElement} element @param {number} height @param {boolean} [wide] */
export function sized(element, height, wide = false) {
  element.style.setProperty("--height", `${height}px`);
  element.classList.toggle("wide", wide);
  return element;
}

/** @template {object} Row @param {string} title @param {TableColumn<NoInfer<Row>>[]} columns @param {Row[]} rows @param {string} empty */
export function tableBlock(title, columns, rows, empty) {
  const table = new Table({ label: title, rows, columns, empty, rowHeight: 28 });
  return sized(block(title, table, { controls: [table.filter] }), 340);
}

/** @param {Clone} clone */
const linkTo = ({ page }) => `./${encodeURIComponent(page)}`;

/** @param {Clone} clone @param {Partial<View>} view */
export const openAt = (clone, view) =>
  location.assign(linkTo(clone) + VIEW_PREFIX + encodeURIComponent(JSON.stringify({ format: VIEW_FORMAT, ...view })));

/** @param {Clone[]} clones @param {TableColumn<Clone>[]} overview */
function cloneTable(clones, overview) {
  /** @type {TableColumn<Clone>[]} */
  const columns = [
    { key: "sample", title: "Clone", format: (name, row) => (row.page ? h("a", { href: linkTo(row) }, name) : name) },
    {
      key: "status",
      title: "Status",
      width: 56,
      format: (status, row) =>
        h("span", { class: status === "failed" ? "caution" : "faint", title: row.cause }, status),
    },
    countColumn("n_cells", "Cells"),
    ...overview.filter(({ width }) => width),
    ...overview.filter(({ width }) => !width),
  ];
  return tableBlock("Clones", columns, clones, "");
}

/**
 * The rows of a long table by their subject, and then by clone.
 * @template {{sample: string}} Row
 * @param {Row[]} rows @param {(row: Row) => string} subjectOf
 */
export function byClone(rows, subjectOf) {
  /** @type {Map<string, Map<string, Row>>} */
  const found = new Map();
  for (const row of rows) found.set(subjectOf(row), (found.get(subjectOf(row)) ?? new Map()).set(row.sample, row));
  return found;
}

/** @param {object[]} rows */
export const csvOf = (rows) => () => [Object.keys(rows[0]), ...rows.map(Object.values)];

/** @param {Tables<CohortRows>} tables @param {number} fdr @param {Comparison[]} comparisons */
export function cohortBlocks(tables, fdr, comparisons) {
  const ranked = comparisons.toSorted((first, second) => first.rank - second.rank);
  const all = tables.rows("clones");
  const clones = all.filter(({ status, cause }) => status === "done" && !cause);
  const overview = ranked.flatMap((one) => one.overview ?? []);
  return [cloneTable(all, overview), ...ranked.flatMap((one) => one.blocks({ tables, clones, fdr }))];
}
