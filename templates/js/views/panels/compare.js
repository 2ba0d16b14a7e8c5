/** Compares two groups of cells, gene by gene, in the browser. */

import { compareGroups } from "pv/core/comparison.js";
import { counted } from "pv/core/format.js";
import { ENOUGH_CELLS, groupChoices, groupsOf, OF_SELECTION, relativesMask } from "pv/core/groups.js";
import { countOf } from "pv/core/masks.js";
import { levelTest } from "pv/core/trait_level.js";
import { defaultView, isBarcoded } from "pv/core/view_state.js";
import { block } from "pv/ui/block.js";
import { button, choicesOf, dropdown, field, fill, h, remark } from "pv/ui/dom.js";
import { fdrAt } from "pv/views/columns.js";
import { geneRecord } from "pv/views/details/records.js";
import { volcano } from "pv/views/details/volcano.js";
import { geneId } from "pv/views/shared.js";
import { dataTable } from "pv/views/table_view.js";

/**
 * @import { State, Store } from "pv/store.js"
 * @import { ComparedGene, Comparison } from "pv/core/comparison.js"
 * @import { Group } from "pv/core/groups.js"
 * @import { LevelTest } from "pv/core/trait_level.js"
 * @import { Details, Panel } from "pv/views/panels/load.js"
 */

/** @type {Panel} */
export const panel = {
  id: "compare",
  title: "Compare",
  rank: 80,
  drawsOn: ["gene"],
  applies: ({ catalog }) => catalog.genes.haveValues,
  build: comparePanel,
  figures: { volcano: { detail: "volcano", needsPanel: true } },
};

/** @type {Details} */
export const details = { compare: [volcano, geneRecord] };

const TESTS = { wilcoxon: "Wilcoxon rank sum", welch: "Welch's t", logistic: "Logistic regression" };
const LEAST_GROUP = 3;
/** The page holds at most this many of the genes that go with one level of a trait. */
const MOST_PASSING = 2000;
const CAUTION =
  "The FDR says only that these cells differ from those. Relatives are not independent samples, and clades drift apart by chance, so it shows no cause, no selection, and nothing about other clades or clones.";

/** @param {Store} store */
function comparePanel(store) {
  const { catalog, payload } = store;
  const [a, b] = /** @type {const} */ (["compareA", "compareB"]).map((key) =>
    dropdown(`Group ${key.at(-1)}`, (id) => store.set({ [key]: id })),
  );
  const test = dropdown("Test", (value) => store.set({ test: value }));
  const least = h("input", {
    type: "number",
    min: 1,
    onchange: () => store.set({ leastCells: Math.max(Math.round(least.valueAsNumber) || 1, 1) }),
  });
  const status = h("p", { class: "remark", role: "status", id: "compare-status" });
  const progress = h("progress", { max: 1, "aria-label": "Genes tested", hidden: true });
  const ways = h("div", { class: "ways-on" });
  store.watch(["compareA", "compareB", "saved", "test", "leastCells"], (state) => {
    a.show(offeredGroups(store), state.compareA);
    b.show(offeredGroups(store), state.compareB);
    test.show(choicesOf(TESTS), state.test);
    least.valueAsNumber = state.leastCells;
  });

  /** The present result was computed from these parts of the view. */
  let asked = /** @type {unknown[]} */ ([]);
  store.watch(["panel", "compareA", "compareB", "selection", "saved", "test", "leastCells", "reach"], async (state) => {
    const question = questionOf(store);
    if (state.panel !== "compare" || question.every((part, place) => part === asked[place])) return;
    asked = question;
    store.set({ comparison: null });
    const { groups, sizes } = (await groupsOf(catalog, state)) ?? {};
    if (asked !== question) return;
    const smaller = Math.min(...(groups ?? []).map(({ size }) => size));
    fill(ways, ...(groups && smaller < ENOUGH_CELLS ? waysOn(store, groups) : []));
    progress.hidden = !groups || smaller < LEAST_GROUP;
    if (!groups || smaller < LEAST_GROUP) {
      status.textContent = groups ? `${sizes} Each group needs ${LEAST_GROUP}.` : howToChoose(state);
      return;
    }
    status.textContent = `${sizes}`;
    progress.value = 0;
    const leastCells = leastCellsFor(store, groups);
    const request = { a: groups[0].cells, b: groups[1].cells, test: state.test, leastCells };
    const result = await compareGroups(catalog.genes, request, (done) => {
      if (asked === question) progress.value = done;
      return asked === question;
    }).finally(() => asked === question && Object.assign(progress, { hidden: true }));
    if (!result || asked !== question) return;
    const { rows, untested } = result;
    const isCalled = rows.some(({ fdr }) => fdr <= payload.settings.fdr);
    status.textContent = [
      sizes,
      `${counted(rows.length, "gene")} tested${leastCells < state.leastCells ? `: those seen in ${leastCells} or more, as the cells are so few` : ""}.`,
      !rows.length && !untested && `None is seen in ${leastCells} of these cells, so lower that number.`,
      untested && `The FDR allows for ${counted(untested, "more gene")} that this report lacks.`,
      rows.length &&
        !isCalled &&
        smaller < ENOUGH_CELLS &&
        "None stands out, but so few cells can miss a real difference.",
    ]
      .filter(Boolean)
      .join(" ");
    store.set({
      comparison: { rows, untested, a: groups[0], b: groups[1], test: Reflect.get(TESTS, state.test), leastCells },
    });
  });

  const form = h(
    "div",
    { class: "form" },
    field("Group A", a.element),
    field("Group B", b.element),
    field("Test", test.element),
    field("Genes seen in", h("span", { class: "line" }, least, "cells or more")),
    status,
    ways,
    progress,
  );
  const groups = { element: form, csv: () => cellRows(store), name: () => nameOf(store.state.comparison, "cells") };
  return [block("Compare two groups", groups, { grow: "none" }), ...resultBlocks(store)];
}

