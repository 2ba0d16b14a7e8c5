/** Lists every gene with its heritability, above the form that scores a pasted list. */

import { partsOf } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { button, fill, h, wrappable } from "pv/ui/dom.js";
import { bestMatches } from "pv/ui/typeahead.js";
import { fdrAt } from "pv/views/columns.js";
import { geneRecord } from "pv/views/details/records.js";
import { listScorer } from "pv/views/panels/gene_list.js";
import { geneId, programName, showVariable } from "pv/views/shared.js";
import { dataTable } from "pv/views/table_view.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Details, Panel } from "pv/views/panels/load.js"
 * @import { Column } from "pv/views/columns.js"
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

/** Return a table of genes with their heritability, in which Enter shows the best match to the filter. @param {Store} store @param {string} label @param {Row[]} rows @param {string} [empty] */
export function geneTable(store, label, rows, empty) {
  const { payload } = store;
  /** @type {Column<Row>[]} */
  const statistics = [
    "heritability",
    { key: "c", title: "c", term: "c", as: "decimal", width: 36 },
    { key: "c_spatial", title: "In space", term: "spatial", as: "decimal", width: 58, optional: true },
    { key: "fdr", format: fdrAt(payload.settings.gene_fdr) },
    "rival_autocorrelation",
    {
      key: "module",
      title: "Program",
      term: "module",
      width: 82,
      optional: true,
      format: (module) => wrappable(programName(store, module)),
    },
  ];
  let best = /** @type {Row | undefined} */ (undefined);
  /** @param {Row[]} matching @param {string} filter */
  function arrange(matching, filter) {
    const ordered = filter ? bestMatches(matching, (row) => row.gene, filter) : matching;
    best = ordered[0];
    return ordered;
  }
  /** @type {Column<Row>[]} */
  const columns = ["gene", ...(payload.tables.has("genes") ? statistics : [])];
  const table = dataTable(store, {
    id: "genes",
    label,
    rows,
    columns,
    variable: geneId,
    arrange,
    empty,
    rowHeight: 27,
  });
  table.filter.placeholder = "Type a gene";
  table.filter.addEventListener(
    "keydown",
    (event) => event.key === "Enter" && best && showVariable(store, geneId(best)),
  );
  return table;
}

/** @param {Store} store */
function genesPanel(store) {
  const tested = store.payload.table("genes");
  const known = new Set(tested.map((row) => row.gene));
  const untested = store.catalog.genes.names.filter((gene) => !known.has(gene));
  const table = geneTable(store, "genes", [...tested, ...untested.map((gene) => /** @type {Row} */ ({ gene }))]);
  const recent = h("div", { class: "chips" });
  store.watch(["recent"], (state) => {
    recent.hidden = !state.recent.length;
    fill(recent, "Recent:", ...state.recent.map((id) => button(partsOf(id).name, () => showVariable(store, id))));
  });
  const genes = block("Genes", table, { controls: [table.filter], above: [recent] });
  return store.catalog.genes.haveValues ? [genes, listScorer(store)] : [genes];
}
