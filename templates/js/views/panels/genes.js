import { fixed, twoDecimals } from "pv/core/format.js";
import { partsOf } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { button, fill, h, helpOn } from "pv/ui/dom.js";
import { bestMatches } from "pv/ui/typeahead.js";
import { geneRecord } from "pv/views/details/records.js";
import { heritabilityColumns } from "pv/views/heritability.js";
import { listScorer } from "pv/views/panels/gene_list.js";
import { fdrColumn, geneId, numberColumn, rivalColumn, variableTable } from "pv/views/shared.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Details, Panel } from "pv/views/panels/load.js"
 * @import { TableColumn } from "pv/ui/table.js"
 * @import { Store } from "pv/store.js"
 * @typedef {Rows["genes"]} Row
 */

/** @type {Panel} */
export const panel = {
  id: "genes",
  title: "Genes",
  tab: "Genes",
  rank: 20,
  drawsOn: ["gene"],
  applies: ({ catalog }) => catalog.genes.names.length > 0,
  build: genesPanel,
};

/** @type {Details} */
export const details = { genes: [geneRecord] };

/** Genes with their autocorrelation. @param {Store} store @param {Row[]} rows @param {string} empty */
export function geneTable(store, rows, empty) {
  const { payload } = store;
  /** @type {TableColumn<Row>} */
  const module = { key: "module", title: "Module", help: helpOn("module"), width: 50 };
  const z = numberColumn("z", "z", "z", fixed(1), 36);
  const inSpace = rows.some((row) => row.c_spatial != null);
  /** @type {TableColumn<Row>[]} */
  const statistics = [
    ...heritabilityColumns(rows),
    numberColumn("c", "c", "c", twoDecimals, 36),
    ...(inSpace ? [numberColumn("c_spatial", "In space", "spatial", twoDecimals, 58)] : [z]),
    fdrColumn(payload.settings.gene_fdr),
    ...(rows.some((row) => row.rival) ? [rivalColumn()] : []),
    ...(payload.table("modules").length ? [module] : []),
    // Where the table is too wide for its panel, the rival must not be what scrolls out of sight.
    ...(inSpace ? [z] : []),
  ];
  let best = /** @type {Row | undefined} */ (undefined);
  /** @param {Row[]} matching @param {string} filter */
  function arrange(matching, filter) {
    const ordered = filter ? bestMatches(matching, (row) => row.gene, filter) : matching;
    best = ordered[0];
    return ordered;
  }
  /** @type {TableColumn<Row>[]} */
  const columns = [{ key: "gene", title: "Gene" }, ...(payload.tables.has("genes") ? statistics : [])];
  const table = variableTable(store, { label: "genes", rows, columns, arrange, empty, rowHeight: 27 }, geneId);
  table.filter.placeholder = "Type a gene";
  table.filter.addEventListener("keydown", (event) => event.key === "Enter" && best && store.colourBy(geneId(best)));
  return table;
}

/** @param {Store} store */
function genesPanel(store) {
  const tested = store.payload.table("genes");
  const known = new Set(tested.map((row) => row.gene));
  const untested = store.catalog.genes.names.filter((gene) => !known.has(gene));
  const table = geneTable(store, [...tested, ...untested.map((gene) => /** @type {Row} */ ({ gene }))], "");
  const recent = h("div", { class: "chips" });
  store.watch(["recent"], (state) => {
    recent.hidden = !state.recent.length;
    fill(recent, "Recent:", ...state.recent.map((id) => button(partsOf(id).name, () => store.colourBy(id))));
  });
  const genes = block("Genes", table, { controls: [table.filter], above: [recent] });
  return store.catalog.genes.haveValues ? [genes, listScorer(store)] : [genes];
}
