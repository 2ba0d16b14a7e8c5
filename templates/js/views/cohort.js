/** The page that compares clones, and the pieces from which each analysis's `cohort.js` builds its blocks. */

import { number } from "pv/core/format.js";
import { VIEW_FORMAT, VIEW_PREFIX } from "pv/core/view_state.js";
import { block } from "pv/ui/block.js";
import { button, fill, h, wrappable } from "pv/ui/dom.js";
import { heatmap } from "pv/ui/heatmap.js";
import { Table } from "pv/ui/table.js";
import { recallArrangement, recalled } from "pv/views/index_memory.js";

/**
 * @import { Tables } from "pv/core/tables.js"
 * @import { View } from "pv/core/view_state.js"
 * @import { CohortRows } from "pv/declared.js"
 * @import { Child } from "pv/ui/dom.js"
 * @import { HeatmapSpec } from "pv/ui/heatmap.js"
 * @import { TableColumn } from "pv/ui/table.js"
 * @typedef {CohortRows["clones"] & {level: string | null, replicate: string | null}} Clone
 * @typedef {{clone: Clone, view: Partial<View>}} Place where a clone's report shows something
 * @typedef {object} Cohort
 * @property {Tables<CohortRows>} tables
 * @property {Record<string, number>} sizes how many rows each table had, before any were left out of the page
 * @property {Clone[]} analysed those that have a report, by condition
 * @property {Clone[]} clones those of them whose inheritance is compared
 * @property {{level: string | null, replicate: string | null}} headings the user's names for those two columns
 * @property {number} fdr
 * @property {(family: "signature" | "column", name: string) => string} nameOf gives the name for people
 * @typedef {object} Comparison what a `cohort.js` exports, as `comparison`
 * @property {number} rank its place on the page, from the least; below 0 is before the list of clones
 * @property {(cohort: Cohort) => TableColumn<Clone>[]} [overview] gives its columns in the list of clones
 * @property {(cohort: Cohort) => HTMLElement[]} blocks
 */

const ROW_HEIGHT = 38;
const MOST_LETTERS = 30;
const MOST_IN_HALF_A_PAGE = 24;

/** @template {string} Key @param {Key} key @param {string} title @param {string} [help] */
export const countColumn = (key, title, help) => ({
  key,
  title,
  help,
  width: 16 + 5.4 * Math.max(title.length, 7),
  format: number,
});

/** Make a column of gene sets, by their names for people. @template {string} Key @param {Cohort} cohort @param {Key} key @param {string} title */
export const setColumn = ({ nameOf }, key, title) => ({
  key,
  title,
  format: (/** @type {string | null} */ name) => wrappable(nameOf("signature", name ?? "")),
});

/** @param {Clone} clone @param {Partial<View>} [view] */
export const linkTo = ({ page }, view) =>
  `./${encodeURIComponent(page)}${view ? VIEW_PREFIX + encodeURIComponent(JSON.stringify({ format: VIEW_FORMAT, ...view })) : ""}`;

/** As a heatmap names it. @param {Clone} clone */
export const labelOf = ({ sample, level }) =>
  level == null || sample.includes(level) ? sample : `${level}: ${sample}`;

/** @param {Clone} clone @param {Partial<View>} view */
export const openAt = (clone, view) => location.assign(linkTo(clone, view));

/** Says so, if the page holds only the first rows of a table. @param {Cohort} cohort @param {keyof CohortRows} name @param {string} file that has all */
export function cutRemark({ tables, sizes }, name, file) {
  const held = tables.rows(name).length;
  const text = `This page and its CSV hold the first ${number(held)} of ${number(sizes[name])}. All are in the batch's cohort/${file}.tsv.`;
  return held < sizes[name] && h("p", { class: "notice" }, text);
}

/**
 * A heatmap with a column for each clone, in a card that has room for every label.
 * @param {string} title @param {HeatmapSpec} spec @param {object[]} rows for its CSV @param {Child[]} below
 */
export function heatmapBlock(title, spec, rows, below) {
  const csv = () => [Object.keys(rows[0]), ...rows.map(Object.values)];
  const element = block(title, { ...heatmap({ ...spec, wholeLabels: true }), csv }, { below });
  element.classList.toggle("wide", spec.columns.length > MOST_IN_HALF_A_PAGE);
  return element;
}

/** @param {Place[]} places */
const links = (places) =>
  places.flatMap(({ clone, view }, place) => [place > 0 && ", ", h("a", { href: linkTo(clone, view) }, clone.sample)]);

/**
 * Choose the row of a table that was chosen before the reader left the page, and later any that a card's link names.
 * A link names the table by `id` in its `data-table`, and the row by its key in `data-row`.
 * @template {Record<string, any>} Row
 * @param {Table<Row>} table
 * @param {{id: string, rows: Row[], keyOf: (row: Row) => string, chosen: () => Row, choose: (row: Row) => unknown}} choice
 * @param {HTMLElement} [revealed] what a link scrolls to
 */
export function followChoice(table, { id, rows, keyOf, chosen, choose }, revealed) {
  /** @param {unknown} key */
  function chooseByKey(key) {
    choose(rows.find((row) => keyOf(row) === key) ?? chosen());
    table.revealCurrent();
  }

  for (const link of document.querySelectorAll(`a[data-table="${id}"]`))
    link.addEventListener("click", (event) => {
      event.preventDefault();
      table.arrangeAs();
      chooseByKey(link.getAttribute("data-row"));
      revealed?.scrollIntoView({ block: "nearest" });
    });
  const before = recalled(`row of ${id}`, () => keyOf(chosen()));
  recallArrangement(table);
  chooseByKey(before);
}

