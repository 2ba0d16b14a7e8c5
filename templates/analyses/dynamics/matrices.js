/** The lineage analyses that are square matrices. */

import { idOfKind } from "pv/analyses/dynamics/details.js";
import { countText, routeDiagram } from "pv/analyses/dynamics/routes.js";
import { BLUES, DIVERGING } from "pv/core/colours.js";
import { fixed, number, pValue, twoDecimals } from "pv/core/format.js";
import { block } from "pv/ui/block.js";
import { helpOn, remark } from "pv/ui/dom.js";
import { heatmap } from "pv/ui/heatmap.js";
import { fdrColumn, nameColumn, numberColumn, pairTable, selectStates } from "pv/views/shared.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Store } from "pv/store.js"
 */

export const MATRIX_TITLE = "Transitions, inferred by parsimony";
const oneDecimal = fixed(1);

/** A table that lists a square matrix row by row. @template Row @param {Row[]} rows @param {(row: Row) => string} columnOf */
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
    heading: `${name}, inferred by parsimony`,
    value: (from, to) => (from === to ? Number.NaN : matrix.at(from, to).count),
    print: (count) => (count >= 0.05 ? countText(count) : ""),
    scale: { colours: BLUES, low: 0, high: Math.ceil(most), title: "changes from row to column" },
    describe: (from, to) => [
      `${matrix.rows[from]} → ${matrix.rows[to]}`,
      `${oneDecimal(matrix.at(from, to).count)} branches`,
    ],
  });
  const table = pairTable(
    store,
    name,
    {
      label: `routes of ${name}`,
      rows: pairs,
      columns: [
        nameColumn("from", "Between"),
        nameColumn("to", "And"),
        numberColumn("count", "Changes", "transitions", oneDecimal, 60),
        numberColumn("expected", "By chance", "routes", oneDecimal, 68),
        fdrColumn(store.payload.settings.fdr),
      ],
    },
    until,
  );
  const select = (/** @type {string[]} */ states) => store.track(selectStates(store, name, states));
  return [
    routeDiagram(store, name, { oneWay: rows, bothWays: pairs }, select),
    block(MATRIX_TITLE, plot, {
      help: helpOn("transitions"),
      below: [remark("The direction of a change follows the states’ abundance, and is often wrong.")],
      grow: matrixRoom(matrix.rows.length),
    }),
    block("Routes", table, { controls: [table.filterIfLong()], help: helpOn("routes"), grow: "1 0 125px" }),
  ];
}

/** @param {Store} store @param {string} name @param {AbortSignal} until */
export function coupling(store, name, until) {
  const rows = store.payload.table("coupling").filter((row) => row.variable === name);
  const matrix = square(rows, (row) => row.second);
  const pairs = rows
    .filter((row) => row.first < row.second && row.z !== null)
    .sort((first, second) => first.z - second.z);
  const limit = Math.max(Math.ceil(Math.abs(pairs[Math.floor(pairs.length / 50)]?.z ?? 0)), 3);
  const plot = heatmap({
    ...matrix,
    heading: name,
    value: (first, second) => matrix.at(first, second).z ?? Number.NaN,
    print: oneDecimal,
    scale: { colours: DIVERGING.toReversed(), low: -limit, high: limit, title: "distance z (red: close kin)" },
    describe: (first, second) => [
      `${matrix.rows[first]} and ${matrix.rows[second]}`,
      `mean distance ${number(matrix.at(first, second).distance)}`,
      `z ${oneDecimal(matrix.at(first, second).z)}`,
    ],
  });
  const table = pairTable(
    store,
    name,
    {
      label: `kin of ${name}`,
      rows: pairs,
      columns: [
        nameColumn("first", "State"),
        nameColumn("second", "And"),
        numberColumn("z", "z", "coupling", oneDecimal),
      ],
    },
    until,
  );
  return [
    block("Coupling", plot, { help: helpOn("coupling"), grow: matrixRoom(matrix.rows.length) }),
    block("Closest kin first", table, {
      controls: [table.filterIfLong()],
      below: [remark("This is no test: drift alone can give a z far from 0.")],
      grow: "1 0 125px",
    }),
  ];
}

/** @param {Store} store */
export function coinheritance(store) {
  const matrix = square(store.payload.table("phylogenetic_correlation"), (row) => row.other_variable);
  const value = (/** @type {number} */ row, /** @type {number} */ column) =>
    matrix.at(row, column).correlation ?? Number.NaN;
  const limit = Math.ceil(10 * Math.max(...matrix.rows.map((_, row) => Math.abs(value(row, row)) || 0), 0.1)) / 10;
  const plot = heatmap({
    ...matrix,
    value,
    print: twoDecimals,
    isMarked: (row, column) => (matrix.at(row, column).fdr ?? 1) < store.payload.settings.fdr,
    scale: { colours: DIVERGING, low: -limit, high: limit, title: "Dots: beyond drift. Phylogenetic correlation" },
    describe: (row, column) => [
      `${matrix.rows[row]} and ${matrix.rows[column]}`,
      `${row === column ? "Moran's I" : "correlation"} ${twoDecimals(value(row, column))}`,
      ...(matrix.at(row, column).fdr === null
        ? []
        : [`kin r ${twoDecimals(matrix.at(row, column).r_kin)}, FDR ${pValue(matrix.at(row, column).fdr)}`]),
    ],
    onClick: (row) => store.colourBy(idOfKind(matrix.at(row, 0).kind, matrix.rows[row])),
  });
  const csv = () => [
    ["", ...matrix.rows],
    ...matrix.rows.map((name, row) => [name, ...matrix.rows.map((_, column) => value(row, column))]),
  ];
  return block("Co-inheritance", { ...plot, csv }, { below: [remark(helpOn("coinheritance") ?? "")] });
}
