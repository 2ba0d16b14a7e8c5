/** The colours of categories. */

import { BRANCH, channelsOf, hex, INK, MISSING } from "pv/core/colours.js";

/**
 * @import { Variable } from "pv/core/variables.js"
 * @typedef {Pick<Variable, "colours" | "palettePlaces" | "restLevel">} Coloured
 * @typedef {Coloured & Pick<Variable, "id" | "levels">} Label
 */

/** These suit the common kinds of colour blindness: Okabe and Ito's, then Paul Tol's with a violet for his green. The list grows on demand. */
const PALETTE = [
  ...["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"],
  ...["#332288", "#ddcc44", "#882255", "#8866ff", "#aa4499", "#663300"],
];
/** These mean something else: no value, a mixture, the selection, the paper. */
const RESERVED = [MISSING, BRANCH, INK, "#ffffff"];
/** Colours nearer than this are taken for one another. */
const ALIKE = 0.1;
const SPARE_COLOURS = 24;

/** @type {{colour: string, place: number[], gap: number}[] | undefined} */
let candidates;

/** A colour's place in Ottosson's Oklab, where distance follows perceived difference. @param {string} colour */
function oklab(colour) {
  const linear = channelsOf(colour).map((channel) => (channel / 255) ** 2.2);
  const times = (/** @type {number[][]} */ matrix, /** @type {number[]} */ [x, y, z]) =>
    matrix.map(([a, b, c]) => a * x + b * y + c * z);
  const toCones = [
    [0.4122, 0.5363, 0.0514],
    [0.2119, 0.6807, 0.1074],
    [0.0883, 0.2817, 0.63],
  ];
  const toOpponents = [
    [0.2105, 0.7936, -0.0041],
    [1.978, -2.4286, 0.4506],
    [0.0259, 0.7828, -0.8087],
  ];
  return times(toOpponents, times(toCones, linear).map(Math.cbrt));
}

/** Lightness counts less than hue, since small marks look lighter than they are. @param {number[]} a @param {number[]} b */
const distance = (a, b) => Math.sqrt(0.5 * (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2);

/** @param {number[]} place @param {number[][]} others */
const gapTo = (place, others) => others.reduce((least, other) => Math.min(least, distance(place, other)), Infinity);

/** Every colour of three hex digits that is neither grey, glaring, nor too dark or pale for a dot on white. */
function usableColours() {
  const taken = [...PALETTE, ...RESERVED].map(oklab);
  return Array.from({ length: 16 ** 3 }, (_, code) => hex([code >> 8, (code >> 4) & 15, code & 15].map((c) => 17 * c)))
    .map((colour) => ({ colour, place: oklab(colour) }))
    .filter(({ place: [light, a, b] }) => light > 0.36 && light < 0.86 && Math.abs(Math.hypot(a, b) - 0.135) < 0.075)
    .map((one) => ({ ...one, gap: gapTo(one.place, taken) }));
}

/** Past the fixed colours, each is the one farthest from all before it. @param {number} place */
export function categoryColour(place) {
  while (PALETTE.length <= place) {
    candidates ??= usableColours();
    const best = candidates.reduce((farthest, one) => (one.gap > farthest.gap ? one : farthest));
    PALETTE.push(best.colour);
    for (const one of candidates) one.gap = Math.min(one.gap, distance(one.place, best.place));
  }
  return PALETTE[place];
}

/** @param {Coloured} variable @param {number} level */
const placeOf = ({ palettePlaces }, level) => palettePlaces?.[level] ?? level;

/** Return a level's colour: grey for the remaining cells, or the user's own, or else the usual one. @param {Coloured} variable @param {number} level */
export const levelColour = (variable, level) =>
  level === variable.restLevel ? MISSING : (variable.colours?.[level] ?? categoryColour(placeOf(variable, level)));

/** Return colours for a label's levels that are unlike those taken, as far as there are any. @param {Label} variable @param {string[]} taken */
function coloursApart(variable, taken) {
  const places = variable.levels.map((_, level) => placeOf(variable, level));
  const others = taken.map(oklab);
  const offered = Array.from({ length: Math.max(...places) + taken.length + SPARE_COLOURS }, (_, place) => ({
    colour: categoryColour(place),
    gap: Math.min(gapTo(oklab(categoryColour(place)), others), ALIKE),
  })).sort((first, second) => second.gap - first.gap);
  return places.map((place) => offered[place].colour);
}

/**
 * Give a label the one set of colours that it has in every view. The rings of a tree must differ, so it avoids the
 * colours of the labels that were pinned before it. What colours the views at present plays no part, and the user's own
 * colours stay.
 * @template {Label} One @param {One} label @param {Label[]} pins @returns {One}
 */
export function amongPins(label, pins) {
  /** @type {string[]} */
  const taken = [];
  /** @template {Label} Any @param {Any} one @returns {Any} */
  const apart = (one) =>
    taken.length && one.levels.length && !one.colours?.length ? { ...one, colours: coloursApart(one, taken) } : one;
  for (const pin of pins) {
    if (pin.id === label.id) break;
    const coloured = apart(pin);
    taken.push(...pin.levels.map((_, level) => levelColour(coloured, level)));
  }
  return apart(label);
}
