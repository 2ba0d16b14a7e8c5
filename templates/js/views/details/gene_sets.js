/** Defines the details of a pathway, a pasted list or a program. */

import { DIVERGING } from "pv/core/colours.js";
import { isListed } from "pv/core/detail_choice.js";
import { fixed, number, twoDecimals } from "pv/core/format.js";
import { whyLacking } from "pv/core/lacking.js";
import { mean, splitByLevel } from "pv/core/stats.js";
import { idOf, partsOf } from "pv/core/variables.js";
import { h, remark } from "pv/ui/dom.js";
import { heatmap } from "pv/ui/heatmap.js";
import { CellPlot, cellFigure, variableFrame } from "pv/views/cell_plot.js";
import { geneId, groupingMenu, showVariable } from "pv/views/shared.js";
import { dataTable } from "pv/views/table_view.js";

/**
 * @import { Store } from "pv/store.js"
 * @import { Size } from "pv/ui/figure.js"
 * @import { Detail } from "pv/views/details/view.js"
 * @typedef {"geneSet" | "module"} Subject
 */

const HEATMAP_GENES = 25;

/** Plot two variables against each other, cell by cell. @param {Store} store @param {string} x @param {string} y @param {AbortSignal} until */
export async function versus(store, x, y, until) {
  const plot = new CellPlot(store, until);
  await plot.show(await variableFrame(store, x, y));
  return { element: plot.element, svg: (/** @type {Size | undefined} */ size) => cellFigure(store, [plot], size) };
}

/** Tell whether the report has a set's genes. A program's are in a table, and a pathway's travel with its scores. @param {Store} store @param {string} id */
const hasMembers = (store, id) => store.has(id) || store.catalog.moduleOf(id) !== undefined;

/** Return the detail that lists the genes of a program or a gene set. @param {Subject} subject @returns {Detail} */
export const memberGenes = (subject) => ({
  id: "members",
  title: "Genes",
  subject,
  fromTables: true,
  applies: (store) => store.has(store.state[subject]) || isListed(store.catalog, store.state[subject]),
  async build(store, until) {
    const id = store.state[subject];
    if (!hasMembers(store, id)) return { element: remark(whyLacking(store.payload, "signature", partsOf(id).name)) };
    const rows = await store.catalog.members(id, store.state);
    const largest = Math.max(...rows.map(({ importance = 0 }) => Math.abs(importance)), 1e-12);
    const bar = (/** @type {number} */ value) =>
      h("span", { class: value < 0 ? "bar negative" : "bar", style: `width:${(100 * Math.abs(value)) / largest}%` });
    const sign = (/** @type {number | null | undefined} */ weight) =>
      Math.abs(weight ?? 0) === 1 ? (weight === 1 ? "+" : "−") : number(weight);
    return dataTable(
      store,
      {
        label: "genes of the set",
        rows,
        variable: geneId,
        columns: [
          "gene",
          { key: "weight", title: "Sign", term: "sign", as: "decimal", format: sign },
          { key: "importance", title: "Importance", term: "importance", width: 84, format: fixed(3), optional: true },
          { key: "importance", title: "", width: 120, unsortable: true, format: bar, optional: true },
        ],
      },
      until,
    );
  },
});

/** Return the detail that draws the mean of a set's leading genes in each group of cells. @param {Subject} subject @returns {Detail} */
export const genesByGroup = (subject) => ({
  id: "by_group",
  title: "By group",
  subject,
  keys: ["grouping"],
  fromTables: true,
  applies: (store) =>
    store.state.grouping !== null && store.catalog.genes.haveValues && hasMembers(store, store.state[subject]),
  async build(store, until) {
    const grouping = /** @type {NonNullable<typeof store.state.grouping>} */ (store.state.grouping);
    const members = await store.catalog.members(store.state[subject], store.state);
    const leading = members.slice(0, HEATMAP_GENES);
    const genes = leading.filter((row) => store.has(geneId(row)));
    const lacking = leading.filter((row) => !genes.includes(row)).map((row) => row.gene);
    if (!genes.length) return { element: remark("The expression of its leading genes is not in this report.") };
    // A pasted list has no ranks, nor has a minor one among very many pathways.
    const described = `${leading[0].importance != null ? "leading" : "first"} genes`;
    const count = lacking.length ? `${genes.length} of the ${leading.length}` : genes.length;
    const means = await Promise.all(
      genes.map(async (row) => {
        const { values } = await store.load(geneId(row));
        const overall = mean(values);
        const sd = Math.sqrt(mean(values.map((value) => (value - overall) ** 2))) || 1;
        return splitByLevel(values, grouping.values, grouping.levels.length).map((part) => (mean(part) - overall) / sd);
      }),
    );
    const names = genes.map((row) => row.gene);
    const plot = heatmap({
      heading: `${store.catalog.nameOf(store.state[subject])}, by ${grouping.name}`,
      rows: grouping.levels,
      columns: names,
      value: (level, gene) => means[gene][level],
      scale: {
        colours: DIVERGING,
        low: -1.5,
        high: 1.5,
        title: `${count} ${described}: mean, in SD from that of all cells`,
      },
      describe: (level, gene) => [
        `${names[gene]} in ${grouping.levels[level]}`,
        `${twoDecimals(means[gene][level])} SD`,
      ],
      onClick: (_, gene) => showVariable(store, geneId(genes[gene])),
    });
    const below = lacking.length > 0 && remark(`Not in this report: ${lacking.join(", ")}.`);
    return { ...plot, controls: [groupingMenu(store, until)], below };
  },
});

/** @param {Store} store */
const depthId = ({ payload }) => idOf("column", payload.columnsOf("depth")[0] ?? "");

/** Return the detail that plots a variable against sequencing depth. @param {Subject | "colour"} subject @returns {Detail} */
export const againstDepth = (subject) => ({
  id: "depth",
  title: "Depth",
  subject,
  applies: (store) => store.has(depthId(store)) && (subject !== "colour" || Boolean(store.state.colouring?.numeric)),
  build: (store, until) => versus(store, depthId(store), store.state[subject], until),
});
