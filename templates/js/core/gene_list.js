/** Reads a pasted list of genes, each with a weight or none. What could be read in two ways is refused. */

/**
 * @import { Genes, WeightedGene } from "pv/core/genes.js"
 * @typedef {{text: string, weight?: number}} Word a name, or else a weight
 * @typedef {"unknown" | "ambiguous" | "rare" | "leftOut" | "weightless"} Cause why a name is not scored
 */

export const LEAST_LIST_GENES = 5;
const LEAST_DETECTION = 0.001;
const SIGNS = new Map([
  ...["+", "up", "plus", "pos", "positive"].map((word) => /** @type {const} */ ([word, 1])),
  ...["-", "down", "dn", "minus", "neg", "negative"].map((word) => /** @type {const} */ ([word, -1])),
]);
// Longer numbers are names: 7031 is an Entrez id, and 2310009E13 a mouse gene.
const NUMBER = /^([-+]?(\d{1,3}(\.\d*)?|\.\d+)(e[-+]?\d{1,2})?|[-+]\d+|\d+\.\d+)$/i;
const WHOLE_NUMBER = /^\d+$/;
const NUMBERED = /^\s*\d+[.)](?=\s+\S)/;
const NUMBERING = /(?<=^|[\s,;])\d+[.)](?=\s+\S)/g;
const DECIMAL_COMMA = /(?<=[\s;"][-+]?\d+),(?=\d+(e[-+]?\d+)?(["\s;]|$))/gi;
const SURE_DECIMAL_COMMA = /(?<=[\s;"]([-+]\d+|0)),(?=\d+(["\s;]|$))/g;
const WRAPPING = /^["'“”‘’([{•*]+|["'“”‘’)\]}]+$/g;
const ADVICE = "Write a gene on each line, and after it one number, + or −, up or down.";

/** Its message is a sentence for the reader. */
export class UnreadableList extends Error {}

/** Sorts a pasted list into the genes that can be scored and the names that cannot. @param {string} text @param {Genes} genes */
export async function readGeneList(text, genes) {
  /** @type {WeightedGene[]} */
  const scored = [];
  /** @type {Record<Cause, string[]>} */
  const unscored = { unknown: [], ambiguous: [], rare: [], leftOut: [], weightless: [] };
  for (const [gene, weight] of weightsOf(text, genes)) {
    const cause = weight === 0 ? "weightless" : await whyUnusable(gene, genes);
    if (cause) unscored[cause].push(gene);
    else scored.push({ gene, weight });
  }
  return { scored, unscored };
}

/** @param {string} name @param {Genes} genes @returns {Promise<Cause | undefined>} */
async function whyUnusable(name, genes) {
  if (!genes.known.has(name)) return genes.matches(name).length ? "ambiguous" : "unknown";
  const count = await genes.countIfHeld(name);
  if (count === undefined) return "leftOut";
  return count < LEAST_DETECTION * genes.nCells ? "rare" : undefined;
}

/** Each name's weight. A gene goes by the data's spelling. @param {string} text @param {Genes} genes */
function weightsOf(text, genes) {
  const lines = text
    .replace(/[−–—]/g, "-")
    .split(/[\r\n]+/)
    .filter((line) => line.trim());
  const rows = lines.map((line) => wordsOf(line, genes));
  const isGene = (/** @type {Word} */ word) => word.weight === undefined && genes.matches(word.text).length > 0;
  const isColumn = rows.length > 1 && !rows.some((words) => words.slice(1).some(isGene));
  /** @type {Map<string, number>} */
  const weights = new Map();
  for (const [row, words] of rows.entries()) {
    // Beside a column of genes, other words are meant to say something about them.
    const stray = isColumn && words.some(isGene) && words.slice(1).find((word) => word.weight === undefined);
    const problem = stray ? `“${stray.text}” is neither a gene nor a weight` : problemOf(words, lines[row], genes);
    if (problem) throw new UnreadableList(`Line ${row + 1} cannot be read: ${problem}. ${ADVICE}`);
    for (const [place, word] of words.entries()) {
      if (word.weight !== undefined) continue;
      const matches = genes.matches(word.text);
      const [name, weight] = [matches.length === 1 ? matches[0] : word.text, words[place + 1]?.weight ?? 1];
      if (isGene(word) && (weights.get(name) ?? weight) !== weight)
        throw new UnreadableList(`${name} is listed twice, with the weights ${weights.get(name)} and ${weight}.`);
      weights.set(name, weight);
    }
  }
  return weights;
}

/** Why a line has no one meaning, if so. @param {Word[]} words @param {string} line @param {Genes} genes */
function problemOf(words, line, genes) {
  for (const [place, { text, weight }] of words.entries()) {
    const isLast = place === words.length - 1;
    if (weight === undefined) {
      if (place !== 1 || !isLast || !WHOLE_NUMBER.test(text)) continue;
      return `“${text}” could be a gene or a weight, which would be +${text}`;
    }
    if (!place) return `“${text}” has no gene before it`;
    if (words[place - 1].weight !== undefined) return `“${words[place - 1].text}” and “${text}” could both be weights`;
    if (genes.known.has(text)) return `“${text}” could be a gene or a weight`;
    if (!isLast && /^(-|\d+\.|[a-z]+)$/i.test(text) && (line.includes(` ${text} `) || line.includes(`${text}:`)))
      return `“${text}” could be a weight, or only stand between genes`;
  }
  return undefined;
}

/** @param {string} line @param {Genes} genes @returns {Word[]} */
function wordsOf(line, genes) {
  const unnumbered = NUMBERED.test(line) ? line.replace(NUMBERING, "") : line;
  return unnumbered
    .replace(genes.numbered ? SURE_DECIMAL_COMMA : DECIMAL_COMMA, ".")
    .split(/[\t,;]/)
    .flatMap((field) => (genes.matches(field.trim()).length ? [field.trim()] : field.split(/\s+/)))
    .filter(Boolean)
    .flatMap((token, place) => (!place && genes.known.has(token) ? [{ text: token }] : wordsOfToken(token, genes)));
}

/** What stands between blanks: a name, a weight, or both, as in `LDHB:-1` and `-LDHB`. @param {string} token @param {Genes} genes @returns {Word[]} */
function wordsOfToken(token, genes) {
  const isGene = (/** @type {string} */ name) => genes.matches(name).length > 0;
  const text = isGene(token) ? token : token.replace(WRAPPING, "").replace(/^[:=]$|["']?:$/, "");
  if (!text) return [];
  const weight = weightOf(text, genes);
  if (weight !== undefined || isGene(text)) return [{ text, weight }];
  for (const form of [
    /^(?<name>.+?)[:=(](?<sign>[^:=(]+)$/,
    /^(?<sign>[-+])(?<name>.+)$/,
    /^(?<name>.+)(?<sign>[-+])$/,
  ]) {
    const { name, sign = "" } = form.exec(text)?.groups ?? {};
    const joined = weightOf(sign, genes);
    if (joined !== undefined && isGene(name)) return [{ text: name }, { text: sign, weight: joined }];
  }
  return [{ text }];
}

/** Where genes are named by numbers, a weight needs a sign or a point. @param {string} text @param {Genes} genes */
function weightOf(text, genes) {
  if (genes.numbered && WHOLE_NUMBER.test(text)) return undefined;
  return NUMBER.test(text) ? Number(text) : SIGNS.get(text.toLowerCase());
}
