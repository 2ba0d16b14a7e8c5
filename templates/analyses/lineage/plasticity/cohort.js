/** Plasticity in the clones of a batch. */

import { DIVERGING } from "pv/core/colours.js";
import { number, twoDecimals } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { remark } from "pv/ui/dom.js";
import { byClone, heatmapBlock, labelOf, openAt } from "pv/views/cohort.js";

/**
 * @import { HeatmapSpec } from "pv/ui/heatmap.js"
 * @import { Cohort, Comparison } from "pv/views/cohort.js"
 */

/** @type {Comparison} */
export const comparison = { rank: 30, blocks: plasticityHeatmap };

/** @param {Cohort} cohort */
function plasticityHeatmap({ tables, clones, nameOf }) {
  const rows = tables.rows("plasticity");
  const found = byClone(rows, (row) => row.variable);
  const variables = [...found.keys()];
  if (!variables.length) return [];
  const at = (/** @type {number} */ variable, /** @type {number} */ clone) =>
    found.get(variables[variable])?.get(clones[clone].sample);
  /** @type {HeatmapSpec} */
  const spec = {
    rows: variables.map((name) => nameOf("column", name)),
    columns: clones.map(labelOf),
    value: (variable, clone) => at(variable, clone)?.ratio_to_shuffled ?? Number.NaN,
    print: twoDecimals,
    scale: { colours: DIVERGING, low: 0, high: 2, title: "plasticity, as a ratio to that of shuffled labels" },
    describe(variable, clone) {
      const row = at(variable, clone);
      const changes =
        row &&
        `ratio ${twoDecimals(row.ratio_to_shuffled)}; ${row.changes} changes, ${number(row.shuffled_changes)} when shuffled`;
      return [
        `${nameOf("column", variables[variable])} in ${clones[clone].sample}`,
        changes ?? "it has no such column, or one level only",
      ];
    },
    onClick: (variable, clone) =>
      openAt(clones[clone], { panel: "metadata", colour: idOf("column", variables[variable]) }),
  };
  const below = [
    remark("How often each label changes on the tree: 0 is never, and 1 as often as if it were not inherited at all."),
  ];
  return [heatmapBlock("Plasticity", spec, rows, below)];
}
