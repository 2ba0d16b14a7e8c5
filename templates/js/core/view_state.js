/** The view: all that a link or a saved copy restores. */

import { maskFromText, maskToText } from "pv/core/masks.js";
import { idOf, partsOf } from "pv/core/variables.js";
import { fromFormat1 } from "pv/core/view_format_1.js";

/**
 * @import { Catalog, Made } from "pv/core/variables.js"
 * @typedef {{embedding: string, x: string, y: string, range?: number[], colour?: string}} Plot an embedding's name, or else two variables; and its own colouring
 * @typedef {ReturnType<typeof defaultView>} View
 */

export const VIEW_FORMAT = 2;
export const VIEW_PREFIX = "#view=";
export const MOST_PLOTS = 4;
export const MOST_PINS = 8;
export const MOST_TRENDS = 8;

/** @param {Catalog} catalog */
export function defaultView(catalog) {
  const { payload, tree } = catalog;
  const groupings = catalog.groupings({ saved: [], lists: [], cutDepth: 0, ultrametric: false });
  const legible = groupings.filter((id) => (payload.columns.get(id.slice("column:".length))?.levels.length ?? 0) <= 50);
  const groupBy = [idOf("column", payload.settings.group_by), ...legible].find((id) => groupings.includes(id)) ?? "";
  return {
    /** The ids of a panel and of one of its details; "" is its first. */
    panel: "summary",
    detail: "",
    colour: groupBy || (catalog.columnIds("numeric")[0] ?? ""),
    /** The module and the gene set that the details are about. They stay while one of their genes colours the views. */
    module: idOf("column", payload.table("modules")[0]?.variable ?? ""),
    geneSet: idOf("signature", payload.table("signatures")[0]?.signature ?? ""),
    ranks: false,
    clip: true,
    pins: /** @type {string[]} */ ([]),
    groupBy,
    split: false,
    selection: /** @type {Uint8Array | null} */ (null),
    /** The node whose clade the selection is, or -1. */
    clade: -1,
    saved: /** @type {Made["saved"]} */ ([]),
    lists: /** @type {Made["lists"]} */ ([]),
    recent: /** @type {string[]} */ ([]),
    radial: true,
    // Whole-number lengths count edges, not time, and such a tree reads best with its leaves in line.
    ultrametric: Boolean(tree?.length.every(Number.isInteger)),
    root: 0,
    viewport: { zoom: 1, x: 0, y: 0 },
    folded: /** @type {number[]} */ ([]),
    foldDepth: 1,
    foldSummary: "mean",
    branches: "inferred",
    cutDepth: 0.25,
    plots: /** @type {Plot[]} */ (catalog.embeddings.slice(0, 1).map((embedding) => ({ embedding, x: "", y: "" }))),
    plotTool: "lasso",
    treeTool: "pan",
    compareA: "selection",
    compareB: "rest",
    test: "wilcoxon",
    leastCells: 10,
    against: "",
    lineage: "transitions",
    lineageVariable: "",
    changeGroup: 0,
    branch: "",
    eachBranch: false,
    trends: /** @type {string[]} */ ([]),
    enrichmentBy: "p",
    enrichmentTop: 10,
  };
}

/** Cells and nodes are stored by number, which means something only among the same cells. @param {Catalog} catalog */
function fingerprint({ payload }) {
  // Cells with neutral names bring the hash of their own.
  if (payload.manifest.fingerprint !== null) return payload.manifest.fingerprint.toString(36);
  let hash = 0;
  for (const name of payload.cells)
    for (let at = 0; at < name.length; at++) hash = (Math.imul(hash, 31) + name.charCodeAt(at)) >>> 0;
  return hash.toString(36);
}

/** @param {View} state @param {Catalog} catalog @returns {string} JSON of what differs from the default, or "" */
export function viewToText(state, catalog) {
  const plain = (/** @type {unknown} */ value) =>
    JSON.stringify(value, (_, part) => (part instanceof Uint8Array ? maskToText(part) : part));
  const changed = Object.entries(defaultView(catalog))
    .map(([key, initial]) => [key, state[/** @type {keyof View} */ (key)], initial])
    .filter(([, value, initial]) => plain(value) !== plain(initial));
  return changed.length
    ? plain({ format: VIEW_FORMAT, cells: fingerprint(catalog), ...Object.fromEntries(changed) })
    : "";
}

/**
 * A stored view as far as this report can show it, and the names of what the report lacks for the rest.
 * Throws, with a sentence for the reader, if the text is no view of this report.
 * @param {string} text @param {Catalog} catalog @param {{id: string, details: {id: string}[]}[]} panels those of this report
 */
