/** Sets of cells, as one byte for each. */

/** @typedef {"replace" | "add" | "subtract"} SelectMode */

/** @param {Uint8Array | null} mask */
export function countOf(mask) {
  let count = 0;
  if (mask) for (let cell = 0; cell < mask.length; cell++) count += mask[cell];
  return count;
}

/** @param {number} nCells @param {(cell: number) => unknown} test */
export function maskOf(nCells, test) {
  const mask = new Uint8Array(nCells);
  for (let cell = 0; cell < nCells; cell++) if (test(cell)) mask[cell] = 1;
  return mask;
}

/** Null stands for no cell. @param {Uint8Array | null} current @param {Uint8Array | null} cells @param {SelectMode} mode */
export function combined(current, cells, mode) {
  if (mode === "replace" || !cells) return countOf(cells) ? cells : mode === "replace" ? null : current;
  const result = maskOf(cells.length, (cell) =>
    mode === "add" ? current?.[cell] || cells[cell] : current?.[cell] && !cells[cell],
  );
  return countOf(result) ? result : null;
}

/** No mask is changed once it is made. @type {WeakMap<Uint8Array, string>} */
const texts = new WeakMap();

/** @param {Uint8Array} mask */
export function maskToText(mask) {
  const text = texts.get(mask) ?? runsOrBits(mask);
  texts.set(mask, text);
  return text;
}

/** Run lengths, which suit clades, or else bits. @param {Uint8Array} mask */
function runsOrBits(mask) {
  const runs = [0];
  const bits = new Uint8Array(Math.ceil(mask.length / 8));
  for (let cell = 0; cell < mask.length; cell++) {
    if (mask[cell] !== (mask[cell - 1] ?? 0)) runs.push(0);
    runs[runs.length - 1]++;
    bits[cell >> 3] |= mask[cell] << (cell & 7);
  }
  const asRuns = `r${runs.map((run) => run.toString(36)).join(".")}`;
  return asRuns.length < (bits.length * 4) / 3
    ? asRuns
    : `b${btoa(Array.from(bits, (byte) => String.fromCharCode(byte)).join(""))}`;
}

/** @param {string} text @param {number} nCells */
export function maskFromText(text, nCells) {
  if (text[0] === "b") {
    const bits = atob(text.slice(1));
    return maskOf(nCells, (cell) => (bits.charCodeAt(cell >> 3) >> (cell & 7)) & 1);
  }
  const mask = new Uint8Array(nCells);
  let start = 0;
  for (const [place, run] of text.slice(1).split(".").entries()) {
    mask.fill(place % 2, start, start + Number.parseInt(run, 36));
    start += Number.parseInt(run, 36);
  }
  return mask;
}
