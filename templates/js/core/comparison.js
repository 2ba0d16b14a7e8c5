/** Runs differential expression in workers, a block of genes at a time. */

import { normalP, studentP } from "pv/core/distributions.js";
import { countOf } from "pv/core/masks.js";
import { falseDiscoveryRates } from "pv/core/stats.js";

/**
 * @import { GeneTest } from "pv/core/differential.js"
 * @import { GeneBlock, Genes } from "pv/core/genes.js"
 * @import { Group } from "pv/core/groups.js"
 * @typedef {ReturnType<typeof asRow>} ComparedGene
 * @typedef {{rows: ComparedGene[], untested: number, a: Group, b: Group, test: string, leastCells: number}} Comparison
 */

// A page opened from a file cannot start a module worker, but a classic one can import a data: URL.
const WORKER = "onmessage = async ({ data }) => postMessage((await import(data.url)).testBlock(data.block, data.job));";
const MOST_WORKERS = 4;
const PACKS_FOR_A_WORKER = 8;

/**
 * @param {Genes} genes
 * @param {{a: Uint8Array, b: Uint8Array, test: string, leastCells: number}} request the groups must not overlap
 * @param {(done: number) => boolean} onProgress returns whether to go on
 * @returns {Promise<{rows: ComparedGene[], untested: number} | undefined>} the most significant first, and how many genes that
 *   are out of reach might have been tested too; nothing if it was stopped
 */
export async function compareGroups(genes, { a, b, test, leastCells }, onProgress) {
  const job = { sides: a.map((inA, cell) => inA + 2 * b[cell]), sizes: [countOf(a), countOf(b)], test, leastCells };
  const packs = await genes.packs();
  const isReached = new Uint8Array(genes.names.length);
  /** By the gene's place, so that their order does not depend on how they were packed. @type {ComparedGene[]} */
  const byPlace = [];
  let [next, done, goesOn] = [0, 0, true];

  async function testPacks() {
    const worker = testWorker();
    try {
      while (goesOn && next < packs.length) {
        const pack = packs[next++];
        const block = await genes.block(pack, job.sides);
        for (const place of block ? pack.members : []) isReached[place] = 1;
        for (const one of block ? await worker.test(block, job) : []) {
          const place = pack.members[one.slot];
          byPlace[place] = asRow(genes.names[place], one, test, genes.centred);
        }
        goesOn &&= onProgress(++done / packs.length);
      }
    } finally {
      worker.end();
    }
  }

  const nWorkers = Math.min(navigator.hardwareConcurrency || 1, MOST_WORKERS, packs.length / PACKS_FOR_A_WORKER);
  await Promise.all(Array.from({ length: Math.ceil(nWorkers) }, testPacks));
  if (!goesOn) return undefined;
  // A gene that is out of reach counts as tested, with p = 1, so that no FDR is lower than in the full report.
  const untested = (await genes.detected()).filter((count, place) => count >= leastCells && !isReached[place]).length;
  const rows = Object.values(byPlace);
  const rates = falseDiscoveryRates(rows.map((row) => row.p_value).concat(new Array(untested).fill(1)));
  for (const [place, row] of rows.entries()) row.fdr = rates[place];
  rows.sort(
    (first, second) => first.p_value - second.p_value || Math.abs(second.statistic) - Math.abs(first.statistic),
  );
  return { rows, untested };
}

function testWorker() {
  const url = import.meta.resolve("pv/core/differential.js");
  const source = URL.createObjectURL(new Blob([WORKER], { type: "text/javascript" }));
  const worker = new Worker(source);
  return {
    /** @param {GeneBlock} block @param {object} job @returns {Promise<GeneTest[]>} */
    test: (block, job) =>
      new Promise((resolve, reject) => {
        worker.onmessage = ({ data }) => resolve(data);
        worker.onerror = reject;
        worker.postMessage({ url, block, job }, [block.cells.buffer, block.values.buffer]);
      }),
    end() {
      worker.terminate();
      URL.revokeObjectURL(source);
    },
  };
}

/**
 * The textbook's p-values are far too small where a gene is mostly zero and one group is small. Wilcoxon's is replaced
 * by that of shuffling the cells, which it approximates. The other tests must pass both.
 * @param {GeneTest} result @param {string} test
 */
export function pValuesOf({ statistic, freedom, shuffled }, test) {
  const textbook = Number.isFinite(freedom) ? studentP(statistic, freedom) : normalP(statistic);
  const ofShuffles = "p" in shuffled ? shuffled.p : normalP(shuffled.z);
  return { p_value: test === "wilcoxon" ? ofShuffles : Math.max(ofShuffles, textbook), textbook_p_value: textbook };
}

/** @param {string} gene @param {GeneTest} result @param {string} test @param {boolean} centred */
function asRow(gene, result, test, centred) {
  const { p_value, textbook_p_value } = pValuesOf(result, test);
  return {
    gene,
    log2_fold_change: centred ? null : result.foldChange,
    auc: result.auc,
    seen_a: result.seenA,
    seen_b: result.seenB,
    statistic: result.statistic,
    p_value,
    fdr: 1,
    textbook_p_value,
  };
}