/** Return the groups to choose from. A barcoded clone has no sisters, so they are listed only if a view asks for them. @param {Store} store */
function offeredGroups({ catalog, state }) {
  const unsuited = isBarcoded(catalog) ? ["sisters", "relatives"] : [];
  return groupChoices(catalog, state).filter(
    ({ value }) => !unsuited.includes(value) || [state.compareA, state.compareB].includes(value),
  );
}

/** Return the table of genes and, if a label was a trait, its twin that also has the test among relatives. One is on show. @param {Store} store */
function resultBlocks(store) {
  const hasTraitLevels = store.payload.table("trait_effects").some((row) => row.level !== null && row.r_kin !== null);
  return [resultBlock(store, false), hasTraitLevels && resultBlock(store, true)];
}

/** @param {Store} store @param {boolean} isOfTrait whether it is the table for one level of a trait against the rest */
function resultBlock(store, isOfTrait) {
  const table = dataTable(store, {
    label: "compared genes",
    rows: /** @type {(ComparedGene & {r_kin?: number | null, fdr_kin?: number | null})[]} */ ([]),
    variable: geneId,
    columns: [
      "gene",
      !store.catalog.genes.centred && {
        key: "log2_fold_change",
        title: "log₂ FC",
        term: "fold_change",
        as: "decimal",
        width: isOfTrait ? 50 : 58,
      },
      { key: "auc", title: "AUC", term: "auc", as: "decimal" },
      !isOfTrait && { key: "seen_a", title: "In A", term: "seen", as: "percent" },
      !isOfTrait && { key: "seen_b", title: "In B", term: "seen", as: "percent" },
      "fdr",
      isOfTrait && { key: "r_kin", optional: false },
      isOfTrait && {
        key: "fdr_kin",
        title: "Its FDR",
        term: "r_kin",
        width: 50,
        smallestFirst: true,
        format: fdrAt(store.payload.settings.fdr),
      },
    ],
  });
  const widget = {
    ...table,
    csv: () => withQuestion(table.csv(), store.state.comparison),
    name: () => nameOf(store.state.comparison, "genes"),
  };
  const caution = remark(CAUTION);
  const element = block("Genes that differ", widget, { controls: [table.filter], below: [caution] });
  store.watch(["comparison"], (state) => {
    const [rows, test] = [state.comparison?.rows ?? [], state.comparison && levelTest(store.catalog, state)];
    element.hidden = Boolean(test) !== isOfTrait;
    if (element.hidden) return table.show([]);
    if (!test) return table.show(rows);
    table.show(rows.map((row) => ({ ...row, r_kin: null, fdr_kin: null, ...test.genes.get(row.gene) })));
    fill(caution, ...kinshipRemark(store, test));
  });
  return element;
}

