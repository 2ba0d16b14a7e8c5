/** How each kind of thing that is compared is named, drawn and found in a clone's report. */

import { fixed, number, percent, twoDecimals } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";

/**
 * @import { View } from "pv/core/view_state.js"
 * @import { CohortRows } from "pv/declared.js"
 * @import { Cohort } from "pv/views/cohort.js"
 * @typedef {CohortRows["compared_items"]} Item
 * @typedef {{title: string, axis: string, least: number, fromZero: boolean, print: (value: number) => string}} Scale
 */

const HERITABILITY = { axis: "share of variation that relatives have in common", least: 0.2, fromZero: true };

/** By kind and measure. @type {Record<string, Scale>} */
const SCALES = {
  "signature heritability": { ...HERITABILITY, title: "Heritability of pathways", print: percent },
  "gene heritability": { ...HERITABILITY, title: "Heritability of genes", print: percent },
  "column plasticity": {
    title: "Plasticity",
    axis: "changes per cell, in 100 random cells",
    least: 0.2,
    fromZero: true,
    print: twoDecimals,
  },
  "state share": { title: "Shares of states", axis: "share of cells", least: 0.1, fromZero: true, print: percent },
  "signature mean": {
    title: "Means of pathways",
    axis: "log₂ ratio to the average clone",
    least: 0.5,
    fromZero: false,
    print: twoDecimals,
  },
  "gene mean": { title: "Means of genes", axis: "log₂ counts per million", least: 1, fromZero: false, print: fixed(1) },
  "clone log2": {
    title: "Size, depth and resolution",
    axis: "log scale",
    least: 1,
    fromZero: false,
    print: (value) => number(2 ** value),
  },
};

/** @param {Pick<Item, "kind" | "measure">} item */
export const scaleOf = ({ kind, measure }) => SCALES[`${kind} ${measure}`];

/** In the units of the means beside it. @param {Item} item @param {number} difference */
export function differenceOf({ measure }, difference) {
  if (measure === "mean" || measure === "log2")
    return `${difference < 0 ? "÷" : "×"}${twoDecimals(2 ** Math.abs(difference))}`;
  const isShare = measure === "share" || measure === "heritability";
  return isShare ? `${fixed(0)(100 * difference)} points` : twoDecimals(difference);
}

/** Return an item's name for people. A state is named `column=level`. @param {Cohort} cohort @param {Item} item */
export function shownName({ nameOf }, { kind, name, variable }) {
  if (kind === "clone") return name.replaceAll("_", " ");
  if (kind === "signature") return nameOf(kind, name);
  return variable && name.startsWith(variable) ? nameOf("column", variable) + name.slice(variable.length) : name;
}

/** @param {Item & {shown: string}} item with its name for people */
export const headingOf = ({ kind, measure, shown }) =>
  kind === "clone" ? `The clones' ${shown}` : `${measure[0].toUpperCase()}${measure.slice(1)} of ${shown}`;

/** @param {Item} item @returns {Partial<View> | undefined} */
export function viewOf({ kind, name, variable }) {
  if (kind === "gene") return { panel: "genes", colour: idOf("gene", name) };
  if (kind === "signature")
    return { panel: "signatures", colour: idOf("signature", name), geneSet: idOf("signature", name) };
  return variable ? { panel: "metadata", colour: idOf("column", variable) } : undefined;
}
