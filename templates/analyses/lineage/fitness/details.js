/** What goes with the local branching index. */

import { idOf } from "pv/core/variables.js";
import { dropdown, h, helpOn } from "pv/ui/dom.js";
import { kinColumns, nameColumn, numberColumn, rangeColumn, variableTable } from "pv/views/shared.js";
import { cutRemark } from "pv/views/table_view.js";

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
  keys: ["branchingKind"],
  applies: ({ payload }) => payload.table("fitness_correlations").length > 0,
  build(store, until) {
    const all = store.payload.table("fitness_correlations");
    const kinds = [...new Set(all.map(({ kind }) => kind))];
    const ofKind = (/** @type {string} */ kind) => all.filter((row) => row.kind === kind);
    const chosen = kinds.includes(store.state.branchingKind) ? store.state.branchingKind : kinds[0];
    const rows = ofKind(chosen);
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
    const menu = dropdown("What to list", (branchingKind) => store.set({ branchingKind }));
    menu.show(
      kinds.map((kind) => ({ value: kind, label: `${kind}s` })),
      chosen,
    );
    // Each kind is cut at the same length, so a shorter one is whole.
    const most = Math.max(...kinds.map((kind) => ofKind(kind).length));
    const longest = kinds.filter((kind) => ofKind(kind).length === most);
    const nouns = longest.map((kind) => `${kind}s`).join(" and ");
    const cut = cutRemark(store, "fitness_correlations", nouns, all.length - most * longest.length);
    const meaning = h("span", { class: "faint", title: helpOn("range") }, "Pearson's r with the local branching index");
    return {
      element: table.element,
      csv: () => table.csv(),
      controls: [menu.element, meaning, table.filterIfLong()],
      below: longest.includes(chosen) && cut,
    };
  },
};
