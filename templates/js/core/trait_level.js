/** Finds the test among relatives that belongs beside a comparison of one level of a trait with the other cells. */

import { partsOf } from "pv/core/variables.js";

/**
 * @import { Catalog } from "pv/core/variables.js"
 * @import { View } from "pv/core/view_state.js"
 * @typedef {{trait: string, level: string, genes: Map<string, {r_kin: number, fdr_kin: number}>}} LevelTest
 *   `genes` has the leading ones, and its r_kin is positive for a gene that is higher in group A.
 */

/** Return the column and level of a group of Compare, or nothing if it is no level. @param {Catalog} catalog @param {string} id */
function levelOf({ payload }, id) {
  const { family, name } = partsOf(id);
  const { family: place, name: trait } = partsOf(name);
  const levels = family === "level" ? payload.columns.get(trait)?.levels : undefined;
  return levels && { trait, level: levels[Number(place)], hasTwoLevels: levels.length === 2 };
}

/**
 * Return the test of the level that the view sets against the rest, or against the only other level.
 * Return nothing if the view compares something else, or if the level's column was not tested among relatives.
 * @param {Catalog} catalog @param {View} view @returns {LevelTest | undefined}
 */
export function levelTest(catalog, { compareA, compareB }) {
  const [a, b] = [compareA, compareB].map((id) => levelOf(catalog, id));
  const isOnlyOther = a?.hasTwoLevels && a.trait === b?.trait && a.level !== b.level;
  const own = compareB === "rest" || isOnlyOther ? a : compareA === "rest" ? b : undefined;
  if (!own) return undefined;
  const { trait, level } = own;
  const rows = catalog.payload
    .table("trait_effects")
    .filter((row) => row.trait === trait && row.level === level && row.kind === "gene" && row.r_kin !== null);
  const sign = own === a ? 1 : -1;
  const genes = new Map(rows.map(({ name, r_kin, fdr }) => [name, { r_kin: sign * r_kin, fdr_kin: fdr }]));
  return rows.length ? { trait, level, genes } : undefined;
}
