import { fixed } from "pv/core/format.js";
import { partsOf } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { button, fill, h, helpOn } from "pv/ui/dom.js";
import { bestMatches } from "pv/ui/typeahead.js";
import { listScorer } from "pv/views/panels/gene_list.js";
import { fdrColumn, geneId, numberColumn, rivalColumn, variableTable } from "pv/views/shared.js";

/**
 * @import { Row } from "pv/core/payload.js"
 * @import { Store } from "pv/store.js"
 */

/** Genes with their autocorrelation. @param {Store} store @param {Row[]} rows @param {string} empty */
export function geneTable(store, rows, empty) {
  const { payload } = store;
  const statistics = [
    numberColumn("c", "c", "c"),
    numberColumn("z", "z", "z", fixed(1)),
    fdrColumn(payload.settings.gene_fdr),
    ...(payload.table("modules").length ? [{ key: "module", title: "Module", help: helpOn("module"), width: 60 }] : []),
    ...(rows.some((row) => row.rival) ? [rivalColumn()] : []),
  ];
  let best = /** @type {Row | undefined} */ (undefined);
  /** @param {Row[]} matching @param {boolean} filtered */
  function arrange(matching, filtered) {
    const ordered = filtered ? bestMatches(matching, (row) => row.gene, table.filter.value) : matching;
    best = ordered[0];
    return ordered;
  }
  const columns = [{ key: "gene", title: "Gene" }, ...(payload.tables.has("genes") ? statistics : [])];
  const table = variableTable(store, { label: "genes", columns, arrange, empty }, geneId);
  table.filter.placeholder = "Type a gene";
  table.filter.addEventListener("keydown", (event) => event.key === "Enter" && best && store.colourBy(geneId(best)));
  table.show(rows);
  return table;
}

/** @param {Store} store */
export function genesPanel(store) {
  const tested = store.payload.table("genes");
  const known = new Set(tested.map((row) => row.gene));
  const table = geneTable(
    store,
    [...tested, ...store.catalog.genes.names.filter((gene) => !known.has(gene)).map((gene) => ({ gene }))],
    "",
  );
  const recent = h("div", { class: "chips" });
  store.watch(["recent"], (state) => {
    recent.hidden = !state.recent.length;
    fill(recent, "Recent:", ...state.recent.map((id) => button(partsOf(id).name, () => store.colourBy(id))));
  });
  const genes = block("Genes", table, { controls: [table.filter], above: [recent] });
  return store.catalog.genes.packs.length ? [genes, listScorer(store)] : [genes];
}