export function viewFromText(text, catalog, panels) {
  const written = JSON.parse(text);
  const stored = written.format === 1 ? fromFormat1(written) : written;
  if (stored.format > VIEW_FORMAT) throw new RangeError("This view was saved by a newer phylovision.");
  // A link from the page of a batch names no cells, and only chooses what to show.
  if ("cells" in stored && stored.cells !== fingerprint(catalog))
    throw new RangeError("This view belongs to a report on other cells.");
  const initial = defaultView(catalog);
  const sameShape = (/** @type {any} */ a, /** @type {any} */ b) =>
    typeof a === typeof b && Array.isArray(a) === Array.isArray(b);
  const view = /** @type {View} */ (
    Object.fromEntries(
      Object.entries(initial).map(([key, value]) => [key, sameShape(stored[key], value) ? stored[key] : value]),
    )
  );
  const mask = (/** @type {any} */ cells) => maskFromText(cells, catalog.nCells);
  view.selection = stored.selection ? mask(stored.selection) : null;
  view.saved = view.saved.map(({ name, cells }) => ({ name: String(name), cells: mask(cells) }));
  const places = lackingPlaces(view, panels);
  const lacking = [...places, ...lackingNames(view, initial, catalog)];
  if (places.length) view.detail = initial.detail;
  if (!panels.some(({ id }) => id === view.panel)) view.panel = initial.panel;
  return { view: withinReport(view, initial, catalog), lacking };
}

/**
 * The panel, or else the detail, that a view asks for and this report lacks.
 * @param {Pick<View, "panel" | "detail">} view @param {{id: string, details: {id: string}[]}[]} panels
 */
export function lackingPlaces({ panel, detail }, panels) {
  const found = panels.find(({ id }) => id === panel);
  if (!found) return [`the panel “${panel}”`];
  return detail && !found.details.some(({ id }) => id === detail) ? [`the detail “${detail}”`] : [];
}

/** The column, if any, of a group in Compare. A level's id is `level:<its place>:<its column>`. @param {string} group */
const comparedColumn = (group) => (group.startsWith("level:") ? [partsOf(partsOf(group).name).name] : []);

/** The variables and embeddings that a view asks for and this report lacks. @param {View} view @param {View} initial @param {Catalog} catalog */
function lackingNames(view, initial, catalog) {
  const chosen = (/** @type {(keyof View)[]} */ ...keys) =>
    keys.filter((key) => view[key] && view[key] !== initial[key]).map((key) => String(view[key]));
  const columns = [...chosen("against", "lineageVariable"), ...chosen("compareA", "compareB").flatMap(comparedColumn)];
  const ids = [
    ...chosen("colour", "groupBy", "module", "geneSet", "branch"),
    ...columns.map((name) => idOf("column", name)),
    ...view.pins,
    ...view.trends,
    ...view.plots.map(({ colour }) => colour ?? ""),
    ...view.plots.flatMap(({ embedding, x, y }) => (embedding ? [] : [x, y])),
  ];
  const embeddings = view.plots.map(({ embedding }) => embedding);
  return new Set([
    ...ids.filter((id) => id && !catalog.has(id, view)).map((id) => catalog.nameOf(id)),
    ...embeddings.filter((name) => name && !catalog.embeddings.includes(name)),
  ]);
}

/** A report rendered again may lack what the view names. @param {View} view @param {View} initial @param {Catalog} catalog @returns {View} */
function withinReport(view, initial, catalog) {
  const has = (/** @type {string} */ id) => catalog.has(id, view);
  const isNode = (/** @type {number} */ node) =>
    Number.isInteger(node) && node >= 0 && node < (catalog.tree?.nNodes ?? 0);
  const isComparable = (/** @type {string} */ group) =>
    comparedColumn(group).every((name) => has(idOf("column", name)));
  const plots = view.plots.filter(({ embedding, x, y }) =>
    embedding ? catalog.embeddings.includes(embedding) : has(x) && has(y),
  );
  return {
    ...view,
    colour: has(view.colour) ? view.colour : initial.colour,
    groupBy: catalog.groupings(view).includes(view.groupBy) ? view.groupBy : initial.groupBy,
    compareA: isComparable(view.compareA) ? view.compareA : initial.compareA,
    compareB: isComparable(view.compareB) ? view.compareB : initial.compareB,
    pins: view.pins.filter(has).slice(0, MOST_PINS),
    trends: view.trends.filter(has).slice(0, MOST_TRENDS),
    recent: view.recent.filter(has),
    plots: plots.length ? plots.slice(0, MOST_PLOTS) : initial.plots,
    root: isNode(view.root) ? view.root : 0,
    clade: isNode(view.clade) ? view.clade : -1,
    viewport: { ...initial.viewport, ...view.viewport },
  };
}
