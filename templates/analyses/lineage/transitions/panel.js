/** Shows transitions, coupling, expansions or co-inheritance, one at a time. */

import { expansions } from "pv/analyses/lineage/expansions/candidates.js";
import { withBranching } from "pv/analyses/lineage/fitness/details.js";
import {
  COINHERITANCE_TITLE,
  COUPLING_TITLE,
  coinheritance,
  coupling,
  MATRIX_TITLE,
  transitions,
} from "pv/analyses/lineage/transitions/matrices.js";
import { DIAGRAM_TITLE } from "pv/analyses/lineage/transitions/routes.js";
import { idOf, partsOf } from "pv/core/variables.js";
import { isBarcoded } from "pv/core/view_state.js";
import { button, choicesOf, dropdown, fill, h, segmented } from "pv/ui/dom.js";
import { acrossClusters } from "pv/views/details/records.js";
import { columnName } from "pv/views/shared.js";

/**
 * @import { Store } from "pv/store.js"
 * @import { Figure } from "pv/views/figures/parts.js"
 * @import { Details, Panel } from "pv/views/panels/load.js"
 */

/** Declare a figure of the column that the script names. @param {string} lineage @returns {Figure} */
const ofStates = (lineage) => ({
  accepts: ({ payload }, id) => payload.table("transitions").some((row) => idOf("column", row.variable) === id),
  view: ([id]) => (id ? { lineage, lineageVariable: partsOf(id).name } : { lineage }),
});

/** @type {Panel} */
export const panel = {
  id: "lineage",
  title: "Relatives",
  tab: "Lineage",
  rank: 40,
  drawsOn: ["column"],
  applies: ({ payload }) =>
    !payload.manifest.isForest ||
    payload.table("expansions").length > 0 ||
    payload.table("transitions").length + payload.table("phylogenetic_correlation").length > 0,
  build: lineagePanel,
  figures: {
    transitions: { ...ofStates("transitions"), card: MATRIX_TITLE },
    routes: { ...ofStates("transitions"), card: DIAGRAM_TITLE },
    coupling: { ...ofStates("coupling"), card: COUPLING_TITLE },
    coinheritance: { view: () => ({ lineage: "coinheritance" }), card: COINHERITANCE_TITLE },
  },
};

/** @type {Details} */
export const details = { lineage: [withBranching, acrossClusters] };

const PARTS = {
  transitions: "Transitions",
  coupling: "Coupling",
  expansions: "Expansions",
  coinheritance: "Co-inheritance",
};

/** @param {Store} store */
function lineagePanel(store) {
  const { payload } = store;
  const variables = [...new Set(payload.table("transitions").map((row) => row.variable))];
  const filled = {
    transitions: variables.length,
    coupling: payload.table("coupling").length,
    expansions: payload.fact("tau") !== null || payload.table("expansions").length,
    coinheritance: payload.table("phylogenetic_correlation").length,
  };
  const parts = choicesOf(PARTS).filter(({ value }) => Reflect.get(filled, value));
  const part = segmented("Lineage analysis", parts, (lineage) => store.set({ lineage }));
  const variable = dropdown("Of the states of", (name) => {
    store.set({ lineageVariable: name });
    store.colourBy(idOf("column", name));
  });
  const show = button(isBarcoded(store.catalog) ? "Show its cells" : "Show on the tree", () =>
    store.colourBy(idOf("column", variable.element.value)),
  );
  const [chooser, content] = [
    h("div", { class: "field" }, h("span", {}, "States of"), h("span", { class: "line" }, variable.element, show)),
    h("div", { class: "stack" }),
  ];
  let shown = new AbortController();

  store.watch(["lineage", "lineageVariable"], (state) => {
    const lineage = (parts.find(({ value }) => value === state.lineage) ?? parts[0]).value;
    const name = variables.includes(state.lineageVariable) ? state.lineageVariable : variables[0];
    shown.abort();
    shown = new AbortController();
    part.show(lineage);
    variable.show(
      variables.map((value) => ({ value, label: columnName(store, value) })),
      name,
    );
    chooser.hidden = !["transitions", "coupling"].includes(lineage);
    if (lineage === "transitions") fill(content, ...transitions(store, name, shown.signal));
    else if (lineage === "coupling") fill(content, ...coupling(store, name, shown.signal));
    else fill(content, ...(lineage === "expansions" ? expansions(store, shown.signal) : [coinheritance(store)]));
  });
  return [h("div", { class: "card form" }, part.element, chooser), content];
}
