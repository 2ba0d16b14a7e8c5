import { counted, fixed, someOf } from "pv/core/format.js";
import { LEAST_LIST_GENES } from "pv/core/genes.js";
import { idOf, partsOf } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { button, fill, h, helpOn, remark } from "pv/ui/dom.js";
import { bestMatches } from "pv/ui/typeahead.js";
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
    fdrColumn(payload.facts.gene_fdr),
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

/** What the reader must know if some genes' values are not here. @param {Store} store */
export function missingGenes({ payload, catalog }) {
  const [held, all] = [payload.countHeld("gene"), catalog.genes.names.length];
  if (held === all) return undefined;
  const text = payload.manifest.expression
    ? `To fit its size limit, this report holds the expression of ${held.toLocaleString("en-US")} of ${counted(all, "gene")}; the others are grey, and cannot be plotted or compared. Its sender can add them: phylovision render with a larger --max-size.`
    : "This report was made without each cell's expression, so genes cannot be plotted or compared. Its sender can add it: phylovision render with --report-expression.";
  return h("p", { class: "notice" }, text);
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
  const genes = block("Genes", table, { controls: [table.filter], above: [missingGenes(store), recent] });
  return store.catalog.genes.packs.length ? [genes, listScorer(store)] : [genes];
}

/** @param {Store} store */
function listScorer(store) {
  const text = h("textarea", {
    rows: 2,
    placeholder: "Paste genes; GENE,-1 counts against the score",
    "aria-label": "Gene list",
    spellcheck: "false",
  });
  const name = h("input", { type: "text", placeholder: "Name", "aria-label": "Name of the gene list" });
  const [outcome, lists] = [remark(""), h("div", { class: "chips" })];
  outcome.role = "status";

  async function score() {
    const { genes, unknown, leftOut } = await store.catalog.genes.readList(text.value);
    outcome.textContent = [
      genes.length < LEAST_LIST_GENES
        ? `A signature needs ${LEAST_LIST_GENES} genes; this has ${genes.length}.`
        : `Scored on ${counted(genes.length, "gene")}.`,
      unknown.length ? `Not expressed here: ${someOf(unknown)}.` : "",
      leftOut.length ? `Left out of this report, and so of the score: ${someOf(leftOut)}.` : "",
    ].join(" ");
    if (genes.length < LEAST_LIST_GENES) return;
    const list = { name: name.value.trim() || `gene list ${store.state.lists.length + 1}`, genes };
    store.set({ lists: [...store.state.lists.filter((other) => other.name !== list.name), list] });
    store.colourBy(idOf("list", list.name));
  }

  store.watch(["lists"], (state) =>
    fill(lists, ...state.lists.map((list) => button(list.name, () => store.colourBy(idOf("list", list.name))))),
  );
  const element = h(
    "div",
    { class: "form" },
    text,
    h(
      "div",
      { class: "line" },
      name,
      button("Score", () => store.track(score()), { class: "primary" }),
    ),
    outcome,
    lists,
  );
  return block("Score your own gene list", { element }, { grow: "none" });
}
