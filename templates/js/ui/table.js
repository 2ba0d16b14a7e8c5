/** A table that sorts, filters and works from the keyboard. Only the rows in sight exist, so 10,000 cost no more than 20. */

import { button, fill, h } from "pv/ui/dom.js";
import { onResize } from "pv/ui/surface.js";

/** @import { Child } from "pv/ui/dom.js" */

/**
 * @template Row
 * @typedef {object} TableColumn
 * @property {keyof Row & string} [key] none for a column that `format` makes from the whole row
 * @property {string | HTMLElement} title
 * @property {string} [help]
 * @property {number} [width] in pixels; a column without one is text, and takes what is left
 * @property {(value: any, row: Row) => Child} [format]
 * @property {boolean} [unsortable]
 * @property {boolean} [smallestFirst] how its numbers are sorted at the first click
 */

/**
 * @template Row
 * @typedef {object} TableSpec
 * @property {string} label
 * @property {Row[]} rows those shown at first. Their type decides which keys the columns may have.
 * @property {TableColumn<NoInfer<Row>>[]} columns
 * @property {(row: NoInfer<Row>) => unknown} [onPick]
 * @property {(row: NoInfer<Row>) => {current?: boolean, absent?: boolean}} [status] `absent`: its values are not in the report
 * @property {(rows: NoInfer<Row>[], filter: string) => NoInfer<Row>[]} [arrange] has the last word on which rows show
 * @property {number} [rowHeight]
 * @property {string} [empty]
 */

/** The height in pixels of a line of a long name, which wraps as often as its row has room for. */
const NAME_LINE = 12;

/** @template {Record<string, any>} Row */
export class Table {
  #rows = /** @type {Row[]} */ ([]);
  #matching = /** @type {Row[]} */ ([]);
  #shown = /** @type {Row[]} */ ([]);
  #order = { key: "", direction: 1 };
  #cursor = -1;
  #head = h("div", { class: "row head", role: "row" });
  #body = h("div", { class: "body", role: "rowgroup" });
  #spec;
  #rowHeight;

