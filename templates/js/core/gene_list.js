/** Reads a pasted list of genes, each with a weight or none. What could be read in two ways is refused. */

/**
 * @import { Genes, WeightedGene } from "pv/core/genes.js"
 * @typedef {{text: string, weight?: number, isLabel?: boolean}} Word a name, or else a weight; a label had a colon after it
 * @typedef {{text: string, number: number, words: Word[], heading?: Heading}} Row a line, or its part between headings
 * @typedef {{text: string, sign: number}} Heading which gives a direction to the genes after it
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
const NUMBERED = /^\s*(\d+[.)]|\[\d+\])(?=\s+\S)/;
const NUMBERING = /(?<=^|[\s,;])(\d+[.)]|\[\d+\])(?=\s+\S)/g;
const DECIMAL_COMMA = /(?<=[\s;"][-+]?\d+),(?=\d+(e[-+]?\d+)?(["\s;]|$))/gi;
const SURE_DECIMAL_COMMA = /(?<=[\s;"]([-+]\d+|0)),(?=\d+(["\s;]|$))/g;
const WRAPPING = /^["'“”‘’([{•*]+|["'“”‘’)\]}]+$/g;
/** R and Python write a list as `name <- c("A", "B")` or `name = set(["A", "B"])`. */
const ASSIGNMENT = /\s*(<-|=)\s*(?=[\w.]*[([{])/g;
const CALL = /[\w.]+\((?=\s*["'[]|\w+\s*=\s*c\()|\bc\((?!\d)/g;
/** A short word such as "up" may be the weight of the gene before it, so it is a heading only with a colon. */
const DIRECTION =
  /(?<=^|[\s,;"'({#*])((?:(?:up|down)[-_ ]?regulated|induced|repressed|increased|decreased)(?:[_ ]genes)?(?![\w-])|(?:up|down|dn|positive|negative)(?:[_ ]genes)?(?=["']?\s*:))["'*]*\s*:?/i;
const UPWARD = /^(up|in|pos)/i;
/** No gene's symbol is so long a word in small letters. */
const PROSE = /^\p{L}\p{Ll}{7,}$/u;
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

/** Return each name's weight. A gene goes by the data's spelling. @param {string} text @param {Genes} genes */
function weightsOf(text, genes) {
  const rows = rowsOf(text, genes);
  const isGene = (/** @type {Word} */ word) => word.weight === undefined && genes.matches(word.text).length > 0;
  const isColumn = rows.length > 1 && !rows.some(({ words }) => words.slice(1).some(isGene));
  requireClearGroups(rows, isGene);
  /** @type {Map<string, number>} */
  const weights = new Map();
  for (const row of rows) {
    const { words, heading } = row;
    // Beside a column of genes, other words are meant to say something about them.
    const stray = isColumn && words.some(isGene) && words.slice(1).find((word) => word.weight === undefined);
    const problem = stray ? `“${stray.text}” is neither a gene nor a weight` : problemOf(words, row.text, genes);
    if (problem) throw unreadable(row, problem);
    for (const [place, word] of words.entries()) {
      if (word.weight !== undefined) continue;
      const matches = genes.matches(word.text);
      const name = matches.length === 1 ? matches[0] : word.text;
      const weight = words[place + 1]?.weight ?? heading?.sign ?? 1;
      if (heading && weight * heading.sign < 0)
        throw unreadable(row, `the weight of ${name} has the opposite sign to “${heading.text}”`);
      if (isGene(word) && (weights.get(name) ?? weight) !== weight)
        throw new UnreadableList(`${name} is listed twice, with the weights ${weights.get(name)} and ${weight}.`);
      weights.set(name, weight);
    }
  }
  return weights;
}

/** @param {Row} row @param {string} problem */
const unreadable = ({ number }, problem) => new UnreadableList(`Line ${number} cannot be read: ${problem}. ${ADVICE}`);

/** Cut a list at its line breaks and at the headings that give a direction. @param {string} text @param {Genes} genes */
function rowsOf(text, genes) {
  const lines = text
    .replace(/[−–—]/g, "-")
    .replace(ASSIGNMENT, ": ")
    .replace(CALL, (call) => (call !== "c(" && genes.matches(call.slice(0, -1)).length ? call : " "))
    .split(/[\r\n]+/)
    .filter((line) => line.trim());
  /** @type {Row[]} */
  const rows = [];
  /** @type {Heading | undefined} */
  let heading;
  for (const [place, line] of lines.entries()) {
    // The pieces are text and headings in turn.
    const pieces = line.split(DIRECTION);
    for (const [turn, piece] of pieces.entries()) {
      if (turn % 2) heading = { text: piece, sign: UPWARD.test(piece) ? 1 : -1 };
      else rows.push({ text: piece, number: place + 1, words: wordsOf(piece, genes), heading });
    }
  }
  return rows;
}

/**
 * Refuse a list in groups whose directions are not plain, since its groups would all be scored alike.
 * @param {Row[]} rows @param {(word: Word) => boolean} isGene
 */
function requireClearGroups(rows, isGene) {
  const all = rows.flatMap((row) => row.words.map((word, place) => ({ row, word, next: row.words[place + 1] })));
  const listed = all.filter(({ word }) => isGene(word));
  const headed = rows.filter((row, place) => row.heading && row.heading !== rows[place - 1]?.heading);
  const isPlainWord = (/** @type {Word | undefined} */ word) =>
    word && word.weight === undefined && !word.isLabel && !isGene(word) && /^\p{L}\p{Ll}*$/u.test(word.text);
  for (const row of headed) {
    // "Not upregulated" and "Upregulated in controls" do not mean what the word alone does.
    const [before, after] = [rows[rows.indexOf(row) - 1].words.at(-1), row.words[0]];
    if (isPlainWord(before) || (isPlainWord(after) && after.text === after.text.toLowerCase()))
      throw unreadable(row, `other words may change the meaning of “${row.heading?.text}”`);
    if (!listed[0]?.row.heading)
      throw unreadable(row, `“${row.heading?.text}” could be a weight, or only stand between genes`);
    if (!listed.some((one) => one.row.heading === row.heading))
      throw unreadable(row, `“${row.heading?.text}” has no genes after it`);
  }
  const first = headed.length ? all.findIndex(({ row }) => row.heading) : all.indexOf(listed[0]);
  for (const { row, word, next } of all.slice(
    first,
    all.findLastIndex(({ word }) => isGene(word)),
  )) {
    const isUnknown = word.weight === undefined && !isGene(word) && next?.weight === undefined;
    if (isUnknown && (word.isLabel || (PROSE.test(word.text) && word === row.words[0])))
      throw unreadable(row, `“${word.text}” begins another group of genes, and does not say which way they count`);
  }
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
  const bare = text.replace(/["']/g, "");
  for (const form of [
    /^(?<name>.+?)[:=(](?<sign>[^:=(]+)$/,
    /^(?<sign>[-+])(?<name>.+)$/,
    /^(?<name>.+)(?<sign>[-+])$/,
  ]) {
    const { name, sign = "" } = form.exec(bare)?.groups ?? {};
    const joined = weightOf(sign, genes);
    if (joined !== undefined && isGene(name)) return [{ text: name }, { text: sign, weight: joined }];
  }
  // A heading may run into its first gene, as in `Sensitive:TFF3`.
  const [label, first] = bare.split(/:(.*)/);
  if (first && isGene(first)) return [{ text: label, isLabel: true }, { text: first }];
  return [{ text, isLabel: /:\W*$/.test(token) }];
}

/** Where genes are named by numbers, a weight needs a sign or a point. @param {string} text @param {Genes} genes */
function weightOf(text, genes) {
  if (genes.numbered && WHOLE_NUMBER.test(text)) return undefined;
  return NUMBER.test(text) ? Number(text) : SIGNS.get(text.toLowerCase());
}
