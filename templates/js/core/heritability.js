/** Heritabilities as text. They are no more exact than steps of 5%, in which Findings states them too. */

import { partsOf } from "pv/core/variables.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Catalog } from "pv/core/variables.js"
 * @typedef {Pick<Rows["genes"], "heritability" | "h_low" | "h_high">} Measured
 */

const STEP = 5;

/** @param {number} share @param {(steps: number) => number} rounding */
const inSteps = (share, rounding) => STEP * rounding((100 * share) / STEP);

/** Only what passed its test on a tree has one. @param {Partial<Measured> | undefined} row */
export const hasHeritability = (row) => row?.heritability != null;

/** @param {Measured} row */
export function roughShare({ heritability }) {
  const percent = inSteps(heritability, Math.round);
  return percent === 0 ? `<${STEP}%` : percent === 100 ? `>${100 - STEP}%` : `${percent}%`;
}

/** Rounded outward, so that it never looks narrower than it is. @param {Measured} row */
export const roughRange = ({ h_low, h_high }) => `${inSteps(h_low, Math.floor)}–${inSteps(h_high, Math.ceil)}%`;

/** @param {Measured} row */
export const aboutShare = (row) =>
  roughShare(row).replace(/^\d/, "about $&").replace("<", "under ").replace(">", "over ");

/** Such as "about 30% (20–40%)". @param {Measured} row */
export const heritabilityText = (row) => `${aboutShare(row)} (${roughRange(row)})`;

/** A variable's row among the genes, signatures, modules or metadata. @param {Catalog} catalog @param {string} id */
export function statisticsOf(catalog, id) {
  const [{ payload }, { family, name }] = [catalog, partsOf(id)];
  if (family === "gene") return payload.table("genes").find((row) => row.gene === name);
  if (family === "signature") return payload.table("signatures").find((row) => row.signature === name);
  if (family !== "column") return undefined;
  return catalog.moduleOf(id) ?? payload.table("metadata").find((row) => row.variable === name);
}
