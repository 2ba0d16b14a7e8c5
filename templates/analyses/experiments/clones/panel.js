/** Shows the clones, the states that they hold and favour, and the pairs of states that share clones. */

import { BLUES } from "pv/core/colours.js";
import { counted, fixed, number } from "pv/core/format.js";
import { freeName } from "pv/core/kept.js";
import { levelCounts } from "pv/core/stats.js";
import { idOf, partsOf, SELECTIONS } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { button, dropdown, field, fill, h, helpOn, remark, wrappable } from "pv/ui/dom.js";
import { heatmap } from "pv/ui/heatmap.js";
import { columnName } from "pv/views/shared.js";
import { dataTable } from "pv/views/table_view.js";

/**
 * @import { Tree } from "pv/core/tree.js"
 * @import { Variable } from "pv/core/variables.js"
 * @import { Store } from "pv/store.js"
 * @import { Detail } from "pv/views/details/view.js"
 * @import { Details, Panel } from "pv/views/panels/load.js"
 */

const [MOST_NAMED, MOST_DRAWN, MOST_STATES] = [24, 200, 50];
const NARROW = "(max-width: 430px)";

/** @type {Panel} */
export const panel = {
  id: "clones",
  title: "Clones",
  tab: "Lineage",
  rank: 30,
  drawsOn: ["column"],
  applies: (store) => labelsOf(store).length > 0,
  build: clonesPanel,
  figures: {
    clones: {
      accepts: (store, id) => labelsOf(store).some((name) => idOf("column", name) === id),
      view: ([id]) => (id ? { lineageVariable: partsOf(id).name } : {}),
    },
  },
};

/** Return the columns by which a clone's cells can be counted, those that were tested first. @param {Store} store */
function labelsOf({ payload }) {
  const tested = new Set(payload.table("clone_sharing").map(({ variable }) => variable));
  const legible = [...payload.columns].filter(
    ([, { levels, circular }]) => !circular && levels.length > 1 && levels.length <= MOST_STATES,
  );
  const names = legible.map(([name]) => name);
  return [...names.filter((name) => tested.has(name)), ...names.filter((name) => !tested.has(name))];
}

/** Return the name of the column whose states are counted. @param {Store} store */
function chosenLabel(store) {
  const labels = labelsOf(store);
  return labels.includes(store.state.lineageVariable) ? store.state.lineageVariable : labels[0];
}

/** Load the column whose states are counted, unless the report lacks its values. @param {Store} store */
async function loadStates(store) {
  const id = idOf("column", chosenLabel(store));
  return store.has(id) ? store.load(id) : undefined;
}

/** @param {Store} store */
function clonesPanel(store) {
  const labels = labelsOf(store);
  const menu = dropdown("States in clones", (name) => {
    store.set({ lineageVariable: name });
    store.colourBy(idOf("column", name));
  });
  const content = h("div", { class: "stack" });
  let shown = new AbortController();
  store.watch(["lineageVariable", "reach"], async (_, isStale) => {
    const [name, variable] = [chosenLabel(store), await loadStates(store)];
    if (isStale()) return;
    shown.abort();
    shown = new AbortController();
    menu.show(
      labels.map((value) => ({ value, label: columnName(store, value) })),
      name,
    );
    fill(
      content,
      favouredStates(store, name, shown.signal),
      sharedClones(store, name, shown.signal),
      variable && statesOfClones(store, variable),
    );
  });
  return [h("div", { class: "card form" }, field("States of", menu.element)), content];
}

/** Return the clones of two cells or more, the largest first, with their cells counted by state. @param {Store} store @param {Pick<Variable, "values" | "levels">} variable */
function countedClones({ catalog, payload }, { values, levels }) {
  const tree = /** @type {Tree} */ (catalog.tree);
  const names = new Map(payload.table("clone_sizes").map(({ node, clone }) => [node, clone]));
  const nodes = tree.children(0).filter((node) => tree.leafCount[node] > 1);
  return nodes.reverse().map((node, place) => {
    const counts = [...levelCounts(values.subarray(...tree.clade(node)), levels.length)];
    const [size, most] = [tree.leafCount[node], Math.max(...counts)];
    const name = names.get(node) ?? String(place + 1);
    return { node, name, size, counts, commonest: counts.indexOf(most), purity: most / size };
  });
}