/** Say what the test among relatives adds, with a link to its own ranking. @param {Store} store @param {LevelTest} test */
function kinshipRemark({ payload }, { trait, level, genes }) {
  const { fdr } = payload.settings;
  const nPassing = [...genes.values()].filter(({ fdr_kin }) => fdr_kin < fdr).length;
  const count = `${nPassing >= MOST_PASSING ? "at least " : ""}${counted(nPassing, "gene")}`;
  const view = JSON.stringify({ panel: "trait", trait, traitLevel: level, traitKind: "gene" });
  return [
    `The first FDR takes relatives for independent samples, which they are not. Allowing for kinship, ${count} ${nPassing === 1 ? "has" : "have"} an FDR under ${fdr}. A dash is a gene that is not among the `,
    h("a", { href: "#", "data-view": view }, "leading ones"),
    ".",
  ];
}

/** @param {Store} store */
function questionOf({ state, payload }) {
  const { compareA, compareB, selection, saved, test, leastCells } = state;
  const usesSelection = [compareA, compareB].some((id) => OF_SELECTION.includes(id));
  // A file that proves damaged is no reason to start again, but a new look for the files is.
  return [compareA, compareB, usesSelection && selection, saved, test, leastCells, payload.side?.index];
}

/** @param {State} state */
function howToChoose({ compareA, compareB }) {
  const needsClade = [compareA, compareB].some((id) => id === "sisters" || id === "relatives");
  return needsClade
    ? "Click a branch of the tree to select a clade."
    : "Select some cells, or choose two groups above.";
}

/** Return in how many cells a gene must be seen to be tested. In a few cells, the default would pass over every gene that one group has and the other lacks. @param {Store} store @param {Group[]} groups */
function leastCellsFor({ state, catalog }, [a, b]) {
  const isDefault = state.leastCells === defaultView(catalog).leastCells;
  return isDefault && a.size + b.size < 2 * state.leastCells ? Math.min(a.size, b.size) : state.leastCells;
}

/** Return buttons that make a small group larger. @param {Store} store @param {Group[]} groups */
function waysOn(store, groups) {
  const { catalog, state } = store;
  const [{ tree }, { clade }] = [catalog, state];
  const keys = /** @type {const} */ (["compareA", "compareB"]);
  return keys.flatMap((key, side) => {
    const [id, other, { size }] = [state[key], state[keys[1 - side]], groups[side]];
    if (size >= ENOUGH_CELLS) return [];
    /** @param {string} name @param {number} count @param {() => void} choose */
    const way = (name, count, choose) =>
      count > size && button(`${"AB"[side]}: ${name} (${counted(count, "cell")})`, choose);
    const above = tree && clade > 0 ? tree.parent[clade] : 0;
    return [
      tree &&
        id === "selection" &&
        above > 0 &&
        way("the parent clade", tree.leafCount[above], () => store.selectClade(above)),
      tree &&
        id === "sisters" &&
        way("nearest relatives", countOf(relativesMask(tree, clade)), () => store.set({ [key]: "relatives" })),
      id !== "selection" &&
        other !== "rest" &&
        (side === 1 || other === "selection") &&
        way("the rest", catalog.nCells - groups[1 - side].size, () => store.set({ [key]: "rest" })),
    ];
  });
}

/** @param {Comparison | null} comparison @param {string} what */
const nameOf = (comparison, what) => (comparison ? `${comparison.a.name} vs ${comparison.b.name} ${what}` : what);

/** Add to every row of a CSV what was compared, so that the row still says so in another table. @param {unknown[][]} table @param {Comparison | null} comparison */
function withQuestion([header, ...rows], comparison) {
  if (!comparison) return [header];
  const { a, b, test, leastCells, untested } = comparison;
  const question = {
    group_a: a.name,
    n_cells_a: a.size,
    group_b: b.name,
    n_cells_b: b.size,
    test,
    least_cells_seen: leastCells,
    n_genes_lacking: untested,
  };
  return [[...header, ...Object.keys(question)], ...rows.map((row) => [...row, ...Object.values(question)])];
}

/** Return the cells of both groups as the rows of a CSV, since they are all that can say what a lasso took. @param {Store} store */
function cellRows({ payload, state: { comparison } }) {
  const groups = comparison ? [comparison.a, comparison.b] : [];
  const rows = groups.flatMap(({ name, cells }, side) =>
    payload.cells.filter((_, cell) => cells[cell]).map((cell) => [cell, "AB"[side], name]),
  );
  return [["cell", "group", "name"], ...rows];
}
