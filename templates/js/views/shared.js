/** Pieces that several views build from the store. */

import { number, percent, pValue, twoDecimals } from "pv/core/format.js";
import { CUT, idOf, partsOf, SELECTIONS, valueText } from "pv/core/variables.js";
import { button, dropdown, h, helpOn, wrappable } from "pv/ui/dom.js";
import { Table } from "pv/ui/table.js";
import { hasRival, rivalText } from "pv/views/rivals.js";
import { keepInView } from "pv/views/table_view.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { IdFamily, Variable } from "pv/core/variables.js"
 * @import { State, Store } from "pv/store.js"
 * @import { TableColumn, TableSpec } from "pv/ui/table.js"
 * @import { Offer } from "pv/ui/typeahead.js"
 * @import { Rivalled } from "pv/views/rivals.js"
 */

/**
 * A table whose rows colour the views.
 * @template {object} Row
 * @param {Store} store @param {TableSpec<Row>} spec @param {(row: NoInfer<Row>) => string} idOfRow @param {AbortSignal} [until]
 */
export function variableTable(store, spec, idOfRow, until) {
  /** @type {Table<Row>} */
  const table = new Table({
    onPick: (row) => store.colourBy(idOfRow(row)),
    status: (row) => ({ current: idOfRow(row) === store.state.colour, absent: !store.has(idOfRow(row)) }),
    ...spec,
  });
  store.watch(["colour", "grouping", "reach"], () => table.refresh(), until);
  return keepInView(store, table, until);
}

/**
 * A table of clades; a click selects one.
 * @template {{node: number}} Row
 * @param {Store} store @param {TableSpec<Row>} spec @param {AbortSignal} until
 */
export function cladeTable(store, spec, until) {
  const compare = (/** @type {unknown} */ _, /** @type {Row} */ { node }) =>
    button("Compare", () => store.compareWithSisters(node), {
      class: "badge",
      title: "Compare this clade with its sisters",
      "aria-controls": "side",
    });
  const action = store.catalog.genes.haveValues ? [{ title: "", width: 76, format: compare }] : [];
  /** @type {Table<Row>} */
  const table = new Table({
    ...spec,
    columns: [...spec.columns, ...action],
    onPick: (row) => store.selectClade(row.node),
    status: (row) => ({ current: row.node === store.state.clade }),
    empty: "No clade is large enough.",
  });
  store.watch(["clade"], () => table.refresh(), until);
  return keepInView(store, table, until);
}

/** Colours by a column, and selects the cells in some of its states. @param {Store} store @param {string} name @param {string[]} states */
export async function selectStates(store, name, states) {
  const id = idOf("column", name);
  store.colourBy(id);
  if (!store.has(id)) return;
  const { values, levels } = await store.load(id);
  store.selectWhere((cell) => states.includes(levels[values[cell]]));
}

/**
 * A table of pairs of states, which are its first two columns; a click selects the cells of both.
 * @template {Record<string, any>} Row
 * @param {Store} store @param {string} name the column of the states
 * @param {TableSpec<Row>} spec @param {AbortSignal} until
 */
export function pairTable(store, name, spec, until) {
  const statesOf = (/** @type {Row} */ row) => spec.columns.slice(0, 2).map(({ key = "" }) => row[key]);
  /** @type {Table<Row>} */
  const table = new Table({
    ...spec,
    rowHeight: 28,
    onPick: (row) => store.track(selectStates(store, name, statesOf(row))),
  });
  return keepInView(store, table, until);
}

/** @param {{gene: string}} row */
export const geneId = (row) => idOf("gene", row.gene);

/** @param {{variable: string}} row */
export const columnId = (row) => idOf("column", row.variable);

/** A module as the summary calls it, by its leading genes. @param {Store["catalog"]} catalog @param {Rows["modules"]} row */
export const moduleTitle = (catalog, row) => `${catalog.leadersOf(columnId(row))} (${row.variable})`;

/** @template {string} Key @param {Key} key @param {string} title */
export const nameColumn = (key, title) => ({
  key,
  title,
  format: (/** @type {string | null} */ name) => wrappable(name ?? ""),
});

