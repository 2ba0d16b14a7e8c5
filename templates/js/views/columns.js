/** Turns the descriptions of a table's columns into columns, so that a statistic looks the same in every table. */

import { number, percent, pValue, twoDecimals } from "pv/core/format.js";
import { hasHeritability, roughRange, roughShare } from "pv/core/heritability.js";
import { h, helpOn } from "pv/ui/dom.js";
import { sharedText, twoLines } from "pv/views/heritability.js";
import { hasRival, rivalText } from "pv/views/rivals.js";

/**
 * @import { Measured } from "pv/core/heritability.js"
 * @import { Store } from "pv/store.js"
 * @import { TableColumn } from "pv/ui/table.js"
 * @import { Rivalled } from "pv/views/rivals.js"
 */

/**
 * @template Row
 * @typedef {object} Traits what a description may say besides the properties of a `TableColumn`
 * @property {keyof typeof KINDS | "variable"} [as] its kind of number, or the name for people of the row's variable; by default it is text
 * @property {string} [term] the entry of the glossary that explains it
 * @property {boolean} [optional] it is left out if no row has a value in it
 */

/**
 * A column is described by an object, or only by its key if it is one of `standardColumns`. `false` is no column.
 * @template Row
 * @typedef {(Partial<TableColumn<Row>> & Traits<Row>) | (keyof Row & keyof ReturnType<typeof standardColumns>) | false} Column
 */

const KINDS = {
  count: { width: 52, format: number },
  decimal: { width: 42, format: twoDecimals },
  percent: { width: 42, format: percent },
};

/** @param {string} text */
const faint = (text) => h("span", { class: "faint" }, text);

/** Return the format of an FDR, which is bold where it passes this level. @param {number} level */
export const fdrAt = (level) => (/** @type {number | null} */ fdr) =>
  h("span", { class: fdr !== null && fdr <= level ? "significant" : "faint" }, pValue(fdr));

/** Return how much of a row's likeness its rival explains, with a warning if that is most of it. @param {Store} store @param {Rivalled} row */
function rivalCell(store, row) {
  if (row.rival == null) return "";
  const attributes = { class: hasRival(row) ? "caution" : "faint", title: rivalText(store, row) };
  return h("span", attributes, `${hasRival(row) ? "⚠ " : ""}${percent(row.rival_autocorrelation)}`);
}

/** Describe the columns that several tables have, by their keys. @param {Store} store */
const standardColumns = (store) => ({
  gene: { title: "Gene" },
  c_prime: { ...KINDS.decimal, title: "C′", term: "c_prime" },
  p_value: { title: "p", width: 56, smallestFirst: true, format: pValue },
  fdr: { title: "FDR", term: "fdr", width: 46, smallestFirst: true, format: fdrAt(store.payload.settings.fdr) },
  r_kin: { ...KINDS.decimal, title: "r in relatives", term: "r_kin", width: 76, optional: true },
  low: {
    title: "Range",
    term: "range",
    width: 100,
    format: (/** @type {number} */ low, /** @type {{high: number}} */ { high }) =>
      faint(`${twoDecimals(low)} to ${twoDecimals(high)}`),
  },
  heritability: {
    title: "Heritability",
    term: "heritability",
    width: 64,
    optional: true,
    format: (/** @type {unknown} */ _, /** @type {Measured} */ row) =>
      hasHeritability(row) ? twoLines(roughShare(row), roughRange(row), sharedText(row)) : faint("–"),
  },
  rival_autocorrelation: {
    title: "Rival",
    term: "rival",
    width: 52,
    optional: true,
    format: (/** @type {unknown} */ _, /** @type {Rivalled} */ row) => rivalCell(store, row),
  },
});

/**
 * Return the columns that these descriptions give for these rows. What a description says outranks the standard for its key.
 * @template {Record<string, any>} Row
 * @param {Store} store @param {Column<Row>[]} descriptions @param {Row[]} rows
 * @param {(row: Row) => string} [variable] gives the id of a row's variable
 * @returns {TableColumn<Row>[]}
 */
export function tableColumns(store, descriptions, rows, variable) {
  const standard = standardColumns(store);
  const kinds = {
    ...KINDS,
    variable: { text: variable && ((/** @type {Row} */ row) => store.catalog.nameOf(variable(row))) },
  };
  return descriptions.flatMap((description) => {
    if (!description) return [];
    const own = typeof description === "object" ? description : { key: description, as: undefined };
    const { term, optional, ...column } = {
      ...Reflect.get(standard, own.key ?? ""),
      ...(own.as && kinds[own.as]),
      ...own,
    };
    if (optional && rows.every((row) => row[column.key] == null)) return [];
    return [{ help: term && helpOn(term), ...column }];
  });
}
