/** What Undo takes back: the changes of a view that took some work to make. */

import { takenBack, withKept } from "pv/core/kept.js";
import { differences, viewOf, withinReport } from "pv/core/view_state.js";

/**
 * @import { Catalog } from "pv/core/variables.js"
 * @import { View } from "pv/core/view_state.js"
 * @typedef {{before: Partial<View>, after: Partial<View>}} Edit the parts of the view that changed together
 */

/** @type {(keyof View)[]} */
const WORK = ["selection", "saved", "lists", "pins", "trends", "folded", "foldDepth"];

/** Nothing, if the reader only looked at something else. @param {View} before @param {View} after @param {Catalog} catalog @returns {Edit | undefined} */
export function editBetween(before, after, catalog) {
  if (WORK.every((key) => before[key] === after[key]) && before.plots.length === after.plots.length) return undefined;
  // Undo leaves the reader in the tab where they are.
  const { page: _page, panel: _panel, detail: _detail, ...changes } = differences(before, viewOf(after, catalog));
  const keys = /** @type {(keyof View)[]} */ (Object.keys(changes));
  return keys.length
    ? { before: Object.fromEntries(keys.map((key) => [key, before[key]])), after: changes }
    : undefined;
}

/** The view without an edit. What came with it, such as a colouring, stays if it was changed since. @param {View} view @param {Edit} edit @param {Catalog} catalog */
export function reverted(view, { before, after }, catalog) {
  const changedSince = differences(view, after);
  const restored = Object.entries(before).filter(
    ([key]) => [...WORK, "clade", "plots"].includes(key) || !(key in changedSince),
  );
  const kept = takenBack(view, { ...view, ...before }, { ...view, ...after });
  return withinReport({ ...withKept(viewOf(view, catalog), kept), ...Object.fromEntries(restored), ...kept }, catalog);
}

/** Join two edits in a row into one. @param {Edit} first @param {Edit} second @returns {Edit} */
export const joinedEdits = (first, second) => ({
  before: { ...second.before, ...first.before },
  after: { ...first.after, ...second.after },
});
