/** Lists what goes with the local branching index. */

import { idOf } from "pv/core/variables.js";
import { dropdown, h, helpOn } from "pv/ui/dom.js";
import { cutRemark, dataTable } from "pv/views/table_view.js";

/**
 * @import { IdFamily } from "pv/core/variables.js"
 * @import { Rows } from "pv/declared.js"
 * @import { Detail } from "pv/views/details/view.js"
 */

/** Return the id of what a row names by its kind and name. @param {string} kind @param {string} name */
export const idOfKind = (kind, name) => idOf(kind === "module" ? "column" : /** @type {IdFamily} */ (kind), name);

/** Return what people call the rows of a kind. @param {string} kind */
const pluralOf = (kind) => `${{ module: "program", signature: "pathway" }[kind] ?? kind}s`;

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
    const table = dataTable(
      store,
      {
        label: "correlates of branching",
        rows,
        variable: idOfRow,
        columns: [
          { key: "name", title: "Name", as: "variable" },
          { key: "r", title: "r", term: "fitness", as: "decimal" },
          "low",
          "r_kin",
          { key: "fdr", optional: true },
        ],
      },
      until,
    );
    const menu = dropdown("What to list", (branchingKind) => store.set({ branchingKind }));
    menu.show(
      kinds.map((kind) => ({ value: kind, label: pluralOf(kind) })),
      chosen,
    );
    // Each kind is cut at the same length, so a shorter one is whole.
    const most = Math.max(...kinds.map((kind) => ofKind(kind).length));
    const longest = kinds.filter((kind) => ofKind(kind).length === most);
    const nouns = longest.map(pluralOf).join(" and ");
    const cut = cutRemark(store, "fitness_correlations", nouns, all.length - most * longest.length);
    const meaning = h("span", { class: "faint", title: helpOn("range") }, "Pearson's r with the local branching index");
    return {
      ...table,
      controls: [menu.element, meaning],
      below: longest.includes(chosen) && cut,
    };
  },
};
