/** The tables and heatmaps that compare clones. */

import { BLUES, DIVERGING } from "pv/core/colours.js";
import { fixed, number, pValue, twoDecimals } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { VIEW_FORMAT, VIEW_PREFIX } from "pv/core/view_state.js";
import { block } from "pv/ui/block.js";
import { h, remark, wrappable } from "pv/ui/dom.js";
import { heatmap } from "pv/ui/heatmap.js";
import { Table } from "pv/ui/table.js";

/**
 * @import { Row } from "pv/core/payload.js"
 * @import { TableColumn } from "pv/ui/table.js"
 * @typedef {(name: string) => Row[]} Tables
 */

/** @param {string} key @param {string} title @param {string} [help] @returns {TableColumn} */
const count = (key, title, help) => ({ key, title, help, width: 16 + 5.4 * Math.max(title.length, 7), format: number });

/** @param {string} key @param {string} title @returns {TableColumn} */
const text = (key, title) => ({ key, title, format: (value) => wrappable(value ?? "") });

/** @param {HTMLElement} element @param {number} height @param {boolean} [wide] */
function sized(element, height, wide = false) {
  element.style.setProperty("--height", `${height}px`);
  element.classList.toggle("wide", wide);
  return element;
}

/** @param {string} title @param {TableColumn[]} columns @param {Row[]} rows @param {string} empty */
function tableBlock(title, columns, rows, empty) {
  const table = new Table({ label: title, columns, empty, rowHeight: 28 });
  table.show(rows);
  return sized(block(title, table, { controls: [table.filter] }), 340);
}

/** @param {Row} clone */
const linkTo = ({ page }) => `./${encodeURIComponent(page)}`;

/** @param {Row} clone @param {object} view */
const openAt = (clone, view) =>
  location.assign(linkTo(clone) + VIEW_PREFIX + encodeURIComponent(JSON.stringify({ format: VIEW_FORMAT, ...view })));

/** @param {Row[]} clones */
function cloneTable(clones) {
  /** @type {TableColumn[]} */
  const columns = [
    { key: "sample", title: "Clone", format: (name, row) => (row.page ? h("a", { href: linkTo(row) }, name) : name) },
    {
      key: "status",
      title: "Status",
      width: 56,
      format: (status, row) =>
        h("span", { class: status === "failed" ? "caution" : "faint", title: row.cause }, status),
    },
    count("n_cells", "Cells"),
    count("n_heritable_genes", "Heritable genes"),
    count("n_modules", "Modules"),
    count("n_signatures", "Heritable sets", "Heritable signatures"),
    text("top_signature", "Top signature"),
  ];
  return tableBlock("Clones", columns, clones, "");
}

/** The rows of a long table by the value of `key`, and then by clone. @param {Row[]} rows @param {string} key */
function byClone(rows, key) {
  /** @type {Map<string, Map<string, Row>>} */
  const found = new Map();
  for (const row of rows) found.set(row[key], (found.get(row[key]) ?? new Map()).set(row.sample, row));
  return found;
}

/** @param {Row[]} rows */
const csvOf = (rows) => () => [Object.keys(rows[0]), ...rows.map(Object.values)];

/** @param {Tables} tables @param {Row[]} clones @param {number} fdr */
function signatureHeatmap(tables, clones, fdr) {
  const [signatures, rows] = [tables("signatures"), tables("signatures_by_clone")];
  if (!signatures.length) return [];
  const found = byClone(rows, "signature");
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

/** @param {Tables} tables @param {Row[]} clones */
function plasticityHeatmap(tables, clones) {
  const rows = tables("plasticity");
  const found = byClone(rows, "variable");
  const variables = [...found.keys()];
  if (!variables.length) return [];
  const at = (/** @type {number} */ variable, /** @type {number} */ clone) =>
    found.get(variables[variable])?.get(clones[clone].sample);
  const plot = heatmap({
    rows: variables,
    columns: clones.map(({ sample }) => sample),
    value: (variable, clone) => at(variable, clone)?.ratio_to_shuffled ?? Number.NaN,
    print: twoDecimals,
    scale: { colours: DIVERGING, low: 0, high: 2, title: "plasticity, as a ratio to that of shuffled labels" },
    describe(variable, clone) {
      const row = at(variable, clone);
      const changes =
        row &&
        `ratio ${twoDecimals(row.ratio_to_shuffled)}; ${row.changes} changes, ${number(row.shuffled_changes)} when shuffled`;
      return [
        `${variables[variable]} in ${clones[clone].sample}`,
        changes ?? "it has no such column, or one level only",
      ];
    },
    onClick: (variable, clone) =>
      openAt(clones[clone], { panel: "metadata", colour: idOf("column", variables[variable]) }),
  });
  const below = [
    remark("How often each label changes on the tree: 0 is never, and 1 as often as if it were not inherited at all."),
  ];
  return [sized(block("Plasticity", { ...plot, csv: csvOf(rows) }, { below }), 190 + 22 * variables.length, true)];
}

/** Each gene, with its rivals as text. @param {Tables} tables */
function geneRows(tables) {
  /** @type {Map<string, string[]>} */
  const rivals = new Map();
  for (const { gene, rival, n_clones } of tables("gene_rivals"))
    rivals.set(gene, [...(rivals.get(gene) ?? []), `${rival} (${n_clones})`]);
  return tables("genes").map((row) => ({ ...row, rivals: rivals.get(row.gene)?.join(", ") ?? "" }));
}

/** @param {Tables} tables @param {number} fdr */
export function cohortBlocks(tables, fdr) {
  const clones = tables("clones");
  const compared = clones.filter(({ status, cause }) => status === "done" && !cause);
  const programs = [
    count("program", "Program"),
    count("n_clones", "Clones"),
    text("signature", "Best signature"),
    count("n_coherent", "Coherent in", "Clones in which its genes rise and fall together, and do not only mark clades"),
    text("core_genes", "Genes in half of its clones or more"),
  ];
  const genes = [
    { key: "gene", title: "Gene" },
    count("n_heritable", "Heritable in", "Clones"),
    count("n_tested", "Tested in", "Clones"),
    {
      ...text("rivals", "Rivals"),
      help: "Columns that account for half or more of its heritability, with the number of clones in which they do",
    },
    { ...count("median_z", "Median z", "In the clones where it is heritable"), format: fixed(1) },
  ];
  return [
    cloneTable(clones),
    ...signatureHeatmap(tables, compared, fdr),
    tableBlock("Modules that recur", programs, tables("programs"), "No module is found in two clones."),
    tableBlock("Genes heritable in many clones", genes, geneRows(tables), "No gene is heritable in any clone."),
    ...plasticityHeatmap(tables, compared),
  ];
}
