/** Defines the details of one gene, one column, one cell, or the selection. */

import { BLUES } from "pv/core/colours.js";
import { isListed, SELECTION_DETAIL, subjectOf } from "pv/core/detail_choice.js";
import { counted, fixed, number, percent, pValue, twoDecimals } from "pv/core/format.js";
import { hasHeritability } from "pv/core/heritability.js";
import { countOf } from "pv/core/masks.js";
import { levelCounts, mean, splitByLevel } from "pv/core/stats.js";
import { approximately, idOf, partsOf, valueText } from "pv/core/variables.js";
import { h, helpOn } from "pv/ui/dom.js";
import { heatmap } from "pv/ui/heatmap.js";
import { sharedText } from "pv/views/heritability.js";
import { rivalSentence } from "pv/views/rivals.js";
import { programName, showVariable } from "pv/views/shared.js";
import { dataTable } from "pv/views/table_view.js";

/**
 * @import { Child } from "pv/ui/dom.js"
 * @import { Column } from "pv/views/columns.js"
 * @import { Variable } from "pv/core/variables.js"
 * @import { Store } from "pv/store.js"
 * @import { Detail } from "pv/views/details/view.js"
 * @typedef {{variable: string, level?: string | null, value?: string, selected?: number, rest?: number}} Row
 */

/** @type {Detail} */
export const geneRecord = {
  id: "gene",
  title: "This gene",
  subject: "colour",
  fromTables: true,
  applies: ({ state, catalog }) =>
    partsOf(subjectOf(state, "colour")).family === "gene" && isListed(catalog, subjectOf(state, "colour")),
  async build(store) {
    const { state, payload, catalog } = store;
    const id = subjectOf(state, "colour");
    const { name } = partsOf(id);
    const [test, changes] = [payload.table("genes").find(({ gene }) => gene === name), payload.table("change_scores")];
    const seen = store.has(id) ? (await catalog.genes.seen(name)).cells.length : undefined;
    const rank = changes.findIndex(({ gene }) => gene === name);
    const verdict = test && test.fdr <= payload.settings.gene_fdr ? "Significant" : "Not significant";
    const untested = payload.tables.has("genes")
      ? "Not tested: it is seen in too few cells, or is constant"
      : "Not tested in this run";
    const lines = /** @type {[string, Child, string][]} */ (
      [
        seen !== undefined && ["Seen in", `${counted(seen, "cell")} (${percent(seen / catalog.nCells)})`, "seen"],
        test && hasHeritability(test) && ["Heritability", sharedText(test), "heritability"],
        [
          catalog.tree ? "On the tree" : "Autocorrelation",
          test ? `${verdict}: c ${twoDecimals(test.c)}, FDR ${pValue(test.fdr)}` : untested,
          "c",
        ],
        test?.c_spatial != null && [
          "In space",
          `c ${twoDecimals(test.c_spatial)}, FDR ${pValue(test.fdr_spatial)}`,
          "spatial",
        ],
        test?.module && ["Program", programName(store, test.module), "module"],
        test?.rival && ["Rival explanation", rivalSentence(store, test), "rival"],
        rank >= 0 && [
          "Change score",
          `${number(changes[rank].all)}, rank ${number(rank + 1)} of ${number(changes.length)}`,
          "change",
        ],
        test && ["Hotspot’s z", `${fixed(1)(test.z)}; the FDR is from another test`, "z"],
      ].filter(Boolean)
    );
    return {
      element: h(
        "dl",
        { class: "record" },
        ...lines.flatMap(([term, text, help]) => [h("dt", { title: helpOn(help) }, term), h("dd", {}, text)]),
      ),
    };
  },
};

/** Return the id of the clusters, other than the colouring itself, over which its levels can be counted. @param {Store} store */
const clustersFor = (store) =>
  store.payload
    .columnsOf("tree_cluster", "state_cluster")
    .map((name) => idOf("column", name))
    .find((id) => id !== store.state.colour && store.has(id));

/** @type {Detail} */
export const acrossClusters = {
  id: "clusters",
  title: "Across clusters",
  subject: "colour",
  keys: ["colouring"],
  applies: (store) => store.state.colouring?.numeric === false && clustersFor(store) !== undefined,
  async build(store) {
    const [variable, clusters] = await Promise.all(
      [store.state.colour, clustersFor(store) ?? ""].map((id) => store.load(id)),
    );
    const parts = splitByLevel(variable.values, clusters.values, clusters.levels.length);
    const counts = parts.map((codes) => levelCounts(codes, variable.levels.length));
    const share = (/** @type {number} */ level, /** @type {number} */ cluster) =>
      counts[cluster][level] / parts[cluster].length;
    return heatmap({
      heading: `${variable.name}, by ${clusters.name}`,
      rows: variable.levels,
      columns: clusters.levels,
      value: (level, cluster) => 100 * share(level, cluster),
      print: (value) => (value ? fixed(0)(value) : ""),
      scale: { colours: BLUES, low: 0, high: 100, title: `% of the cells of each ${clusters.name}` },
      describe: (level, cluster) => [
        `${variable.levels[level]} in ${clusters.name} ${clusters.levels[cluster]}`,
        counted(counts[cluster][level], "cell"),
      ],
      onClick: (level, cluster) =>
        store.selectWhere((cell) => variable.values[cell] === level && clusters.values[cell] === cluster),
    });
  },
};

