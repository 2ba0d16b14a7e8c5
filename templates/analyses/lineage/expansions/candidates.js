/** Shows the expansions among their candidates, and the other ways to look at the tree's shape. */

import { MUTED } from "pv/core/colours.js";
import { twoDecimals } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { button, field, h, helpOn, remark } from "pv/ui/dom.js";
import { compareColumn, cutRemark, dataTable } from "pv/views/table_view.js";
import { expansionMark } from "pv/views/tree/badges.js";
import { cutSlider } from "pv/views/tree/controls.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Store } from "pv/store.js"
 * @import { Column } from "pv/views/columns.js"
 * @typedef {Rows["expansions"] & {expansion: number | null}} Candidate a clade, with its number if it is called an expansion
 */

/** Build the table of candidate clades, and the controls for fitness and the tree's clusters. @param {Store} store @param {AbortSignal} until */
export function expansions(store, until) {
  const { payload, catalog } = store;
  const { isForest } = payload.manifest;
  const called = payload.table("called_expansions");
  const numbers = new Map(called.map(({ node, expansion }) => [node, expansion]));
  const placeOf = (/** @type {Candidate} */ { expansion, rank }) => expansion ?? called.length + rank;
  const rows = payload
    .table("expansions")
    .map((row) => ({ ...row, expansion: numbers.get(row.node) ?? null }))
    .sort((first, second) => placeOf(first) - placeOf(second));
  /** @type {Column<Candidate>[]} */
  const columns = [
    {
      key: "rank",
      title: "Clade",
      help: "The mark of a called expansion on the tree, or else the clade’s rank by its p-value.",
      smallestFirst: true,
      width: 44,
      format: (/** @type {number} */ rank, /** @type {Candidate} */ { expansion }) =>
        expansion
          ? h("span", { class: "mark" }, expansionMark({ expansion }))
          : h("span", { class: "mark", style: `background:${MUTED}` }, String(rank)),
    },
    called.length > 0 && {
      key: "expansion",
      title: "Called",
      term: "expansion",
      smallestFirst: true,
      format: (/** @type {number | null} */ number) => (number == null ? "" : h("strong", {}, `Expansion ${number}`)),
    },
    { key: "n_cells", title: "Cells", term: "candidate", as: "count" },
    { key: "n_sister_cells", title: "Sisters' cells", term: "candidate", as: "count", width: 72 },
    { key: "p_value", term: "candidate" },
    compareColumn(store),
  ];
  const table = dataTable(store, { label: "candidate expansions", rows, columns, clade: (row) => row.node }, until);
  const fitness = payload.columnsOf("fitness").map((name) => idOf("column", name));
  const meaning = payload.fact("unresolved")
    ? `On this tree the index mostly reflects the size of a cell's polytomy (ρ = ${twoDecimals(payload.fact("polytomy_correlation"))}), so it says little about growth.`
    : "High where the tree around a cell branches densely, as it does in fast-growing lineages.";
  const outcome = called.length
    ? "Those that meet the rule in Methods are called expansions, and come first."
    : "None meets the rule for an expansion.";
  const caution = `Clades are ranked by size against their sisters. ${payload.columnsOf("expansion").length ? outcome : ""} Trees that grew without selection have such clades too, above all where they are unresolved, so none is called significant.`;
  const form = (/** @type {HTMLElement[]} */ children) => ({ element: h("div", { class: "form" }, ...children) });
  return [
    block("Candidate expansions", table, {
      help: helpOn("candidate"),
      below: [cutRemark(store, "expansions", "clades"), remark(caution)],
    }),
    ...fitness.map((id) =>
      block(
        "Local branching index",
        form([remark(meaning), button(`Colour by ${catalog.nameOf(id)}`, () => store.colourBy(id))]),
        { help: helpOn("fitness"), grow: "none" },
      ),
    ),
    ...(isForest
      ? []
      : [block("Clusters by depth", form([field("Cut the tree", cutSlider(store, until))]), { grow: "none" })]),
  ];
}
