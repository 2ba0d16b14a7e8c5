/** How heritable each state of a label is. */

import { ACCENT, MISSING, WARM } from "pv/core/colours.js";
import { counted, someOf } from "pv/core/format.js";
import { hasHeritability, heritabilityText } from "pv/core/heritability.js";
import { chart, ROW_BAR } from "pv/ui/chart.js";
import { remark } from "pv/ui/dom.js";
import { plainLabel } from "pv/ui/plotly.js";
import { HERITABILITY_AXIS, heritabilityBars } from "pv/views/heritability.js";
import { columnId } from "pv/views/shared.js";

/**
 * @import { SelectMode } from "pv/core/masks.js"
 * @import { Store } from "pv/store.js"
 * @import { Detail } from "pv/views/details/view.js"
 */

const CALLS = [
  { stability: "stable", name: "stable", color: ACCENT },
  { stability: "fleeting", name: "fleeting", color: WARM },
  { stability: null, name: "called neither", color: MISSING },
];

/** @param {Store} store */
const statesOf = ({ payload, state }) => payload.table("states").filter((row) => columnId(row) === state.colour);

/** @type {Detail} */
export const stateStability = {
  id: "stability",
  title: "Stability",
  help: "stability",
  subject: "colour",
  applies: (store) => statesOf(store).some(hasHeritability),
  async build(store, until) {
    const states = statesOf(store);
    const rows = states.filter(hasHeritability).sort((first, second) => second.heritability - first.heritability);
    const [variable, plot] = [await store.load(store.state.colour), chart(until)];
    const traces = CALLS.map(({ stability, name, color }) => {
      const own = rows.filter((row) => row.stability === stability);
      return {
        type: "bar",
        orientation: "h",
        name,
        ...heritabilityBars(own),
        y: own.map((row) => rows.indexOf(row)),
        width: ROW_BAR,
        hovertext: own.map((row) =>
          plainLabel(`${row.state}, ${counted(row.n_cells, "cell")}: ${heritabilityText(row)}, ${name}`),
        ),
        marker: { color },
      };
    });
    /** @param {number} row @param {SelectMode} mode */
    function onClick(row, mode) {
      const level = variable.levels.indexOf(rows[row].state);
      store.selectWhere((cell) => variable.values[cell] === level, mode);
    }
    await plot.show({
      traces,
      // A fleeting state's bar is too short to show its colour.
      rows: rows.map(({ state, stability }) => (stability === "fleeting" ? `${state} (fleeting)` : state)),
      ...HERITABILITY_AXIS,
      heading: `States of ${variable.name}`,
      layout: { barmode: "overlay", showlegend: true },
      onClick,
    });
    const unmeasured = states.filter((row) => !hasHeritability(row)).map((row) => row.state);
    const below = unmeasured.length > 0 && remark(`Too rare, or too common, to measure: ${someOf(unmeasured)}.`);
    return { ...plot, below };
  },
};
