/** The list of clear shifts, among the details. The tree marks that of the variable which colours it. */

import { fixed, number } from "pv/core/format.js";
import { h, remark } from "pv/ui/dom.js";
import { fdrColumn, nameColumn, numberColumn, variableTable } from "pv/views/shared.js";
import { clearShifts, openClade, SHIFT_COLOUR, shiftedId, shiftSign } from "pv/views/tree/badges.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { TableColumn } from "pv/ui/table.js"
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
    /** @type {TableColumn<Row>[]} */
    const columns = [
      nameColumn("name", "Variable"),
      { ...numberColumn("shift", "Shift", "shift", number, 66), format: stepCell },
      numberColumn("n_cells", "Clade’s cells", "shift", number, 80),
      fdrColumn(store.payload.settings.fdr),
    ];
    /** @param {Row} row */
    function onPick(row) {
      store.colourBy(shiftedId(row));
      openClade(store, row.node);
    }
    const spec = { label: "shifts", rows: clearShifts(store.payload), columns, onPick, rowHeight: 28 };
    const table = variableTable(store, spec, shiftedId, until);
    return {
      element: table.element,
      csv: () => table.csv(),
      filterIfLong: () => table.filterIfLong(),
      below: remark("Each changes on one branch by more than drift explains. That says where, not why."),
    };
  },
};

/** @type {Details} */
export const details = Object.fromEntries(
  ["signatures", "metadata", "lineage", "compare"].map((panel) => [panel, [shiftList]]),
);
