/** Defines the view, which is all that a link or a saved copy restores. */

import { isListed, mayBeLacking, NONE_INSPECTED } from "pv/core/detail_choice.js";
import { isTaken, withKept } from "pv/core/kept.js";
import { maskFromText, maskToText } from "pv/core/masks.js";
import { firstEmbeddings } from "pv/core/tissue.js";
import { idOf, partsOf } from "pv/core/variables.js";
import { inTodaysFormat, withHome } from "pv/core/view_formats.js";

/**
 * @import { Kept } from "pv/core/kept.js"
 * @import { Catalog, Made } from "pv/core/variables.js"
 * @typedef {{embedding: string, x: string, y: string, range?: number[], colour?: string}} Plot an embedding's name, or else two variables; and its own colouring
 * @typedef {{id: string, filter: string, sortBy: string, descending: boolean}} TableView
 * @typedef {ReturnType<typeof defaultView>} View
 */

export const VIEW_FORMAT = 3;
export const VIEW_PREFIX = "#view=";
export const MOST_PLOTS = 4;
export const MOST_PINS = 8;
export const MOST_TRENDS = 8;

/** Tell whether the lineage is barcodes: a forest of stars, which has clones but no branching within them. @param {Catalog} catalog */
export const isBarcoded = ({ tree }) => Boolean(tree?.isForest && tree.height[0] <= 2);

/** Return the part of the Lineage panel that opens first. Barcodes have no ancestors for parsimony to infer. @param {Catalog} catalog */
function firstLineagePart(catalog) {
  if (isBarcoded(catalog)) return "coinheritance";
  return catalog.payload.table("transitions").length ? "transitions" : "expansions";
}

/** Return the id of the panel that Explore opens with. @param {Catalog} catalog */
function firstPanel({ payload }) {
  if (payload.table("genes").length) return "modules";
  return payload.table("signatures").length ? "signatures" : "metadata";
}

/** Return the view that a report opens with. Links and saved copies hold what differs from it. @param {Catalog} catalog */
export function defaultView(catalog) {
  const { payload, tree } = catalog;
  const groupings = catalog.groupings({ saved: [], lists: [], cutDepth: 0, ultrametric: false });
  const legible = groupings.filter((id) => (payload.columns.get(id.slice("column:".length))?.levels.length ?? 0) <= 50);
  const states = legible.filter((id) => !payload.manifest.design.includes(partsOf(id).name));
  const own = states.filter((id) => payload.columns.get(partsOf(id).name)?.family === "metadata");
  const groupBy =
    [idOf("column", payload.settings.group_by), ...own, ...legible].find((id) => groupings.includes(id)) ?? "";
  return {
    /** Whether "findings" or "explore" is on show. All else here is about Explore. */
    page: "findings",
    /** The ids of a panel and of one of its details; "" is its first. */
    panel: firstPanel(catalog),
    detail: "",
    colour: groupBy || (catalog.columnIds("numeric")[0] ?? ""),
    /** The module and the gene set that the details are about. They stay while one of their genes colours the views. */
    module: idOf("column", payload.table("modules")[0]?.variable ?? ""),
    geneSet: idOf("signature", payload.table("signatures")[0]?.signature ?? ""),
    /** A variable that was chosen though its values are lacking, and the colouring that stayed. The details are about the first. */
    inspected: NONE_INSPECTED,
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
    radial: !isBarcoded(catalog),
    // Whole-number lengths count edges, not time, and such a tree reads best with its leaves in line.
    ultrametric: Boolean(tree?.length.every(Number.isInteger)),
    root: 0,
    viewport: { zoom: 1, x: 0, y: 0 },
    folded: /** @type {number[]} */ ([]),
    foldDepth: 1,
    foldSummary: "mean",
    branches: /** @type {string} */ (isBarcoded(catalog) ? "clade" : "inferred"),
    /** The heatmap of edits. It starts hidden, since its values may be in a side file. */
    edits: false,
    cutDepth: 0.25,
    plots: /** @type {Plot[]} */ (firstEmbeddings(catalog).map((embedding) => ({ embedding, x: "", y: "" }))),
    plotTool: "lasso",
    treeTool: "pan",
    compareA: "selection",
    compareB: "rest",
    test: "wilcoxon",
    leastCells: 10,
    against: "",
    lineage: /** @type {string} */ (firstLineagePart(catalog)),
    lineageVariable: "",
    laterShare: "",
    /** The column, level and kind of row that the panel on traits shows; "" is the first. */
    trait: "",
    traitLevel: "",
    traitKind: "",
    changeGroup: 0,
    branch: "",
    eachBranch: false,
    trends: /** @type {string[]} */ ([]),
    enrichmentBy: "p",
    enrichmentTop: 10,
    branchingKind: "",
    foldSimilar: true,
    /** The tables that are filtered or sorted. */
    tables: /** @type {TableView[]} */ ([]),
  };
}

