/** Draws each label's rate of change in the clones of a batch, with its diversity of states beneath it. */

import { BLUES } from "pv/core/colours.js";
import { counted, number, twoDecimals } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { remark } from "pv/ui/dom.js";
import { byClone, heatmapBlock, labelOf, openAt } from "pv/views/cohort.js";

/**
 * @import { CohortRows } from "pv/declared.js"
 * @import { HeatmapSpec } from "pv/ui/heatmap.js"
 * @import { Cohort, Comparison } from "pv/views/cohort.js"
 */

const MEASURES = /** @type {const} */ ([
  { key: "change_rate", title: "rate of change" },
  { key: "diversity", title: "diversity" },
]);

/** @type {Comparison} */
export const comparison = { rank: 30, blocks: plasticityHeatmap };

/** Return the lines of a tooltip on one label in one clone. @param {CohortRows["plasticity"]} row */
const figuresOf = ({ change_rate, shuffled_rate, diversity, changes, shuffled_changes }) => [
  change_rate === null
    ? "no rate of change"
    : `${twoDecimals(change_rate)} changes per cell, ${twoDecimals(shuffled_rate)} when shuffled`,
  `diversity ${twoDecimals(diversity)}`,
  `whole tree: ${counted(changes, "change")}, ${number(Math.round(shuffled_changes))} when shuffled`,
];

/** @param {Cohort} cohort */
function plasticityHeatmap({ tables, clones, nameOf }) {
  const rows = tables.rows("plasticity");
  const found = byClone(rows, (row) => row.variable);
  const lines = [...found.keys()].flatMap((variable) => MEASURES.map((measure) => ({ variable, ...measure })));
  if (!lines.length) return [];
  const at = (/** @type {number} */ line, /** @type {number} */ clone) =>
    found.get(lines[line].variable)?.get(clones[clone].sample);
  /** @type {HeatmapSpec} */
  const spec = {
    rows: lines.map(({ variable, title }) => `${nameOf("column", variable)}: ${title}`),
    columns: clones.map(labelOf),
    value: (line, clone) => at(line, clone)?.[lines[line].key] ?? Number.NaN,
    print: twoDecimals,
    scale: { colours: BLUES, low: 0, high: 1, title: "Grey: not measured. Rate or diversity" },
    describe(line, clone) {
      const row = at(line, clone);
      return [
        `${nameOf("column", lines[line].variable)} in ${clones[clone].sample}`,
        ...(row ? figuresOf(row) : ["it has no such column"]),
      ];
    },
    onClick: (line, clone) =>
      openAt(clones[clone], { panel: "metadata", colour: idOf("column", lines[line].variable), detail: "states" }),
  };
  const lacksRates = rows.some((row) => row.change_rate === null);
  const below = [
    remark(
      "The rate is the fewest changes per cell in random samples of 100 cells. It rises with diversity, the chance " +
        `that two cells differ.${lacksRates ? " It needs 100 labelled cells on one tree." : ""}`,
    ),
  ];
  return [Object.assign(heatmapBlock("Plasticity", spec, rows, below), { id: "plasticity" })];
}
