/** Expression, from the counts in the page and in its side files. It is never rounded. */

/**
 * @import { Pack } from "pv/core/packs.js"
 * @import { Payload } from "pv/core/payload.js"
 * @typedef {{cells: Uint32Array, values: Float64Array}} Seen the non-zero L of a gene
 * @typedef {Seen & {starts: Uint32Array}} GeneBlock the same of several, one after another
 * @typedef {{gene: string, weight: number}} WeightedGene
 */

const TOTALS = "totals";
const MOMENTS = "means and SDs";
const LOADED_AT_ONCE = 6;

export class Genes {
  #payload;
  #places;
  /** @type {Promise<Uint32Array> | undefined} */
  #detected;
  /** @type {WeakMap<WeightedGene[], Promise<Float64Array>>} */
  #scores = new WeakMap();
  /** @type {Map<string, string[]> | undefined} */
  #loose;

  /** @param {Payload} payload */
  constructor(payload) {
    this.#payload = payload;
    this.names = payload.namesOf("gene");
    this.#places = new Map(this.names.map((name, place) => [name, place]));
    this.known = new Set(this.names);
    /** Whether genes are named by numbers, such as Entrez ids. */
    this.numbered = this.names.filter((name) => /^\d+$/.test(name)).length > this.names.length / 2;
    this.nCells = payload.cells.length;
    this.centred = Boolean(payload.manifest.expression?.centred);
  }

  /** Whether the report comes with any expression, in the page or beside it. */
  get haveValues() {
    const { inPage, side, manifest } = this.#payload;
    return inPage.count("gene") > 0 || Boolean(side && manifest.expression);
  }

  /** @param {string} gene */
  has(gene) {
    const payload = this.#payload;
    return payload.has("gene", gene) && (!payload.manifest.expression.hasCounts || payload.has("scaling", TOTALS));
  }

  /** @param {WeightedGene[]} genes */
  canScore(genes) {
    return this.#payload.has("scaling", MOMENTS) && genes.every(({ gene }) => this.has(gene));
  }

  /** Every pack of genes that can be reached. */
  packs() {
    return this.#payload.packsOf("gene");
  }

  /**
   * Nothing, if its side file is damaged.
   * @param {Pack} pack @param {Uint8Array} among the cells whose values are wanted @returns {Promise<GeneBlock | undefined>}
   */
  async block(pack, among) {
    const parts = await this.#payload.unpack(pack);
    return parts && this.#expand(parts, 0, pack.members.length, among);
  }

  /** Rejects with `Lacking` if it is out of reach. @param {string} gene @returns {Promise<Seen>} */
  async seen(gene) {
    const { parts, slot } = await this.#payload.load("gene", gene);
    return this.#expand(parts, slot, slot + 1);
  }

  /** Some consecutive genes of a pack. @param {Record<string, any>} parts @param {number} first @param {number} end @param {Uint8Array} [among] */
  async #expand({ detected, gaps, values: stored }, first, end, among) {
    const { hasCounts, medianTotal } = this.#payload.manifest.expression;
    const totals = hasCounts && (await this.#payload.load("scaling", TOTALS)).parts.values;
    const countIn = (/** @type {number} */ from, /** @type {number} */ to) =>
      /** @type {Uint32Array} */ (detected).subarray(from, to).reduce((sum, count) => sum + count, 0);
    const [starts, most] = [new Uint32Array(end - first + 1), countIn(first, end)];
    const [cells, values] = [new Uint32Array(most), new Float64Array(most)];
    let [at, kept] = [countIn(0, first), 0];
    for (let gene = first; gene < end; gene++) {
      for (let cell = -1, stop = at + detected[gene]; at < stop; at++) {
        cell += gaps[at] + 1;
        if (among && !among[cell]) continue;
        cells[kept] = cell;
        // In the pipeline's order of operations, which keeps equal proportions tied.
        values[kept++] = totals ? Math.log2((stored[at] / totals[cell]) * medianTotal + 1) : stored[at];
      }
      starts[gene - first + 1] = kept;
    }
    return { starts, cells: cells.subarray(0, kept), values: values.subarray(0, kept) };
  }

  /** For each gene, the number of cells in which it is seen, even if its values are lacking. */
  detected() {
    this.#detected ??= this.#payload.read(this.#payload.manifest.expression.detected);
    return this.#detected;
  }

  /** In how many cells a gene is seen; nothing if its values are out of reach. @param {string} gene */
  async countIfHeld(gene) {
    if (!this.#payload.inPage.locate("gene", gene)) await this.#payload.side?.look();
    return this.has(gene) ? (await this.detected())[this.#places.get(gene) ?? -1] : undefined;
  }

  /** L in every cell. @param {string} gene */
  async dense(gene) {
    const { cells, values } = await this.seen(gene);
    const dense = new Float64Array(this.nCells);
    for (let at = 0; at < cells.length; at++) dense[cells[at]] = values[at];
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
  score(genes) {
    const score = this.#scores.get(genes) ?? this.#scoreAfresh(genes);
    this.#scores.set(genes, score);
    score.catch(() => this.#scores.delete(genes));
    return score;
  }

  /** @param {WeightedGene[]} genes */
  async #scoreAfresh(genes) {
    const moments = (await this.#payload.load("scaling", MOMENTS)).parts.values;
    const [mean, sd] = [moments.subarray(0, this.nCells), moments.subarray(this.nCells)];
    const sums = new Float64Array(this.nCells);
    let [net, total] = [0, 0];
    for (let start = 0; start < genes.length; start += LOADED_AT_ONCE) {
      const some = genes.slice(start, start + LOADED_AT_ONCE);
      const loaded = await Promise.all(some.map(({ gene }) => this.seen(gene)));
      for (const [place, { weight }] of some.entries()) {
        const { cells, values } = loaded[place];
        for (let at = 0; at < cells.length; at++) sums[cells[at]] += weight * values[at];
        net += weight;
        total += Math.abs(weight);
      }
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
