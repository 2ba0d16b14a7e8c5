/** Conditions compared: a table of the tests, the clones behind the chosen one, and the leading genes in each clone. */

import { dotsBlock } from "pv/analyses/experiments/measures/dots.js";
import { differenceOf, headingOf, scaleOf, shownName, viewOf } from "pv/analyses/experiments/measures/kinds.js";
import { categoryColour } from "pv/core/categories.js";
import { BLUES, DIVERGING } from "pv/core/colours.js";
import { counted, number, percent, pValue, twoDecimals } from "pv/core/format.js";
import { block } from "pv/ui/block.js";
import { dropdown, h, remark, wrappable } from "pv/ui/dom.js";
import { Table } from "pv/ui/table.js";
import { byClone, heatmapBlock, labelOf, linkTo, openAt } from "pv/views/cohort.js";
import { recallArrangement, recalled } from "pv/views/index_memory.js";

/**
 * @import { DotSpec } from "pv/analyses/experiments/measures/dots.js"
 * @import { Item } from "pv/analyses/experiments/measures/kinds.js"
 * @import { CohortRows } from "pv/declared.js"
 * @import { HeatmapSpec } from "pv/ui/heatmap.js"
 * @import { Cohort, Comparison } from "pv/views/cohort.js"
 * @typedef {CohortRows["compared_tests"] & Item & {shown: string}} Test with its name for people
 * @typedef {Map<string, Map<string, CohortRows["compared_values"]>>} Values by item, and then by clone
 */

const GENES_DRAWN = 20;
const MOST_OF_EACH_AT_FIRST = 10;
const [MOST_LETTERS_IN_HEAD, ROOMY] = [9, 600];
const LEADING = "Leading rows";

/** @type {Comparison} */
export const comparison = {
  rank: -1,
  blocks(cohort) {
    const { tables } = cohort;
    const items = new Map(tables.rows("compared_items").map((item) => [item.item, item]));
    const tests = tables.rows("compared_tests").map((test) => {
      const item = /** @type {Item} */ (items.get(test.item));
      return { ...item, ...test, shown: shownName(cohort, item) };
    });
    const values = byClone(tables.rows("compared_values"), (row) => String(row.item));
    const genes = ["heritability", "mean"].flatMap((measure) => geneHeatmap(cohort, tests, values, measure));
    return tests.length ? [h("div", { class: "wide pair" }, ...testsAndDots(cohort, tests, values)), ...genes] : [];
  },
};

/** @param {Cohort} cohort @param {Test[]} tests all that are of one item @param {Values} values @returns {DotSpec} */
function dotSpec({ analysed }, tests, values) {
  const [item] = tests;
  const { axis, least, fromZero, print } = scaleOf(item);
  const levels = [...new Set(analysed.flatMap(({ level }) => level ?? []))];
  const sides = levels.map((level, place) => ({
    level,
    colour: categoryColour(place),
    mean:
      tests.find((test) => test.level === level)?.mean ??
      tests.find((test) => test.other_level === level)?.other_mean ??
      undefined,
    dots: analysed.flatMap((clone) => {
      const value = clone.level === level ? values.get(String(item.item))?.get(clone.sample)?.value : undefined;
      if (value === undefined) return [];
      const about = [clone.replicate, counted(clone.n_cells, "cell")].filter(Boolean).join(", ");
      const lines = [clone.sample, `${item.shown}: ${print(value)}`, about];
      return [{ value, replicate: clone.replicate, href: linkTo(clone, viewOf(item)), lines }];
    }),
  }));
  return {
    heading: headingOf(item),
    axis: item.kind === "clone" ? `${item.shown} (${axis})` : axis,
    tickText: item.kind === "clone" || print === percent ? print : number,
    least,
    fromZero,
    sides,
  };
}

/** @param {Test} test */
function inWords(test) {
  const side = (/** @type {string} */ level, /** @type {number} */ mean, /** @type {number} */ n) =>
    n ? `${scaleOf(test).print(mean)} in ${level} (n = ${n})` : `no value in ${level}`;
  const sides = `${side(test.level, test.mean, test.n)}, ${side(test.other_level, test.other_mean, test.n_other)}`;
  if (test.p_value == null)
    return `${sides}. There is no test ${Math.min(test.n, test.n_other) < 3 ? "with fewer than three replicates on a side" : "unless the replicates are named"}.${mixInWords(test)}`;
  const caveat = test.withheld ? ` They also differ in ${test.withheld.replaceAll("_", " ")}, which may be why.` : "";
  return `${sides}; p ${pValue(test.p_value)}, FDR ${pValue(test.fdr)}.${caveat}${mixInWords(test)}`;
}

/** Return the sentence on the two diversities of states, for a test of plasticity. @param {Test} test */
function mixInWords({ diversity, other_diversity, follows_mix }) {
  if (diversity == null || other_diversity == null) return "";
  const caveat = follows_mix ? ", and the mix of states alone could give a difference" : "";
  return ` Diversity is ${twoDecimals(diversity)} against ${twoDecimals(other_diversity)}${caveat}.`;
}

