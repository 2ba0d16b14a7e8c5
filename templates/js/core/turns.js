/** Marks that overlap are painted in turns, so that each colour covers its own share of the picture. */

/** A round holds about one mark for every so many above it, so two marks that can be seen to overlap seldom share one. */
const FINENESS = 16;

/** Return a number between 0 and 1 that looks random, and is the same at every redrawing. @param {number} mark */
function scrambled(mark) {
  let bits = mark + 1;
  for (let pass = 0; pass < 2; pass++) bits = Math.imul(bits ^ (bits >>> 16), 0x45d9f3b);
  return (((bits ^ (bits >>> 16)) >>> 0) + 0.5) / 2 ** 32;
}

/**
 * Deal marks into batches of one shade, from the lowest to the top. A mark's turn depends on neither its shade nor its
 * place, and there are still few enough batches for each to be one path.
 * @param {number[]} marks @param {(mark: number) => number} shadeOf
 * @param {boolean} [overlap] if they do not, each shade is one batch
 */
export function inTurns(marks, shadeOf, overlap = true) {
  /** @type {Map<number, number[]>[]} */
  const rounds = [];
  for (const mark of marks) {
    const [round, shade] = [overlap ? Math.floor(-FINENESS * Math.log(scrambled(mark))) : 0, shadeOf(mark)];
    rounds[round] ??= new Map();
    if (!rounds[round].get(shade)?.push(mark)) rounds[round].set(shade, [mark]);
  }
  return rounds.flatMap((round) => [...round].map(([shade, members]) => ({ shade, members })));
}
