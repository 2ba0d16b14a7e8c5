/** Holds the small pieces that several views build from the store. */

import { mayBeLacking, NONE_INSPECTED } from "pv/core/detail_choice.js";
import { CUT, idOf, partsOf, SELECTIONS, valueText } from "pv/core/variables.js";
import { isBarcoded } from "pv/core/view_state.js";
import { dropdown } from "pv/ui/dom.js";

/**
 * @import { IdFamily, Variable } from "pv/core/variables.js"
 * @import { State, Store } from "pv/store.js"
 * @import { Offer } from "pv/ui/typeahead.js"
 */

/** Return a function that writes the tree as Newick, with a line for each clone, or nothing if there is no branching to write. @param {Store} store */
export function wholeNewick({ catalog, payload }) {
  const { tree } = catalog;
  if (!tree || isBarcoded(catalog)) return undefined;
  return () => (tree.isForest ? tree.children(0) : [0]).map((root) => tree.newick(root, payload.cells)).join("");
}

/** Colour the views by a variable. If its values are lacking, the details still turn to it, since tables hold much of them. @param {Store} store @param {string} id */
export function showVariable(store, id) {
  const { catalog, state } = store;
  store.colourBy(id);
  if (!mayBeLacking(catalog, id, state)) return store.set({ inspected: NONE_INSPECTED });
  store.set({ inspected: { id, colour: state.colour } });
  if (partsOf(id).family === "signature") store.set({ geneSet: id });
  else if (catalog.moduleOf(id)) store.set({ module: id });
}

/** Colours by a column, and selects the cells in some of its states. @param {Store} store @param {string} name @param {string[]} states */
export async function selectStates(store, name, states) {
  const id = idOf("column", name);
  showVariable(store, id);
  if (!store.has(id)) return;
  const { values, levels } = await store.load(id);
  store.selectWhere((cell) => states.includes(levels[values[cell]]));
}

/** Return the id of the gene in a row. @param {{gene: string}} row */
export const geneId = (row) => idOf("gene", row.gene);

/** Return the id of the column that a row is about. @param {{variable: string}} row */
export const columnId = (row) => idOf("column", row.variable);

/** Return the name for people of a column of the cells. @param {Store} store @param {string} name */
export const columnName = ({ catalog }, name) => catalog.nameOf(idOf("column", name));

/** Return the id of the pathway in a row. @param {{signature: string}} row */
export const signatureId = (row) => idOf("signature", row.signature);

/** Return the name for people of the program with this number, or "" for none. @param {Store} store @param {string | null} [module] */
export function programName(store, module) {
  const row = store.payload.table("modules").find((one) => one.module === module);
  return row ? columnName(store, row.variable) : (module ?? "");
}

/** Describe a column of text, for the tables of a batch's index. @template {string} Key @param {Key} key @param {string} title */
export const nameColumn = (key, title) => ({ key, title });

/** Return the menu that chooses what cells are grouped by. @param {Store} store @param {AbortSignal} [until] */
export function groupingMenu(store, until) {
  const menu = dropdown("Group cells by", (groupBy) => store.set({ groupBy }));
  store.watch(
    ["groupBy", "saved"],
    (state) => menu.show(choicesOfIds(store, store.catalog.groupings(state)), state.groupBy),
    until,
  );
  return menu.element;
}

/** Return these variables as the choices of a menu. @param {Store} store @param {string[]} ids */
export const choicesOfIds = ({ catalog }, ids) => ids.map((id) => ({ value: id, label: catalog.nameOf(id) }));

/** Return every variable, for a type-ahead. @param {Store} store @param {boolean} [numericOnly] @returns {Offer[]} */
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
    name: catalog.nameOf(id),
    plainName: partsOf(id).name,
    kind: partsOf(id).family,
    absent: !store.has(id),
  }));
}

/** Return the pinned variables that need a ring of their own. @param {State} state */
export const pinnedRings = ({ pinned, colouring }) =>
  pinned.filter(({ variable }) => variable.id !== colouring?.variable.id);

/** Return the lines of a cell's tooltip. @param {Store} store @param {number} cell @param {Variable} [own] what colours the plot, if not the shared one */
export function describeCell({ payload, state }, cell, own) {
  const shown = [own, state.colouring?.variable, ...state.pinned.map(({ variable }) => variable), state.grouping];
  return [
    payload.cells[cell],
    ...new Set(shown.flatMap((one) => (one ? [`${one.name}: ${valueText(one, cell)}`] : []))),
  ];
}
