/** Draws tables that sort, filter and work from the keyboard. Only the rows in sight exist, so 10,000 cost no more than 20. */

import { counted, number } from "pv/core/format.js";
import { button, fill, h, wrappable } from "pv/ui/dom.js";
import { onResize } from "pv/ui/surface.js";
import { showTooltip } from "pv/ui/tooltip.js";

/**
 * @import { Child } from "pv/ui/dom.js"
 * @typedef {{filter: string, sortBy: string, descending: boolean}} Arrangement what the reader has made of a table
 */

/**
 * @template Row
 * @typedef {object} TableColumn
 * @property {keyof Row & string} [key] none for a column that `format` makes from the whole row
 * @property {string | HTMLElement} title
 * @property {string} [help]
 * @property {number} [width] in pixels; a column without one is text, and takes what is left
 * @property {(row: Row) => string} [text] the name for people of what `key` holds. It is shown and sorted, a filter matches either, and a CSV has the plain one.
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
 * @property {boolean} [opensAtTop] and not at its current row
 * @property {boolean} [stacked] the first column has a line of its own above the others, for long names
 * @property {number} [rowHeight]
 * @property {string} [empty]
 */

/** A line of a long name is this many pixels high. The name wraps as often as its row has room for. */
const NAME_LINE = 12;
const TIGHT_LINE = 10;
/** In a stacked table, the line of numbers under a name takes this many pixels. */
const STACKED_LINE = 26;
/** A table scrolls sideways before a column of text gets fewer pixels. */
const LEAST_TEXT = 84;
const BY_FINGER = matchMedia("(pointer: coarse)").matches;
const LEAST_ROW = BY_FINGER ? 36 : 0;
const MOST_WITHOUT_FILTER = 8;

/** @type {WeakMap<Element, Table<any>>} */
const tables = new WeakMap();

/**
 * Scroll each table that is on show to the row that a link asks for.
 * @param {Element} holder @param {Record<string, unknown>} [fields] those of the row; by default, it is the current one
 */
export function revealRows(holder, fields) {
  for (const element of holder.querySelectorAll(".table"))
    if (element.clientHeight) tables.get(element)?.reveal(fields);
}

/** A table shows rows under sortable headings, with a filter for its caller to place. @template {Record<string, any>} Row */
export class Table {
  #rows = /** @type {Row[]} */ ([]);
  #matching = /** @type {Row[]} */ ([]);
  #shown = /** @type {Row[]} */ ([]);
  #order = { sortBy: "", descending: false };
  #cursor = -1;
  /** These are the elements of the rows that exist, by their places. @type {Map<number, HTMLElement>} */
  #drawn = new Map();
  /** This was the current row when it was last brought into sight. @type {Row | undefined} */
  #revealed;
  #waitsToReveal = false;
  /** A link named this row by its fields. It is marked until the reader picks another. @type {Row | undefined} */
  #linked;
  #head = h("div", { class: "row head", role: "row" });
  #body = h("div", { class: "body", role: "rowgroup" });
  #foot = h("div", { class: "foot line" });
  #spec;
  #rowHeight;
  /** This listener is called when the reader filters or sorts. @type {((arrangement: Arrangement) => unknown) | undefined} */
  onArrange;

