/** Scores a pasted list of genes, says what it made of every name, and keeps the lists so scored. */

import { counted } from "pv/core/format.js";
import { LEAST_LIST_GENES, readGeneList, UnreadableList } from "pv/core/gene_list.js";
import { freeName, twinsOf } from "pv/core/kept.js";
import { idOf, partsOf } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { button, fill, h } from "pv/ui/dom.js";
import { downloadCsv } from "pv/ui/download.js";
import { genesByGroup, memberGenes } from "pv/views/details/gene_sets.js";
import { keptList, nameBox } from "pv/views/panels/kept_list.js";

/**
 * @import { Cause } from "pv/core/gene_list.js"
 * @import { WeightedGene } from "pv/core/genes.js"
 * @import { Store } from "pv/store.js"
 * @import { Detail } from "pv/views/details/view.js"
 */

/** @type {Record<Cause, string>} */
const CAUSES = {
  unknown: "Not in this data set",
  ambiguous: "Could be several genes, so type the exact name",
  rare: "Seen in too few cells to score",
  leftOut: "Left out of this report, and so of the score",
  weightless: "Given a weight of 0",
};

/** The list that was last shown has these details, as any gene set does. @type {Detail[]} */
export const listDetails = [{ ...memberGenes("geneSet"), title: "This list" }, genesByGroup("geneSet")].map(
  (detail) => ({
    ...detail,
    applies: (store) => partsOf(store.state.geneSet).family === "list" && (detail.applies?.(store) ?? true),
  }),
);

/** Colours the views by a list, and opens its details. @param {Store} store @param {string} name */
function showList(store, name) {
  store.colourBy(idOf("list", name));
  if (!listDetails.some(({ id }) => id === store.state.detail)) store.set({ detail: "" });
}

/** @param {Store} store @param {string} name */
async function downloadScores(store, name) {
  if (!store.has(idOf("list", name))) return store.say(`This report lacks some genes of ${name}, so it has no scores.`);
  const { values } = await store.load(idOf("list", name));
  const rows = store.payload.cells.map((cell, place) => [cell, values[place]]);
  downloadCsv(`${document.title} ${name} scores`, [["cell", name], ...rows]);
}

/** Keeps a list, unless it is kept already, and gives its name. @param {Store} store @param {string} wanted @param {WeightedGene[]} genes */
function keepList(store, wanted, genes) {
  const { lists } = store.state;
  const twin = twinsOf({ name: wanted, genes }, lists).find(({ name }) => !wanted || name === wanted);
  if (twin) return twin.name;
  const name = freeName(wanted || "gene list", lists);
  store.keep({ lists: [...lists, { name, genes }] });
  return name;
}

/** Return the card in which the reader pastes, scores and keeps lists of genes. @param {Store} store */
export function listScorer(store) {
  const text = h("textarea", {
    rows: 2,
    placeholder: "Paste genes; GENE,-1 counts against the score",
    "aria-label": "Gene list",
    spellcheck: "false",
  });
  const submit = button("Score", () => store.track(score().catch(refuse)), { class: "primary" });
  const name = nameBox("Name of the gene list", submit);
  const outcome = h("div", { class: "remark scrolling", role: "status", tabindex: 0 });
  const say = (/** @type {string[]} */ lines) => fill(outcome, ...lines.map((line) => h("p", {}, line)));

  async function score() {
    const { scored, unscored } = await readGeneList(text.value, store.catalog.genes);
    const causes = Object.entries(unscored)
      .filter(([, names]) => names.length)
      .map(([cause, names]) => `${CAUSES[/** @type {Cause} */ (cause)]}: ${names.join(", ")}.`);
    if (scored.length < LEAST_LIST_GENES)
      return say([`Not scored: a score needs ${LEAST_LIST_GENES} genes, and this has ${scored.length}.`, ...causes]);
    const wanted = name.value.trim();
    const given = keepList(store, wanted, scored);
    const renamed = wanted && given !== wanted ? [`Another list is called “${wanted}”, so this is “${given}”.`] : [];
    say([`Scored on ${counted(scored.length, "gene")}.`, ...renamed, ...causes, ...weightLines(scored)]);
    name.value = "";
    showList(store, given);
  }

  /** @param {Error} error */
  function refuse(error) {
    if (!(error instanceof UnreadableList)) throw error;
    say([`Not scored. ${error.message}`]);
  }

  const lists = keptList(store, "lists", {
    size: ({ genes }) => counted(genes.length, "gene"),
    actions: [
      { face: "Show", label: (name) => `Show ${name}`, run: (list) => showList(store, list.name) },
      {
        face: "↓",
        label: (name) => `Download the scores of ${name}`,
        run: (list) => store.track(downloadScores(store, list.name)),
      },
    ],
  });
  const element = h(
    "div",
    { class: "form gene-lists" },
    text,
    h("div", { class: "line" }, name, submit),
    outcome,
    lists,
  );
  return block("Score your own gene list", { element }, { grow: "none" });
}

/** Return a line for each weight, from the lowest, with its genes. @param {WeightedGene[]} genes */
function weightLines(genes) {
  const weights = [...new Set(genes.map(({ weight }) => weight))].sort((first, second) => first - second);
  return weights.map((weight) => {
    const names = genes.filter((one) => one.weight === weight).map(({ gene }) => gene);
    return `Weight ${weight < 0 ? "−" : "+"}${Math.abs(weight)}: ${names.join(", ")}.`;
  });
}
