/** Signatures in the clones of a batch. */

import { BLUES } from "pv/core/colours.js";
import { number, percent, pValue } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { remark } from "pv/ui/dom.js";
import { byClone, countColumn, cutRemark, heatmapBlock, labelOf, openAt, setColumn } from "pv/views/cohort.js";

/**
 * @import { HeatmapSpec } from "pv/ui/heatmap.js"
 * @import { Cohort, Comparison } from "pv/views/cohort.js"
 */

const [FEWEST_DRAWN, MOST_DRAWN] = [15, 60];

/** @type {Comparison} */
export const comparison = {
  rank: 10,
  overview: (cohort) => [
    countColumn("n_signatures", "Heritable pathways"),
    setColumn(cohort, "top_signature", "Top pathway"),
  ],
  blocks: signatureHeatmap,
};

/** @param {Cohort} cohort */
function signatureHeatmap(cohort) {
  const { tables, fdr, sizes, nameOf } = cohort;
  const clones = cohort.clones.filter((clone) => clone.n_signatures != null);
  const [all, rows] = [tables.rows("signatures"), tables.rows("signatures_by_clone")];
  const nHeritable = all.filter((row) => row.n_heritable > 0).length;
  // Heritability is measured only for each clone's leading pathways, so the row of any other would be all grey.
  const measured = new Set(rows.filter((row) => row.heritability != null).map((row) => row.signature));
  const telling = all.filter((row) => row.n_heritable > 0 || measured.has(row.signature));
  const signatures = (telling.length ? telling : all).slice(
    0,
    Math.min(Math.max(nHeritable, FEWEST_DRAWN), MOST_DRAWN),
  );
  if (!signatures.length) return [];
  const found = byClone(rows, (row) => row.signature);
  const at = (/** @type {number} */ signature, /** @type {number} */ clone) =>
    found.get(signatures[signature].signature)?.get(clones[clone].sample);
  const drawn = signatures.flatMap(({ signature }) => [...(found.get(signature)?.values() ?? [])]);
  const high = Math.ceil(10 * drawn.reduce((most, row) => Math.max(most, row.heritability ?? 0), 0.1)) / 10;
  /** @type {HeatmapSpec} */
  const spec = {
    rows: signatures.map((row) => `${nameOf("signature", row.signature)} (${row.n_heritable})`),
    columns: clones.map(labelOf),
    value: (signature, clone) => at(signature, clone)?.heritability ?? Number.NaN,
    isMarked: (signature, clone) => (at(signature, clone)?.fdr ?? 1) < fdr,
    scale: {
      colours: BLUES,
      low: 0,
      high,
      print: percent,
      title: `Dots: FDR under ${fdr}. Grey: not measured. Heritability`,
    },
    describe(signature, clone) {
      const row = at(signature, clone);
      return [
        `${nameOf("signature", signatures[signature].signature)} in ${clones[clone].sample}`,
        row ? `heritability ${percent(row.heritability)}, FDR ${pValue(row.fdr)}` : "not tested",
      ];
    },
    onClick(signature, clone) {
      const id = idOf("signature", signatures[signature].signature);
      openAt(clones[clone], { panel: "signatures", colour: id, geneSet: id });
    },
  };
  const which =
    signatures.length < sizes.signatures
      ? `This shows ${signatures.length} of ${number(sizes.signatures)} pathways, with the number of clones in which each is heritable (in brackets).${all.length < sizes.signatures ? "" : " The CSV has all."}`
      : "Each pathway, with the number of clones in which it is heritable.";
  const below = [
    remark(
      `${which} Heritability is the share of its variation that relatives have in common. A click opens the clone's report.`,
    ),
    cutRemark(cohort, "signatures", "signatures_by_clone"),
  ];
  return [Object.assign(heatmapBlock("Heritability of pathways", spec, rows, below), { id: "signatures" })];
}
