import { BLUES, DIVERGING } from "pv/core/colours.js";
import { fixed, number, pValue, twoDecimals } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { button, choicesOf, dropdown, field, fill, h, helpOn, remark, segmented } from "pv/ui/dom.js";
import { heatmap } from "pv/ui/heatmap.js";
import { Table } from "pv/ui/table.js";
import { nameColumn, numberColumn } from "pv/views/shared.js";
import { cutSlider } from "pv/views/tree/controls.js";

/**
 * @import { Row } from "pv/core/payload.js"
 * @import { Store } from "pv/store.js"
 * @import { TableColumn } from "pv/ui/table.js"
 */

const PARTS = {
  transitions: "Transitions",
  coupling: "Coupling",
  expansions: "Expansions",
  coinheritance: "Co-inheritance",
};
const oneDecimal = fixed(1);

/** @param {Store} store */
export function lineagePanel(store) {
  const { payload } = store;
  const variables = [...new Set(payload.table("transitions").map((row) => row.variable))];
  const filled = {
    transitions: variables.length,
    coupling: variables.length,
    expansions: 1,
    coinheritance: payload.table("phylogenetic_correlation").length,
  };
  const parts = choicesOf(PARTS).filter(({ value }) => Reflect.get(filled, value));
  const part = segmented("Lineage analysis", parts, (lineage) => store.set({ lineage }));
  const variable = dropdown("Of the states of", (name) => {
    store.set({ lineageVariable: name });
    store.colourBy(idOf("column", name));
  });
  const show = button("Show on the tree", () => store.colourBy(idOf("column", variable.element.value)));
  const [chooser, content] = [
    h("div", { class: "field" }, h("span", {}, "States of"), h("span", { class: "line" }, variable.element, show)),
    h("div", { class: "stack" }),
  ];
  let shown = new AbortController();

  store.watch(["lineage", "lineageVariable"], (state) => {
    if (!parts.some(({ value }) => value === state.lineage)) return store.set({ lineage: parts[0].value });
    const name = variables.includes(state.lineageVariable) ? state.lineageVariable : variables[0];
    const ofVariable = (/** @type {string} */ table) => payload.table(table).filter((row) => row.variable === name);
    shown.abort();
    shown = new AbortController();
    part.show(state.lineage);
    variable.show(
      variables.map((value) => ({ value, label: value })),
      name,
    );
    chooser.hidden = !["transitions", "coupling"].includes(state.lineage);
    if (state.lineage === "transitions") fill(content, ...transitions(store, name, ofVariable("transitions")));
    else if (state.lineage === "coupling") fill(content, ...coupling(store, name, ofVariable("coupling")));
    else fill(content, ...(state.lineage === "expansions" ? expansions(store, shown.signal) : [coinheritance(store)]));
  });
  return [h("div", { class: "card form" }, part.element, chooser), content];
}

/** A table that lists a square matrix row by row. @param {Row[]} rows @param {string} key */
function square(rows, key) {
  const size = Math.round(Math.sqrt(rows.length));
  const names = rows.slice(0, size).map((row) => row[key]);
  return {
    rows: names,
    columns: names,
    at: (/** @type {number} */ row, /** @type {number} */ column) => rows[row * size + column],
  };
}

/** A table of pairs of states; a click selects the cells of both. @param {Store} store @param {string} name @param {TableColumn[]} columns @param {Row[]} rows */
function pairTable(store, name, columns, rows) {
  const id = idOf("column", name);
  /** @param {Row} row */
  async function select(row) {
    store.colourBy(id);
    if (!store.has(id)) return;
    const { values, levels } = await store.load(id);
    const codes = columns.slice(0, 2).map(({ key }) => levels.indexOf(row[key]));
    store.selectWhere((cell) => codes.includes(values[cell]));
  }
  const table = new Table({
    label: "pairs of states",
    columns,
    rowHeight: 28,
    onPick: (row) => store.track(select(row)),
  });
  table.show(rows);
  return table;
}

/** @param {number} nStates */
const matrixRoom = (nStates) => `0 1 ${Math.min(nStates * 30 + 130, 500)}px`;

/** @param {Store} store @param {string} name @param {Row[]} rows */
function transitions(store, name, rows) {
  const matrix = square(rows, "to");
  const routes = rows
    .filter((row) => row.from !== row.to && row.count > 0)
    .sort((first, second) => second.count - first.count);
  const plot = heatmap({
    ...matrix,
    value: (from, to) => (from === to ? Number.NaN : matrix.at(from, to).count),
    print: (count) => (count >= 0.05 ? (count < 10 ? oneDecimal(count) : number(Math.round(count))) : ""),
    scale: { colours: BLUES, low: 0, high: Math.ceil(routes[0]?.count ?? 1), title: "changes from row to column" },
    describe: (from, to) => [
      `${matrix.rows[from]} → ${matrix.rows[to]}`,
      `${oneDecimal(matrix.at(from, to).count)} branches`,
    ],
  });
  const table = pairTable(
    store,
    name,
    [
      nameColumn("from", "From"),
      nameColumn("to", "To"),
      numberColumn("count", "Changes", "transitions", oneDecimal, 66),
    ],
    routes,
  );
  return [
    block("Transitions, inferred by parsimony", plot, {
      help: helpOn("transitions"),
      grow: matrixRoom(matrix.rows.length),
    }),
    block("Routes", table, { grow: "1 0 125px" }),
  ];
}

