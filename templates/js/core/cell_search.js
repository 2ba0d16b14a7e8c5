/** Finds cells by name. One name and a pasted list are read by the same rule. */

/**
 * A name finds its cell, in any case; a text that is no name finds all the cells whose names contain it.
 * @param {string[]} names @param {string} text names between line breaks, tabs, commas, semicolons or blanks
 */
export function findCells(names, text) {
  const matching = matcher(names);
  /** @type {Set<number>} */
  const cells = new Set();
  const [partial, unknown] = /** @type {Set<string>[]} */ ([new Set(), new Set()]);

  /** Names may hold separators, so a text is split only if it finds nothing whole. @param {string} part @param {RegExp[]} separators */
  function find(part, [separator, ...finer]) {
    const typed = part.trim();
    if (!typed) return;
    const { found, isWhole } = matching(typed);
    for (const cell of found) cells.add(cell);
    if (found.length && !isWhole) partial.add(typed);
    if (found.length) return;
    const pieces = separator ? typed.split(separator) : [];
    if (!separator) unknown.add(typed);
    for (const piece of pieces) find(piece, finer);
  }

  for (const line of text.split(/[\r\n]+/)) find(line, [/[\t,;"]+/, /[\s'[\]]+/]);
  return { cells, partial: [...partial], unknown: [...unknown] };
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
