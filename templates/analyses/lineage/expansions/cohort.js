/** Shows what differs in expansions: a table of the pathways' tests, each clone's dot for the chosen one, and the clones' expansions. */

import { dotsBlock } from "pv/analyses/experiments/measures/dots.js";
import { MUTED, WARM } from "pv/core/colours.js";
import { counted, number, percent, pValue, twoDecimals } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { h, remark } from "pv/ui/dom.js";
import { Table } from "pv/ui/table.js";
import { byClone, countColumn, cutRemark, followChoice, linkTo } from "pv/views/cohort.js";
import { recallArrangement } from "pv/views/index_memory.js";

/**
 * @import { DotSpec } from "pv/analyses/experiments/measures/dots.js"
 * @import { CohortRows } from "pv/declared.js"
 * @import { Cohort, Comparison } from "pv/views/cohort.js"
 * @typedef {CohortRows["expansion_signatures"]} Test
 * @typedef {Map<string, CohortRows["expansion_signatures_by_clone"]>} Effects one pathway's rows, by clone
 */

const VIEW = { panel: "lineage", lineage: "expansions" };
const LEAST_SPAN = 0.2;

/** @type {Comparison} */
export const comparison = {
  rank: 40,
  blocks: (cohort) => [...expansionsByClone(cohort), ...testsAndDots(cohort)],
};

/** Word a log2 ratio as a signed percentage. @param {number | null} effect */
function change(effect) {
  if (effect == null) return "–";
  const size = percent(Math.abs(2 ** effect - 1));
  return size === "0%" ? size : `${effect < 0 ? "−" : "+"}${size}`;
}

/** Word a pathway's test, and its test within states. @param {Cohort} cohort @param {Test} test */
function inWords({ nameOf }, test) {
  const replicates = test.n_replicates < test.n_clones ? ` of ${counted(test.n_replicates, "replicate")}` : "";
  const plain = `${change(test.effect)} in the expansions of ${counted(test.n_clones, "clone")}${replicates}`;
  if (test.p_value == null) return `${plain}. There is no test with under three replicates.`;
  const tested = `${plain} (95% range ${change(test.low)} to ${change(test.high)}); p ${pValue(test.p_value)}, FDR ${pValue(test.fdr)}.`;
  if (test.within == null) return tested;
  const within =
    test.p_within == null ? "too few clones to test" : `${change(test.effect_within)}, p ${pValue(test.p_within)}`;
  return `${tested} Within ${nameOf("column", test.within)}: ${within}.`;
}

/** Describe the dots of one pathway: among all cells and, if there is a label, within its states. @param {Cohort} cohort @param {Test} test @param {Effects} effects @returns {DotSpec} */
function dotSpec({ analysed, nameOf }, test, effects) {
  const heading = nameOf("signature", test.signature);
  /** @param {string} level @param {string} colour @param {"effect" | "effect_within"} key */
  const side = (level, colour, key) => ({
    level,
    colour,
    mean: test[key] ?? undefined,
    dots: analysed.flatMap((clone) => {
      const value = effects.get(clone.sample)?.[key];
      if (value == null) return [];
      const about = [clone.level, clone.replicate, counted(clone.n_cells, "cell")].filter(Boolean).join(", ");
      const href = linkTo(clone, { ...VIEW, colour: idOf("signature", test.signature) });
      const lines = [clone.sample, `${heading}: ${change(value)} (log₂ ratio ${twoDecimals(value)})`, about];
      return [{ value, replicate: clone.replicate, href, lines }];
    }),
  });
  const sides = [side("All cells", WARM, "effect")];
  if (test.effect_within != null) sides.push(side(`Within ${nameOf("column", test.within)}`, MUTED, "effect_within"));
  const axis = "Expansions over other cells (log₂)";
  return { heading, axis, tickText: number, least: LEAST_SPAN, fromZero: true, sides };
}

