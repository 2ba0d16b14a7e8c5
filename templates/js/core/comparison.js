/** Runs differential expression in a worker, a block of genes at a time. */

import { normalP, studentP } from "pv/core/distributions.js";
import { countOf } from "pv/core/masks.js";
import { falseDiscoveryRates } from "pv/core/stats.js";

/**
 * @import { GeneTest } from "pv/core/differential.js"
 * @import { Genes } from "pv/core/genes.js"
 * @import { Row } from "pv/core/payload.js"
 */

// A page opened from a file cannot start a module worker, but a classic one can import a data: URL.
const WORKER = "onmessage = async ({ data }) => postMessage((await import(data.url)).testBlock(data.block, data.job));";

/**
 * @param {Genes} genes
 * @param {{a: Uint8Array, b: Uint8Array, test: string, leastCells: number}} request the groups must not overlap
 * @param {(done: number) => boolean} onProgress returns whether to go on
 * @returns {Promise<Row[] | undefined>} the most significant first; nothing if it was stopped
 */
export async function compareGroups(genes, { a, b, test, leastCells }, onProgress) {
  const job = { sides: a.map((inA, cell) => inA + 2 * b[cell]), sizes: [countOf(a), countOf(b)], test, leastCells };
  const url = import.meta.resolve("pv/core/differential.js");
  const source = URL.createObjectURL(new Blob([WORKER], { type: "text/javascript" }));
  const worker = new Worker(source);
  /** @type {Row[]} */
  const rows = [];
  try {
    for (const [place, pack] of genes.packs.entries()) {
      const block = await genes.decode(pack);
      /** @type {GeneTest[]} */
      const tests = await new Promise((resolve, reject) => {
        worker.onmessage = ({ data }) => resolve(data);
        worker.onerror = reject;
        worker.postMessage({ url, block, job }, [block.cells.buffer, block.values.buffer]);
      });
      for (const one of tests) rows.push(asRow(genes.names[pack.members[one.slot]], one, genes.centred));
      if (!onProgress((place + 1) / genes.packs.length)) return undefined;
    }
  } finally {
    worker.terminate();
    URL.revokeObjectURL(source);
  }
  for (const [place, fdr] of falseDiscoveryRates(rows.map((row) => row.p_value)).entries()) rows[place].fdr = fdr;
  return rows.sort(
    (first, second) => first.p_value - second.p_value || Math.abs(second.statistic) - Math.abs(first.statistic),
  );
}

/** @param {string} gene @param {GeneTest} test @param {boolean} centred */
function asRow(gene, { statistic, freedom, auc, foldChange, seenA, seenB }, centred) {
  const p = Number.isFinite(freedom) ? studentP(statistic, freedom) : normalP(statistic);
  return {
    gene,
    log2_fold_change: centred ? null : foldChange,
    auc,
    seen_a: seenA,
    seen_b: seenB,
    statistic,
    p_value: p,
  };
}
