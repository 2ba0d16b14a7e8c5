/** Gathers the panels and details: the page's own, and those in the `panel.js` of each analysis that ran. */

import { byId } from "pv/ui/dom.js";
import { againstDepth } from "pv/views/details/gene_sets.js";
import { leadingPrograms } from "pv/views/details/leading.js";
import { selectionRecord } from "pv/views/details/records.js";
import * as compare from "pv/views/panels/compare.js";
import { listDetails } from "pv/views/panels/gene_list.js";
import * as genes from "pv/views/panels/genes.js";
import * as selections from "pv/views/panels/selections.js";

/**
 * @import { PackFamily } from "pv/core/payload.js"
 * @import { Store } from "pv/store.js"
 * @import { Child } from "pv/ui/dom.js"
 * @import { Detail } from "pv/views/details/view.js"
 * @import { Figure } from "pv/views/figures/parts.js"
 * @typedef {object} Panel
 * @property {string} id which links and saved views hold, so it never changes
 * @property {string} title
 * @property {"Genes" | "Lineage" | "Cells"} [tab] the tab that it is a section of; without one, it is a tab of its own
 * @property {number} rank its place in the order: from 10 in Genes, 30 in Lineage and 50 in Cells; Compare has 80 and Methods 100
 * @property {PackFamily[]} [drawsOn] it says so if the report lacks some of these per-cell values
 * @property {(store: Store) => boolean} [applies]
 * @property {(store: Store) => Child[] | Promise<Child[]>} build
 * @property {Record<string, Figure>} [figures] by the names that `phylovision figure --part` takes, beside its details' ids
 * @typedef {Record<string, Detail[]>} Details by the id of the panel that shows them, if the report has it
 * @typedef {{panel?: Panel, details?: Details}} Part what a `panel.js` exports
 * @typedef {Panel & {details: Detail[]}} LoadedPanel
 */

/** @type {Part} */
const about = { panel: { id: "about", title: "Methods", rank: 100, build: () => [byId("about")] } };

/** These suit almost any colouring, so they come after the analyses' details. @type {Part} */
const general = {
  details: { genes: [againstDepth("colour"), leadingPrograms] },
};

/** Return the panels that have something to show, in order, each with its details. @param {Store} store @returns {Promise<LoadedPanel[]>} */
export async function loadPanels(store) {
  const ofAnalyses = await Promise.all(store.payload.manifest.panels.map((/** @type {string} */ name) => import(name)));
  /** @type {Part[]} */
  const parts = [genes, { details: { genes: listDetails } }, compare, selections, about, ...ofAnalyses, general];
  const detailsOf = (/** @type {Panel} */ { id }) => parts.flatMap(({ details }) => details?.[id] ?? []);
  return parts
    .flatMap(({ panel }) => (panel && (panel.applies?.(store) ?? true) ? [panel] : []))
    .map((panel) => ({ ...panel, details: [...detailsOf(panel), selectionRecord] }))
    .sort((first, second) => first.rank - second.rank);
}
