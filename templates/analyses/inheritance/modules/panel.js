/** The Modules tab: the modules, the heatmap of pairs of genes, and the heritable genes. */

import { againstMetadata, enrichmentPlot, enrichmentTable } from "pv/analyses/inheritance/modules/details.js";
import { categoryColour } from "pv/core/categories.js";
import { DIVERGING, MISSING } from "pv/core/colours.js";
import { counted, fixed, number, pValue, twoDecimals } from "pv/core/format.js";
import { hasHeritability } from "pv/core/heritability.js";
import { quantile, sortedPresent } from "pv/core/stats.js";
import { block } from "pv/ui/block.js";
import { h, helpOn, remark, swatch, wrappable } from "pv/ui/dom.js";
import { heatmap } from "pv/ui/heatmap.js";
import { genesByGroup, memberGenes } from "pv/views/details/gene_sets.js";
import { groupStrip } from "pv/views/group_strip.js";
import { heritabilityColumns } from "pv/views/heritability.js";
import { geneTable } from "pv/views/panels/genes.js";
import { columnId, geneId, moduleTitle, numberColumn, rivalColumn, variableTable } from "pv/views/shared.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Details, Panel } from "pv/views/panels/load.js"
 * @import { Store } from "pv/store.js"
 * @import { TableColumn } from "pv/ui/table.js"
 * @import { Band } from "pv/ui/heatmap.js"
 * @typedef {Rows["modules"]} Row
 */

/** Three lines, for a module's name in a narrow panel. */
const ROW_HEIGHT = 37;

/** @type {Panel} */
export const panel = {
  id: "modules",
  title: "Programs",
  tab: "Genes",
  rank: 10,
  drawsOn: ["column", "matrix", "overlap", "gene"],
  build: modulesPanel,
  figures: {
    pairs: {},
    enrichment_ratio: { detail: "enrichment", view: () => ({ enrichmentBy: "ratio", enrichmentTop: 50 }) },
  },
};

/** @type {Details} */
export const details = {
  modules: [againstMetadata, enrichmentPlot, enrichmentTable, memberGenes("module"), genesByGroup("module")],
};

/** Further along the palette than the levels of the usual grouping, which are shown beside them. @param {number} place */
const moduleColour = (place) => categoryColour(place + 8);

/** @param {Store} store */
async function modulesPanel(store) {
  const { payload, catalog } = store;
  const [modules, level] = [payload.table("modules"), payload.settings.gene_fdr];
  const passing = payload.table("genes").filter((row) => row.fdr <= level);
  const title = catalog.tree ? "Heritable genes" : "Autocorrelated genes";
  const genes = geneTable(store, passing, `No gene passes FDR ${level}.`);
  const none = remark(
    `No modules: ${counted(passing.length, "gene")} passed FDR ${level}, and too few of them go together.`,
  );
  const circular =
    !catalog.tree &&
    remark("With no tree, the neighbours come from these same genes, so noise passes too: use this to rank.");
  return [
    modules.length ? moduleTable(store, modules) : block("Modules", { element: none }, { grow: "none" }),
    await pairHeatmap(store, modules),
    block(title, genes, { controls: [genes.filter], below: [circular], grow: "1 1 150px" }),
  ];
}

/** @returns {TableColumn<Row>} */
const coherenceColumn = () => ({
  key: "r_kin",
  title: "Kind",
  help: helpOn("coherent"),
  width: 58,
  format: (_, { coherent, r_kin, p_value }) =>
    h(
      "span",
      { class: coherent ? "" : "faint", title: `Its two halves: kin r ${twoDecimals(r_kin)}, p ${pValue(p_value)}` },
      coherent === null ? "–" : coherent ? "program" : "set",
    ),
});

/** @param {Store} store @param {Row[]} modules */
function moduleTable(store, modules) {
  const strip = groupStrip(store, columnId);
  const label = (/** @type {string} */ _, /** @type {Row} */ row) =>
    h(
      "span",
      { class: "line" },
      swatch(moduleColour(modules.indexOf(row))),
      wrappable(moduleTitle(store.catalog, row)),
    );
  /** @type {TableColumn<Row>[]} */
  const columns = [
    { key: "variable", title: "Module", format: label },
    ...(modules.some(hasHeritability) ? heritabilityColumns(modules) : [numberColumn("c_prime", "C′", "c_prime")]),
    numberColumn("n_genes", "Genes", "module", number),
    ...(modules.some((row) => row.coherent !== null) ? [coherenceColumn()] : []),
    ...(modules.some((row) => row.rival) ? [rivalColumn()] : []),
    strip.column,
  ];
  const table = variableTable(store, { label: "modules", rows: modules, columns, rowHeight: ROW_HEIGHT }, columnId);
  table.element.style.flex = `0 1 ${Math.max(Math.min(modules.length, 5), 2) * ROW_HEIGHT + 26}px`;
  const markers =
    modules.some((row) => row.coherent === false) &&
    remark("Set: inherited genes that mark the same clades, as drift can give. They are not shown to act together.");
  return block("Modules", table, { below: [strip.key, markers], help: helpOn("module"), grow: "none" });
}

/** @param {Store} store @param {Row[]} modules */
async function pairHeatmap(store, modules) {
  const genes = store.payload.table("paired_genes");
  /** The upper triangle, row by row, in tenths. */
  const tenths = await store.payload.matrix("pair_z");
  if (!tenths) return undefined;
  const pair = (/** @type {number} */ low, /** @type {number} */ high) =>
    tenths[low * genes.length - (low * (low + 3)) / 2 + high - 1] / 10;
  const limit = Math.max(Math.ceil(quantile(sortedPresent(Float32Array.from(tenths, Math.abs)), 0.98) / 10), 1);
  /** @type {Band[]} */
  const bands = [];
  for (const [place, { module }] of genes.entries()) {
    const number = modules.findIndex((row) => row.module === module);
    if (place && module === genes[place - 1].module) bands[bands.length - 1].end++;
    else
      bands.push({
        start: place,
        end: place + 1,
        colour: number < 0 ? MISSING : moduleColour(number),
        label: module ?? "none",
      });
  }
  const value = (/** @type {number} */ row, /** @type {number} */ column) =>
    row === column ? 0 : pair(Math.min(row, column), Math.max(row, column));
  const names = genes.map((row) => row.gene);
  const plot = heatmap({
    rows: names,
    columns: names,
    value,
    bands,
    square: true,
    legend: {
      title: "Bars",
      entries: bands.map(({ colour, label }) => ({
        colour,
        label: colour === MISSING ? "no module" : `module ${label}`,
      })),
    },
    scale: { colours: DIVERGING, low: -limit, high: limit, title: "Bars: modules. Pair z" },
    describe: (row, column) => [
      `${names[row]} and ${names[column]}`,
      `pair z ${fixed(1)(value(row, column))}`,
      `modules ${genes[row].module ?? "none"} and ${genes[column].module ?? "none"}`,
    ],
    onClick: (row) => store.colourBy(geneId(genes[row])),
  });
  return block(`Pairs of ${counted(genes.length, "gene")}`, plot, { help: helpOn("pair_z"), grow: "2 1 270px" });
}
