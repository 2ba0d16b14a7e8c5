/** Signatures in the clones of a batch. */

import { BLUES } from "pv/core/colours.js";
import { pValue, twoDecimals } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { remark } from "pv/ui/dom.js";
import { heatmap } from "pv/ui/heatmap.js";
import { byClone, countColumn, csvOf, openAt, sized } from "pv/views/cohort.js";
import { nameColumn } from "pv/views/shared.js";

/** @import { Cohort, Comparison } from "pv/views/cohort.js" */

/** @type {Comparison} */
export const comparison = {
  rank: 10,
  overview: [
    countColumn("n_signatures", "Heritable sets", "Heritable signatures"),
    nameColumn("top_signature", "Top signature"),
  ],
  blocks: signatureHeatmap,
};

/** @param {Cohort} cohort */
function signatureHeatmap({ tables, clones, fdr }) {
  const [signatures, rows] = [tables.rows("signatures"), tables.rows("signatures_by_clone")];
  if (!signatures.length) return [];
  const found = byClone(rows, (row) => row.signature);
  const at = (/** @type {number} */ signature, /** @type {number} */ clone) =>
    found.get(signatures[signature].signature)?.get(clones[clone].sample);
  const high = Math.ceil(10 * rows.reduce((most, row) => Math.max(most, row.c_prime_adjusted ?? 0), 0.1)) / 10;
  const plot = heatmap({
    rows: signatures.map((row) => `${row.signature} (${row.n_heritable})`),
    columns: clones.map(({ sample }) => sample),
    value: (signature, clone) => at(signature, clone)?.c_prime_adjusted ?? Number.NaN,
    isMarked: (signature, clone) => (at(signature, clone)?.fdr ?? 1) < fdr,
    scale: { colours: BLUES, low: 0, high, title: `Dots: FDR under ${fdr}. Grey: not tested. C′` },
    describe(signature, clone) {
      const row = at(signature, clone);
      return [
        `${signatures[signature].signature} in ${clones[clone].sample}`,
        row ? `C′ ${twoDecimals(row.c_prime_adjusted)}, FDR ${pValue(row.fdr)}` : "not tested",
      ];
    },
    onClick(signature, clone) {
      const id = idOf("signature", signatures[signature].signature);
      openAt(clones[clone], { panel: "signatures", colour: id, geneSet: id });
    },
  });
  const below = [
    remark(
      "The signatures heritable in the most clones, with that number. C′ is how alike relatives are, once depth is allowed for: 0 is no more than any two cells, 1 is identical. A click opens the clone's report.",
    ),
  ];
  return [
    sized(
      block("Heritability of signatures", { ...plot, csv: csvOf(rows) }, { below }),
      200 + 13 * signatures.length,
      true,
    ),
  ];
}
