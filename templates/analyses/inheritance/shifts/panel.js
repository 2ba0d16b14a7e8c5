/** Lists the clear shifts among the details. The tree marks the shift of the variable which colours it. */

import { fixed } from "pv/core/format.js";
import { h, remark } from "pv/ui/dom.js";
import { columnName, showVariable } from "pv/views/shared.js";
import { dataTable } from "pv/views/table_view.js";
import { clearShifts, openClade, SHIFT_COLOUR, shiftedId, shiftSign } from "pv/views/tree/badges.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Column } from "pv/views/columns.js"
 * @import { Detail } from "pv/views/details/view.js"
 * @import { Details } from "pv/views/panels/load.js"
 * @typedef {Rows["shifts"]} Row
 */

/** @param {number} shift */
const stepCell = (shift) =>
  h("span", {}, h("span", { style: `color:${SHIFT_COLOUR}` }, shiftSign(shift)), ` ${fixed(1)(Math.abs(shift))} SD`);

/** @type {Detail} */
const shiftList = {
  id: "shifts",
  title: "Shifts",
  help: "shift",
  applies: ({ payload }) => clearShifts(payload).length > 0,
  build(store, until) {
    /** @type {Column<Row>[]} */
    const columns = [
      { key: "name", title: "Variable", as: "variable" },
      { key: "shift", title: "Shift", term: "shift", width: 66, format: stepCell },
      { key: "n_cells", title: "Clade’s cells", term: "shift", as: "count", width: 80 },
      "fdr",
      { key: "rival", title: "Rival", width: 64, optional: true, format: (one) => (one ? columnName(store, one) : "") },
    ];
    /** @param {Row} row */
    function onPick(row) {
      showVariable(store, shiftedId(row));
      openClade(store, row.node);
    }
    const rows = clearShifts(store.payload);
    return {
      ...dataTable(store, { label: "shifts", rows, columns, variable: shiftedId, onPick, rowHeight: 28 }, until),
      below: remark("Each changes on one branch by more than drift explains. That says where, not why."),
    };
  },
};

/** @type {Details} */
export const details = Object.fromEntries(
  ["signatures", "metadata", "lineage", "compare"].map((panel) => [panel, [shiftList]]),
);