/** @param {Store} store @param {Variable} variable */
function statesOfClones(store, variable) {
  const [all, { levels }] = [countedClones(store, variable), variable];
  const drawn = all.slice(0, MOST_DRAWN).sort((a, b) => a.commonest - b.commonest || b.purity - a.purity);
  const plot = heatmap({
    heading: `${variable.name} in each clone`,
    rows: drawn.map(({ name }) => name),
    columns: levels,
    thinRows: drawn.length > MOST_NAMED,
    value: (clone, level) => (100 * drawn[clone].counts[level]) / drawn[clone].size,
    print: (share) => (share ? fixed(0)(share) : ""),
    scale: { colours: BLUES, low: 0, high: 100, title: "% of the clone’s cells" },
    describe: (clone, level) => [
      `Clone ${drawn[clone].name}`,
      `${levels[level]}: ${number(drawn[clone].counts[level])} of ${counted(drawn[clone].size, "cell")}`,
    ],
    onClick: (clone) => store.selectClade(drawn[clone].node),
  });
  const csv = () => [["clone", ...levels], ...all.map(({ name, counts }) => [name, ...counts])];
  const toList = h(
    "a",
    { href: "#", "data-view": JSON.stringify({ panel: "clones", detail: cloneList.id }) },
    "Find a clone",
  );
  const which =
    drawn.length < all.length ? `the ${drawn.length} largest of ${counted(all.length, "clone")}` : "the clones";
  return block(
    "States in each clone",
    { ...plot, csv },
    {
      below: [
        h("p", { class: "remark" }, `Rows are ${which}, by their commonest state. A click selects one. `, toList),
      ],
      grow: `2 0 ${Math.min(drawn.length * 18, MOST_DRAWN) + 130}px`,
    },
  );
}

/** Return a row for each state that a clone favours, the clearest first. @param {Store} store @param {string} name the column of the states */
const favoursIn = ({ payload }, name) =>
  payload
    .table("clone_states")
    .filter((row) => row.variable === name)
    .sort((first, second) => first.fdr - second.fdr);

/** Return the table of each state's test over all clones, which only barcodes have. @param {Store} store @param {string} name @param {AbortSignal} until */
function favouredStates(store, name, until) {
  const states = store.payload.table("states").filter((row) => row.variable === name);
  if (states.every(({ fdr }) => fdr === null)) return undefined;
  const favours = favoursIn(store, name);
  const clonesOf = (/** @type {string} */ state) => favours.flatMap((row) => (row.state === state ? [row.node] : []));
  const rows = states.map(({ state, n_cells, relatives_alike, by_chance, p_value, fdr }) => {
    return { state, n_cells, relatives_alike, by_chance, p_value, fdr, n_clones_favouring: clonesOf(state).length };
  });
  const passes = (/** @type {(typeof rows)[0]} */ { fdr }) => Number(fdr !== null && fdr < store.payload.settings.fdr);
  const excess = (/** @type {(typeof rows)[0]} */ row) => row.relatives_alike - row.by_chance;
  rows.sort(
    (first, second) =>
      passes(second) - passes(first) ||
      (passes(first) ? excess(second) - excess(first) : second.n_cells - first.n_cells),
  );
  /** @param {{state: string}} row */
  function select({ state }) {
    const nodes = clonesOf(state);
    const isInClone = cellsOfClones(store, nodes);
    store.colourBy(idOf("column", name));
    store.selectWhere((cell) => isInClone[cell] > 0);
    if (!nodes.length) store.say(`Tested singly, no clone favours ${state}.`);
  }
  const table = dataTable(
    store,
    {
      id: `states favoured in ${name}`,
      label: "states that run in clones",
      rows,
      columns: [
        { key: "state", title: "State" },
        { key: "n_cells", title: "Cells", help: "Its cells that have a relative.", as: "count", width: 48 },
        { key: "relatives_alike", title: "Alike", term: "stability", as: "percent" },
        { key: "by_chance", title: "Chance", term: "stability", as: "percent", width: 52 },
        "fdr",
        { key: "n_clones_favouring", title: "Clones", term: "favoured", as: "count" },
      ],
      onPick: select,
    },
    until,
  );
  const below = [
    remark(
      "Alike: relatives in the same state. Clones: those that favour it by their own test, as small ones seldom do. Click to select.",
    ),
  ];
  return block("States that run in clones", table, { below, grow: "1 0 236px" });
}

/** Return a mask of the cells of the clones with these roots. @param {Store} store @param {number[]} nodes */
function cellsOfClones({ catalog }, nodes) {
  const mask = new Uint8Array(catalog.nCells);
  for (const node of nodes) mask.fill(1, .../** @type {Tree} */ (catalog.tree).clade(node));
  return mask;
}