/** Return a hash of the report's cells. A view stores cells and nodes by number, which means something only among the same cells. @param {Catalog} catalog */
export function fingerprint({ payload }) {
  // Cells with neutral names bring the hash of their own.
  return payload.manifest.fingerprint?.toString(36) ?? hashOf(payload.cells);
}

/** Return a short text that tells these texts from others. @param {string[]} texts */
export function hashOf(texts) {
  let hash = 0;
  for (const text of texts)
    for (let at = 0; at < text.length; at++) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) >>> 0;
  return hash.toString(36);
}

/** @param {unknown} value */
const plain = (value) => JSON.stringify(value, (_, part) => (part instanceof Uint8Array ? maskToText(part) : part));

/** Return the view alone, out of all the state. @param {View} state @param {Catalog} catalog */
export const viewOf = (state, catalog) =>
  /** @type {View} */ (
    Object.fromEntries(Object.keys(defaultView(catalog)).map((key) => [key, Reflect.get(state, key)]))
  );

/** Return the parts of `other` that are not as in `view`. @param {View} view @param {Partial<View>} other @returns {Partial<View>} */
export const differences = (view, other) =>
  Object.fromEntries(Object.entries(other).filter(([key, value]) => plain(value) !== plain(Reflect.get(view, key))));

/** @param {View} state @param {Catalog} catalog @returns {string} JSON of what differs from the default, or "" */
export function viewToText(state, catalog) {
  const changed = differences(defaultView(catalog), viewOf(state, catalog));
  return Object.keys(changed).length ? plain({ format: VIEW_FORMAT, cells: fingerprint(catalog), ...changed }) : "";
}

/** @param {Kept} kept */
export const keptToText = ({ saved, lists }) => plain({ saved, lists });

/** Read stored selections and gene lists, and throw if they are damaged. @param {{saved?: any[], lists?: Kept["lists"]}} stored @param {Catalog} catalog @returns {Kept} */
export const keptFrom = ({ saved = [], lists = [] }, { nCells }) => ({
  saved: saved.map(({ name, cells }) => ({ name: String(name), cells: maskFromText(cells, nCells) })),
  lists: lists.map(({ name, genes }) => ({
    name: String(name),
    genes: genes.map(({ gene, weight }) => ({ gene: String(gene), weight: Number(weight) })),
  })),
});

/**
 * Return a stored view as far as this report can show it, and the names of what the report lacks for the rest.
 * Throws, with a sentence for the reader, if the text is no view of this report.
 * @param {string} text @param {Catalog} catalog @param {{id: string, details: {id: string}[]}[]} panels those of this report
 * @param {(its: Kept) => Kept} [keptOf] the selections and lists that it is to have, given its own
 */
export function viewFromText(text, catalog, panels, keptOf = (its) => its) {
  const stored = withHome(inTodaysFormat(JSON.parse(text), catalog.payload.table("transitions").length > 0), panels);
  if (stored.format > VIEW_FORMAT) throw new RangeError("This view was saved by a newer phylovision.");
  // A link from the page of a batch names no cells, and only chooses what to show.
  if ("cells" in stored && stored.cells !== fingerprint(catalog))
    throw new RangeError("This view belongs to a report on other cells.");
  const initial = defaultView(catalog);
  const sameShape = (/** @type {any} */ a, /** @type {any} */ b) =>
    typeof a === typeof b && Array.isArray(a) === Array.isArray(b);
  const read = /** @type {View} */ (
    Object.fromEntries(
      Object.entries(initial).map(([key, value]) => [key, sameShape(stored[key], value) ? stored[key] : value]),
    )
  );
  read.selection = stored.selection ? maskFromText(stored.selection, catalog.nCells) : null;
  read.tables = read.tables.map((table) => ({ ...table, filter: String(table.filter ?? "") }));
  const its = keptFrom(read, catalog);
  const view = withKept({ ...read, ...its }, keptOf(its));
  const places = lackingPlaces(view, panels);
  const lacking = [...places, ...lackingNames(view, initial, catalog)];
  if (view.colour !== initial.colour && mayBeLacking(catalog, view.colour, view))
    view.inspected = { id: view.colour, colour: initial.colour };
  if (places.length) view.detail = initial.detail;
  if (!panels.some(({ id }) => id === view.panel)) view.panel = initial.panel;
  return { view: withinReport(view, catalog), lacking };
}

