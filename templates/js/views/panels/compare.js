import { compareGroups } from "pv/core/comparison.js";
import { counted, percent } from "pv/core/format.js";
import { countOf, maskOf } from "pv/core/masks.js";
import { idOf, partsOf } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { choicesOf, dropdown, field, h, remark } from "pv/ui/dom.js";
import { geneRecord } from "pv/views/details/records.js";
import { volcano } from "pv/views/details/volcano.js";
import { fdrColumn, geneId, numberColumn, variableTable } from "pv/views/shared.js";

/**
 * @import { State, Store } from "pv/store.js"
 * @import { ComparedGene } from "pv/core/comparison.js"
 * @import { Details, Panel } from "pv/views/panels/load.js"
 * @import { TableColumn } from "pv/ui/table.js"
 * @import { Choice } from "pv/ui/dom.js"
 */

/** @type {Panel} */
export const panel = {
  id: "compare",
  title: "Compare",
  rank: 80,
  drawsOn: ["gene"],
  applies: ({ catalog }) => catalog.genes.packs.length > 0,
  build: comparePanel,
};

/** @type {Details} */
export const details = { compare: [volcano, geneRecord] };

const TESTS = { wilcoxon: "Wilcoxon rank sum", welch: "Welch's t", logistic: "Logistic regression" };
const LEAST_GROUP = 3;
const CAUTION =
  "The FDR says only that these cells differ from those. Relatives are not independent samples, and clades drift apart by chance, so it shows no cause, no selection, and nothing about other clades or clones.";

/** A level's id is `level:<its place>:<its column>`. @param {Store} store @returns {Choice[]} */
function groupChoices({ catalog, payload, state }) {
  const levels = catalog.columnIds("categorical").flatMap((id) => {
    const { name } = partsOf(id);
    return (payload.columns.get(name)?.levels ?? []).map((level, place) => ({
      value: `level:${place}:${name}`,
      label: level,
      group: name,
    }));
  });
  return [
    ...choicesOf({
      selection: "The selection",
      ...(catalog.tree && { sisters: "The selected clade's sisters" }),
      rest: "The rest",
    }),
    ...state.saved.map(({ name }) => ({ value: idOf("saved", name), label: name, group: "Saved selections" })),
    ...levels,
  ];
}

/** @param {Store} store @param {string} id @returns {Promise<Uint8Array | null | undefined>} */
async function cellsOf(store, id) {
  const { selection, clade, saved } = store.state;
  const { family, name } = partsOf(id);
  if (id === "selection") return selection;
  if (id === "sisters") return clade > 0 ? store.catalog.tree?.sistersMask(clade) : null;
  if (family === "saved") return saved.find((one) => one.name === name)?.cells;
  const level = partsOf(name);
  if (family !== "level" || !store.has(idOf("column", level.name))) return null;
  const { values } = await store.load(idOf("column", level.name));
  return maskOf(values.length, (cell) => values[cell] === Number(level.family));
}

/** The two groups, with no cell in both, or else what is wrong. @param {Store} store */
async function groupsOf(store) {
  const ids = [store.state.compareA, store.state.compareB];
  const chosen = await Promise.all(ids.map((id) => cellsOf(store, id)));
  const [a, b] = chosen.map((cells, side) =>
    ids[side] === "rest" ? chosen[1 - side]?.map((inOther) => 1 - inOther) : cells,
  );
  if (!a || !b)
    return {
      problem: ids.includes("sisters")
        ? "Click a branch of the tree to select a clade."
        : "Select some cells, or choose two groups above.",
    };
  const [larger, shared] = [countOf(a) > countOf(b) ? 0 : 1, a.map((inA, cell) => inA & b[cell])];
  const groups = [a, b].map((cells, side) =>
    side === larger ? cells.map((inGroup, cell) => inGroup - shared[cell]) : cells,
  );
  const [sizeA, sizeB] = groups.map(countOf);
  const overlap = countOf(shared)
    ? ` The ${counted(countOf(shared), "cell")} in both count only in ${"BA"[larger]}.`
    : "";
  const sizes = `${counted(sizeA, "cell")} in A, ${sizeB.toLocaleString("en-US")} in B.${overlap}`;
  return Math.min(sizeA, sizeB) < LEAST_GROUP
    ? { problem: `${sizes} Each group needs ${LEAST_GROUP}.` }
    : { groups, sizes };
}

