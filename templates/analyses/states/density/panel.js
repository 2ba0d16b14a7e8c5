/** The States tab: density and trajectories, and the genes that change in rare states. */

import { autocorrelationColumns } from "pv/analyses/inheritance/metadata/panel.js";
import { densityRelations, inheritedOrChanging, rareClades } from "pv/analyses/states/density/details.js";
import { alongPseudotime, geneTrends, held } from "pv/analyses/states/density/pseudotime.js";
import { fixed } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { MOST_TRENDS } from "pv/core/view_state.js";
import { block } from "pv/ui/block.js";
import { button, dropdown, field, h, helpOn, remark } from "pv/ui/dom.js";
import { columnId, geneId } from "pv/views/shared.js";
import { dataTable } from "pv/views/table_view.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Details, Panel } from "pv/views/panels/load.js"
 * @import { Column } from "pv/views/columns.js"
 * @import { Store } from "pv/store.js"
 * @typedef {Rows["change_genes"]} Row
 */

/** @type {Panel} */
export const panel = {
  id: "states",
  title: "Density and pseudotime",
  tab: "Cells",
  rank: 60,
  drawsOn: ["column", "variability", "gene"],
  build: statesPanel,
  figures: {
    branches: {
      detail: "trajectory",
      applies: (store) => held(store, "branch").length > 0,
      view: () => ({ eachBranch: true }),
    },
    trends: {
      detail: "trends",
      most: MOST_TRENDS,
      accepts: ({ catalog }, id) => !catalog.isLabel(id),
      view: (trends) => (trends.length ? { trends } : {}),
    },
  },
};

/** @type {Details} */
export const details = {
  states: [alongPseudotime, geneTrends, inheritedOrChanging, densityRelations, rareClades],
  genes: [inheritedOrChanging, geneTrends],
};

/** @param {Store} store */
function statesPanel(store) {
  const { payload } = store;
  const names = payload.columnsOf("density", "pseudotime", "fate", "entropy", "branch", "kin_distance");
  const rows = names.flatMap((name) => payload.table("metadata").filter((row) => row.variable === name));
  const table = dataTable(store, { label: "states", rows, columns: autocorrelationColumns(store), variable: columnId });
  const grow = `0 0 ${Math.max(Math.min(rows.length, 8), 2) * 24 + 64}px`;
  return [block("Cell states", table, { help: helpOn("density"), grow }), densityRatios(store), changeGenes(store)];
}

/** Offer the ratios of conditions' densities apart from the table, whose FDR is not about conditions. @param {Store} store */
function densityRatios(store) {
  const ids = store.payload.columnsOf("density_ratio").map((name) => idOf("column", name));
  if (!ids.length) return undefined;
  const buttons = ids.map((id) => button(store.catalog.nameOf(id), () => store.colourBy(id)));
  store.watch(["colour"], ({ colour }) => {
    for (const [place, one] of buttons.entries()) one.setAttribute("aria-pressed", String(ids[place] === colour));
  });
  const below = [
    remark("These show where a condition’s cells are denser. They describe these cells, and are no test."),
  ];
  const element = h("div", { class: "chips" }, ...buttons);
  return block("Density by condition", { element }, { help: helpOn("density_ratio"), below, grow: "none" });
}

/** @param {Store} store */
function changeGenes(store) {
  const listed = store.payload.table("change_genes");
  const sameGroup = (/** @type {Row} */ first, /** @type {Row} */ second) =>
    first.variable === second.variable && first.group === second.group;
  const groups = [...new Map(listed.map((row) => [JSON.stringify([row.variable, row.group]), row])).values()];
  const branches = store.payload.columnsOf("branch");
  const choices = groups.map(({ variable, group }, place) => {
    const isBranch = branches.includes(variable);
    const column = variable === null ? undefined : store.catalog.nameOf(idOf("column", variable));
    return {
      value: String(place),
      label: column === undefined ? "All cells" : isBranch ? column : group,
      group: isBranch ? "Branches" : column,
    };
  });
  const menu = dropdown("Cells", (place) => store.set({ changeGroup: Number(place) }));
  const track = (/** @type {string} */ gene) => {
    const id = idOf("variability", gene);
    return (
      store.has(id) &&
      button("Show", () => store.colourBy(id), {
        class: "badge",
        "aria-label": `Show the local variability of ${gene}`,
      })
    );
  };
  /** @type {Column<Row>[]} */
  const columns = [
    { key: "gene", title: "Gene" },
    { key: "score", title: "Change score", term: "change", width: 88, format: fixed(4) },
    { key: "ratio", title: "Ratio", term: "excess", as: "decimal" },
    {
      key: "gene",
      title: "Local variability",
      help: helpOn("variability"),
      width: 104,
      unsortable: true,
      format: track,
    },
  ];
  const table = dataTable(store, { label: "change genes", rows: listed, columns, variable: geneId });
  store.watch(["changeGroup"], ({ changeGroup }) => {
    menu.show(choices, String(changeGroup));
    table.show(listed.filter((row) => sameGroup(row, groups[changeGroup] ?? groups[0])));
  });
  return block("Genes that change in rare states", table, {
    help: helpOn("change"),
    controls: [table.filterIfLong()],
    above: [h("div", { class: "form" }, field("Among", menu.element))],
    below: [remark("First come the genes whose score most exceeds their average over these cells.")],
  });
}
