/** Details that set all genes or all signatures side by side. */

import { ACCENT, WARM } from "pv/core/colours.js";
import { twoDecimals } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { chart, ROW_BAR } from "pv/ui/chart.js";
import { dropdown, h, helpOn } from "pv/ui/dom.js";
import { plainLabel } from "pv/ui/plotly.js";
import { alternating, dotPlot } from "pv/views/details/scatter.js";
import {
  columnId,
  kinColumns,
  moduleTitle,
  nameColumn,
  numberColumn,
  rangeColumn,
  variableTable,
} from "pv/views/shared.js";

/**
 * @import { Row } from "pv/core/payload.js"
 * @import { Store } from "pv/store.js"
 * @import { Detail } from "pv/views/details/view.js"
 */

const LEADERS = 5;
const CHANGING_GENES = 50;

/** @param {Store} store */
function leaders({ payload }) {
  const signatures = payload
    .table("signatures")
    .filter((row) => row.c_prime_adjusted !== null && row.fdr < payload.settings.fdr);
  return [
    ...payload
      .table("modules")
      .filter((row) => row.coherent !== false)
      .slice(0, LEADERS)
      .map((row) => ({ id: columnId(row), name: moduleTitle(payload, row), value: row.c_prime, kind: "modules" })),
    ...signatures.slice(0, LEADERS).map((row) => ({
      id: idOf("signature", row.signature),
      name: row.signature,
      value: row.c_prime_adjusted,
      kind: "significant signatures",
    })),
  ].sort((first, second) => second.value - first.value);
}

/** @type {Detail} */
export const leadingPrograms = {
  title: "Leading programs",
  applies: (store) => leaders(store).length > 0,
  async build(store, until) {
    const [rows, plot] = [leaders(store), chart(until)];
    const traces = Object.entries({ modules: ACCENT, "significant signatures": WARM }).map(([kind, color]) => {
      const own = rows.filter((row) => row.kind === kind);
      const hovertext = own.map(({ name, value }) => plainLabel(`${name}: C′ ${twoDecimals(value)}`));
      return {
        type: "bar",
        orientation: "h",
        name: kind,
        x: own.map(({ value }) => value),
        y: own.map((row) => rows.indexOf(row)),
        width: ROW_BAR,
        hovertext,
        marker: { color },
      };
    });
    const xTitle = `C′ ${store.catalog.tree ? "on the tree" : "in expression space"}`;
    await plot.show({
      traces,
      rows: rows.map(({ name }) => name),
      xTitle,
      layout: { barmode: "overlay", showlegend: true },
      onClick: (row) => store.colourBy(rows[row].id),
    });
    return plot;
  },
};

/** @type {Detail} */
export const inheritedOrPlastic = {
  title: "Inherited or plastic",
  help: "plastic",
  applies: ({ payload }) => payload.table("signatures").some((row) => row.c_prime_expression !== null),
  build(store, until) {
    const rows = store.payload.table("signatures").filter((row) => row.c_prime !== null);
    const plastic = rows
      .filter((row) => row.plastic)
      .sort((first, second) => second.c_prime_expression - first.c_prime_expression);
    const dots = alternating(rows, plastic).map((row) => ({
      id: idOf("signature", row.signature),
      name: row.signature,
      x: row.c_prime_expression,
      y: row.c_prime,
      shade: row.fdr < store.payload.settings.fdr ? 1 : row.plastic ? 2 : 0,
    }));
    return dotPlot(
      store,
      dots,
      {
        xTitle: "C′ in expression space",
        yTitle: "C′ on the tree",
        shades: ["other signatures", "heritable", "plastic"],
      },
      until,
    );
  },
};

/** @type {Detail} */
export const inheritedOrChanging = {
  title: "Inherited or changing",
  help: "change",
  applies: ({ payload, catalog }) =>
    catalog.tree !== null && payload.table("genes").length > 0 && payload.tables.has("change_scores"),
  build(store, until) {
    const { payload } = store;
    const tested = new Map(payload.table("genes").map((row) => [row.gene, row]));
    const changing = payload.table("change_scores").filter((row) => tested.has(row.gene) && row.all > 0);
    const scores = new Map(changing.map((row, rank) => [row.gene, { score: row.all, rank }]));
    const dots = alternating([...tested.keys()], [...scores.keys()]).flatMap((gene) => {
      const [test, change] = [tested.get(gene), scores.get(gene)];
      if (!test || !change) return [];
      const shade = Number(test.fdr <= payload.settings.gene_fdr) + 2 * Number(change.rank < CHANGING_GENES);
      return [{ id: idOf("gene", gene), name: gene, x: test.z, y: Math.log10(change.score), shade }];
    });
    const shades = ["other genes", "heritable", `the ${CHANGING_GENES} highest change scores`, "both"];
    return dotPlot(store, dots, { xTitle: "heritability (z)", yTitle: "log₁₀ change score", shades }, until);
  },
};

/** @type {Detail} */
export const withBranching = {
  title: "Goes with branching",
  help: "fitness",
  applies: ({ payload }) => payload.table("fitness_correlations").length > 0,
  build(store, until) {
    const rows = store.payload.table("fitness_correlations");
    const idOfRow = (/** @type {Row} */ { kind, name }) => idOf(kind === "module" ? "column" : kind, name);
    const table = variableTable(
      store,
      {
        label: "correlates of branching",
        columns: [
          nameColumn("name", "Name"),
          numberColumn("r", "r", "fitness"),
          rangeColumn(),
          ...kinColumns(rows, store.payload.settings.fdr),
        ],
      },
      idOfRow,
      until,
    );
    const kinds = [...new Set(rows.map(({ kind }) => kind))];
    const show = (/** @type {string} */ kind) => table.show(rows.filter((row) => row.kind === kind));
    const menu = dropdown("What to list", show);
    menu.show(
      kinds.map((kind) => ({ value: kind, label: `${kind}s` })),
      kinds[0],
    );
    show(kinds[0]);
    const meaning = h("span", { class: "faint", title: helpOn("range") }, "Pearson's r with the local branching index");
    return { element: table.element, csv: () => table.csv(), controls: [menu.element, meaning] };
  },
};