/** @type {Detail} */
export const selectionRecord = {
  id: SELECTION_DETAIL,
  title: "Selection",
  keys: ["selection"],
  async build(store, until) {
    const { catalog, payload, state } = store;
    const cells = state.selection ?? new Uint8Array(catalog.nCells).fill(1);
    const ids = [...payload.columns.keys()].map((name) => idOf("column", name)).filter((id) => store.has(id));
    const variables = await Promise.all(ids.map((id) => store.load(id)));
    const isOne = countOf(state.selection) === 1;
    const cell = cells.indexOf(1);
    /** @type {Row[]} */
    const rows = isOne
      ? await cellRows(store, variables, cell)
      : variables.flatMap((variable) => compositionRows(variable, cells));
    const shareOrMean = (/** @type {number} */ value, /** @type {Row} */ row) =>
      row.level === null
        ? approximately(...variables.filter(({ id }) => partsOf(id).name === row.variable)) + number(value)
        : percent(value);
    /** @type {Column<Row>[]} */
    const columns = isOne
      ? [
          { key: "variable", title: "Variable", as: "variable" },
          { key: "value", title: "Value" },
        ]
      : [
          { key: "variable", title: "Variable", as: "variable" },
          {
            key: "level",
            title: "State",
            format: (/** @type {string | null} */ level) => level ?? h("span", { class: "faint" }, "mean"),
          },
          {
            key: "selected",
            title: state.selection ? "Selected" : "All cells",
            help: "The share of the cells in that state, or their mean.",
            width: 70,
            format: shareOrMean,
          },
        ];
    if (state.selection && !isOne) columns.push({ key: "rest", title: "The rest", width: 70, format: shareOrMean });
    const idOfRow = (/** @type {Row} */ row) => idOf("column", row.variable);
    /** Colour by a row but keep this detail open, though any other choice of a colouring closes it. @param {Row} row */
    function onPick(row) {
      if (!store.has(idOfRow(row))) return; // free text colours nothing
      showVariable(store, idOfRow(row));
      store.set({ detail: store.state.detail });
    }
    const table = dataTable(
      store,
      { label: "the selection", rows, columns, variable: idOfRow, onPick, opensAtTop: true },
      until,
    );
    const heading = isOne
      ? payload.cells[cell]
      : state.selection
        ? `${counted(countOf(cells), "cell")} of ${number(catalog.nCells)}`
        : "All cells, as none is selected";
    const lacking = payload.columns.size - payload.countHeld("column");
    const lack =
      lacking > 0 && h("span", { class: "faint" }, `without ${counted(lacking, "column")} that this report lacks`);
    return {
      element: table.element,
      csv: state.selection ? table.csv : undefined,
      isFiltered: table.isFiltered,
      controls: [h("strong", {}, heading), lack, table.filterIfLong()],
    };
  },
};

/** @param {Store} store @param {Variable[]} variables @param {number} cell */
async function cellRows({ payload }, variables, cell) {
  const texts = [...payload.columns].filter(([, { kind }]) => kind === "text").map(([name]) => name);
  const asTyped = await Promise.all(
    texts.map(async (name) => ({ variable: name, value: (await payload.values("column", name))?.[cell] })),
  );
  return [
    ...asTyped,
    ...variables.map((variable) => ({ variable: partsOf(variable.id).name, value: valueText(variable, cell) })),
  ];
}

/** @param {Variable} variable @param {Uint8Array} selection @returns {Row[]} */
function compositionRows({ id, kind, values, levels }, selection) {
  const { name } = partsOf(id);
  const parts = splitByLevel(values, selection, 2);
  if (kind === "numeric") return [{ variable: name, level: null, selected: mean(parts[1]), rest: mean(parts[0]) }];
  const [rest, selected] = parts.map((codes) => levelCounts(codes, levels.length).map((count) => count / codes.length));
  const rows = levels.map((level, place) => ({ variable: name, level, selected: selected[place], rest: rest[place] }));
  return rows.filter((row) => row.selected > 0).sort((first, second) => second.selected - first.selected);
}
