/** The modules and genes that recur in the clones of a batch. */

import { BLUES } from "pv/core/colours.js";
import { counted, fixed } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { h, remark, wrappable } from "pv/ui/dom.js";
import {
  byClone,
  countColumn,
  cutRemark,
  heatmapBlock,
  labelOf,
  openAt,
  recurringBlock,
  setColumn,
} from "pv/views/cohort.js";
import { nameColumn } from "pv/views/shared.js";

/**
 * @import { HeatmapSpec } from "pv/ui/heatmap.js"
 * @import { Cohort, Comparison } from "pv/views/cohort.js"
 */

const GENES_DRAWN = 20;

/** @type {Comparison} */
export const comparison = {
  rank: 20,
  overview: () => [countColumn("n_heritable_genes", "Heritable genes"), countColumn("n_modules", "Modules")],
  blocks: (cohort) => [...recurringModules(cohort), ...recurringGenes(cohort), ...geneHeatmap(cohort)],
};

/** Return each gene's rivals as one text, each with its number of clones. @param {Cohort["tables"]} tables @param {(column: string) => string} nameOf */
function rivalTexts(tables, nameOf) {
  /** @type {Map<string, string>} */
  const texts = new Map();
  for (const { gene, rival, n_clones } of tables.rows("gene_rivals"))
    texts.set(gene, [texts.get(gene), `${nameOf(rival)} (${n_clones})`].filter(Boolean).join(", "));
  return texts;
}

/** @param {Cohort} cohort */
function recurringModules(cohort) {
  const { tables, clones } = cohort;
  // Of two modules of one clone in a program, the last in this order is linked: the stronger.
  const found = byClone(tables.rows("modules_by_clone").toReversed(), (row) => String(row.program));
  return recurringBlock({
    id: "programs",
    title: "Modules that recur",
    rows: tables.rows("programs"),
    columns: [
      { ...countColumn("program", "Number"), width: 68 },
      countColumn("n_clones", "Clones"),
      ...(tables.rows("programs").some((row) => row.signature) ? [setColumn(cohort, "signature", "Best pathway")] : []),
      countColumn(
        "n_coherent",
        "Coherent in",
        "Clones in which its genes rise and fall together, and do not only mark clades",
      ),
      ...(tables.rows("programs").some((row) => row.copy_number) ? [nameColumn("copy_number", "Copy number")] : []),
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
    tell: ({ program, n_coherent, n_core_genes, core_genes, copy_number }, links) => [
      h("strong", {}, `${copy_number ? "Copy-number change" : n_coherent > 1 ? "Program" : "Set"} ${program}`),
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
  const plainRivals = rivalTexts(tables, (column) => column);
  const shownRivals = rivalTexts(tables, (column) => cohort.nameOf("column", column));
  return recurringBlock({
    id: "genes",
    title: "Genes heritable in many clones",
    note: cutRemark(cohort, "genes", "genes"),
    rows: tables.rows("genes").map((row) => ({ ...row, rivals: plainRivals.get(row.gene) ?? "" })),
    columns: [
      nameColumn("gene", "Gene"),
      countColumn("n_heritable", "Heritable in", "Clones"),
      countColumn("n_tested", "Tested in", "Clones"),
      {
        key: "rivals",
        title: "Rivals",
        format: (_, { gene }) => wrappable(shownRivals.get(gene) ?? ""),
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
      rivals ? `. Rivals, with their numbers of clones: ${shownRivals.get(gene)}.` : ".",
    ],
  });
}

/** @param {Cohort} cohort */
function geneHeatmap({ tables, clones: all }) {
  const genes = tables.rows("genes").slice(0, GENES_DRAWN);
  const clones = all.filter((clone) => clone.n_heritable_genes != null && !clone.shares_cells_with);
  if (!genes.length || clones.length < 2) return [];
  const found = byClone(tables.rows("genes_by_clone"), (row) => row.gene);
  const rows = genes.flatMap(({ gene }) => [...(found.get(gene)?.values() ?? [])]);
  const at = (/** @type {number} */ gene, /** @type {number} */ clone) =>
    found.get(genes[gene].gene)?.get(clones[clone].sample);
  const high = Math.ceil(rows.reduce((most, { z }) => Math.max(most, z), 1));
  /** @type {HeatmapSpec} */
  const spec = {
    rows: genes.map(({ gene, n_heritable }) => `${gene} (${n_heritable})`),
    columns: clones.map(labelOf),
    value: (gene, clone) => at(gene, clone)?.z ?? Number.NaN,
    isMarked: (gene, clone) => at(gene, clone) !== undefined,
    scale: { colours: BLUES, low: 0, high, title: "Dots: heritable. Grey: not found so, or not tested. z" },
    describe: (gene, clone) => [
      `${genes[gene].gene} in ${clones[clone].sample}`,
      at(gene, clone) ? `z ${fixed(1)(at(gene, clone)?.z)}` : "not found heritable, or not tested",
    ],
    onClick: (gene, clone) => openAt(clones[clone], { panel: "genes", colour: idOf("gene", genes[gene].gene) }),
  };
  const below = [remark("The genes that are heritable in most clones (in brackets). z grows with a clone's size.")];
  return [heatmapBlock("Where genes are heritable", spec, rows, below)];
}
