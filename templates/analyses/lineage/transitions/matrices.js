/** Shows the lineage analyses that are square matrices. */

import { idOfKind } from "pv/analyses/lineage/fitness/details.js";
import { countText, routeDiagram } from "pv/analyses/lineage/transitions/routes.js";
import { BLUES, DIVERGING } from "pv/core/colours.js";
import { fixed, number, pValue, twoDecimals } from "pv/core/format.js";
import { block } from "pv/ui/block.js";
import { helpOn, remark } from "pv/ui/dom.js";
import { heatmap } from "pv/ui/heatmap.js";
import { columnName, selectStates, showVariable } from "pv/views/shared.js";
import { dataTable } from "pv/views/table_view.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Store } from "pv/store.js"
 */

export const MATRIX_TITLE = "Transitions, inferred by parsimony";
export const COUPLING_TITLE = "Coupling";
export const COINHERITANCE_TITLE = "Co-inheritance";
/** A route adds up both directions, so its file must not borrow the headings of the table of one-way changes. */
const ROUTE_HEADINGS = new Map([
  ["from", "between"],
  ["to", "and"],
  ["count", "count_both_ways"],
  ["expected", "expected_both_ways"],
]);
/** The table of routes has room for this many rows, which is as many as a card names. */
const ROUTES_IN_SIGHT = 4;
const oneDecimal = fixed(1);

/** Read as a matrix a table that lists a square matrix row by row. @template Row @param {Row[]} rows @param {(row: Row) => string} columnOf */
function square(rows, columnOf) {
  const size = Math.round(Math.sqrt(rows.length));
  const names = rows.slice(0, size).map(columnOf);
  return {
    rows: names,
    columns: names,
    at: (/** @type {number} */ row, /** @type {number} */ column) => rows[row * size + column],
  };
}

/** @param {number} nStates */
const matrixRoom = (nStates) => `0 1 ${Math.min(nStates * 30 + 130, 500)}px`;

/** @param {Store} store @param {string} name @param {AbortSignal} until */
export function transitions(store, name, until) {
  const rows = store.payload.table("transitions").filter((row) => row.variable === name);
  const matrix = square(rows, (row) => row.to);
  const most = rows.reduce((most, row) => (row.from === row.to ? most : Math.max(most, row.count)), 1);
  /** @type {Rows["transitions"][]} */
  const all = matrix.rows.flatMap((_, first) =>
    matrix.rows.slice(0, first).map((_, second) => ({
      ...matrix.at(second, first),
      count: matrix.at(first, second).count + matrix.at(second, first).count,
    })),
  );
  const pairs = all
    .filter((pair) => pair.count > 0)
    .sort((first, second) => first.p_value - second.p_value || second.count - first.count);
  const plot = heatmap({
    ...matrix,
    heading: `${columnName(store, name)}, inferred by parsimony`,
    value: (from, to) => (from === to ? Number.NaN : matrix.at(from, to).count),
    print: (count) => (count >= 0.05 ? countText(count) : ""),
    scale: { colours: BLUES, low: 0, high: Math.ceil(most), title: "changes from row to column" },
    describe: (from, to) => [
      `${matrix.rows[from]} → ${matrix.rows[to]}`,
      `${oneDecimal(matrix.at(from, to).count)} branches`,
    ],
  });
  const select = (/** @type {string[]} */ states) => store.track(selectStates(store, name, states));
  const table = dataTable(
    store,
    {
      id: `routes of ${name}`,
      label: "routes",
      rows: pairs,
      columns: [
        { key: "from", title: "Between" },
        { key: "to", title: "And" },
        { key: "count", title: "Changes", term: "transitions", width: 60, format: oneDecimal },
        { key: "expected", title: "By chance", term: "routes", width: 68, format: oneDecimal },
        "fdr",
      ],
      onPick: (row) => select([row.from, row.to]),
      rowHeight: 28,
    },
    until,
  );
  const routesHeight = 69 + 28 * Math.min(Math.max(pairs.length, 2), ROUTES_IN_SIGHT);
  const oneWayCsv = () => [
    ["variable", "from", "to", "count"],
    ...rows.map((row) => [name, row.from, row.to, row.count]),
  ];
  function bothWaysCsv() {
    const [headings, ...body] = table.csv();
    return [headings.map((heading) => ROUTE_HEADINGS.get(heading) ?? heading), ...body];
  }
  return [
    routeDiagram(store, name, { oneWay: rows, bothWays: pairs }, select, until),
    block(
      "Routes",
      { ...table, csv: bothWaysCsv },
      { controls: [table.filterIfLong()], help: helpOn("routes"), grow: `1 0 ${routesHeight}px` },
    ),
    block(
      MATRIX_TITLE,
      { ...plot, csv: oneWayCsv },
      {
        help: helpOn("transitions"),
        below: [remark("The direction of a change follows the states’ abundance, and is often wrong.")],
        grow: matrixRoom(matrix.rows.length),
      },
    ),
  ];
}

