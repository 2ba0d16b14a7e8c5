/** Shows how often sisters share each state of a label, beside chance, and how often the tree leads into and out of it. */

import { ACCENT, INK } from "pv/core/colours.js";
import { subjectOf } from "pv/core/detail_choice.js";
import { counted, fixed, percent, twoDecimals } from "pv/core/format.js";
import { hasHeritability, heritabilityText } from "pv/core/heritability.js";
import { isBarcoded } from "pv/core/view_state.js";
import { chart, ROW_BAR } from "pv/ui/chart.js";
import { h, helpOn, remark } from "pv/ui/dom.js";
import { plainLabel } from "pv/ui/plotly.js";
import { columnId, selectStates } from "pv/views/shared.js";
import { dataTable } from "pv/views/table_view.js";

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

/** Return the sentence on a label's rate of change and diversity, if it has a rate. @param {Store} store @param {string} name */
function rateRemark({ payload }, name) {
  const row = payload.table("plasticity").find(({ variable }) => variable === name);
  if (row?.change_rate == null) return undefined;
  const [rate, shuffled, diversity] = [row.change_rate, row.shuffled_rate, row.diversity].map(twoDecimals);
  const text = `Rate of change ${rate} per cell, against ${shuffled} if shuffled. Diversity ${diversity}.`;
  return Object.assign(remark(text), { title: helpOn("change_rate") });
}

/** Return the rows of the coloured label's states, the largest first. @param {Store} store */
const everyStateOf = ({ payload, state }) =>
  payload
    .table("states")
    .filter((row) => columnId(row) === subjectOf(state, "colour"))
    .sort((first, second) => second.n_cells - first.n_cells);

/** @type {Detail} */
const stateTable = {
  id: "states",
  title: "States",
  subject: "colour",
  fromTables: true,
  applies: (store) => statesOf(store).length > 0,
  build(store, until) {
    const rows = everyStateOf(store);
    const name = rows[0].variable;
    const moves = { term: "arrivals", optional: true, format: fixed(0) };
    const table = dataTable(
      store,
      {
        id: `states of ${name}`,
        label: "states",
        rows,
        columns: [
          { key: "state", title: "State" },
          { key: "n_cells", title: "Cells", help: "The number of cells in this state.", as: "count", width: 46 },
          { key: "relatives_alike", title: "Alike", as: "percent", term: "stability" },
          { key: "by_chance", title: "Chance", as: "percent", term: "stability", width: 50 },
          { key: "arrivals", title: "Arrivals", width: 54, ...moves },
          { key: "departures", title: "Departures", width: 70, ...moves },
          { key: "fdr", optional: true },
        ],
        onPick: (row) => store.track(selectStates(store, name, [row.state])),
        rowHeight: 28,
      },
      until,
    );
    return Object.assign(table, { below: rateRemark(store, name) });
  },
};

/** @type {import("pv/views/panels/load.js").Details} */
export const details = { metadata: [sistersAlike, stateTable], lineage: [stateTable] };