/** Build the table of the tests. @param {Cohort} cohort @param {Test[]} rows @param {(test: Test) => unknown} onPick @param {() => Test} chosen */
function testTable({ nameOf, fdr: level }, rows, onPick, chosen) {
  const passes = (/** @type {Test} */ { fdr }) => fdr != null && fdr < level;
  const within = {
    key: /** @type {const} */ ("effect_within"),
    title: "Within states",
    help: "The same among cells of one state, for the label that accounts for most. ⚠ means that it is not shown to hold there.",
    width: 84,
    format: (/** @type {number | null} */ effect, /** @type {Test} */ test) =>
      test.confounded && passes(test) ? h("span", { class: "caution" }, `⚠ ${change(effect)}`) : change(effect),
  };
  /** @type {Table<Test>} */
  const table = new Table({
    label: "Pathways in expansions",
    rows,
    columns: [
      { key: "signature", title: "Pathway", text: ({ signature }) => nameOf("signature", signature) },
      {
        key: "effect",
        title: "Change",
        help: "In its genes’ shares of all counts, from the other cells to the expansions. The CSV has log₂ ratios.",
        width: 58,
        format: change,
      },
      ...(rows.some((test) => test.within != null) ? [within] : []),
      {
        key: "fdr",
        title: "FDR",
        width: 52,
        smallestFirst: true,
        format: (fdr, test) => h("span", { class: passes(test) ? "significant" : "faint" }, pValue(fdr)),
      },
    ],
    rowHeight: 28,
    onPick,
    status: (test) => ({ current: test === chosen() }),
  });
  return table;
}

/** Build the table of the tests beside the dots of its chosen row, or nothing if no clone was measured. @param {Cohort} cohort */
function testsAndDots(cohort) {
  const { tables, headings } = cohort;
  const tests = tables.rows("expansion_signatures");
  if (!tests.length) return [];
  const effects = byClone(tables.rows("expansion_signatures_by_clone"), (row) => row.signature);
  let chosen = tests[0];
  const ofChosen = () => effects.get(chosen.signature) ?? new Map();
  const current = () => dotSpec(cohort, chosen, ofChosen());
  const csv = () => [
    ["sample", "effect", "effect_within"],
    ...[...ofChosen().values()].map((row) => [row.sample, row.effect, row.effect_within]),
  ];
  const name = () => `${cohort.nameOf("signature", chosen.signature)} in expansions`;
  const dots = dotsBlock("Expansions, clone by clone", current, headings.replicate, { csv, name });

  /** @param {Test} test */
  function choose(test) {
    chosen = test;
    table.refresh();
    dots.show(cohort.nameOf("signature", test.signature), inWords(cohort, test));
  }

  const table = testTable(cohort, tests, choose, () => chosen);
  followChoice(table, { id: "expansions", rows: tests, keyOf: (test) => test.signature, chosen: () => chosen, choose });
  const below = [cutRemark(cohort, "expansion_signatures", "expansion_signatures")];
  const listed = block("Pathways in expansions", table, { controls: [table.filterIfLong()], below });
  return [h("div", { class: "wide pair", id: "expansions" }, dots.element, listed)];
}

/** Build the list of each clone's expansions, or nothing if none were looked for. @param {Cohort} cohort */
function expansionsByClone({ tables, analysed }) {
  const rows = tables.rows("expansions_by_clone");
  if (rows.every((row) => row.n_expansions == null)) return [];
  const links = new Map(analysed.map((clone) => [clone.sample, linkTo(clone, VIEW)]));
  /** @type {Table<CohortRows["expansions_by_clone"]>} */
  const table = new Table({
    label: "Expansions in each clone",
    rows,
    columns: [
      {
        key: "sample",
        title: "Clone",
        format: (name) => h("span", { class: "name" }, h("a", { href: links.get(name) }, name)),
      },
      countColumn("n_expansions", "Expansions"),
      { key: "share", title: "Cells in them", width: 84, format: percent },
      { key: "left_out", title: "Left out of the test", format: (why) => h("span", { class: "faint" }, why ?? "–") },
    ],
    rowHeight: 28,
  });
  recallArrangement(table);
  const note = remark(
    "An expansion is a clade that is large beside its sisters. It is no evidence of selection: a fifth of trees have one by chance, more if large or poorly resolved.",
  );
  const element = block("Expansions in each clone", table, { controls: [table.filterIfLong()], below: [note] });
  return [Object.assign(element, { id: "expansions-by-clone" })];
}