/** Return the table of the pairs of states that some clone holds. @param {Store} store @param {string} name @param {AbortSignal} until */
function sharedClones(store, name, until) {
  const rows = store.payload.table("clone_sharing").filter((row) => row.variable === name && row.n_clones > 0);
  if (!rows.length) return undefined;
  const table = dataTable(
    store,
    {
      id: `clones shared in ${name}`,
      label: "states that share clones",
      rows,
      columns: [
        { key: "first", title: "State" },
        { key: "second", title: "And" },
        { key: "n_clones", title: "Clones", help: "The clones that hold both states, at any times.", as: "count" },
        { key: "ratio", title: "Ratio", term: "sharing", as: "decimal" },
        "fdr",
      ],
      onPick: (row) => store.track(selectShared(store, name, [row.first, row.second])),
    },
    until,
  );
  const isOlderTest = rows[0].expected === null;
  const below = [
    isOlderTest && remark("These results are from an earlier version, which set each pair against shuffled cells."),
    !isOlderTest &&
      rows.every(({ fdr }) => fdr === null) &&
      remark("No pair could be tested: too few states meet in clones at one time."),
  ];
  return block("States that share clones", table, { help: helpOn("sharing"), below, grow: "1 0 170px" });
}

/** Select the cells of two states, but only in the clones that have both. @param {Store} store @param {string} name the column of the states @param {string[]} states */
async function selectShared(store, name, states) {
  const id = idOf("column", name);
  store.colourBy(id);
  if (!store.has(id)) return;
  const variable = await store.load(id);
  const codes = states.map((state) => variable.levels.indexOf(state));
  const shared = countedClones(store, variable).filter(({ counts }) => codes.every((code) => counts[code] > 0));
  const isInSharedClone = cellsOfClones(
    store,
    shared.map(({ node }) => node),
  );
  store.selectWhere((cell) => isInSharedClone[cell] && codes.includes(variable.values[cell]));
}

/** Give a clone a colour of its own, by keeping it as a selection and colouring by those. @param {Store} store @param {{clone: string, node: number}} row */
function colourClone(store, { clone, node }) {
  const [{ saved }, cells] = [store.state, /** @type {Tree} */ (store.catalog.tree).cladeMask(node)];
  const isKept = saved.some((one) => one.cells.every((inIt, cell) => inIt === cells[cell]));
  if (!isKept) store.keep({ saved: [...saved, { name: freeName(`Clone ${clone}`, saved), cells }] });
  store.select(null);
  store.colourBy(SELECTIONS);
}

/** Return the rows of the list of clones, with the columns of `clone_fates.tsv`. @param {Store} store */
async function listedClones(store) {
  const [label, states] = [chosenLabel(store), (await loadStates(store)) ?? { values: new Float32Array(), levels: [] }];
  const tests = new Map(
    store.payload.table("clone_fates").flatMap((row) => (row.variable === label ? [[row.node, row]] : [])),
  );
  /** @type {Map<number, string[]>} */
  const favoured = new Map();
  for (const { node, state } of favoursIn(store, label)) favoured.set(node, [...(favoured.get(node) ?? []), state]);
  return countedClones(store, states).map(({ name, size, commonest, purity, node }) => ({
    clone: name,
    n_cells: size,
    commonest_state: purity > 0 ? states.levels[commonest] : null,
    share: purity > 0 ? purity : null,
    favoured_states: favoured.get(node)?.join(", ") ?? null,
    fdr: tests.get(node)?.fdr ?? null,
    could_pass: tests.get(node)?.could_pass ?? null,
    node,
  }));
}

/** @type {Detail} */
const cloneList = {
  id: "clone_list",
  title: "Clones",
  keys: ["lineageVariable"],
  async build(store, until) {
    const rows = await listedClones(store);
    const favoured = (/** @type {string | null} */ states, /** @type {(typeof rows)[0]} */ row) =>
      states
        ? wrappable(states)
        : h("span", { class: "faint" }, wrappable(row.could_pass ? "none clearly" : "cannot tell"));
    const colour = (/** @type {unknown} */ _, /** @type {(typeof rows)[0]} */ row) =>
      button("Colour", () => colourClone(store, row), { class: "badge", "aria-label": `Colour clone ${row.clone}` });
    const table = dataTable(
      store,
      {
        label: "clones",
        rows,
        clade: (row) => row.node,
        columns: [
          { key: "clone", title: "Clone" },
          { key: "n_cells", title: "Cells", help: "The number of its cells.", as: "count", width: 44 },
          rows.some((row) => row.could_pass !== null) && {
            key: "favoured_states",
            title: "Favours",
            term: "favoured",
            format: favoured,
          },
          {
            key: "commonest_state",
            title: "Top state",
            help: "Its commonest state; in a tie, the first.",
            optional: true,
          },
          !matchMedia(NARROW).matches && {
            key: "share",
            title: "Share",
            help: "The share of its cells in that state.",
            as: "percent",
            optional: true,
          },
          { title: "", width: 64, format: colour },
        ],
      },
      until,
    );
    table.filter.placeholder = "Find a clone";
    return { ...table, controls: [h("strong", {}, `${counted(rows.length, "clone")} of two cells or more`)] };
  },
};

/** @type {Details} */
export const details = { clones: [cloneList] };
