/** Shows the programs, pathways and genes that go with each trait. */

import { number } from "pv/core/format.js";
import { idOf } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { button, dropdown, field, h, helpOn, remark } from "pv/ui/dom.js";
import { fdrAt } from "pv/views/columns.js";
import { dataTable } from "pv/views/table_view.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Store } from "pv/store.js"
 * @import { Panel } from "pv/views/panels/load.js"
 * @typedef {Rows["trait_effects"]} Effect
 */

/** @type {Panel} */
export const panel = {
  id: "trait",
  title: "Trait",
  tab: "Genes",
  rank: 25,
  drawsOn: ["column", "signature", "gene"],
  applies: ({ payload }) => payload.table("trait_effects").length > 0,
  build: traitPanel,
};

const KINDS = { module: "Programs", signature: "Pathways", gene: "Genes" };
/** The page holds at least this many rows of each level and kind, so a shorter list is whole. */
const LEADING_ROWS = 200;

/** @param {Effect} row */
const variableOf = ({ kind, name }) => idOf(kind === "gene" || kind === "signature" ? kind : "column", name);

/**
 * Narrow rows to those with the wanted value in a column, or else with the first value there.
 * @param {Effect[]} rows @param {"trait" | "level" | "kind"} key @param {string} wanted
 */
function narrowed(rows, key, wanted) {
  const values = [...new Set(rows.map((row) => row[key]))];
  const value = values.includes(wanted) ? wanted : values[0];
  return { values, value, rows: rows.filter((row) => row[key] === value) };
}

/** Return the trait, level and kind that the view asks for, each with its other values and its rows. @param {Store} store */
function chosen({ payload, state }) {
  const trait = narrowed(payload.table("trait_effects"), "trait", state.trait);
  const level = narrowed(trait.rows, "level", state.traitLevel);
  return { trait, level, kind: narrowed(level.rows, "kind", state.traitKind) };
}

/** @param {Store} store */
function traitPanel(store) {
  const { catalog, payload } = store;
  const traits = dropdown("Trait", (trait) => store.set({ trait }));
  const levels = dropdown("Level", (traitLevel) => store.set({ traitLevel }));
  const kinds = dropdown("Rows", (traitKind) => store.set({ traitKind }));
  const show = button("Colour by it", () => store.colourBy(idOf("column", chosen(store).trait.value)));
  const levelField = field("Level", h("span", { class: "line" }, levels.element, "against the others"));
  const note = remark("");
  const table = dataTable(store, {
    label: "trait effects",
    rows: payload.table("trait_effects"),
    variable: variableOf,
    rowHeight: 30,
    columns: [
      { key: "name", title: "Name", as: "variable" },
      { key: "r", title: "r, all cells", term: "plain_r", as: "decimal", width: 58 },
      { key: "plain_fdr", title: "Its FDR", term: "plain_r", width: 50, smallestFirst: true, format: fdrAt(-1) },
      "r_kin",
      { key: "fdr", title: "Its FDR", optional: true, width: 50 },
    ],
  });
  store.watch(["trait", "traitLevel", "traitKind"], () => {
    const { trait, level, kind } = chosen(store);
    traits.show(
      trait.values.map((value) => ({ value, label: catalog.nameOf(idOf("column", value)) })),
      trait.value,
    );
    levelField.hidden = level.value === null;
    if (level.value !== null) {
      levels.show(
        level.values.map((value) => ({ value, label: value })),
        level.value,
      );
    }
    kinds.show(
      kind.values.map((value) => ({ value, label: Reflect.get(KINDS, value) })),
      kind.value,
    );
    table.show(kind.rows);
    note.textContent = meaningOf(kind.rows);
  });
  const form = h(
    "div",
    { class: "form" },
    h("div", { class: "field" }, h("span", {}, "Trait"), h("span", { class: "line" }, traits.element, show)),
    levelField,
  );
  const name = () => {
    const { trait, level, kind } = chosen(store);
    return [Reflect.get(KINDS, kind.value), "by", trait.value, level.value].filter(Boolean).join(" ");
  };
  const options = { help: helpOn("r_kin"), controls: [kinds.element, table.filter], above: [form], below: [note] };
  return [block("What goes with it", { ...table, name }, options)];
}

/** Say how to read some rows of one level and kind, and whether they are all there are. @param {Effect[]} rows */
function meaningOf(rows) {
  const reading = rows.some(({ r_kin }) => r_kin !== null)
    ? "Trust the last column: drift alone often gives a low FDR over all cells."
    : "Kinship could not be allowed for, and shared ancestry alone often gives a low FDR.";
  const mayBeCut = rows.length >= LEADING_ROWS;
  return `${reading}${mayBeCut ? ` These are the leading ${number(rows.length)}, and all are in trait_effects.tsv.` : ""}`;
}