/** @param {Store} store @param {string} name @param {Row[]} rows */
function coupling(store, name, rows) {
  const matrix = square(rows, "second");
  const pairs = rows
    .filter((row) => row.first < row.second && row.z !== null)
    .sort((first, second) => first.z - second.z);
  const limit = Math.max(Math.ceil(Math.abs(pairs[Math.floor(pairs.length / 50)]?.z ?? 0)), 3);
  const plot = heatmap({
    ...matrix,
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
    [nameColumn("first", "State"), nameColumn("second", "And"), numberColumn("z", "z", "coupling", oneDecimal)],
    pairs,
  );
  return [
    block("Coupling", plot, { help: helpOn("coupling"), grow: matrixRoom(matrix.rows.length) }),
    block("Closest kin first", table, { grow: "1 0 125px" }),
  ];
}

/** A table of clades; a click selects one. @param {Store} store @param {string} label @param {TableColumn[]} columns @param {AbortSignal} until */
export function cladeTable(store, label, columns, until) {
  const compare = (/** @type {number} */ node) =>
    button("Compare", () => store.compareWithSisters(node), {
      class: "badge",
      title: "Compare this clade with its sisters",
    });
  const action = store.catalog.genes.packs.length
    ? [{ key: "node", title: "", width: 76, unsortable: true, format: compare }]
    : [];
  const table = new Table({
    label,
    columns: [...columns, ...action],
    onPick: (row) => store.selectClade(row.node),
    status: (row) => ({ current: row.node === store.state.clade }),
    empty: "No clade is large enough.",
  });
  store.watch(["clade"], () => table.refresh(), until);
  return table;
}

/** @param {Store} store @param {AbortSignal} until */
function expansions(store, until) {
  const { payload, catalog } = store;
  const columns = [
    { key: "rank", title: "Clade", format: (/** @type {number} */ rank) => h("span", { class: "mark" }, String(rank)) },
    numberColumn("n_cells", "Cells", "expansion", number, 56),
    numberColumn("n_sister_cells", "Sisters' cells", "expansion", number, 90),
    numberColumn("p_value", "p", "expansion", pValue, 56),
  ];
  const table = cladeTable(store, "candidate expansions", columns, until);
  table.show(payload.table("expansions"));
  const fitness = payload.columnsOf("fitness").map((name) => idOf("column", name));
  const meaning = payload.facts.unresolved
    ? `On this tree the index mostly reflects the size of a cell's polytomy (ρ = ${twoDecimals(payload.facts.polytomy_correlation)}), so it says little about growth.`
    : "High where the tree around a cell branches densely, as it does in fast-growing lineages.";
  const caution =
    "These are candidates, ranked by size against their sisters. Trees that grew without selection have such clades too, above all where they are unresolved, so none is called significant.";
  const form = (/** @type {HTMLElement[]} */ children) => ({ element: h("div", { class: "form" }, ...children) });
  return [
    block("Candidate expansions", table, { help: helpOn("expansion"), below: [remark(caution)] }),
    ...fitness.map((id) =>
      block(
        "Local branching index",
        form([remark(meaning), button(`Colour by ${catalog.nameOf(id)}`, () => store.colourBy(id))]),
        { help: helpOn("fitness"), grow: "none" },
      ),
    ),
    block("Clusters by depth", form([field("Cut the tree", cutSlider(store, until))]), { grow: "none" }),
  ];
}

/** @param {Store} store */
function coinheritance(store) {
  const matrix = square(store.payload.table("phylogenetic_correlation"), "other_variable");
  const value = (/** @type {number} */ row, /** @type {number} */ column) =>
    matrix.at(row, column).correlation ?? Number.NaN;
  const limit = Math.ceil(10 * Math.max(...matrix.rows.map((_, row) => Math.abs(value(row, row)) || 0), 0.1)) / 10;
  const plot = heatmap({
    ...matrix,
    value,
    print: twoDecimals,
    scale: { colours: DIVERGING, low: -limit, high: limit, title: "phylogenetic correlation" },
    describe: (row, column) => [
      `${matrix.rows[row]} and ${matrix.rows[column]}`,
      `${row === column ? "Moran's I" : "correlation"} ${twoDecimals(value(row, column))}`,
    ],
    onClick: (row) => store.colourBy(idOf(matrix.at(row, 0).kind, matrix.rows[row])),
  });
  const csv = () => [
    ["", ...matrix.rows],
    ...matrix.rows.map((name, row) => [name, ...matrix.rows.map((_, column) => value(row, column))]),
  ];
  return block("Co-inheritance", { ...plot, csv }, { below: [remark(helpOn("coinheritance") ?? "")] });
}
