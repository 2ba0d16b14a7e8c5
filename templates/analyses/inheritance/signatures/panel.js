/** The Signatures tab. */

import { inheritedOrPlastic } from "pv/analyses/inheritance/signatures/details.js";
import { twoDecimals } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { button, checkbox, h, helpOn, wrappable } from "pv/ui/dom.js";
import { againstDepth, genesByGroup, memberGenes } from "pv/views/details/gene_sets.js";
import { groupStrip } from "pv/views/group_strip.js";
import { heritabilityColumns, twoLines } from "pv/views/heritability.js";
import { fdrColumn, numberColumn, rivalColumn, variableTable } from "pv/views/shared.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Details, Panel } from "pv/views/panels/load.js"
 * @import { TableColumn } from "pv/ui/table.js"
 * @import { Store } from "pv/store.js"
 * @typedef {Rows["signatures"]} Row
 */

const LONG_NAME = 26;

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
  const idOfRow = (/** @type {Row} */ row) => idOf("signature", row.signature);
  const strip = groupStrip(store, idOfRow);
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

  /** @param {string} name @param {Row} row */
  function nameCell(name, row) {
    const members = clusters.get(row.cluster) ?? [];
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

  /** @type {TableColumn<Row>[]} */
  const columns = [
    { key: "signature", title: "Signature", format: nameCell },
    ...heritabilityColumns(rows),
    { ...numberColumn("c_prime", "C′", "c_prime", twoDecimals, 48), format: withAdjusted },
    fdrColumn(store.payload.settings.fdr),
    ...(rows.some((row) => row.rival) ? [rivalColumn()] : []),
    strip.column,
  ];
  // Long names often differ only at their ends, so they get a third line.
  const rowHeight = rows.some((row) => row.signature.length > LONG_NAME) ? 41 : 31;
  const table = variableTable(store, { label: "signatures", rows, columns, arrange, rowHeight }, idOfRow);
  store.watch(["foldSimilar"], ({ foldSimilar }) => {
    folding.input.checked = foldSimilar;
    table.show();
  });
  // A signature that a link or a search has chosen must not be folded away.
  store.watch(["colour"], ({ colour }) => {
    const chosen = rows.find((row) => idOfRow(row) === colour);
    if (!chosen || (clusters.get(chosen.cluster) ?? []).indexOf(chosen) < 1 || unfolded.has(chosen.cluster)) return;
    unfolded.add(chosen.cluster);
    table.show();
    table.revealCurrent();
  });
  folding.element.hidden = rows.every((row) => row.cluster === null);
  return [block("Signatures", table, { controls: [folding.element, table.filter], below: [strip.key] })];
}
