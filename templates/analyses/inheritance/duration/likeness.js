/** Draws a heritable variable's curve of likeness against clade size. */

import { ACCENT, INK, MISSING, mix } from "pv/core/colours.js";
import { subjectOf } from "pv/core/detail_choice.js";
import { counted, number, pValue, twoDecimals } from "pv/core/format.js";
import { partsOf } from "pv/core/variables.js";
import { chart } from "pv/ui/chart.js";
import { h, helpOn, remark } from "pv/ui/dom.js";
import { axis } from "pv/ui/plotly.js";

/**
 * @import { Tree } from "pv/core/tree.js"
 * @import { Rows } from "pv/declared.js"
 * @import { Store } from "pv/store.js"
 * @import { Detail } from "pv/views/details/view.js"
 * @typedef {ReturnType<typeof pointOf>} CurvePoint
 */

/** Each pool holds clades up to this many times the size of the last. */
const POOL_RATIO = 4;
const FEW = { pairs: 100, clades: 8 };
/** Under shuffling, a mean of n products of standardised values has a standard deviation of about 1 / √n. */
const SHUFFLED_SDS = 2;
const MEANINGS = new Map([
  ["lasting", "Still seen across clades of dozens of cells, as drift alone would give"],
  ["short-lived", "Short-lived: mostly gone in clades of dozens of cells"],
]);
const compact = new Intl.NumberFormat("en-US", { notation: "compact" }).format;

/** Return the rows that are about a variable. @template {"likeness" | "durations"} Name @param {Store} store @param {Name} table @param {string} id */
function rowsOf({ catalog, payload }, table, id) {
  const { family, name } = partsOf(id);
  const kind = catalog.moduleOf(id) ? "module" : family;
  return payload.table(table).filter((row) => row.kind === kind && row.name === name);
}

/** Return a point of the curve, with the number of separate clades that hold its pairs, since those are its replicates. @param {Rows["likeness"]} row @param {Tree} tree */
function pointOf({ clade_size: most, n_pairs: nPairs, likeness }, { leafCount, parent }) {
  const least = most / POOL_RATIO + 1;
  const isTop = (/** @type {number} */ size, /** @type {number} */ node) =>
    size >= least && size <= most && (node === 0 || leafCount[parent[node]] > most);
  const nClades = leafCount.filter(isTop).length;
  return {
    x: Math.log(most) / Math.log(POOL_RATIO),
    sizes: [least, Math.min(most, leafCount[0])],
    likeness,
    nPairs,
    nClades,
    isThin: nPairs < FEW.pairs || nClades < FEW.clades,
  };
}

/** @param {CurvePoint} point */
const describe = ({ sizes, likeness, nPairs, nClades }) =>
  `Likeness ${twoDecimals(likeness)}<br>${counted(nPairs, "pair")}, in ${counted(nClades, "clade")} of ${sizes.map(number).join(" to ")} cells`;

/** @param {CurvePoint[]} points */
function tracesOf(points) {
  const x = points.map((point) => point.x);
  const reach = points.map(({ nPairs }) => SHUFFLED_SDS / Math.sqrt(nPairs));
  const shuffled = {
    type: "bar",
    name: "shuffled cells",
    x,
    y: reach.map((one) => 2 * one),
    base: reach.map((one) => -one),
    width: 0.5,
    marker: { color: mix(MISSING, "#ffffff", 0.3) },
    hoverinfo: "skip",
  };
  const line = { x, y: points.map(({ likeness }) => likeness), mode: "lines", line: { color: ACCENT, width: 1 } };
  const markers = [false, true].map((isThin) => {
    const own = points.filter((point) => point.isThin === isThin);
    return {
      name: `under ${FEW.pairs} pairs or ${FEW.clades} clades`,
      showlegend: isThin,
      mode: "markers",
      x: own.map((point) => point.x),
      y: own.map(({ likeness }) => likeness),
      hovertext: own.map(describe),
      marker: { size: 7, color: isThin ? "#fff" : ACCENT, line: { color: ACCENT, width: 1.5 } },
    };
  });
  return [shuffled, { ...line, showlegend: false, hoverinfo: "skip" }, ...markers];
}

/** Return the layout of the curve, in which each tick says how many pairs its point rests on. @param {CurvePoint[]} points */
function layoutOf(points) {
  const ticktext = points.map(
    ({ sizes, nPairs }, place) =>
      `${[...new Set(sizes.map(compact))].join("–")}<br>${place ? compact(nPairs) : counted(nPairs, "pair")}`,
  );
  const ticks = { tickvals: points.map(({ x }) => x), ticktext, automargin: true, fixedrange: true };
  const zero = { type: "line", xref: "paper", x0: 0, x1: 1, y0: 0, y1: 0, line: { color: INK, width: 0.5 } };
  return {
    showlegend: true,
    xaxis: axis(["size of the smallest clade that holds a pair of cells"], ticks),
    shapes: [zero],
  };
}

/** @param {Rows["durations"]} row */
function callOf({ duration, fdr }) {
  const meaning = MEANINGS.get(duration);
  return meaning ? `${meaning} (FDR ${pValue(fdr)})` : "This tree cannot tell whether it is short-lived";
}

/** @param {NonNullable<Detail["subject"]>} subject @returns {Detail} */
export const likenessCurve = (subject) => ({
  id: "likeness",
  title: "How long",
  help: "likeness",
  subject,
  fromTables: true,
  applies: (store) => rowsOf(store, "durations", subjectOf(store.state, subject)).length > 0,
  async build(store, until) {
    const id = subjectOf(store.state, subject);
    const [rows, call] = [rowsOf(store, "likeness", id), callOf(rowsOf(store, "durations", id)[0])];
    const controls = [h("span", { title: helpOn("likeness") }, call)];
    if (!rows.length)
      return { element: remark("This report has only the leading curves. All are in likeness.tsv."), controls };
    const points = rows.map((row) => pointOf(row, /** @type {Tree} */ (store.catalog.tree)));
    const plot = chart(until);
    await plot.show({
      traces: tracesOf(points),
      xTitle: "",
      yTitle: "likeness",
      heading: `${store.catalog.nameOf(id)}. ${call}`,
      layout: layoutOf(points),
    });
    const csv = () => [
      ["clade_size", "n_pairs", "likeness"],
      ...rows.map((row) => [row.clade_size, row.n_pairs, row.likeness]),
    ];
    return { ...plot, csv, controls };
  },
});