/** @param {Store} store */
function comparePanel(store) {
  const [a, b] = /** @type {const} */ (["compareA", "compareB"]).map((key) =>
    dropdown(`Group ${key.at(-1)}`, (id) => store.set({ [key]: id })),
  );
  const test = dropdown("Test", (value) => store.set({ test: value }));
  const least = h("input", {
    type: "number",
    min: 1,
    onchange: () => store.set({ leastCells: Math.max(Math.round(least.valueAsNumber) || 1, 1) }),
  });
  const [status, progress] = [
    h("p", { class: "remark", role: "status", id: "compare-status" }),
    h("progress", { max: 1, "aria-label": "Genes tested", hidden: true }),
  ];
  /** @type {TableColumn<ComparedGene>[]} */
  const columns = [
    { key: "gene", title: "Gene" },
    ...(store.catalog.genes.centred ? [] : [numberColumn("log2_fold_change", "log₂ FC", "fold_change", undefined, 58)]),
    numberColumn("auc", "AUC", "auc"),
    numberColumn("seen_a", "In A", "seen", percent),
    numberColumn("seen_b", "In B", "seen", percent),
    fdrColumn(store.payload.settings.fdr),
  ];
  const table = variableTable(
    store,
    { label: "compared genes", rows: /** @type {ComparedGene[]} */ ([]), columns },
    geneId,
  );
  store.watch(["comparison"], ({ comparison }) => table.show(comparison?.rows ?? []));
  store.watch(["compareA", "compareB", "saved", "test", "leastCells"], (state) => {
    a.show(groupChoices(store), state.compareA);
    b.show(groupChoices(store), state.compareB);
    test.show(choicesOf(TESTS), state.test);
    least.valueAsNumber = state.leastCells;
  });

  /** What the present result was computed from. */
  let asked = /** @type {unknown[]} */ ([]);
  store.watch(["panel", "compareA", "compareB", "selection", "saved", "test", "leastCells"], async (state) => {
    const question = questionOf(state);
    if (state.panel !== "compare" || question.every((part, place) => part === asked[place])) return;
    asked = question;
    store.set({ comparison: null });
    const { groups, sizes, problem } = await groupsOf(store);
    if (asked !== question) return;
    status.textContent = problem ?? sizes;
    progress.hidden = !groups;
    if (!groups) return;
    const result = await compareGroups(store.catalog.genes, { a: groups[0], b: groups[1], ...state }, (done) => {
      progress.value = done;
      return asked === question;
    });
    if (!result || asked !== question) return;
    const { rows, untested } = result;
    progress.hidden = true;
    const allowance = untested ? ` The FDR allows for ${counted(untested, "more gene")} that this report lacks.` : "";
    status.textContent = `${sizes} ${counted(rows.length, "gene")} tested.${allowance}`;
    const [nameA, nameB] = [a, b].map(({ element }) => element.selectedOptions[0].label.replace(/^The /, "the "));
    store.set({ comparison: { rows, a: nameA, b: nameB } });
  });

  const form = h(
    "div",
    { class: "form" },
    field("Group A", a.element),
    field("Group B", b.element),
    field("Test", test.element),
    field("Genes seen in", h("span", { class: "line" }, least, "cells or more")),
    status,
    progress,
  );
  return [
    block("Compare two groups", { element: form }, { grow: "none" }),
    block("Genes that differ", table, {
      controls: [table.filter],
      below: [remark(CAUTION)],
    }),
  ];
}

/** @param {State} state */
function questionOf({ compareA, compareB, selection, saved, test, leastCells }) {
  const usesSelection = [compareA, compareB].some((id) => id === "selection" || id === "sisters");
  return [compareA, compareB, usesSelection && selection, saved, test, leastCells];
}
