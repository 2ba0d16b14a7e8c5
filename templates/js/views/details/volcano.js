/** Plots the genes of a comparison, by the size of their difference and its p-value. */

import { counted } from "pv/core/format.js";
import { remark } from "pv/ui/dom.js";
import { dotPlot } from "pv/views/details/scatter.js";
import { geneId } from "pv/views/shared.js";

/** @import { Detail } from "pv/views/details/view.js" */

/** @type {Detail} */
export const volcano = {
  id: "volcano",
  title: "Volcano",
  keys: ["comparison"],
  build(store, until) {
    const { comparison } = store.state;
    if (!comparison) return { element: remark("The volcano plot appears here once two groups are compared.") };
    const [{ centred }, level] = [store.catalog.genes, store.payload.settings.fdr];
    const dots = comparison.rows.map((row) => ({
      id: geneId(row),
      name: row.gene,
      x: row.log2_fold_change ?? row.auc - 0.5,
      y: -Math.log10(Math.max(row.p_value, 1e-300)),
      // By the test's own sign: a few very high cells can turn the fold change the other way.
      shade: row.fdr <= level ? 1 + Number(row.statistic > 0) : 0,
    }));
    const shades = [`FDR over ${level}`, "higher in B", "higher in A"];
    const [a, b] = [comparison.a, comparison.b].map(({ caption, size }) => `${caption} (${counted(size, "cell")})`);
    const subtitle = `A: ${a}. B: ${b}. ${comparison.test}.`;
    const xTitle = centred ? "AUC − 0.5" : "log₂ fold change of the means, A over B";
    return {
      ...dotPlot(store, dots, { xTitle, yTitle: "−log₁₀ p", shades, subtitle }, until),
      below: remark(subtitle),
    };
  },
};
