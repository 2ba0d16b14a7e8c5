/** Details of a signature, a pasted list or a module. */

import { DIVERGING } from "pv/core/colours.js";
import { fixed, number, twoDecimals } from "pv/core/format.js";
import { mean, splitByLevel } from "pv/core/stats.js";
import { idOf } from "pv/core/variables.js";
import { h, remark } from "pv/ui/dom.js";
import { heatmap } from "pv/ui/heatmap.js";
import { CellPlot, cellFigure, variableFrame } from "pv/views/cell_plot.js";
import { geneId, groupingMenu, numberColumn, variableTable } from "pv/views/shared.js";

/**
 * @import { Store } from "pv/store.js"
 * @import { Size } from "pv/ui/figure.js"
 * @import { TableColumn } from "pv/ui/table.js"
 * @import { Member } from "pv/core/variables.js"
 * @import { Detail } from "pv/views/details/view.js"
 * @typedef {"geneSet" | "module"} Subject
 */

const HEATMAP_GENES = 25;

/** Two variables against each other, cell by cell. @param {Store} store @param {string} x @param {string} y @param {AbortSignal} until */
export async function versus(store, x, y, until) {
  const plot = new CellPlot(store, until);
  await plot.show(await variableFrame(store, x, y));
  return { element: plot.element, svg: (/** @type {Size | undefined} */ size) => cellFigure(store, [plot], size) };
}

/** @param {Subject} subject @returns {Detail} */
export const memberGenes = (subject) => ({
  id: "members",
  title: "Genes",
  subject,
  async build(store, until) {
    const rows = await store.catalog.members(store.state[subject], store.state);
    const largest = Math.max(...rows.map(({ importance = 0 }) => Math.abs(importance)), 1e-12);
    const bar = (/** @type {number} */ value) =>
      h("span", { class: value < 0 ? "bar negative" : "bar", style: `width:${(100 * Math.abs(value)) / largest}%` });
    /** @type {TableColumn<Member>[]} */
    const importance = [
      numberColumn("importance", "Importance", "importance", fixed(3), 84),
      { key: "importance", title: "", width: 160, unsortable: true, format: bar },
    ];
    const sign = (/** @type {number | null | undefined} */ weight) =>
      Math.abs(weight ?? 0) === 1 ? (weight === 1 ? "+" : "−") : number(weight);
    /** @type {TableColumn<Member>[]} */
    const columns = [
      { key: "gene", title: "Gene" },
      numberColumn("weight", "Sign", "sign", sign),
      ...(rows[0].importance !== undefined ? importance : []),
    ];
    return variableTable(store, { label: "genes of the set", rows, columns }, geneId, until);
  },
});

/** @param {Subject} subject @returns {Detail} */
export const genesByGroup = (subject) => ({
  id: "by_group",
  title: "By group",
  subject,
  keys: ["grouping"],
  applies: ({ state, catalog }) => state.grouping !== null && catalog.genes.haveValues,
  async build(store, until) {
    const grouping = /** @type {NonNullable<typeof store.state.grouping>} */ (store.state.grouping);
    const members = await store.catalog.members(store.state[subject], store.state);
    const leading = members.slice(0, HEATMAP_GENES);
    const genes = leading.filter((row) => store.has(geneId(row)));
    const lacking = leading.filter((row) => !genes.includes(row)).map((row) => row.gene);
    if (!genes.length) return { element: remark("The expression of its leading genes is not in this report.") };
    // A pasted list has no ranks.
    const described = `${leading[0].importance !== undefined ? "leading" : "first"} genes`;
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
      onClick: (_, gene) => store.colourBy(geneId(genes[gene])),
    });
    const below = lacking.length > 0 && remark(`Not in this report: ${lacking.join(", ")}.`);
    return { ...plot, controls: [groupingMenu(store, until)], below };
  },
});

/** @param {Store} store */
const depthId = ({ payload }) => idOf("column", payload.columnsOf("depth")[0] ?? "");

/** @param {Subject | "colour"} subject @returns {Detail} */
export const againstDepth = (subject) => ({
  id: "depth",
  title: "Depth",
  subject,
  applies: (store) => store.has(depthId(store)) && (subject !== "colour" || Boolean(store.state.colouring?.numeric)),
  build: (store, until) => versus(store, depthId(store), store.state[subject], until),
});
