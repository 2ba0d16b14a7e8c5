/** Details of a module: what it goes with, and what it means. */

import { ACCENT, MISSING } from "pv/core/colours.js";
import { fixed, number, pValue, twoDecimals } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { chart, ROW_BAR } from "pv/ui/chart.js";
import { button, dropdown, h, helpOn, remark } from "pv/ui/dom.js";
import { plainLabel } from "pv/ui/plotly.js";
import { versus } from "pv/views/details/gene_sets.js";
import { columnId, fdrColumn, nameColumn, numberColumn, variableTable } from "pv/views/shared.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { TableColumn } from "pv/ui/table.js"
 * @import { Store } from "pv/store.js"
 * @import { Detail } from "pv/views/details/view.js"
 * @typedef {Rows["module_correlations"]} Correlation
 */

const COUNTS = [10, 25, 50];
/** What the signatures of a module can be ranked by. @type {Record<string, {label: string, title: string, of: (row: Rows["enrichment"]) => number}>} */
const MEASURES = {
  p: { label: "by p", title: "−log₁₀ p of the overlap with", of: (row) => -Math.log10(Math.max(row.p_value, 1e-300)) },
  ratio: { label: "by enrichment ratio", title: "observed / expected overlap with", of: (row) => row.ratio },
};
const LEAST_R_KIN = 0.1;

/** @template {"module_correlations" | "enrichment"} Name @param {Store} store @param {Name} table */
const rowsOfModule = ({ payload, catalog, state }, table) =>
  payload.table(table).filter((row) => row.module === catalog.moduleOf(state.module)?.module);

/** The user's columns before technical ones, and the strongest first. @param {Store} store */
function correlates(store) {
  const technical = (/** @type {Correlation} */ row) =>
    Number(store.payload.columnsOf("depth", "quality").includes(row.variable));
  const rows = rowsOfModule(store, "module_correlations").filter((row) => store.has(columnId(row)));
  return rows.sort((first, second) => technical(first) - technical(second) || Math.abs(second.r) - Math.abs(first.r));
}

/** What a plain correlation is worth. @param {Correlation} row @param {Store} store */
function verdict(row, { payload, catalog }) {
  const range = `With any one cluster left out, r is from ${twoDecimals(row.low)} to ${twoDecimals(row.high)}.`;
  const test = `kin r ${twoDecimals(row.r_kin)}, FDR ${pValue(row.fdr)}`;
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
  keys: ["against"],
  applies: (store) => correlates(store).length > 0,
  async build(store, until) {
    const rows = correlates(store);
    const row = rows.find(({ variable }) => variable === store.state.against) ?? rows[0];
    const menu = dropdown("Plot the module against", (against) => store.set({ against }));
    menu.show(
      rows.map(({ variable, r }) => ({ value: variable, label: `${variable} (r = ${twoDecimals(r)})` })),
      row.variable,
    );
    const plot = await versus(store, columnId(row), store.state.module, until);
    return { ...plot, controls: [menu.element], below: verdict(row, store) };
  },
};

/** @param {Rows["enrichment"]} row */
const signatureId = (row) => idOf("signature", row.signature);

/** @param {Store} store @param {string} by @param {number} top */
function rankingMenus(store, by, top) {
  const count = dropdown("How many signatures", (value) => store.set({ enrichmentTop: Number(value) }));
  const measure = dropdown("Rank the signatures", (enrichmentBy) => store.set({ enrichmentBy }));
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
  keys: ["enrichmentBy", "enrichmentTop"],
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
            ? "No signature shares a gene with this module."
            : "No signatures were given, so nothing names this module.",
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
            `${row.signature}: ${row.overlap} genes, ${number(row.ratio)} times chance, FDR ${pValue(row.fdr)}`,
          ),
        ),
        marker: { color: passes ? ACCENT : MISSING },
      };
    });
    const xTitle = `${measure.title} ${store.catalog.nameOf(store.state.module)}`;
    const onClick = (/** @type {number} */ place) => store.colourBy(signatureId(rows[place]));
    const nSignatures = number(store.payload.namesOf("signature").length);
    const extent = `${rows.length} of ${nSignatures} signatures${rows.length < top ? "; the others share no gene" : ""}`;
    await plot.show({
      traces: bars,
      rows: rows.map((row) => row.signature),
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
  applies: (store) => rowsOfModule(store, "enrichment").length > 0,
  build(store, until) {
    const show = (/** @type {string | null} */ name) =>
      name &&
      button("Show", () => store.colourBy(idOf("overlap", name)), {
        class: "badge",
        title: "Colour by the score of the shared genes",
      });
    /** @type {TableColumn<Rows["enrichment"]>[]} */
    const columns = [
      nameColumn("signature", "Signature"),
      numberColumn("overlap", "Genes", "enrichment", number),
      numberColumn("expected", "By chance", "enrichment", fixed(1), 68),
      numberColumn("ratio", "Ratio", "enrichment", fixed(1)),
      fdrColumn(store.payload.settings.fdr),
      { key: "overlap_signature", title: "Overlap", width: 64, unsortable: true, format: show },
    ];
    const rows = rowsOfModule(store, "enrichment");
    return variableTable(store, { label: "enriched signatures", rows, columns }, signatureId, until);
  },
};