  /** @param {TableSpec<Row>} spec */
  constructor(spec) {
    this.#spec = spec;
    this.#rowHeight = spec.rowHeight ?? 24;
    const template = spec.columns.map(({ width }) => (width ? `${width}px` : "minmax(0,1fr)")).join(" ");
    const style = `--columns:${template};--row:${this.#rowHeight}px;--lines:${Math.floor(this.#rowHeight / NAME_LINE)}`;
    this.element = h(
      "div",
      { class: "table", role: "grid", tabindex: 0, "aria-label": spec.label, style },
      this.#head,
      this.#body,
    );
    this.filter = h("input", {
      type: "search",
      placeholder: "Filter",
      "aria-label": `Filter ${spec.label}`,
      oninput: () => this.show(this.#rows),
    });
    this.element.addEventListener("scroll", () => this.refresh());
    this.element.addEventListener("keydown", (event) => this.#onKey(event));
    onResize(this.element, () => this.refresh());
    this.#drawHead();
    this.show(spec.rows);
  }

  /** @param {Row[]} rows */
  show(rows = this.#rows) {
    const words = this.filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    const texts = this.#spec.columns.flatMap(({ key, width }) => (key && !width ? [key] : []));
    const { key, direction } = this.#order;
    this.#rows = rows;
    this.#matching = rows.filter((row) =>
      words.every((word) => texts.some((text) => String(row[text]).toLowerCase().includes(word))),
    );
    if (key) this.#matching.sort((first, second) => compare(first[key], second[key], direction));
    this.#shown = this.#spec.arrange?.(this.#matching, this.filter.value.trim()) ?? this.#matching;
    this.#cursor = -1;
    this.element.setAttribute("aria-rowcount", String(this.#shown.length + 1));
    this.#body.style.height = `${Math.max(this.#shown.length, 2) * this.#rowHeight}px`;
    this.refresh();
  }

  /** Draws the rows in sight. */
  refresh() {
    const first = Math.max(Math.floor(this.element.scrollTop / this.#rowHeight) - 2, 0);
    const inSight = this.#shown.slice(first, first + Math.ceil(this.element.clientHeight / this.#rowHeight) + 4);
    const empty = h("p", { class: "remark" }, this.#rows.length ? "No row matches." : (this.#spec.empty ?? ""));
    fill(this.#body, ...inSight.map((row, step) => this.#drawRow(row, first + step)), !this.#shown.length && empty);
  }

  /** Every field of the rows that pass the filter, with a header. */
  csv() {
    const keys = Object.keys(this.#rows[0] ?? {});
    return [keys, ...this.#matching.map((row) => keys.map((key) => row[key]))];
  }

  #drawHead() {
    const cells = this.#spec.columns.map(({ key, title, help, width, unsortable, smallestFirst }) => {
      const sorted = key === this.#order.key ? (this.#order.direction > 0 ? "ascending" : "descending") : undefined;
      const label = unsortable || !key ? title : button(String(title), () => this.#sortBy(key, smallestFirst));
      return h("div", { role: "columnheader", title: help, class: width ? "number" : "", "aria-sort": sorted }, label);
    });
    fill(this.#head, ...cells);
  }

  /** @param {string} key */
  #sortBy(key, smallestFirst = typeof this.#rows[0]?.[key] === "string") {
    this.#order = { key, direction: key === this.#order.key ? -this.#order.direction : smallestFirst ? 1 : -1 };
    this.#drawHead();
    this.#head.children[this.#spec.columns.findIndex((column) => column.key === key)].querySelector("button")?.focus();
    this.element.scrollTop = 0;
    this.show();
  }

  /** @param {Row} row @param {number} place */
  #drawRow(row, place) {
    const { current = false, absent = false } = this.#spec.status?.(row) ?? {};
    const cells = this.#spec.columns.map(({ key, width, format }) => {
      const value = key && row[key];
      return h(
        "div",
        { role: "gridcell", class: width ? "number" : "", title: width ? undefined : value },
        format ? format(value, row) : String(value ?? ""),
      );
    });
    const classes = ["row", absent && "absent", place === this.#cursor && "cursor", this.#spec.onPick && "pickable"];
    const attributes = {
      role: "row",
      "aria-rowindex": place + 2,
      "aria-selected": String(current),
      style: `top:${place * this.#rowHeight}px`,
    };
    const onclick = (/** @type {MouseEvent} */ event) =>
      !(event.target instanceof HTMLButtonElement) && this.#pick(place);
    return h("div", { class: classes.filter(Boolean).join(" "), onclick, ...attributes }, ...cells);
  }

  /** @param {number} place */
  #pick(place) {
    this.#cursor = place;
    this.#spec.onPick?.(this.#shown[place]);
    this.refresh();
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const page = Math.floor(this.element.clientHeight / this.#rowHeight) - 2;
    const step = new Map(
      Object.entries({ ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity }),
    ).get(event.key);
    if (event.target !== this.element || !this.#shown.length || (step === undefined && event.key !== "Enter")) return;
    event.preventDefault();
    if (step === undefined) return this.#pick(Math.max(this.#cursor, 0));
    this.#cursor = Math.min(Math.max(this.#cursor + step, 0), this.#shown.length - 1);
    const top = this.#cursor * this.#rowHeight;
    this.element.scrollTop = Math.min(Math.max(this.element.scrollTop, top - page * this.#rowHeight), top);
    this.refresh();
  }
}

const NATURAL = new Intl.Collator("en", { numeric: true });

/** Missing values go last either way. @param {any} first @param {any} second @param {number} direction */
function compare(first, second, direction) {
  if (first == null || second == null) return Number(first == null) - Number(second == null);
  return direction * (typeof first === "string" ? NATURAL.compare(first, second) : first - second);
}
