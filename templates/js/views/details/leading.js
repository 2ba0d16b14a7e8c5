/** The detail that sets the leading modules and signatures side by side. */

import { ACCENT, WARM } from "pv/core/colours.js";
import { twoDecimals } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { chart, ROW_BAR } from "pv/ui/chart.js";
import { plainLabel } from "pv/ui/plotly.js";
import { columnId, moduleTitle } from "pv/views/shared.js";

/**
 * @import { Store } from "pv/store.js"
 * @import { Detail } from "pv/views/details/view.js"
 */

const LEADERS = 5;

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
  id: "leading",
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
