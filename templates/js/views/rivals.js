/** Says what else could explain the likeness of relatives, and leads to it. */

import { percent } from "pv/core/format.js";
import { hasTissue, TISSUE } from "pv/core/tissue.js";
import { idOf } from "pv/core/variables.js";
import { MOST_PLOTS } from "pv/core/view_state.js";
import { h } from "pv/ui/dom.js";
import { columnName } from "pv/views/shared.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Store } from "pv/store.js"
 * @typedef {Pick<Rows["genes"], "rival" | "rival_variance" | "rival_autocorrelation" | "rival_fdr" | "confounded">} Rivalled
 */

const CLEAR_FDR = 0.01;

/** Tells whether a column accounts for half or more of a row's likeness, and for more than drift would. @param {Rivalled} row */
export const hasRival = (row) => row.confounded && row.rival_fdr !== null && row.rival_fdr < CLEAR_FDR;

/** @param {Store} store @param {Rivalled} row */
const explains = ({ catalog }, row) =>
  ` explains ${percent(row.rival_variance)} of its variance and ${percent(row.rival_autocorrelation)} of its likeness among ` +
  (catalog.tree ? "relatives" : "neighbours in expression space") +
  (row.confounded && !hasRival(row) ? ", which drift could give" : "");

/** Return a sentence on how much of a row its rival explains. @param {Store} store @param {Rivalled} row */
export const rivalText = (store, row) => columnName(store, row.rival) + explains(store, row);

/** Return a rival's name, as a link if the report can show it. @param {Store} store @param {string} rival */
export function rivalLink(store, rival) {
  const [isPosition, colour] = [rival === store.payload.fact("position_name"), idOf("column", rival)];
  const view = isPosition ? hasTissue(store.catalog) && { tissue: true } : store.has(colour) && { colour };
  return view
    ? h("a", { href: "#", "data-view": JSON.stringify(view) }, columnName(store, rival))
    : columnName(store, rival);
}

/** Return the sentence on a row's rival, with a link that shows the rival. @param {Store} store @param {Rivalled} row */
export const rivalSentence = (store, row) =>
  h("span", { class: hasRival(row) ? "caution" : "faint" }, rivalLink(store, row.rival), explains(store, row));

/** Opens a plot of the tissue in the shared colouring, unless there is one. @param {Store} store */
export function showTissue(store) {
  const { plots } = store.state;
  if (!hasTissue(store.catalog)) return store.say("The cells’ positions are not in this report.");
  if (plots.some(({ embedding, colour }) => embedding === TISSUE && !colour)) return;
  store.set({ plots: [...plots.slice(0, MOST_PLOTS - 1), { embedding: TISSUE, x: "", y: "" }] });
}
