/** Shows the programs, the heatmap of pairs of genes, and the heritable genes. */

import { againstMetadata, enrichmentPlot, enrichmentTable } from "pv/analyses/inheritance/modules/details.js";
import { categoryColour } from "pv/core/categories.js";
import { DIVERGING, MISSING } from "pv/core/colours.js";
import { counted, fixed, pValue, twoDecimals } from "pv/core/format.js";
import { hasHeritability } from "pv/core/heritability.js";
import { quantile, sortedPresent } from "pv/core/stats.js";
import { block } from "pv/ui/block.js";
import { h, helpOn, remark, swatch, wrappable } from "pv/ui/dom.js";
import { heatmap } from "pv/ui/heatmap.js";
import { genesByGroup, memberGenes } from "pv/views/details/gene_sets.js";
import { groupStrip } from "pv/views/group_strip.js";
import { geneTable } from "pv/views/panels/genes.js";
import { columnId, geneId, programName, showVariable } from "pv/views/shared.js";
import { dataTable } from "pv/views/table_view.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Details, Panel } from "pv/views/panels/load.js"
 * @import { Store } from "pv/store.js"
 * @import { Column } from "pv/views/columns.js"
 * @import { Band } from "pv/ui/heatmap.js"
 * @typedef {Rows["modules"]} Row
 */

const ROW_HEIGHT = 30;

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

/** Return a program's colour, from further along the palette than the levels of the usual grouping, which are shown beside them. @param {number} place */
const moduleColour = (place) => categoryColour(place + 8);

/** @param {Store} store */
async function modulesPanel(store) {
  const { payload, catalog } = store;
  const [modules, level] = [payload.table("modules"), payload.settings.gene_fdr];
  const passing = payload.table("genes").filter((row) => row.fdr <= level);
  const title = catalog.tree ? "Heritable genes" : "Autocorrelated genes";
  const genes = geneTable(store, title.toLowerCase(), passing, `No gene passes FDR ${level}.`);
  const none = remark(
    `No programs: ${counted(passing.length, "gene")} passed FDR ${level}, and too few of them go together.`,
  );
  const circular =
    !catalog.tree &&
    remark("With no tree, the neighbours come from these same genes, so noise passes too: use this to rank.");
  return [
    modules.length ? moduleTable(store, modules) : block("Programs", { element: none }, { grow: "none" }),
    await pairHeatmap(store, modules),
    block(title, genes, { controls: [genes.filter], below: [circular], grow: "1 1 150px" }),
  ];
}

/** @returns {Column<Row>} */
const coherenceColumn = () => ({
  key: "r_kin",
  title: "Kind",
  term: "coherent",
  width: 58,
  format: (_, { coherent, r_kin, p_value, copy_number }) =>
    h(
      "span",
      {
        class: coherent ? "" : "faint",
        title: `Its two halves, among close relatives: r ${twoDecimals(r_kin)}, p ${pValue(p_value)}`,
      },
      copy_number ? "change" : coherent === null ? "–" : coherent ? "program" : "set",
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
      wrappable(store.catalog.nameOf(columnId(row))),
    );
  /** @type {Column<Row>[]} */
  const columns = [
    { key: "variable", title: "Name", as: "variable", format: label },
    modules.some(hasHeritability) ? "heritability" : "c_prime",
    { key: "n_genes", title: "Genes", term: "module", as: "count", width: 42 },
    modules.some((row) => row.coherent !== null) && coherenceColumn(),
    "rival_autocorrelation",
    strip.column,
  ];
  const table = dataTable(store, {
    id: "modules",
    label: "programs",
    rows: modules,
    columns,
    variable: columnId,
    rowHeight: ROW_HEIGHT,
  });
  table.element.style.flex = `0 1 ${Math.max(Math.min(modules.length, 5), 2) * ROW_HEIGHT + 26}px`;
  const markers =
    modules.some((row) => row.coherent === false && !row.copy_number) &&
    remark("Set: inherited genes that mark the same clades, as drift can give. They are not shown to act together.");
  const changes =
    modules.some((row) => row.copy_number) &&
    remark("Change: copy number explains half or more of its genes, so it is not a program.");
  return block("Programs", table, { below: [strip.key, markers, changes], help: helpOn("module"), grow: "none" });
}

/** Return the places in `names` of each module's first gene, then of each one's second, and so on. @param {Store} store @param {string[]} names */
function leadingRows({ payload }, names) {
  const [places, counts] = [new Map(names.map((name, place) => [name, place])), new Map()];
  const ranked = payload.table("module_genes").flatMap(({ gene, module }) => {
    const place = places.get(gene);
    counts.set(module, (counts.get(module) ?? 0) + 1);
    return place === undefined ? [] : [{ place, rank: counts.get(module) }];
  });
  return ranked.sort((first, second) => first.rank - second.rank).map(({ place }) => place);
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
  const programOf = (/** @type {number} */ place) => programName(store, genes[place].module) || "no program";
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
        label: programOf(place),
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
    leading: leadingRows(store, names),
    square: true,
    legend: {
      title: "",
      entries: bands.map(({ colour, label }) => ({ colour, label })),
    },
    scale: { colours: DIVERGING, low: -limit, high: limit, title: "Bars: programs. Pair score" },
    describe: (row, column) => [
      `${names[row]} and ${names[column]}`,
      `pair score ${fixed(1)(value(row, column))}`,
      `in ${programOf(row)} and ${programOf(column)}`,
    ],
    onClick: (row) => showVariable(store, geneId(genes[row])),
  });
  return block(`Pairs of ${counted(genes.length, "gene")}`, plot, { help: helpOn("pair_z"), grow: "2 1 270px" });
}
