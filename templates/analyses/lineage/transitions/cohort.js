/** Lists the pairs of states that are routes in the clones of a batch. */

import { fixed, pValue } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { h, remark, wrappable } from "pv/ui/dom.js";
import { byClone, countColumn, recurringBlock } from "pv/views/cohort.js";

/** @import { Cohort, Comparison } from "pv/views/cohort.js" */

/** @type {Comparison} */
export const comparison = { rank: 34, blocks: routeTable };

const whole = fixed(0);

/** @param {Cohort} cohort */
function routeTable({ tables, clones, nameOf, fdr }) {
  const found = byClone(tables.rows("routes_by_clone"), (row) => String(row.route));
  const hasSeveralLabels = new Set(tables.rows("routes").map((row) => row.variable)).size > 1;
  return recurringBlock({
    id: "routes",
    title: "Routes by clone",
    note: remark("A route is a pair of states with more changes between them, in either direction, than chance gives."),
    rows: tables.rows("routes"),
    columns: [
      {
        key: "first",
        title: "Between",
        format: (first, { variable }) =>
          wrappable(hasSeveralLabels ? `${nameOf("column", variable)}: ${first}` : first),
      },
      { key: "second", title: "And", format: wrappable },
      countColumn("n_clones", "Route in", "The clones in which it is a route"),
      countColumn("n_tested", "Tested in", "The clones that have both states, and enough others"),
      {
        ...countColumn("fdr", "FDR", "Of its being a route in so many clones"),
        smallestFirst: true,
        format: (value, { n_clones }) =>
          h("span", { class: n_clones > 1 && value < fdr ? "significant" : "faint" }, pValue(value)),
      },
    ],
    keyOf: (row) => String(row.route),
    placesOf: ({ route, variable }) =>
      clones
        .filter(({ sample, shares_cells_with }) => !shares_cells_with && found.get(String(route))?.has(sample))
        .map((clone) => ({
          clone,
          view: {
            panel: "lineage",
            lineage: "transitions",
            lineageVariable: variable,
            colour: idOf("column", variable),
          },
        })),
    tell: ({ variable, first, second, changes, expected }, links) => [
      h("strong", {}, `${first} ↔ ${second}`),
      ` is a route of ${nameOf("column", variable)} in `,
      ...links,
      `. The clones in which it was tested have ${whole(changes)} such changes, against ${whole(expected)} by chance.`,
    ],
  });
}
