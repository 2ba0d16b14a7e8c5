/** Finds cells by name: one name, a part of one, or the names in a pasted list or table. */

const SEPARATORS = [/[\r\n]+/, /[\t,;"]+/, /[\s'[\]()]+/];

/**
 * A name finds its cell, in any case. A text that stands alone, and is no name, finds all the cells whose names contain it.
 * A list may hold headings, numbers and other columns, so there a part counts only if it is most of just one name.
 * @param {string[]} names @param {string} text names between line breaks, tabs, commas, semicolons or blanks
 */
export function findCells(names, text) {
  const matching = matcher(names);

  /** Tell whether a text is a name, or can only be short for one. @param {string} typed */
  function isSure(typed) {
    const { found, isWhole } = matching(typed);
    return isWhole || (found.length === 1 && 2 * typed.length > names[found[0]].length && /\p{L}/u.test(typed));
  }

  /** Split a text only as far as needed, since names may hold separators. @param {string} part @param {RegExp[]} separators @returns {string[]} */
  function termsOf(part, [separator, ...finer]) {
    const typed = part.trim();
    if (!typed) return [];
    return !separator || isSure(typed) ? [typed] : typed.split(separator).flatMap((piece) => termsOf(piece, finer));
  }

  const whole = text.trim();
  const terms = new Set(whole && matching(whole).found.length ? [whole] : termsOf(whole, SEPARATORS));
  /** @type {Set<number>} */
  const cells = new Set();
  const [partial, vague, unknown] = /** @type {string[][]} */ ([[], [], []]);
  for (const term of terms) {
    const { found, isWhole } = matching(term);
    if (!found.length) unknown.push(term);
    else if (terms.size > 1 && !isSure(term)) vague.push(term);
    else {
      for (const cell of found) cells.add(cell);
      if (!isWhole) partial.push(term);
    }
  }
  return { cells, partial, vague, unknown };
}

/** @param {string[]} names */
function matcher(names) {
  const exact = new Map(names.map((name, cell) => [name, cell]));
  const lowered = names.map((name) => name.toLowerCase());
  // One long text is searched far faster than each name in turn.
  const all = lowered.map((name) => `${name}\n`).join("");
  const cellAt = new Int32Array(all.length);
  for (let cell = 0, start = 0; cell < names.length; start += lowered[cell++].length + 1)
    cellAt.fill(cell, start, start + lowered[cell].length + 1);
  /** @type {Map<string, {found: number[], isWhole: boolean}>} */
  const known = new Map();

  return (/** @type {string} */ typed) => {
    const [cell, wanted] = [exact.get(typed), typed.toLowerCase()];
    if (cell !== undefined) return { found: [cell], isWhole: true };
    if (wanted.includes("\n")) return { found: [], isWhole: false };
    const earlier = known.get(wanted);
    if (earlier) return earlier;
    const found = [];
    for (let at = all.indexOf(wanted); at >= 0; at = all.indexOf(wanted, all.indexOf("\n", at))) found.push(cellAt[at]);
    const whole = found.filter((one) => lowered[one] === wanted);
    const result = { found: whole.length ? whole : found, isWhole: whole.length > 0 };
    known.set(wanted, result);
    return result;
  };
}