/** @param {Store} store @param {string} name @param {AbortSignal} until */
export function coupling(store, name, until) {
  const rows = store.payload.table("coupling").filter((row) => row.variable === name);
  if (!rows.length) return [remark(`No coupling was measured for ${columnName(store, name)}.`)];
  const matrix = square(rows, (row) => row.second);
  const pairs = rows
    .filter((row) => row.first < row.second && row.z !== null)
    .sort((first, second) => first.z - second.z);
  const limit = Math.max(Math.ceil(Math.abs(pairs[Math.floor(pairs.length / 50)]?.z ?? 0)), 3);
  const plot = heatmap({
    ...matrix,
    heading: columnName(store, name),
    value: (first, second) => matrix.at(first, second).z ?? Number.NaN,
    print: oneDecimal,
    scale: {
      colours: DIVERGING.toReversed(),
      low: -limit,
      high: limit,
      title: "distance, in SD from shuffled (red: close relatives)",
    },
    describe: (first, second) => [
      `${matrix.rows[first]} and ${matrix.rows[second]}`,
      `mean distance ${number(matrix.at(first, second).distance)}`,
      `${oneDecimal(matrix.at(first, second).z)} SD from shuffled states`,
    ],
  });
  const table = dataTable(
    store,
    {
      id: `kin of ${name}`,
      label: "pairs of states",
      rows: pairs,
      columns: [
        { key: "first", title: "State" },
        { key: "second", title: "And" },
        { key: "z", title: "Distance (SD)", term: "coupling", width: 88, smallestFirst: true, format: oneDecimal },
      ],
      onPick: (row) => store.track(selectStates(store, name, [row.first, row.second])),
      rowHeight: 28,
    },
    until,
  );
  return [
    block(COUPLING_TITLE, plot, { help: helpOn("coupling"), grow: matrixRoom(matrix.rows.length) }),
    block("Closest relatives first", table, {
      controls: [table.filterIfLong()],
      below: [remark("This is no test: drift alone can give a distance many SD from 0.")],
      grow: "1 0 125px",
    }),
  ];
}

/** @param {Store} store */
export function coinheritance(store) {
  const matrix = square(store.payload.table("phylogenetic_correlation"), (row) => row.other_variable);
  const value = (/** @type {number} */ row, /** @type {number} */ column) =>
    matrix.at(row, column).correlation ?? Number.NaN;
  const ids = matrix.rows.map((name, row) => idOfKind(matrix.at(row, 0).kind, name));
  const names = ids.map((id) => store.catalog.nameOf(id));
  const limit = Math.ceil(10 * Math.max(...matrix.rows.map((_, row) => Math.abs(value(row, row)) || 0), 0.1)) / 10;
  // The colour is one statistic and the test is of another, r among relatives, so a dot must not vouch for a sign that it contradicts.
  const passes = (/** @type {Rows["phylogenetic_correlation"]} */ { fdr }) => (fdr ?? 1) < store.payload.settings.fdr;
  const agrees = (/** @type {Rows["phylogenetic_correlation"]} */ { correlation, r_kin }) => correlation * r_kin > 0;
  const hasCrosses = store.payload.table("phylogenetic_correlation").some((row) => passes(row) && !agrees(row));
  const marks = `Dots: beyond drift. ${hasCrosses ? "×: the opposite sign, beyond drift, among close relatives. " : ""}`;
  const plot = heatmap({
    rows: names,
    columns: names,
    value,
    print: twoDecimals,
    isMarked: (row, column) => passes(matrix.at(row, column)),
    markOf: (row, column) => (agrees(matrix.at(row, column)) ? "•" : "×"),
    scale: { colours: DIVERGING, low: -limit, high: limit, title: `${marks}Phylogenetic correlation` },
    describe: (row, column) => [
      `${names[row]} and ${names[column]}`,
      `${row === column ? "Moran's I" : "correlation"} ${twoDecimals(value(row, column))}`,
      ...(matrix.at(row, column).fdr === null
        ? []
        : [`r in relatives ${twoDecimals(matrix.at(row, column).r_kin)}, FDR ${pValue(matrix.at(row, column).fdr)}`]),
    ],
    onClick: (row) => showVariable(store, ids[row]),
  });
  const csv = () => [
    ["", ...matrix.rows],
    ...matrix.rows.map((name, row) => [name, ...matrix.rows.map((_, column) => value(row, column))]),
  ];
  return block(COINHERITANCE_TITLE, { ...plot, csv }, { below: [remark(helpOn("coinheritance") ?? "")] });
}
