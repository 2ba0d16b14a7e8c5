/** Draws how often sisters share each state of a label, beside how often they would by chance. */

import { ACCENT, INK } from "pv/core/colours.js";
import { subjectOf } from "pv/core/detail_choice.js";
import { counted, percent } from "pv/core/format.js";
import { hasHeritability, heritabilityText } from "pv/core/heritability.js";
import { isBarcoded } from "pv/core/view_state.js";
import { chart, ROW_BAR } from "pv/ui/chart.js";
import { h } from "pv/ui/dom.js";
import { plainLabel } from "pv/ui/plotly.js";
import { columnId } from "pv/views/shared.js";

/**
 * @import { SelectMode } from "pv/core/masks.js"
 * @import { Rows } from "pv/declared.js"
 * @import { Store } from "pv/store.js"
 * @import { Detail } from "pv/views/details/view.js"
 */

const KEY = {
  title: "",
  entries: [
    { colour: ACCENT, label: "observed" },
    { colour: INK, label: "tick: by chance" },
  ],
};

/** @param {Store} store */
const statesOf = ({ payload, state }) =>
  payload.table("states").filter((row) => columnId(row) === subjectOf(state, "colour") && row.relatives_alike !== null);

/** @param {Rows["states"]} row */
const describe = (row) =>
  `${row.state}, ${counted(row.n_cells, "cell")}: ${percent(row.relatives_alike)} against ${percent(row.by_chance)}` +
  (hasHeritability(row) ? `; heritability ${heritabilityText(row)}` : "");

/** Return the word for the cells that a cell is compared with. @param {Store} store */
const relativesIn = ({ catalog }) => (!catalog.tree ? "neighbours" : isBarcoded(catalog) ? "relatives" : "sisters");

/** @type {Detail} */
const sistersAlike = {
  id: "stability",
  title: "Relatives alike",
  help: "stability",
  subject: "colour",
  fromTables: true,
  applies: (store) => statesOf(store).length > 0,
  async build(store, until) {
    const rows = statesOf(store).sort((first, second) => second.n_cells - first.n_cells);
    const [id, plot] = [columnId(rows[0]), chart(until)];
    const places = { y: rows.map((_, place) => place), hovertext: rows.map((row) => plainLabel(describe(row))) };
    const observed = {
      type: "bar",
      orientation: "h",
      name: "observed",
      x: rows.map((row) => 100 * row.relatives_alike),
      width: ROW_BAR,
      marker: { color: ACCENT },
    };
    const byChance = {
      type: "scatter",
      mode: "markers",
      name: "by chance",
      x: rows.map((row) => 100 * row.by_chance),
      marker: { symbol: "line-ns", size: 12, line: { color: INK, width: 2 } },
    };
    /** @param {number} row @param {SelectMode} mode */
    async function select(row, mode) {
      const variable = await store.load(id);
      const level = variable.levels.indexOf(rows[row].state);
      store.selectWhere((cell) => variable.values[cell] === level, mode);
    }
    await plot.show({
      traces: [observed, byChance].map((trace) => ({ ...trace, ...places, showlegend: false })),
      rows: rows.map(({ state }) => state),
      xTitle: `${relativesIn(store)} in the same state (%)`,
      xRange: [0, 100],
      heading: `States of ${store.catalog.nameOf(id)}`,
      legends: [KEY],
      onClick: (row, mode) => store.track(select(row, mode)),
    });
    // Inside a narrow chart, the key would wrap over the title of the axis.
    return { ...plot, controls: [h("span", { class: "faint" }, "Bars: observed. Ticks: by chance.")] };
  },
};

/** @type {import("pv/views/panels/load.js").Details} */
export const details = { metadata: [sistersAlike] };
