/** The shares of states in each condition, among the details. */

import { percent } from "pv/core/format.js";
import { h, remark } from "pv/ui/dom.js";
import { Table } from "pv/ui/table.js";
import { fdrColumn, nameColumn, selectStates } from "pv/views/shared.js";
import { keepInView } from "pv/views/table_view.js";

/**
 * @import { Rows } from "pv/declared.js"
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
    /** @type {Table<Rows["abundance"]>} */
    const table = new Table({
      label: "shares by condition",
      rows,
      rowHeight: 28,
      columns: [
        nameColumn("variable", "Column"),
        nameColumn("state", "State"),
        { key: "share", title: "Share", format: (share, row) => shareIn(share, row.level) },
        { key: "other_share", title: "Against", format: (share, row) => shareIn(share, row.other_level) },
        fdrColumn(store.payload.settings.fdr),
      ],
      onPick: ({ variable, state }) => store.track(selectStates(store, variable, [state])),
    });
    keepInView(store, table, until);
    const isTested = rows.some((row) => row.fdr !== null);
    return {
      element: table.element,
      csv: () => table.csv(),
      filterIfLong: () => table.filterIfLong(),
      below: remark(isTested ? "Each replicate counts once." : "With under three replicates a side, there is no test."),
    };
  },
};

/** @type {Details} */
export const details = { metadata: [shares], states: [shares] };
