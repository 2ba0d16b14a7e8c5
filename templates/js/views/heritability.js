/** Shows heritability in a table, in the legend, and as bars. */

import { INK } from "pv/core/colours.js";
import { aboutShare, hasHeritability, heritabilityText, roughRange, statisticsOf } from "pv/core/heritability.js";
import { h, helpOn } from "pv/ui/dom.js";
import { hasRival, rivalLink, rivalText } from "pv/views/rivals.js";

/**
 * @import { Measured } from "pv/core/heritability.js"
 * @import { Store } from "pv/store.js"
 */

/** Return a cell of a table with a lesser figure under the first. @param {string} first @param {string} second @param {string} [title] */
export const twoLines = (first, second, title) =>
  h("span", { class: "two-lines", title }, first, " ", h("small", { class: "faint" }, second));

/** @param {Measured} row */
export const sharedText = (row) => `${heritabilityText(row)} of its variation is shared with relatives`;

/** Return a variable's heritability as a note for the legend. The figure never goes without a rival that accounts for most of it. @param {Store} store @param {string} id */
export function heritabilityNote(store, id) {
  const row = statisticsOf(store.catalog, id);
  if (!row || !hasHeritability(row)) return undefined;
  const caution =
    "confounded" in row &&
    hasRival(row) &&
    h("span", { class: "caution", title: rivalText(store, row) }, "⚠ Rival: ", rivalLink(store, row.rival));
  const range = h("span", { class: "faint" }, `(${roughRange(row)})`);
  const figure = h("span", { title: helpOn("heritability") }, `Heritability ${aboutShare(row)} `, range);
  return h("p", { class: "heritability" }, figure, " ", caution);
}

/** Return, for a chart of rows, the lengths of bars in percent, with their ranges. @param {Measured[]} rows */
export const heritabilityBars = (rows) => ({
  x: rows.map((row) => 100 * row.heritability),
  error_x: {
    type: "data",
    array: rows.map((row) => 100 * (row.h_high - row.heritability)),
    arrayminus: rows.map((row) => 100 * (row.heritability - row.h_low)),
    color: INK,
    thickness: 1,
    width: 2,
  },
});

export const HERITABILITY_AXIS = { xTitle: "heritability (%), with its range", xRange: [0, 100] };