/** Return every clear difference, and then the first few other tests of each kind. @param {Test[]} tests */
function leadingRows(tests) {
  const some = [...new Set(tests.map(scaleOf))].flatMap((scale) =>
    tests
      .filter((test) => scaleOf(test) === scale)
      .filter((test, place) => test.is_clear || place < MOST_OF_EACH_AT_FIRST),
  );
  const standing = (/** @type {Test} */ test) => (test.is_clear ? -1 : test.difference == null ? 3 : (test.fdr ?? 2));
  return some.sort((first, second) => standing(first) - standing(second));
}

/** Return a text that tells a test from the others, whatever the order of the rows. @param {Test} test */
const keyOf = ({ kind, name, measure, level, other_level }) =>
  JSON.stringify([kind, name, measure, level, other_level]);

/**
 * Return the test that a link names: its `data-item`, between the levels `data-higher` and `data-lower` if it has those.
 * @param {Cohort} cohort @param {Test[]} tests @param {DOMStringMap} link
 */
function linkedTest({ headings }, tests, { item, higher, lower }) {
  // Sentences give a level without a letter after its column's name, as in "dose 5".
  const isNamed = (/** @type {string} */ level) =>
    [higher, lower].some((named) => named === level || named === `${headings?.level} ${level}`);
  const ofItem = tests.filter((test) => String(test.item) === item);
  return ofItem.find((test) => isNamed(test.level) && isNamed(test.other_level)) ?? ofItem[0];
}

/** @param {Cohort} cohort @param {Test[]} tests @param {Values} values */
function testsAndDots(cohort, tests, values) {
  const leading = leadingRows(tests);
  let [chosen, family] = [leading[0], LEADING];
  const before = recalled("comparison", () => ({ test: keyOf(chosen), family }));
  const titles = [LEADING, ...new Set(tests.map((test) => scaleOf(test).title))];
  const extent = remark(
    `These are ${number(leading.length)} of ${number(tests.length)} comparisons: every clear difference, and the first ${MOST_OF_EACH_AT_FIRST} of each kind. The menu and the filter reach the others.`,
  );
  const current = () =>
    dotSpec(
      cohort,
      tests.filter(({ item }) => item === chosen.item),
      values,
    );
  const csv = () => [
    ["sample", "level", "replicate", "value"],
    ...current().sides.flatMap(({ level, dots }) => dots.map((dot) => [dot.lines[0], level, dot.replicate, dot.value])),
  ];
  const name = () => headingOf(chosen);
  const dots = dotsBlock("Clone by clone", current, cohort.headings.replicate, { csv, name });

  /** @param {Test} test */
  function choose(test) {
    chosen = test;
    table.refresh();
    dots.show(headingOf(test), inWords(test));
  }

  /** A filter looks beyond the leading rows. @param {string} title */
  function showFamily(title) {
    family = title;
    families.show(
      titles.map((value) => ({ value, label: value })),
      title,
    );
    const every = table.filter.value ? tests : leading;
    table.show(title === LEADING ? every : tests.filter((test) => scaleOf(test).title === title));
    extent.hidden = title !== LEADING || every.length === tests.length;
  }

  const table = testTable(tests, cohort.fdr, choose, () => chosen);
  const families = dropdown("Kind of comparison", showFamily);
  table.filter.addEventListener("input", () => showFamily(family));
  document.addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a[data-item]");
    if (!(link instanceof HTMLElement)) return;
    event.preventDefault();
    const test = linkedTest(cohort, tests, link.dataset) ?? chosen;
    table.arrangeAs();
    showFamily(scaleOf(test).title);
    choose(test);
    table.revealCurrent();
  });
  recallArrangement(table);
  showFamily(titles.find((title) => title === before?.family) ?? LEADING);
  choose(tests.find((test) => keyOf(test) === before?.test) ?? chosen);
  table.revealCurrent();
  const nCut = cohort.tables.rows("compared_cut").reduce((sum, row) => sum + row.n_left_out, 0);
  const cut = nCut > 0 && remark(`The batch's cohort/comparisons.tsv also has ${number(nCut)} that rank lower.`);
  return [
    dots.element,
    block("Comparisons", table, { controls: [families.element, table.filter], below: [extent, cut] }),
  ];
}

