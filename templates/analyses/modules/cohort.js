/** The modules and genes that recur in the clones of a batch. */

import { fixed } from "pv/core/format.js";
import { countColumn, tableBlock } from "pv/views/cohort.js";
import { nameColumn } from "pv/views/shared.js";

/**
 * @import { CohortRows } from "pv/declared.js"
 * @import { TableColumn } from "pv/ui/table.js"
 * @import { Cohort, Comparison } from "pv/views/cohort.js"
 */

/** @type {Comparison} */
export const comparison = {
  rank: 20,
  overview: [countColumn("n_heritable_genes", "Heritable genes"), countColumn("n_modules", "Modules")],
  blocks: recurring,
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
function recurring({ tables }) {
  /** @type {TableColumn<CohortRows["programs"]>[]} */
  const programs = [
    countColumn("program", "Program"),
    countColumn("n_clones", "Clones"),
    nameColumn("signature", "Best signature"),
    countColumn(
      "n_coherent",
      "Coherent in",
      "Clones in which its genes rise and fall together, and do not only mark clades",
    ),
    nameColumn("core_genes", "Genes in half of its clones or more"),
  ];
  /** @type {TableColumn<CohortRows["genes"] & {rivals: string}>[]} */
  const genes = [
    { key: "gene", title: "Gene" },
    countColumn("n_heritable", "Heritable in", "Clones"),
    countColumn("n_tested", "Tested in", "Clones"),
    {
      ...nameColumn("rivals", "Rivals"),
      help: "Columns that account for half or more of its heritability, with the number of clones in which they do",
    },
    { ...countColumn("median_z", "Median z", "In the clones where it is heritable"), format: fixed(1) },
  ];
  return [
    tableBlock("Modules that recur", programs, tables.rows("programs"), "No module is found in two clones."),
    tableBlock("Genes heritable in many clones", genes, geneRows(tables), "No gene is heritable in any clone."),
  ];
}
