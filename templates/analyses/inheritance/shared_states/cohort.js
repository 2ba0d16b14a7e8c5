/** Draws the share of each state in the clones of a batch. */

import { BLUES } from "pv/core/colours.js";
import { counted, fixed, number, percent } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { remark } from "pv/ui/dom.js";
import { byClone, heatmapBlock, labelOf, openAt } from "pv/views/cohort.js";

/**
 * @import { CohortRows } from "pv/declared.js"
 * @import { HeatmapSpec } from "pv/ui/heatmap.js"
 * @import { Cohort, Comparison } from "pv/views/cohort.js"
 * @typedef {CohortRows["states_by_clone"]} Row
 */

const MOST_DRAWN = 30;
const whole = fixed(0);

/** @type {Comparison} */
export const comparison = { rank: 32, blocks: stateHeatmap };

/** Return the lines of a tooltip on one state in one clone. @param {Row} row */
const figuresOf = ({ n_cells, share, relatives_alike, by_chance, arrivals, departures }) =>
  [
    `${counted(n_cells, "cell")}, ${percent(share)} of the labelled ones`,
    relatives_alike !== null && `relatives alike: ${percent(relatives_alike)}, against ${percent(by_chance)} by chance`,
    arrivals !== null && `inferred arrivals: ${whole(arrivals)}`,
    departures !== null && `inferred departures: ${whole(departures)}`,
  ].filter((line) => line !== false);

/** @param {Cohort} cohort */
function stateHeatmap({ tables, clones, nameOf }) {
  const rows = tables.rows("states_by_clone");
  if (!rows.length) return [];
  const labels = byClone(rows, (row) => row.variable);
  const order = [...labels.keys()];
  const all = [...byClone(rows, (row) => JSON.stringify([row.variable, row.state])).values()].map((inClones) => {
    const own = [...inClones.values()];
    return { ...own[0], inClones, weight: own.reduce((sum, row) => sum + row.share, 0) };
  });
  const states = all
    .sort((first, second) => second.weight - first.weight)
    .slice(0, MOST_DRAWN)
    .sort((first, second) => order.indexOf(first.variable) - order.indexOf(second.variable));
  const at = (/** @type {number} */ state, /** @type {number} */ clone) =>
    states[state].inClones.get(clones[clone].sample);
  const hasLabel = (/** @type {number} */ state, /** @type {number} */ clone) =>
    labels.get(states[state].variable)?.has(clones[clone].sample);
  const fullNames = states.map(({ variable, state }) => `${nameOf("column", variable)}: ${state}`);
  /** @type {HeatmapSpec} */
  const spec = {
    rows: labels.size > 1 ? fullNames : states.map(({ state }) => state),
    columns: clones.map(labelOf),
    value: (state, clone) => at(state, clone)?.share ?? (hasLabel(state, clone) ? 0 : Number.NaN),
    print: (share) => (share >= 0.005 ? percent(share) : share > 0 ? "<1%" : ""),
    scale: { colours: BLUES, low: 0, high: 1, print: percent, title: "Grey: no such column. Share of cells" },
    describe(state, clone) {
      const row = at(state, clone);
      const lacking = hasLabel(state, clone) ? "it has no cell in this state" : "it has no such column";
      return [`${fullNames[state]} in ${clones[clone].sample}`, ...(row ? figuresOf(row) : [lacking])];
    },
    onClick: (state, clone) =>
      openAt(clones[clone], { panel: "metadata", colour: idOf("column", states[state].variable), detail: "states" }),
  };
  const which = states.length < all.length ? `The ${states.length} commonest of ${number(all.length)} states. ` : "";
  const below = [
    remark(`${which}States are matched by name. The CSV also has how often relatives share each, and its arrivals.`),
  ];
  return [heatmapBlock("States by clone", spec, rows, below)];
}
