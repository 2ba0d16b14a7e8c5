/** Expression from the embedded counts. */

import { RecentCache } from "pv/core/cache.js";

/**
 * @import { Pack, Payload } from "pv/core/payload.js"
 * @typedef {{starts: Uint32Array, cells: Uint32Array, values: Float64Array}} GeneBlock the non-zero L of some genes
 * @typedef {{gene: string, weight: number}} WeightedGene
 */

export class Genes {
  #payload;
  /** @type {RecentCache<Pack, Promise<GeneBlock>>} */
  #blocks = new RecentCache(24);
  /** @type {Promise<Float64Array> | undefined} */
  #totals;
  /** @type {Map<string, string[]> | undefined} */
  #loose;

  /** @param {Payload} payload */
  constructor(payload) {
    this.#payload = payload;
    this.names = payload.namesOf("gene");
    this.known = new Set(this.names);
    /** Whether genes are named by numbers, such as Entrez ids. */
    this.numbered = this.names.filter((name) => /^\d+$/.test(name)).length > this.names.length / 2;
    this.nCells = payload.cells.length;
    this.packs = payload.packs.filter((pack) => pack.family === "gene");
    this.centred = Boolean(payload.manifest.expression?.centred);
  }

  /** @param {Pack} pack @returns {Promise<GeneBlock>} */
  async decode({ parts }) {
    const scaling = this.#payload.manifest.expression;
    this.#totals ??= scaling.totals && this.#payload.read(scaling.totals);
    const totals = await this.#totals;
    const [detected, cells, stored] = await Promise.all(
      [parts.detected, parts.gaps, parts.values].map((part) => this.#payload.read(part)),
    );
    const starts = new Uint32Array(detected.length + 1);
    const values = new Float64Array(stored);
    for (let gene = 0; gene < detected.length; gene++) {
      starts[gene + 1] = starts[gene] + detected[gene];
      for (let at = starts[gene] + 1; at < starts[gene + 1]; at++) cells[at] += cells[at - 1] + 1;
    }
    // In the pipeline's order of operations, which keeps equal proportions tied.
    if (totals) {
      for (let at = 0; at < values.length; at++) {
        values[at] = Math.log2((values[at] / totals[cells[at]]) * scaling.medianTotal + 1);
      }
    }
    return { starts, cells, values };
  }

  /** @param {string} gene @returns {Promise<{cells: Uint32Array, values: Float64Array} | undefined>} */
  async seen(gene) {
    const place = this.#payload.locate("gene", gene);
    if (!place) return undefined;
    const { starts, cells, values } = await this.#blocks.get(place.pack, () => this.decode(place.pack));
    const [start, end] = [starts[place.slot], starts[place.slot + 1]];
    return { cells: cells.subarray(start, end), values: values.subarray(start, end) };
  }

  /** For each gene, the number of cells in which it is seen, even if its values were left out. @returns {Promise<Uint32Array>} */
  detected() {
    return this.#payload.read(this.#payload.manifest.expression.detected);
  }

  /** How many genes whose values were left out are seen in so many cells or more. @param {number} leastCells */
  async countLeftOut(leastCells) {
    const detected = await this.detected();
    return this.names.filter((gene, place) => detected[place] >= leastCells && !this.#payload.locate("gene", gene))
      .length;
  }

  /** L in every cell. @param {string} gene */
  async dense(gene) {
    const seen = await this.seen(gene);
    const dense = new Float64Array(this.nCells);
    seen?.cells.forEach((cell, at) => {
      dense[cell] = seen.values[at];
    });
    return dense;
  }

  /** The gene of this name, or else all that match but for case and R's `.` for `-`, as in the pipeline. @param {string} typed */
  matches(typed) {
    if (!this.#loose) {
      this.#loose = new Map();
      for (const name of this.names) this.#loose.set(loosely(name), [...(this.#loose.get(loosely(name)) ?? []), name]);
    }
    return this.known.has(typed) ? [typed] : (this.#loose.get(loosely(typed)) ?? []);
  }

  /** The signature score: sum(s Z) / sum(|s|), where Z is L standardised within each cell. @param {WeightedGene[]} genes */
  async score(genes) {
    const scaling = this.#payload.manifest.expression;
    const [mean, sd] = await Promise.all([scaling.cellMean, scaling.cellSd].map((ref) => this.#payload.read(ref)));
    const sums = new Float64Array(mean.length);
    let [net, total] = [0, 0];
    for (const { gene, weight } of genes) {
      const seen = await this.seen(gene);
      seen?.cells.forEach((cell, at) => {
        sums[cell] += weight * seen.values[at];
      });
      net += weight;
      total += Math.abs(weight);
    }
    return sums.map((sum, cell) => (sum - net * mean[cell]) / (sd[cell] * total));
  }
}

/** @param {string} gene */
function loosely(gene) {
  return gene
    .normalize("NFC")
    .toUpperCase()
    .replaceAll("-", ".")
    .replace(/^X(?=\d)/, "");
}
