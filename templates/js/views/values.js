/** The distribution of the colouring: selected against the rest, or split by group. Dragging selects. */

import { levelColour } from "pv/core/categories.js";
import { ACCENT, INK, MISSING, MUTED } from "pv/core/colours.js";
import { counted, number, percent } from "pv/core/format.js";
import { countOf } from "pv/core/masks.js";
import { levelCounts, quantile, sortedPresent, splitByLevel } from "pv/core/stats.js";
import { block } from "pv/ui/block.js";
import { chart } from "pv/ui/chart.js";
import { afterPaint, dropdown } from "pv/ui/dom.js";
import { plainLabel } from "pv/ui/plotly.js";
import { choicesOfIds } from "pv/views/shared.js";

/**
 * @import { Colouring, Legend } from "pv/core/colouring.js"
 * @import { SelectMode } from "pv/core/masks.js"
 * @import { Variable } from "pv/core/variables.js"
 * @import { Store } from "pv/store.js"
 * @import { ChartSpec } from "pv/ui/chart.js"
 */

const BINS = 32;
const BOX = "#dfe4e9";
/** @type {Legend} */
const BOX_KEY = {
  title: "",
  entries: [
    { colour: MUTED, label: "median", mark: "disc" },
    { colour: BOX, label: "quartiles" },
    { colour: MUTED, label: "5–95% of cells", mark: "line" },
  ],
};

/** @param {Store} store */
export function valuesView(store) {
  const plot = chart(new AbortController().signal);
  const splitter = dropdown("Split the values", (id) =>
    store.set(id ? { split: true, groupBy: id } : { split: false }),
  );
  store.watch(["split", "groupBy", "saved"], (state) => {
    const groupings = choicesOfIds(store, store.catalog.groupings(state)).map((choice) => ({
      ...choice,
      label: `by ${choice.label}`,
    }));
    splitter.show([{ value: "", label: "selected and the rest" }, ...groupings], state.split ? state.groupBy : "");
  });
  store.watch(["colouring", "selection", "split", "grouping"], async ({ colouring }, isStale) => {
    await afterPaint();
    if (colouring && !isStale()) await plot.show(valuesChart(store, colouring));
  });
  return block("Values", plot, { controls: [splitter.element] });
}

/** @param {Store} store @param {Colouring} colouring */
export function valuesChart(store, colouring) {
  const [{ split, grouping }, { variable, numeric }] = [store.state, colouring];
  // A label that is split by itself would only give a full bar for each level.
  if (split && grouping && grouping.id !== variable.id)
    return numeric ? boxes(store, variable, grouping) : stacks(store, colouring, grouping);
  return numeric ? histogram(store, colouring) : bars(store, variable);
}

/** All cells, or the rest and the selected. @param {Uint8Array | null} selection */
function parts(selection) {
  if (!selection) return [{ name: "all cells", among: null, colour: ACCENT }];
  const both = [
    { name: "the rest", among: selection.map((selected) => 1 - selected), colour: MISSING },
    { name: "selected", among: selection, colour: INK },
  ];
  return both.filter(({ among }) => countOf(among));
}

/** Counts, or shares where a selection is set against the rest. @param {number[]} counts @param {boolean} asShares @param {(place: number) => string} nameOf */
function heights(counts, asShares, nameOf) {
  const total = counts.reduce((sum, count) => sum + count, 0) || 1;
  const hovertext = counts.map((count, place) =>
    plainLabel(`${nameOf(place)}: ${counted(count, "cell")} (${percent(count / total)})`),
  );
  return { sizes: asShares ? counts.map((count) => (100 * count) / total) : counts, hovertext };
}

/** @param {Store} store @param {Colouring} colouring @returns {ChartSpec} */
function histogram(store, colouring) {
  const [{ variable, sorted }, { selection }] = [colouring, store.state];
  const [least, range] = [sorted[0] ?? 0, sorted[sorted.length - 1] - sorted[0] || 0];
  // Values on a grid get bins of a whole number of its steps, or some bars would be taller for that alone.
  const step = variable.step ?? (sorted.every(Number.isInteger) ? 1 : 0);
  const nSteps = Math.round(range / step) + 1;
  const stepsInBin = Math.ceil(nSteps / BINS);
  const width = step ? step * stepsInBin : range / BINS || 1;
  const [start, count] = step ? [least - step / 2, Math.ceil(nSteps / stepsInBin)] : [least, BINS];
  const bins = Int16Array.from(variable.values, (value) =>
    Number.isNaN(value) ? -1 : Math.min(Math.floor((value - start) / width), count - 1),
  );
  const middles = Array.from({ length: count }, (_, bin) => start + (bin + 0.5) * width);
  const asColoured = colouring.ranks ? ACCENT : middles.map((middle) => colouring.palette[colouring.shadeOf(middle)]);
  const span = (/** @type {number} */ bin) => `${number(start + bin * width)} to ${number(start + (bin + 1) * width)}`;
  const traces = parts(selection).map(({ name, among, colour }) => {
    const { sizes, hovertext } = heights(levelCounts(bins, count, among), selection !== null, span);
    const marker = { color: selection ? colour : asColoured };
    return {
      type: "bar",
      name,
      x: middles,
      y: sizes,
      width: width * (colour === INK ? 0.45 : 0.94),
      hovertext,
      marker,
    };
  });
  return {
    traces,
    xTitle: variable.name,
    yTitle: selection ? "% of cells" : "cells",
    layout: { barmode: "overlay", showlegend: selection !== null },
    onDrag: (from, to, mode) =>
      store.selectWhere((cell) => variable.values[cell] >= from && variable.values[cell] <= to, mode),
    onClick: (x, mode) => {
      const bin = Math.floor((x - start) / width);
      store.selectWhere((cell) => bin >= 0 && bins[cell] === bin, mode);
    },
  };
}