  /** @param {TableSpec<Row>} spec */
  constructor(spec) {
    this.#spec = spec;
    this.#rowHeight = Math.max(spec.rowHeight ?? 24, LEAST_ROW);
    const template = spec.columns.map(({ width }) => (width ? `${width}px` : "minmax(0,1fr)")).join(" ");
    const least = spec.columns.reduce((sum, { width }) => sum + (width ?? LEAST_TEXT), 0);
    const nameRoom = this.#rowHeight - (spec.stacked ? STACKED_LINE : 0);
    const [lines, tightLines] = [NAME_LINE, TIGHT_LINE].map((line) => Math.floor(nameRoom / line));
    const style = `--columns:${template};--least:${least}px;--row:${this.#rowHeight}px;--lines:${lines};--tight-lines:${tightLines}`;
    this.element = h(
      "div",
      { class: spec.stacked ? "table stacked" : "table", role: "grid", tabindex: 0, "aria-label": spec.label, style },
      this.#head,
      this.#body,
      this.#foot,
    );
    this.filter = h("input", {
      type: "search",
      placeholder: "Filter",
      "aria-label": `Filter ${spec.label}`,
      oninput: () => this.#arranged(),
    });
    this.element.addEventListener("scroll", () => this.#drawInSight());
    this.element.addEventListener("keydown", (event) => this.#onKey(event));
    onResize(this.element, () => {
      if (this.#waitsToReveal) this.revealCurrent();
      this.refresh();
    });
    tables.set(this.element, this);
    this.#drawHead();
    this.show(spec.rows);
    if (spec.opensAtTop) this.#revealed = spec.rows.find((row) => spec.status?.(row).current);
  }

  /** Filter, sort and draw the rows. New rows are shown from their top. @param {Row[]} rows */
  show(rows = this.#rows) {
    const words = this.filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    const searched = this.#spec.columns.filter(({ width }) => !width);
    const { sortBy, descending } = this.#order;
    if (rows !== this.#rows) this.element.scrollTop = 0;
    this.#rows = rows;
    this.#matching = rows.filter((row) => hasWords(row, searched, words));
    if (sortBy) {
      const sorted = this.#spec.columns.find(({ key }) => key === sortBy)?.text ?? ((row) => row[sortBy]);
      this.#matching.sort((first, second) => compare(sorted(first), sorted(second), descending ? -1 : 1));
    }
    this.#shown = this.#spec.arrange?.(this.#matching, this.filter.value.trim()) ?? this.#matching;
    this.#cursor = -1;
    this.element.setAttribute("aria-rowcount", String(this.#shown.length + 1));
    this.element.classList.toggle("short", rows.length <= MOST_WITHOUT_FILTER);
    this.#body.style.height = `${Math.max(this.#shown.length, 2) * this.#rowHeight}px`;
    this.#drawFoot(words.length > 0);
    this.refresh();
  }

  /** Set the filter and the order, or clear them. @param {Partial<Arrangement>} [arrangement] */
  arrangeAs({ filter = "", sortBy: wanted = "", descending = false } = {}) {
    const sortBy = this.#spec.columns.some(({ key }) => key === wanted) ? wanted : "";
    if (filter === this.filter.value && sortBy === this.#order.sortBy && descending === this.#order.descending) return;
    this.filter.value = filter;
    this.#order = { sortBy, descending };
    this.#drawHead();
    this.#showFromTop();
  }

  /** Return the filter's box, for a caller to place, unless the rows are few. */
  filterIfLong = () => (this.#rows.length > MOST_WITHOUT_FILTER ? this.filter : undefined);

  /** Tell whether the filter leaves out any row. */
  isFiltered = () => this.#matching.length < this.#rows.length;

  /** Scrolls to the current row, if it is another than before and is out of sight. */
  revealCurrent() {
    const { clientHeight, scrollTop } = this.element;
    this.#waitsToReveal = !clientHeight;
    if (!clientHeight) return;
    const place = this.#shown.findIndex((row) => this.#spec.status?.(row).current);
    if (this.#shown[place] === this.#revealed) return;
    this.#revealed = this.#shown[place];
    const [top, room] = [place * this.#rowHeight, this.#room()];
    // A row that was just picked stays under the pointer, though it be half hidden.
    const slack = place === this.#cursor ? this.#rowHeight : 0;
    if (place < 0 || (top >= scrollTop - slack && top + this.#rowHeight <= scrollTop + room + slack)) return;
    this.element.scrollTop = top - (room - this.#rowHeight) / 2;
    this.refresh();
  }

  /** Scroll to the row with these fields and mark it, or else to the current row, or else to the top. @param {Record<string, unknown>} [fields] */
  reveal(fields) {
    const hasFields = (/** @type {Row} */ row) =>
      Object.entries(fields ?? {}).every(([key, value]) => Object.hasOwn(row, key) && row[key] === value);
    this.#linked = fields && this.#shown.find(hasFields);
    const row = this.#linked ?? this.#shown.find((one) => this.#spec.status?.(one).current);
    const top = row ? this.#shown.indexOf(row) * this.#rowHeight : 0;
    this.element.scrollTop = top + this.#rowHeight <= this.#room() ? 0 : top - (this.#room() - this.#rowHeight) / 2;
    this.refresh();
    this.#body.querySelector(this.#linked ? ".linked" : "[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  }

  /** Draw the rows in sight afresh. */
  refresh() {
    const empty = h("p", { class: "remark" }, this.#rows.length ? "No row matches." : (this.#spec.empty ?? ""));
    fill(this.#body, !this.#shown.length && empty);
    this.#drawn.clear();
    this.#drawInSight();
  }

  /** Add the rows that have come into sight, and drop those that have left. The others stay, as one may be pressed or have the focus. */
  #drawInSight() {
    const first = Math.max(Math.floor(this.element.scrollTop / this.#rowHeight) - 2, 0);
    const end = Math.min(first + Math.ceil(this.element.clientHeight / this.#rowHeight) + 4, this.#shown.length);
    for (const [place, element] of this.#drawn) {
      if (place >= first && place < end) continue;
      element.remove();
      this.#drawn.delete(place);
    }
    let below = /** @type {HTMLElement | null} */ (null);
    for (let place = end - 1; place >= first; place--) {
      below = this.#drawn.get(place) ?? this.#body.insertBefore(this.#drawRow(this.#shown[place], place), below);
      this.#drawn.set(place, below);
    }
    // Long names often differ only at their ends, so one that would be cut is set tighter, and then broken anywhere.
    for (const remedy of ["tight", "broken"]) {
      const cut = [...this.#body.querySelectorAll(".name")].filter((name) => name.scrollHeight > name.clientHeight + 4);
      for (const name of cut) name.classList.add(remedy);
    }
  }

  /** Return a header, and every field of the rows that pass the filter. If that leaves any out, a last column says so. */
  csv = () => {
    const keys = Object.keys(this.#rows[0] ?? {});
    const filtered = this.isFiltered() ? { filtered: `${this.#count()} match “${this.filter.value.trim()}”` } : {};
    return [
      [...keys, ...Object.keys(filtered)],
      ...this.#matching.map((row) => [...keys.map((key) => row[key]), ...Object.values(filtered)]),
    ];
  };

  /** Return how many rows pass the filter, such as "2 of 52 rows". */
  #count() {
    return `${number(this.#matching.length)} of ${counted(this.#rows.length, "row")}`;
  }

  /** Return the height in which rows are seen. */
  #room() {
    return this.element.clientHeight - this.#head.offsetHeight - this.#foot.offsetHeight;
  }

  #arranged() {
    this.#showFromTop();
    this.onArrange?.({ filter: this.filter.value, ...this.#order });
  }

  #showFromTop() {
    this.element.scrollTop = 0;
    this.show();
  }

  /** @param {boolean} isFiltered */
  #drawFoot(isFiltered) {
    const showAll = () => {
      this.filter.value = "";
      this.#arranged();
    };
    this.#foot.hidden = !isFiltered;
    fill(
      this.#foot,
      h("span", { "aria-live": "polite" }, this.#count()),
      button("Show all", showAll, { class: "badge" }),
    );
  }

  #drawHead() {
    const cells = this.#spec.columns.map(({ key, title, help, width, unsortable, smallestFirst }) => {
      const sorted = key === this.#order.sortBy ? (this.#order.descending ? "descending" : "ascending") : undefined;
      const label = unsortable || !key ? title : button(String(title), () => this.#sortBy(key, smallestFirst));
      const attributes = { role: "columnheader", title: help, class: width ? "number" : "", "aria-sort": sorted };
      // A finger never sees a `title`.
      const onclick = (/** @type {MouseEvent} */ event) =>
        BY_FINGER && help && showTooltip(event, [typeof title === "string" ? title : "", help]);
      return h("div", { ...attributes, onclick }, label);
    });
    fill(this.#head, ...cells);
  }

  /** @param {string} key */
  #sortBy(key, smallestFirst = typeof this.#rows[0]?.[key] === "string") {
    this.#order = { sortBy: key, descending: key === this.#order.sortBy ? !this.#order.descending : !smallestFirst };
    this.#drawHead();
    this.#head.children[this.#spec.columns.findIndex((column) => column.key === key)].querySelector("button")?.focus();
    this.#arranged();
  }

  /** @param {Row} row @param {number} place */
  #drawRow(row, place) {
    const { current = false, absent = false } = this.#spec.status?.(row) ?? {};
    const cells = this.#spec.columns.map(({ key, width, text, format }) => {
      const value = key && row[key];
      const shown = text?.(row) ?? String(value ?? "");
      return h(
        "div",
        { role: "gridcell", class: width ? "number" : "", title: width ? undefined : bothNames(shown, value) },
        format ? format(value, row) : wrappable(shown),
      );
    });
    const classes = [
      "row",
      absent && "absent",
      place === this.#cursor && "cursor",
      row === this.#linked && "linked",
      this.#spec.onPick && "pickable",
    ];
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
    this.#linked = undefined;
    this.#spec.onPick?.(this.#shown[place]);
    this.refresh();
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const page = Math.max(Math.floor(this.#room() / this.#rowHeight) - 1, 1);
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

/** Return a cell's text, followed by its plain name if that differs. @param {string} shown @param {unknown} plain */
const bothNames = (shown, plain) => (plain == null || String(plain) === shown ? shown : `${shown} (${plain})`);

/** Tell whether each word is in one of these columns, as shown or as stored. @param {any} row @param {TableColumn<any>[]} columns @param {string[]} words in lower case */
function hasWords(row, columns, words) {
  if (!words.length) return true;
  const texts = columns.flatMap(({ key, text }) => [key && row[key], text?.(row)]);
  const all = texts.join(" ").toLowerCase();
  return words.every((word) => all.includes(word));
}

const NATURAL = new Intl.Collator("en", { numeric: true });

/** Compare two values for sorting, with missing ones last in either direction. @param {any} first @param {any} second @param {number} direction */
function compare(first, second, direction) {
  if (first == null || second == null) return Number(first == null) - Number(second == null);
  return direction * (typeof first === "string" ? NATURAL.compare(first, second) : first - second);
}
