/** Defines the details of a program: what it goes with, and what it means. */

import { ACCENT, MISSING } from "pv/core/colours.js";
import { fixed, number, pValue, twoDecimals } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { chart, ROW_BAR } from "pv/ui/chart.js";
import { button, dropdown, h, helpOn, remark } from "pv/ui/dom.js";
import { plainLabel } from "pv/ui/plotly.js";
import { versus } from "pv/views/details/gene_sets.js";
import { columnId, columnName, showVariable, signatureId } from "pv/views/shared.js";
import { dataTable } from "pv/views/table_view.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Column } from "pv/views/columns.js"
 * @import { Store } from "pv/store.js"
 * @import { Detail } from "pv/views/details/view.js"
 * @typedef {Rows["module_correlations"]} Correlation
 */

const COUNTS = [10, 25, 50];
/** These are the measures by which a program's pathways can be ranked. @type {Record<string, {label: string, title: string, of: (row: Rows["enrichment"]) => number}>} */
const MEASURES = {
  p: { label: "by p", title: "−log₁₀ p of the overlap with", of: (row) => -Math.log10(Math.max(row.p_value, 1e-300)) },
  ratio: { label: "by enrichment ratio", title: "observed / expected overlap with", of: (row) => row.ratio },
};
const LEAST_R_KIN = 0.1;

/** @template {"module_correlations" | "enrichment"} Name @param {Store} store @param {Name} table */
const rowsOfModule = ({ payload, catalog, state }, table) =>
  payload.table(table).filter((row) => row.module === catalog.moduleOf(state.module)?.module);

/** Return the open program's correlations, with the user's columns before technical ones, and the strongest first. @param {Store} store */
function correlates(store) {
  const technical = (/** @type {Correlation} */ row) =>
    Number(store.payload.columnsOf("depth", "quality").includes(row.variable));
  const rows = rowsOfModule(store, "module_correlations");
  return rows.sort((first, second) => technical(first) - technical(second) || Math.abs(second.r) - Math.abs(first.r));
}

/** Return a remark on whether a plain correlation also holds among close relatives. @param {Correlation} row @param {Store} store */
function verdict(row, { payload, catalog }) {
  const range = `With any one cluster left out, r is from ${twoDecimals(row.low)} to ${twoDecimals(row.high)}.`;
  const test = `r ${twoDecimals(row.r_kin)}, FDR ${pValue(row.fdr)}`;
  const holds = row.fdr < payload.settings.fdr && Math.abs(row.r_kin) >= LEAST_R_KIN && row.r * row.r_kin > 0;
  const byChance = "Inherited traits often go together by chance";
  const tested = holds
    ? `This holds among close relatives too (${test}).`
    : `${byChance}, and among close relatives this is not borne out (${test}).`;
  const meaning = row.r_kin !== null ? tested : catalog.tree ? `${byChance}, and this was not tested.` : "";
  return h("p", { class: "remark", title: `${helpOn("r_kin")}\n${helpOn("range")}` }, `${meaning} ${range}`);
}

/** @type {Detail} */
export const againstMetadata = {
  id: "correlates",
  title: "Metadata",
  subject: "module",
  fromTables: true,
  keys: ["against"],
  applies: (store) => correlates(store).length > 0,
  async build(store, until) {
    const rows = correlates(store);
    const row = rows.find(({ variable }) => variable === store.state.against) ?? rows[0];
    const menu = dropdown("Plot the program against", (against) => store.set({ against }));
    menu.show(
      rows.map(({ variable, r }) => ({
        value: variable,
        label: `${columnName(store, variable)} (r = ${twoDecimals(r)})`,
      })),
      row.variable,
    );
    const canPlot = store.has(columnId(row)) && store.has(store.state.module);
    const plot = canPlot
      ? await versus(store, columnId(row), store.state.module, until)
      : { element: remark("This report lacks the values in each cell, so there is no plot.") };
    return { ...plot, controls: [menu.element], below: verdict(row, store) };
  },
};

