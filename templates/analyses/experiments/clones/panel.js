/** Shows the clones, the states in each, and the pairs of states that share clones. */

import { BLUES } from "pv/core/colours.js";
import { counted, fixed, number } from "pv/core/format.js";
import { freeName } from "pv/core/kept.js";
import { levelCounts } from "pv/core/stats.js";
import { idOf, partsOf, SELECTIONS } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { button, dropdown, field, fill, h, helpOn } from "pv/ui/dom.js";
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
    fill(content, variable && statesOfClones(store, variable), sharedClones(store, name, shown.signal));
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

/** @param {Store} store @param {string} name @param {AbortSignal} until */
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
        { key: "n_clones", title: "Clones", term: "sharing", as: "count" },
        { key: "ratio", title: "Ratio", term: "sharing", as: "decimal" },
        "fdr",
      ],
      onPick: (row) => store.track(selectShared(store, name, [row.first, row.second])),
    },
    until,
  );
  return block("States that share clones", table, { help: helpOn("sharing"), grow: "1 0 150px" });
}

/** Select the cells of two states, but only in the clones that have both. @param {Store} store @param {string} name the column of the states @param {string[]} states */
async function selectShared(store, name, states) {
  const [id, tree] = [idOf("column", name), /** @type {Tree} */ (store.catalog.tree)];
  store.colourBy(id);
  if (!store.has(id)) return;
  const variable = await store.load(id);
  const codes = states.map((state) => variable.levels.indexOf(state));
  const isInSharedClone = new Uint8Array(store.catalog.nCells);
  for (const { node, counts } of countedClones(store, variable))
    if (codes.every((code) => counts[code] > 0)) isInSharedClone.fill(1, ...tree.clade(node));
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

/** @type {Detail} */
const cloneList = {
  id: "clone_list",
  title: "Clones",
  keys: ["lineageVariable"],
  async build(store, until) {
    const states = (await loadStates(store)) ?? { values: new Float32Array(), levels: [] };
    const rows = countedClones(store, states).map(({ name, size, commonest, purity, node }) => ({
      clone: name,
      n_cells: size,
      commonest_state: purity > 0 ? states.levels[commonest] : null,
      share: purity > 0 ? purity : null,
      node,
    }));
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
          {
            key: "commonest_state",
            title: "Top state",
            help: "Its commonest state; in a tie, the first.",
            optional: true,
          },
          {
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