/** @param {Test[]} tests @param {number} level of the FDR @param {(test: Test) => unknown} onPick @param {() => Test} chosen */
function testTable(tests, level, onPick, chosen) {
  const [{ level: first, other_level: second }] = tests;
  const isOnePair = tests.every((test) => test.level === first && test.other_level === second);
  /** @param {number} fdr @param {Test} test */
  const fdrCell = (fdr, { withheld, follows_mix }) =>
    (withheld || follows_mix) && fdr != null && fdr < level
      ? h("span", { class: "caution", title: "Something else differs, which may be why" }, `⚠ ${pValue(fdr)}`)
      : h("span", { class: fdr != null && fdr < level ? "significant" : "faint" }, pValue(fdr));
  const hasRoom = isOnePair && Math.max(first.length, second.length) <= MOST_LETTERS_IN_HEAD && innerWidth >= ROOMY;
  const means = /** @type {const} */ (["mean", "other_mean"]).map((key, side) => ({
    key,
    title: [first, second][side],
    help: "The mean of its replicates",
    width: 66,
    format: (/** @type {number | null} */ mean, /** @type {Test} */ test) =>
      mean == null ? "–" : scaleOf(test).print(mean),
  }));
  /** @type {Table<Test>} */
  const table = new Table({
    label: "Comparisons",
    rows: tests,
    columns: [
      { key: "name", title: "Name", format: (_, test) => wrappable(test.shown) },
      {
        key: "measure",
        title: "Measure",
        width: 70,
        format: (name, { kind }) => (kind === "clone" ? "of clone" : name),
      },
      ...(isOnePair
        ? []
        : [
            {
              key: /** @type {const} */ ("level"),
              title: "Between",
              format: (/** @type {string} */ name, /** @type {Test} */ test) =>
                wrappable(`${name} − ${test.other_level}`),
            },
          ]),
      ...(hasRoom ? means : []),
      {
        key: "difference",
        title: isOnePair && `${first}${second}`.length < 9 ? `${first} − ${second}` : "Difference",
        help: `${isOnePair ? `${first} less ${second}` : "The first less the second"}. Shares and heritabilities differ by percentage points. For means and what is of a clone, × and ÷ give the ratio.`,
        width: 78,
        format: (/** @type {number | null} */ difference, /** @type {Test} */ test) =>
          difference == null ? "–" : differenceOf(test, difference),
      },
      {
        key: "fdr",
        title: "FDR",
        help: "Within this kind and measure",
        width: 62,
        smallestFirst: true,
        format: fdrCell,
      },
    ],
    rowHeight: isOnePair ? 28 : 38,
    onPick,
    status: (test) => ({ current: test === chosen() }),
  });
  return table;
}

/** @param {Cohort} cohort @param {Test[]} tests @param {Values} values @param {string} measure */
function geneHeatmap({ analysed }, tests, values, measure) {
  const ofGenes = tests.filter((test) => test.kind === "gene" && test.measure === measure);
  const genes = [...new Map(ofGenes.map((test) => [test.item, test])).values()].slice(0, GENES_DRAWN);
  if (!genes.length) return [];
  const own = genes.map(({ item }) => values.get(String(item)) ?? new Map());
  const clones = analysed.filter(({ sample }) => own.some((ofGene) => ofGene.has(sample)));
  if (clones.length < 2) return [];
  const raw = own.map((ofGene) => clones.map(({ sample }) => ofGene.get(sample)?.value ?? Number.NaN));
  const isMean = measure === "mean";
  const drawn = raw.map((row) => {
    const known = row.filter(Number.isFinite);
    return isMean ? row.map((value) => value - known.reduce((sum, one) => sum + one) / known.length) : row;
  });
  const high = Math.ceil(10 * Math.max(isMean ? 1 : 0.3, ...drawn.flat().filter(Number.isFinite).map(Math.abs))) / 10;
  /** @type {HeatmapSpec} */
  const spec = {
    rows: genes.map(({ name }) => name),
    columns: clones.map(labelOf),
    value: (gene, clone) => drawn[gene][clone],
    print: scaleOf(genes[0]).print,
    scale: isMean
      ? { colours: DIVERGING, low: -high, high, title: "Grey: no value. log₂ ratio to the average clone" }
      : { colours: BLUES, low: 0, high, print: percent, title: "Grey: no value. Heritability" },
    describe: (gene, clone) => [
      `${genes[gene].name} in ${clones[clone].sample}`,
      Number.isNaN(raw[gene][clone])
        ? "no value"
        : `${(isMean ? twoDecimals : percent)(raw[gene][clone])}: ${scaleOf(genes[0]).axis}`,
    ],
    onClick: (gene, clone) => openAt(clones[clone], viewOf(genes[gene]) ?? {}),
  };
  const rows = genes.flatMap(({ name }, gene) =>
    clones.map(({ sample, level }, clone) => ({ gene: name, sample, level, [measure]: raw[gene][clone] })),
  );
  const [{ p_value, difference }] = genes;
  const which = p_value != null ? "least p-values" : difference != null ? "largest differences" : "highest values";
  const caveat =
    difference != null ? " Genes so chosen would seem to differ even by chance: the table has the tests." : "";
  const below = [remark(`The ${counted(genes.length, "gene")} with the ${which}.${caveat}`)];
  return [heatmapBlock(`Genes by clone: ${measure}`, spec, rows, below)];
}
