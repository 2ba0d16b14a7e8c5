/** Brings the links and saved views of earlier releases up to date. */

/** Format 1 named a detail by its title. */
const DETAIL_IDS = new Map([
  ["Genes", "members"],
  ["By group", "by_group"],
  ["Depth", "depth"],
  ["Metadata", "correlates"],
  ["Enrichment", "enrichment"],
  ["Overlaps", "overlaps"],
  ["Leading programs", "leading"],
  ["Inherited or plastic", "plastic"],
  ["Inherited or changing", "changing"],
  ["Volcano", "volcano"],
  ["Goes with branching", "branching"],
  ["This gene", "gene"],
  ["Across clusters", "clusters"],
  ["Selection", "selection"],
  ["Along pseudotime", "trajectory"],
  ["Goes with density", "density"],
  ["Rare clades", "rare_clades"],
]);

/** Return a stored view in today's format. @param {Record<string, any>} view @param {boolean} hasTransitions */
export function inTodaysFormat(view, hasTransitions) {
  // A link from the index of a batch, or one written by hand, names no cells, and leads to something in Explore.
  if (view.format !== 1 && view.format !== 2)
    return Object.keys(view).length && !("cells" in view) ? { page: "explore", ...view } : view;
  // A view holds only what differs from the defaults, and barcodes have had others since format 3.
  const defaults = { radial: true, branches: "inferred", lineage: hasTransitions ? "transitions" : "expansions" };
  return {
    page: "explore",
    ...defaults,
    ...view,
    detail: (view.format === 1 && DETAIL_IDS.get(view.detail)) || view.detail,
  };
}

/**
 * Return a view without the panel `summary`, which earlier releases opened with. If it asks for one of that panel's
 * details, it opens the panel that has the detail now.
 * @template {{panel?: string, detail?: string}} Asked
 * @param {Asked} view @param {{id: string, details: {id: string}[]}[]} panels @returns {Asked}
 */
export function withHome(view, panels) {
  if ((view.panel ?? "summary") !== "summary" || !(view.panel || view.detail)) return view;
  return { ...view, panel: panels.find(({ details }) => details.some(({ id }) => id === view.detail))?.id };
}