/**
 * Return the panel, or else the detail, that a view asks for and this report lacks.
 * @param {Pick<View, "panel" | "detail">} view @param {{id: string, details: {id: string}[]}[]} panels
 */
export function lackingPlaces({ panel, detail }, panels) {
  const found = panels.find(({ id }) => id === panel);
  if (!found) return [`the panel “${panel}”`];
  return detail && !found.details.some(({ id }) => id === detail) ? [`the detail “${detail}”`] : [];
}

/** Return the column, if any, of a group in Compare. A level's id is `level:<its place>:<its column>`. @param {string} group */
const comparedColumn = (group) => (group.startsWith("level:") ? [partsOf(partsOf(group).name).name] : []);

/** Return the variables and embeddings that a view asks for and this report lacks. @param {View} view @param {View} initial @param {Catalog} catalog */
function lackingNames(view, initial, catalog) {
  const chosen = (/** @type {(keyof View)[]} */ ...keys) =>
    keys.filter((key) => view[key] && view[key] !== initial[key]).map((key) => String(view[key]));
  const columns = [
    ...chosen("against", "lineageVariable", "laterShare", "trait"),
    ...chosen("compareA", "compareB").flatMap(comparedColumn),
  ];
  const ids = [
    ...chosen("colour", "groupBy", "branch"),
    // Their details come from tables too.
    ...chosen("module", "geneSet").filter((id) => !isListed(catalog, id)),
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

/** Return a view without what the report lacks, or the reader has removed. @param {View} view @param {Catalog} catalog @returns {View} */
export function withinReport(view, catalog) {
  const initial = defaultView(catalog);
  const has = (/** @type {string} */ id) => catalog.has(id, view);
  const isNode = (/** @type {number} */ node) =>
    Number.isInteger(node) && node >= 0 && node < (catalog.tree?.nNodes ?? 0);
  const isComparable = (/** @type {string} */ group) =>
    partsOf(group).family === "saved"
      ? isTaken(partsOf(group).name, view.saved)
      : comparedColumn(group).every((name) => has(idOf("column", name)));
  const plots = view.plots
    .filter(({ embedding, x, y }) => (embedding ? catalog.embeddings.includes(embedding) : has(x) && has(y)))
    .map((plot) => (plot.colour && !has(plot.colour) ? { ...plot, colour: undefined } : plot));
  return {
    ...view,
    colour: has(view.colour) ? view.colour : initial.colour,
    groupBy: catalog.groupings(view).includes(view.groupBy) ? view.groupBy : initial.groupBy,
    geneSet: partsOf(view.geneSet).family === "list" && !has(view.geneSet) ? initial.geneSet : view.geneSet,
    compareA: isComparable(view.compareA) ? view.compareA : initial.compareA,
    compareB: isComparable(view.compareB) ? view.compareB : initial.compareB,
    pins: view.pins.filter(has).slice(0, MOST_PINS),
    trends: view.trends.filter(has).slice(0, MOST_TRENDS),
    recent: view.recent.filter(has),
    plots: plots.length ? plots.slice(0, MOST_PLOTS) : initial.plots,
    root: isNode(view.root) ? view.root : 0,
    clade: isNode(view.clade) ? view.clade : -1,
    viewport: { ...initial.viewport, ...view.viewport },
    inspected: isListed(catalog, String(view.inspected?.id)) ? view.inspected : NONE_INSPECTED,
  };
}
