/** Reads views of format 1, which named a detail by its title. */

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

/** @param {{detail?: string}} view */
export const fromFormat1 = (view) => ({ ...view, detail: DETAIL_IDS.get(view.detail ?? "") ?? view.detail });
