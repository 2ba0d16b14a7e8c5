/** Defines the detail that sets the leading programs and pathways side by side. */

import { ACCENT, WARM } from "pv/core/colours.js";
import { twoDecimals } from "pv/core/format.js";
import { hasHeritability, heritabilityText } from "pv/core/heritability.js";
import { chart, ROW_BAR } from "pv/ui/chart.js";
import { plainLabel } from "pv/ui/plotly.js";
import { HERITABILITY_AXIS, heritabilityBars } from "pv/views/heritability.js";
import { columnId, showVariable, signatureId } from "pv/views/shared.js";

/**
 * @import { Store } from "pv/store.js"
 * @import { Detail } from "pv/views/details/view.js"
 */

const LEADERS = 5;

/** @param {Store} store */
function leaders({ payload, catalog }) {
  const signatures = payload
    .table("signatures")
    .filter((row) => row.c_prime_adjusted !== null && row.fdr < payload.settings.fdr);
  return [
    ...payload
      .table("modules")
      .filter((row) => row.coherent !== false)
      .slice(0, LEADERS)
      .map((row) => ({
        id: columnId(row),
        name: catalog.nameOf(columnId(row)),
        row,
        cPrime: row.c_prime,
        kind: "programs",
      })),
    ...signatures.slice(0, LEADERS).map((row) => ({
      id: signatureId(row),
      name: catalog.nameOf(signatureId(row)),
      row,
      cPrime: row.c_prime_adjusted,
      kind: "significant pathways",
    })),
  ];
}

/** @typedef {ReturnType<typeof leaders>[number]} Leader */

const BY_HERITABILITY = {
  value: (/** @type {Leader} */ { row }) => row.heritability,
  text: (/** @type {Leader} */ { row }) => heritabilityText(row),
  bars: (/** @type {Leader[]} */ own) => heritabilityBars(own.map(({ row }) => row)),
  axis: HERITABILITY_AXIS,
};

/** Return C′ as the measure, for results without a tree or from before heritability was measured. @param {Store} store */
const byAutocorrelation = ({ catalog }) => ({
  value: (/** @type {Leader} */ { cPrime }) => cPrime,
  text: (/** @type {Leader} */ { cPrime }) => `C′ ${twoDecimals(cPrime)}`,
  bars: (/** @type {Leader[]} */ own) => ({ x: own.map(({ cPrime }) => cPrime) }),
  axis: { xTitle: `C′ ${catalog.tree ? "on the tree" : "in expression space"}` },
});

/** @type {Detail} */
export const leadingPrograms = {
  id: "leading",
  title: "Leading programs",
  applies: (store) => leaders(store).length > 0,
  async build(store, until) {
    const [rows, plot] = [leaders(store), chart(until)];
    const measure = rows.every(({ row }) => hasHeritability(row)) ? BY_HERITABILITY : byAutocorrelation(store);
    rows.sort((first, second) => measure.value(second) - measure.value(first));
    const traces = Object.entries({ programs: ACCENT, "significant pathways": WARM }).map(([kind, color]) => {
      const own = rows.filter((row) => row.kind === kind);
      const hovertext = own.map((one) => plainLabel(`${one.name}: ${measure.text(one)}`));
      return {
        type: "bar",
        orientation: "h",
        name: kind,
        ...measure.bars(own),
        y: own.map((row) => rows.indexOf(row)),
        width: ROW_BAR,
        hovertext,
        marker: { color },
      };
    });
    await plot.show({
      traces,
      rows: rows.map(({ name }) => name),
      ...measure.axis,
      layout: { barmode: "overlay", showlegend: true },
      onClick: (row) => showVariable(store, rows[row].id),
    });
    return plot;
  },
};
