/** Defines the detail with the shares of states in each condition. */

import { percent } from "pv/core/format.js";
import { h, remark } from "pv/ui/dom.js";
import { columnName, selectStates } from "pv/views/shared.js";
import { dataTable } from "pv/views/table_view.js";

/**
 * @import { Detail } from "pv/views/details/view.js"
 * @import { Details } from "pv/views/panels/load.js"
 */

/** @param {number} share @param {string} level */
const shareIn = (share, level) => h("span", { class: "name" }, `${percent(share)} `, h("small", {}, level));

/** @type {Detail} */
const shares = {
  id: "abundance",
  title: "By condition",
  help: "abundance",
  applies: ({ payload }) => payload.table("abundance").length > 0,
  build(store, until) {
    const rows = store.payload.table("abundance");
    const table = dataTable(
      store,
      {
        label: "shares by condition",
        rows,
        rowHeight: 28,
        columns: [
          { key: "variable", title: "Column", text: (row) => columnName(store, row.variable) },
          { key: "state", title: "State" },
          { key: "share", title: "Share", format: (share, row) => shareIn(share, row.level) },
          { key: "other_share", title: "Against", format: (share, row) => shareIn(share, row.other_level) },
          "fdr",
        ],
        onPick: ({ variable, state }) => store.track(selectStates(store, variable, [state])),
      },
      until,
    );
    const isTested = rows.some((row) => row.fdr !== null);
    return {
      ...table,
      below: remark(isTested ? "Each replicate counts once." : "With under three replicates a side, there is no test."),
    };
  },
};

/** @type {Details} */
export const details = { metadata: [shares], states: [shares] };
