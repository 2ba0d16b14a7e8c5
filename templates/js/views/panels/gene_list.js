/** The form that scores a pasted list of genes, and says what it made of every name. */

import { counted } from "pv/core/format.js";
import { LEAST_LIST_GENES, readGeneList, UnreadableList } from "pv/core/gene_list.js";
import { idOf } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { button, fill, h } from "pv/ui/dom.js";

/**
 * @import { Cause } from "pv/core/gene_list.js"
 * @import { WeightedGene } from "pv/core/genes.js"
 * @import { Store } from "pv/store.js"
 */

/** @type {Record<Cause, string>} */
const CAUSES = {
  unknown: "Not in this data set",
  ambiguous: "Could be several genes, so type the exact name",
  rare: "Seen in too few cells to score",
  leftOut: "Left out of this report, and so of the score",
  weightless: "Given a weight of 0",
};

/** @param {Store} store */
export function listScorer(store) {
  const text = h("textarea", {
    rows: 2,
    placeholder: "Paste genes; GENE,-1 counts against the score",
    "aria-label": "Gene list",
    spellcheck: "false",
  });
  const name = h("input", { type: "text", placeholder: "Name", "aria-label": "Name of the gene list" });
  const outcome = h("div", { class: "remark scrolling", role: "status", tabindex: 0 });
  const lists = h("div", { class: "chips" });
  const say = (/** @type {string[]} */ lines) => fill(outcome, ...lines.map((line) => h("p", {}, line)));

  async function score() {
    const { scored, unscored } = await readGeneList(text.value, store.catalog.genes);
    const causes = Object.entries(unscored)
      .filter(([, names]) => names.length)
      .map(([cause, names]) => `${CAUSES[/** @type {Cause} */ (cause)]}: ${names.join(", ")}.`);
    if (scored.length < LEAST_LIST_GENES)
      return say([
        `Not scored: a signature needs ${LEAST_LIST_GENES} genes, and this has ${scored.length}.`,
        ...causes,
      ]);
    say([`Scored on ${counted(scored.length, "gene")}.`, ...causes, ...weightLines(scored)]);
    const list = { name: name.value.trim() || `gene list ${store.state.lists.length + 1}`, genes: scored };
    store.set({ lists: [...store.state.lists.filter((other) => other.name !== list.name), list] });
    store.colourBy(idOf("list", list.name));
  }

  /** @param {Error} error */
  function refuse(error) {
    if (!(error instanceof UnreadableList)) throw error;
    say([`Not scored. ${error.message}`]);
  }

  store.watch(["lists"], (state) =>
    fill(lists, ...state.lists.map((list) => button(list.name, () => store.colourBy(idOf("list", list.name))))),
  );
  const submit = button("Score", () => store.track(score().catch(refuse)), { class: "primary" });
  const element = h("div", { class: "form" }, text, h("div", { class: "line" }, name, submit), outcome, lists);
  return block("Score your own gene list", { element }, { grow: "none" });
}

/** A line for each weight, from the lowest, with its genes. @param {WeightedGene[]} genes */
function weightLines(genes) {
  const weights = [...new Set(genes.map(({ weight }) => weight))].sort((first, second) => first - second);
  return weights.map((weight) => {
    const names = genes.filter((one) => one.weight === weight).map(({ gene }) => gene);
    return `Weight ${weight < 0 ? "−" : "+"}${Math.abs(weight)}: ${names.join(", ")}.`;
  });
}