/** A chart with a row for each level, in which rows are selected. @param {Store} store @param {Variable} grouping */
function byLevel(store, { name, levels, values }) {
  const onDrag = (/** @type {number} */ from, /** @type {number} */ to, /** @type {SelectMode} */ mode) =>
    store.selectWhere((cell) => values[cell] >= Math.max(Math.round(from), 0) && values[cell] <= Math.round(to), mode);
  return {
    rows: levels,
    yTitle: name,
    onDrag,
    onClick: (/** @type {number} */ level, /** @type {SelectMode} */ mode) => onDrag(level, level, mode),
  };
}

/** @param {Store} store @param {Variable} variable @returns {ChartSpec} */
function bars(store, variable) {
  const [{ levels, values }, { selection }] = [variable, store.state];
  const traces = parts(selection).map(({ name, among, colour }) => {
    const { sizes, hovertext } = heights(
      levelCounts(values, levels.length, among),
      selection !== null,
      (level) => levels[level],
    );
    const marker = { color: selection ? colour : levels.map((_, level) => levelColour(variable, level)) };
    return { type: "bar", orientation: "h", name, x: sizes, y: levels.map((_, level) => level), hovertext, marker };
  });
  return {
    traces,
    xTitle: selection ? "% of cells" : "cells",
    layout: { showlegend: selection !== null },
    ...byLevel(store, variable),
  };
}

/** @param {Store} store @param {Variable} variable @param {Variable} grouping @returns {ChartSpec} */
function boxes(store, variable, grouping) {
  const groups = splitByLevel(variable.values, grouping.values, grouping.levels.length).map(sortedPresent);
  const [lowerfence, q1, median, q3, upperfence] = [0.05, 0.25, 0.5, 0.75, 0.95].map((share) =>
    groups.map((sorted) => quantile(sorted, share)),
  );
  const y = groups.map((_, level) => level);
  const hovertext = groups.map((sorted, level) =>
    plainLabel(`${grouping.levels[level]}: median ${number(median[level])}, ${counted(sorted.length, "cell")}`),
  );
  const traces = [
    {
      type: "box",
      orientation: "h",
      y,
      lowerfence,
      q1,
      median,
      q3,
      upperfence,
      hoverinfo: "skip",
      line: { color: MUTED, width: 1 },
      fillcolor: BOX,
    },
    {
      type: "scatter",
      mode: "markers",
      x: median,
      y,
      hovertext,
      marker: { size: 9, color: y.map((level) => levelColour(grouping, level)) },
    },
  ];
  return { traces, xTitle: `${variable.name} (5–95%)`, legends: [BOX_KEY], ...byLevel(store, grouping) };
}

/** @param {Store} store @param {Colouring} colouring @param {Variable} grouping @returns {ChartSpec} */
function stacks(store, { variable, legend }, grouping) {
  const { levels } = variable;
  const table = splitByLevel(variable.values, grouping.values, grouping.levels.length).map((codes, group) =>
    heights(levelCounts(codes, levels.length), true, (level) => `${levels[level]} in ${grouping.levels[group]}`),
  );
  // One trace of pieces, since Plotly slows with a trace for each of many levels.
  const pieces = table.flatMap(({ sizes, hovertext }, group) => {
    let base = 0;
    return sizes.flatMap((size, level) => {
      base += size;
      return size
        ? [{ size, base: base - size, group, text: hovertext[level], colour: levelColour(variable, level) }]
        : [];
    });
  });
  const column = (/** @type {keyof (typeof pieces)[0]} */ key) => pieces.map((piece) => piece[key]);
  const trace = {
    type: "bar",
    orientation: "h",
    x: column("size"),
    base: column("base"),
    y: column("group"),
    hovertext: column("text"),
    marker: { color: column("colour") },
  };
  return {
    traces: [trace],
    xTitle: `% of cells, by ${variable.name}`,
    legends: [{ ...legend, entries: legend.entries?.slice(0, levels.length) }],
    layout: { barmode: "overlay" },
    ...byLevel(store, grouping),
  };
}
