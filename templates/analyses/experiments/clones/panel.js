/** The Clones tab: the states in each clone, and the pairs of states that share clones. */

import { BLUES } from "pv/core/colours.js";
import { counted, fixed, number } from "pv/core/format.js";
import { levelCounts } from "pv/core/stats.js";
import { idOf, partsOf } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { dropdown, field, fill, h, helpOn, remark } from "pv/ui/dom.js";
import { heatmap } from "pv/ui/heatmap.js";
import { fdrColumn, nameColumn, numberColumn, pairTable } from "pv/views/shared.js";

/**
 * @import { Tree } from "pv/core/tree.js"
 * @import { Variable } from "pv/core/variables.js"
 * @import { Store } from "pv/store.js"
 * @import { Panel } from "pv/views/panels/load.js"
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

/** The columns by which a clone's cells can be counted, those that were tested first. @param {Store} store */
function labelsOf({ payload }) {
  const tested = new Set(payload.table("clone_sharing").map(({ variable }) => variable));
  const legible = [...payload.columns].filter(
    ([, { levels, circular }]) => !circular && levels.length > 1 && levels.length <= MOST_STATES,
  );
  const names = legible.map(([name]) => name);
  return [...names.filter((name) => tested.has(name)), ...names.filter((name) => !tested.has(name))];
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
  store.watch(["lineageVariable"], async ({ lineageVariable }, isStale) => {
    const name = labels.includes(lineageVariable) ? lineageVariable : labels[0];
    const variable = await store.load(idOf("column", name));
    if (isStale()) return;
    shown.abort();
    shown = new AbortController();
    menu.show(
      labels.map((value) => ({ value, label: value })),
      name,
    );
    fill(content, statesOfClones(store, variable), sharedClones(store, name, shown.signal));
  });
  return [h("div", { class: "card form" }, field("States of", menu.element)), content];
}

/** Those of two cells or more, the largest first. @param {Store} store @param {Variable} variable */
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
  const which =
    drawn.length < all.length ? `the ${drawn.length} largest of ${counted(all.length, "clone")}` : "the clones";
  return block(
    "States in each clone",
    { ...plot, csv },
    {
      below: [remark(`Rows are ${which}, by their commonest state. A click selects one.`)],
      grow: `2 0 ${Math.min(drawn.length * 18, MOST_DRAWN) + 150}px`,
    },
  );
}

/** @param {Store} store @param {string} name @param {AbortSignal} until */
function sharedClones(store, name, until) {
  const rows = store.payload.table("clone_sharing").filter((row) => row.variable === name && row.n_clones > 0);
  if (!rows.length) return undefined;
  const columns = [
    nameColumn("first", "State"),
    nameColumn("second", "And"),
    numberColumn("n_clones", "Clones", "sharing", number, 52),
    numberColumn("ratio", "Ratio", "sharing"),
    fdrColumn(store.payload.settings.fdr),
  ];
  const table = pairTable(store, name, { label: `clones shared in ${name}`, rows, columns }, until);
  return block("States that share clones", table, { help: helpOn("sharing"), grow: "1 0 150px" });
}
