/** The modules and genes that recur in the clones of a batch. */

import { counted, fixed } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { h, wrappable } from "pv/ui/dom.js";
import { byClone, countColumn, cutRemark, recurringBlock } from "pv/views/cohort.js";
import { nameColumn } from "pv/views/shared.js";

/**
 * @import { Cohort, Comparison } from "pv/views/cohort.js"
 */

/** @type {Comparison} */
export const comparison = {
  rank: 20,
  overview: [countColumn("n_heritable_genes", "Heritable genes"), countColumn("n_modules", "Modules")],
  blocks: (cohort) => [recurringModules(cohort), recurringGenes(cohort)],
};

/** Each gene, with its rivals as text. @param {Cohort["tables"]} tables */
function geneRows(tables) {
  /** @type {Map<string, string[]>} */
  const rivals = new Map();
  for (const { gene, rival, n_clones } of tables.rows("gene_rivals"))
    rivals.set(gene, [...(rivals.get(gene) ?? []), `${rival} (${n_clones})`]);
  return tables.rows("genes").map((row) => ({ ...row, rivals: rivals.get(row.gene)?.join(", ") ?? "" }));
}

/** @param {Cohort} cohort */
function recurringModules({ tables, clones }) {
  // Of two modules of one clone in a program, the last in this order is linked: the stronger.
  const found = byClone(tables.rows("modules_by_clone").toReversed(), (row) => String(row.program));
  return recurringBlock({
    id: "programs",
    title: "Modules that recur",
    empty: "No module is found in two clones.",
    rows: tables.rows("programs"),
    columns: [
      { ...countColumn("program", "Program"), width: 68 },
      countColumn("n_clones", "Clones"),
      nameColumn("signature", "Best signature"),
      countColumn(
        "n_coherent",
        "Coherent in",
        "Clones in which its genes rise and fall together, and do not only mark clades",
      ),
      {
        key: "core_genes",
        title: "Core genes",
        help: "Those in more than half of its clones",
        format: (genes, { n_core_genes }) =>
          wrappable(genes ? genes.split(" ", 2).join(" ") + (n_core_genes > 2 ? ` +${n_core_genes - 2}` : "") : "none"),
      },
    ],
    keyOf: (row) => String(row.program),
    placesOf: (row) =>
      clones.flatMap((clone) => {
        const own = found.get(String(row.program))?.get(clone.sample);
        const id = own && idOf("column", own.variable);
        return id ? [{ clone, view: { panel: "modules", colour: id, module: id } }] : [];
      }),
    tell: ({ program, n_core_genes, core_genes }, links) => [
      h("strong", {}, `Program ${program}`),
      " is found in ",
      ...links,
      n_core_genes
        ? `. More than half of these clones share ${counted(n_core_genes, "gene")}: ${core_genes}.`
        : ". No gene is in more than half of these clones.",
    ],
  });
}

/** @param {Cohort} cohort */
function recurringGenes(cohort) {
  const { tables, clones } = cohort;
  const found = byClone(tables.rows("genes_by_clone"), (row) => row.gene);
  return recurringBlock({
    id: "genes",
    title: "Genes heritable in many clones",
    empty: "No gene is heritable in any clone.",
    note: cutRemark(cohort, "genes", "genes"),
    rows: geneRows(tables),
    columns: [
      nameColumn("gene", "Gene"),
      countColumn("n_heritable", "Heritable in", "Clones"),
      countColumn("n_tested", "Tested in", "Clones"),
      {
        ...nameColumn("rivals", "Rivals"),
        help: "Columns that account for half or more of its heritability, with the number of clones in which they do",
      },
      { ...countColumn("median_z", "Median z", "In the clones where it is heritable"), format: fixed(1) },
    ],
    keyOf: (row) => row.gene,
    placesOf: ({ gene }) =>
      clones
        .filter(({ sample }) => found.get(gene)?.has(sample))
        .map((clone) => ({ clone, view: { panel: "genes", colour: idOf("gene", gene) } })),
    tell: ({ gene, rivals }, links) => [
      h("strong", {}, gene),
      " is heritable in ",
      ...links,
      rivals ? `. Rivals, with their numbers of clones: ${rivals}.` : ".",
    ],
  });
}