/** @param {Store} store @param {string} by @param {number} top */
function rankingMenus(store, by, top) {
  const count = dropdown("How many pathways", (value) => store.set({ enrichmentTop: Number(value) }));
  const measure = dropdown("Rank the pathways", (enrichmentBy) => store.set({ enrichmentBy }));
  count.show(
    COUNTS.map((value) => ({ value: String(value), label: `Top ${value}` })),
    String(top),
  );
  measure.show(
    Object.entries(MEASURES).map(([value, { label }]) => ({ value, label })),
    by,
  );
  return [count.element, measure.element];
}

/** @type {Detail} */
export const enrichmentPlot = {
  id: "enrichment",
  title: "Enrichment",
  subject: "module",
  fromTables: true,
  keys: ["enrichmentBy", "enrichmentTop"],
  applies: ({ catalog, state }) => catalog.moduleOf(state.module) !== undefined,
  async build(store, until) {
    const { enrichmentBy, enrichmentTop } = store.state;
    const by = Object.hasOwn(MEASURES, enrichmentBy) ? enrichmentBy : "p";
    const [measure, top] = [MEASURES[by], COUNTS.includes(enrichmentTop) ? enrichmentTop : COUNTS[0]];
    const rows = rowsOfModule(store, "enrichment")
      .sort((first, second) => measure.of(second) - measure.of(first))
      .slice(0, top);
    if (!rows.length) {
      return {
        element: remark(
          store.payload.tables.has("signatures")
            ? "No pathway shares a gene with these genes."
            : "No pathways were given, so nothing names these genes.",
        ),
      };
    }
    const [plot, level] = [chart(until), store.payload.settings.fdr];
    const bars = [true, false].map((passes) => {
      const own = rows.filter((row) => row.fdr < level === passes);
      return {
        type: "bar",
        orientation: "h",
        name: `FDR ${passes ? "under" : "over"} ${level}`,
        x: own.map(measure.of),
        y: own.map((row) => rows.indexOf(row)),
        width: ROW_BAR,
        hovertext: own.map((row) =>
          plainLabel(
            `${store.catalog.nameOf(signatureId(row))}: ${row.overlap} genes, ${number(row.ratio)} times chance, FDR ${pValue(row.fdr)}`,
          ),
        ),
        marker: { color: passes ? ACCENT : MISSING },
      };
    });
    const xTitle = `${measure.title} ${store.catalog.nameOf(store.state.module)}`;
    const onClick = (/** @type {number} */ place) => showVariable(store, signatureId(rows[place]));
    const nSignatures = number(store.payload.namesOf("signature").length);
    const extent = `${rows.length} of ${nSignatures} pathways${rows.length < top ? "; the others share no gene" : ""}`;
    await plot.show({
      traces: bars,
      rows: rows.map((row) => store.catalog.nameOf(signatureId(row))),
      xTitle,
      heading: `Top ${extent}`,
      layout: { barmode: "overlay", showlegend: true },
      onClick,
    });
    return { ...plot, controls: [...rankingMenus(store, by, top), h("span", { class: "faint" }, extent)] };
  },
};

/** @type {Detail} */
export const enrichmentTable = {
  id: "overlaps",
  title: "Overlaps",
  subject: "module",
  fromTables: true,
  applies: (store) => rowsOfModule(store, "enrichment").length > 0,
  build(store, until) {
    const show = (/** @type {string | null} */ name) =>
      name &&
      button("Show", () => store.colourBy(idOf("overlap", name)), {
        class: "badge",
        title: "Colour by the score of the shared genes",
      });
    /** @type {Column<Rows["enrichment"]>[]} */
    const columns = [
      { key: "signature", title: "Pathway", as: "variable" },
      { key: "overlap", title: "Genes", term: "enrichment", as: "count", width: 42 },
      { key: "expected", title: "By chance", term: "enrichment", width: 68, format: fixed(1) },
      { key: "ratio", title: "Ratio", term: "enrichment", width: 42, format: fixed(1) },
      "fdr",
      { key: "overlap_signature", title: "Overlap", width: 64, unsortable: true, format: show },
    ];
    const rows = rowsOfModule(store, "enrichment");
    return dataTable(
      store,
      { id: "enriched signatures", label: "enriched pathways", rows, columns, variable: signatureId },
      until,
    );
  },
};
