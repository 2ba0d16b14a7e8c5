/** What goes with the local branching index. */

import { idOf } from "pv/core/variables.js";
import { dropdown, h, helpOn } from "pv/ui/dom.js";
import { kinColumns, nameColumn, numberColumn, rangeColumn, variableTable } from "pv/views/shared.js";

/**
 * @import { IdFamily } from "pv/core/variables.js"
 * @import { Rows } from "pv/declared.js"
 * @import { Detail } from "pv/views/details/view.js"
 */

/** The id of what a row names by its kind and name. @param {string} kind @param {string} name */
export const idOfKind = (kind, name) => idOf(kind === "module" ? "column" : /** @type {IdFamily} */ (kind), name);

/** @type {Detail} */
export const withBranching = {
  id: "branching",
  title: "Goes with branching",
  help: "fitness",
  applies: ({ payload }) => payload.table("fitness_correlations").length > 0,
  build(store, until) {
    const rows = store.payload.table("fitness_correlations");
    const idOfRow = (/** @type {Rows["fitness_correlations"]} */ { kind, name }) => idOfKind(kind, name);
    const table = variableTable(
      store,
      {
        label: "correlates of branching",
        rows,
        columns: [
          nameColumn("name", "Name"),
          numberColumn("r", "r", "fitness"),
          rangeColumn(),
          ...kinColumns(rows, store.payload.settings.fdr),
        ],
      },
      idOfRow,
      until,
    );
    const kinds = [...new Set(rows.map(({ kind }) => kind))];
    const show = (/** @type {string} */ kind) => table.show(rows.filter((row) => row.kind === kind));
    const menu = dropdown("What to list", show);
    menu.show(
      kinds.map((kind) => ({ value: kind, label: `${kind}s` })),
      kinds[0],
    );
    show(kinds[0]);
    const meaning = h("span", { class: "faint", title: helpOn("range") }, "Pearson's r with the local branching index");
    return { element: table.element, csv: () => table.csv(), controls: [menu.element, meaning] };
  },
};