/**
 * A table of things that recur. Each row links to its clones, and the chosen row is told in full beneath.
 * With no rows there is no card.
 * @template {object} Row
 * @param {object} spec
 * @param {string} spec.id @param {string} spec.title @param {Child} [spec.note]
 * @param {Row[]} spec.rows @param {TableColumn<NoInfer<Row>>[]} spec.columns
 * @param {(row: NoInfer<Row>) => string} spec.keyOf
 * @param {(row: NoInfer<Row>) => Place[]} spec.placesOf
 * @param {(row: NoInfer<Row>, clones: Child[]) => Child[]} spec.tell
 */
export function recurringBlock({ id, title, note, rows: given, columns, keyOf, placesOf, tell }) {
  if (!given.length) return [];
  const rows = given.map((row) => ({
    ...row,
    clones: placesOf(row)
      .map(({ clone }) => clone.sample)
      .join(", "),
  }));
  const told = h("p", { class: "chosen", "aria-live": "polite" });
  let chosen = rows[0];

  /** @param {(typeof rows)[0]} row */
  function choose(row) {
    chosen = row;
    fill(told, ...tell(row, links(placesOf(row))));
    table.refresh();
  }

  /** As many links as the cell has room for. @param {string} _ @param {(typeof rows)[0]} row */
  function someLinks(_, row) {
    const places = placesOf(row);
    let letters = 0;
    const some = places.filter(({ clone }, place) => {
      letters += clone.sample.length + 2;
      return !place || letters <= MOST_LETTERS;
    });
    const more = places.length - some.length;
    const all = more > 0 && button(`+${more}`, () => choose(row), { class: "badge", title: "List them all below" });
    return h("span", { class: "name" }, ...links(some), " ", all);
  }

  /** @type {Table<(typeof rows)[0]>} */
  const table = new Table({
    label: title,
    rows,
    columns: [...columns, { key: "clones", title: "Found in", format: someLinks }],
    rowHeight: ROW_HEIGHT,
    onPick: choose,
    status: (row) => ({ current: row === chosen }),
  });
  const element = block(title, table, { controls: [table.filterIfLong()], below: [told, note] });
  followChoice(table, { id, rows, keyOf, chosen: () => chosen, choose }, element);
  return [element];
}

/** @param {Clone[]} clones @param {TableColumn<Clone>[]} overview @param {Cohort["headings"]} headings */
function cloneTable(clones, overview, headings) {
  const described = /** @type {const} */ (["level", "replicate"]).flatMap((key) => {
    const title = headings[key];
    return title ? [{ key, title, format: (/** @type {string | null} */ label) => wrappable(label ?? "") }] : [];
  });
  const filled = overview.filter(({ key }) => clones.some((clone) => key && clone[key] != null));
  /** @type {TableColumn<Clone>[]} */
  const columns = [
    {
      key: "sample",
      title: "Clone",
      format: (name, row) => h("span", { class: "name" }, row.page ? h("a", { href: linkTo(row) }, name) : name),
    },
    ...described,
    {
      key: "status",
      title: "Status",
      width: 56,
      format: (status, row) =>
        h("span", { class: status === "failed" ? "caution" : "faint", title: row.cause }, status),
    },
    countColumn("n_cells", "Cells"),
    ...filled.filter(({ width }) => width),
    ...filled.filter(({ width }) => !width),
  ];
  const table = new Table({ label: "Clones", rows: clones, columns, rowHeight: ROW_HEIGHT });
  recallArrangement(table);
  const element = block("Clones", table, { controls: [table.filterIfLong()] });
  element.id = "clones";
  element.classList.toggle("wide", described.length > 0);
  return element;
}

/**
 * The rows of a long table by their subject, and then by clone.
 * @template {{sample: string}} Row
 * @param {Row[]} rows @param {(row: Row) => string} subjectOf
 */
export function byClone(rows, subjectOf) {
  /** @type {Map<string, Map<string, Row>>} */
  const found = new Map();
  for (const row of rows) found.set(subjectOf(row), (found.get(subjectOf(row)) ?? new Map()).set(row.sample, row));
  return found;
}

/** @param {Tables<CohortRows>} tables @param {Pick<Cohort, "fdr" | "sizes" | "headings" | "nameOf">} facts @param {Comparison[]} comparisons */
export function cohortBlocks(tables, facts, comparisons) {
  const ranked = comparisons.toSorted((first, second) => first.rank - second.rank);
  const placed = new Map(tables.rows("placed_clones").map((row, place) => [row.sample, { ...row, place }]));
  const placeOf = (/** @type {Clone} */ { sample }) => placed.get(sample)?.place ?? placed.size;
  const all = tables
    .rows("clones")
    .map((row) => {
      const { level = null, replicate = null } = placed.get(row.sample) ?? {};
      return { ...row, level, replicate };
    })
    .sort((first, second) => placeOf(first) - placeOf(second));
  const analysed = all.filter(({ status }) => status === "done");
  const cohort = { tables, analysed, clones: analysed.filter(({ cause }) => !cause), ...facts };
  const overview = ranked.flatMap((one) => one.overview?.(cohort) ?? []);
  const [before, after] = [true, false].map((leads) =>
    ranked.filter(({ rank }) => rank < 0 === leads).flatMap((one) => one.blocks(cohort)),
  );
  return [...before, cloneTable(all, overview, facts.headings), ...after];
}
