/** Lists the pathways, with those of similar scores folded together. */

import { inheritedOrPlastic } from "pv/analyses/inheritance/signatures/details.js";
import { subjectOf } from "pv/core/detail_choice.js";
import { twoDecimals } from "pv/core/format.js";
import { block } from "pv/ui/block.js";
import { button, checkbox, h, helpOn, wrappable } from "pv/ui/dom.js";
import { againstDepth, genesByGroup, memberGenes } from "pv/views/details/gene_sets.js";
import { groupStrip } from "pv/views/group_strip.js";
import { twoLines } from "pv/views/heritability.js";
import { signatureId } from "pv/views/shared.js";
import { dataTable } from "pv/views/table_view.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Details, Panel } from "pv/views/panels/load.js"
 * @import { Store } from "pv/store.js"
 * @typedef {Rows["signatures"]} Row
 */

/** A name of more letters gets the whole width of its row. */
const LONG_NAME = 36;

/** @type {Panel} */
export const panel = {
  id: "signatures",
  title: "Pathways",
  tab: "Genes",
  rank: 15,
  drawsOn: ["signature", "gene"],
  build: signaturesPanel,
};

/** @type {Details} */
export const details = {
  signatures: [memberGenes("geneSet"), genesByGroup("geneSet"), againstDepth("geneSet"), inheritedOrPlastic],
  lineage: [inheritedOrPlastic],
};

/** @param {number} cPrime @param {Row} row */
const withAdjusted = (cPrime, { c_prime_adjusted: adjusted }) =>
  adjusted === null
    ? twoDecimals(cPrime)
    : twoLines(twoDecimals(cPrime), `adj. ${twoDecimals(adjusted)}`, helpOn("adjusted"));

/** @param {Store} store */
function signaturesPanel(store) {
  const rows = store.payload.table("signatures");
  const nameOf = (/** @type {Row} */ row) => store.catalog.nameOf(signatureId(row));
  const strip = groupStrip(store, signatureId);
  const folding = checkbox("Fold similar", (foldSimilar) => store.set({ foldSimilar }));
  /** Each cluster's rows in the present order; the first stands for the others. */
  let clusters = /** @type {Map<number, Row[]>} */ (new Map());
  const unfolded = new Set();

  /** @param {Row[]} ordered @param {string} filter */
  function arrange(ordered, filter) {
    clusters = new Map();
    if (filter || !store.state.foldSimilar) return ordered;
    for (const row of ordered)
      if (row.cluster !== null && !clusters.get(row.cluster)?.push(row)) clusters.set(row.cluster, [row]);
    return ordered.flatMap((row) => {
      const members = clusters.get(row.cluster) ?? [row];
      return members[0] !== row ? [] : unfolded.has(row.cluster) ? members : [row];
    });
  }

  /** @param {string} _ @param {Row} row */
  function nameCell(_, row) {
    const [name, members] = [nameOf(row), clusters.get(row.cluster) ?? []];
    if (members.length < 2) return wrappable(name);
    if (members[0] !== row) return h("span", { class: "line indented" }, wrappable(name));
    const isOpen = unfolded.has(row.cluster);
    const toggle = () => {
      if (!unfolded.delete(row.cluster)) unfolded.add(row.cluster);
      table.show();
    };
    const attributes = {
      class: "badge",
      "aria-expanded": String(isOpen),
      title: `${members.length - 1} more with similar scores`,
    };
    return h(
      "span",
      { class: "line" },
      wrappable(name),
      button(`${isOpen ? "−" : "+"}${members.length - 1}`, toggle, attributes),
    );
  }

  const stacked = rows.some((row) => nameOf(row).length > LONG_NAME);
  const table = dataTable(store, {
    id: "signatures",
    label: "pathways",
    rows,
    variable: signatureId,
    columns: [
      { key: "signature", title: "Pathway", as: "variable", format: nameCell },
      "heritability",
      { key: "c_prime", width: 48, format: withAdjusted },
      "fdr",
      "rival_autocorrelation",
      strip.column,
    ],
    arrange,
    stacked,
    rowHeight: stacked ? 50 : 31,
  });
  store.watch(["foldSimilar"], ({ foldSimilar }) => {
    folding.input.checked = foldSimilar;
    table.show();
  });
  // A signature that a link or a search has chosen must not be folded away.
  store.watch(["colour", "inspected"], (state) => {
    const chosen = rows.find((row) => signatureId(row) === subjectOf(state, "colour"));
    if (!chosen || (clusters.get(chosen.cluster) ?? []).indexOf(chosen) < 1 || unfolded.has(chosen.cluster)) return;
    unfolded.add(chosen.cluster);
    table.show();
    table.revealCurrent();
  });
  folding.element.hidden = rows.every((row) => row.cluster === null);
  return [block("Pathways", table, { controls: [folding.element, table.filter], below: [strip.key] })];
}