/** @template {string} Key @param {Key} key @param {string} title @param {string} term in the glossary */
export const numberColumn = (key, title, term, format = twoDecimals, width = 42) => ({
  key,
  title,
  help: helpOn(term),
  width,
  format,
});

/** @param {string} term in the glossary @returns {TableColumn<{p_value: number}>} */
export const pColumn = (term) => ({ ...numberColumn("p_value", "p", term, pValue, 56), smallestFirst: true });

/** @param {number} level @returns {TableColumn<{fdr: number}>} */
export const fdrColumn = (level) => ({
  ...numberColumn("fdr", "FDR", "fdr", pValue, 46),
  smallestFirst: true,
  format: (fdr) => h("span", { class: fdr !== null && fdr <= level ? "significant" : "faint" }, pValue(fdr)),
});

/**
 * The test of a correlation among relatives, if these rows had one.
 * @param {{r_kin: number}[]} rows @param {number} level @returns {TableColumn<{r_kin: number, fdr: number}>[]}
 */
export const kinColumns = (rows, level) =>
  rows.some((row) => row.r_kin !== null)
    ? [numberColumn("r_kin", "Kin r", "r_kin", twoDecimals, 48), fdrColumn(level)]
    : [];

/** @returns {TableColumn<Rivalled>} */
export const rivalColumn = () => ({
  ...numberColumn("rival_autocorrelation", "Rival", "rival", percent, 52),
  format: (share, row) =>
    row.rival == null
      ? ""
      : h(
          "span",
          { class: hasRival(row) ? "caution" : "faint", title: rivalText(row) },
          `${hasRival(row) ? "⚠ " : ""}${percent(share)}`,
        ),
});

/** @returns {TableColumn<{low: number, high: number}>} */
export const rangeColumn = () => ({
  ...numberColumn("low", "Range", "range", number, 100),
  format: (low, row) => h("span", { class: "faint" }, `${twoDecimals(low)} to ${twoDecimals(row.high)}`),
});

/** @param {Store} store @param {AbortSignal} [until] */
export function groupingMenu(store, until) {
  const menu = dropdown("Group cells by", (groupBy) => store.set({ groupBy }));
  store.watch(
    ["groupBy", "saved"],
    (state) => menu.show(choicesOfIds(store, store.catalog.groupings(state)), state.groupBy),
    until,
  );
  return menu.element;
}

/** @param {Store} store @param {string[]} ids */
export const choicesOfIds = ({ catalog }, ids) => ids.map((id) => ({ value: id, label: catalog.nameOf(id) }));

/** Every variable, for a type-ahead. @param {Store} store @param {boolean} [numericOnly] @returns {Offer[]} */
export function offersOf(store, numericOnly = false) {
  const { catalog, payload, state } = store;
  const categorical = numericOnly
    ? []
    : [...catalog.columnIds("categorical"), ...[CUT, SELECTIONS].filter((id) => store.has(id))];
  const scores = (/** @type {boolean} */ leading) =>
    [...payload.scores].flatMap(([family, { leads }]) => (leads === leading ? [family] : []));
  const families = /** @type {IdFamily[]} */ ([...scores(true), "gene", ...scores(false)]);
  const others = families.flatMap((family) => payload.namesOf(family).map((name) => idOf(family, name)));
  return [
    ...categorical,
    ...catalog.columnIds("numeric"),
    ...state.lists.map(({ name }) => idOf("list", name)),
    ...others,
  ].map((id) => ({
    id,
    name: catalog.fullNameOf(id),
    kind: partsOf(id).family,
    absent: !store.has(id),
  }));
}

/** Return the pinned variables that need a ring of their own. @param {State} state */
export const pinnedRings = ({ pinned, colouring }) =>
  pinned.filter(({ variable }) => variable.id !== colouring?.variable.id);

/** The lines of a cell's tooltip. @param {Store} store @param {number} cell @param {Variable} [own] what colours the plot, if not the shared one */
export function describeCell({ payload, state }, cell, own) {
  const shown = [own, state.colouring?.variable, ...state.pinned.map(({ variable }) => variable), state.grouping];
  return [
    payload.cells[cell],
    ...new Set(shown.flatMap((one) => (one ? [`${one.name}: ${valueText(one, cell)}`] : []))),
  ];
}
