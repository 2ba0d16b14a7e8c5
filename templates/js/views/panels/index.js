/** The panels, in the order of their tabs, and the details that each offers. */

import { byId } from "pv/ui/dom.js";
import { againstDepth, genesByGroup, memberGenes } from "pv/views/details/gene_sets.js";
import { againstMetadata, enrichmentPlot, enrichmentTable } from "pv/views/details/modules.js";
import { inheritedOrChanging, inheritedOrPlastic, leadingPrograms, withBranching } from "pv/views/details/overviews.js";
import { acrossClusters, geneRecord } from "pv/views/details/records.js";
import { alongPseudotime, densityRelations, rareClades } from "pv/views/details/states.js";
import { volcano } from "pv/views/details/volcano.js";
import { lackNotice } from "pv/views/lacking.js";
import { comparePanel } from "pv/views/panels/compare.js";
import { genesPanel } from "pv/views/panels/genes.js";
import { lineagePanel } from "pv/views/panels/lineage/panel.js";
import { metadataPanel } from "pv/views/panels/metadata.js";
import { modulesPanel } from "pv/views/panels/modules.js";
import { selectionsPanel } from "pv/views/panels/selections.js";
import { signaturesPanel } from "pv/views/panels/signatures.js";
import { statesPanel } from "pv/views/panels/states.js";

/**
 * @import { Store } from "pv/store.js"
 * @import { Child } from "pv/ui/dom.js"
 * @import { Detail } from "pv/views/details/view.js"
 * @typedef {{id: string, title: string, build: (store: Store) => Child[] | Promise<Child[]>, details: Detail[]}} Panel
 */

/** The families of per-cell values that each panel draws on. @type {Record<string, string[]>} */
const FAMILIES = {
  Summary: ["column", "embedding", "signature", "gene"],
  Signatures: ["signature", "gene"],
  Modules: ["column", "matrix", "overlap", "gene"],
  Genes: ["gene"],
  Metadata: ["column"],
  Lineage: ["column"],
  States: ["column", "variability", "gene"],
  Compare: ["gene"],
};

/** Those that have something to show in this report. @param {Store} store @returns {Panel[]} */
export function panelsOf({ payload, catalog }) {
  const has = (/** @type {string} */ table) => payload.tables.has(table);
  const [summary, about] = [byId("summary"), byId("about")];
  const ofSet = [memberGenes("geneSet"), genesByGroup("geneSet"), againstDepth("geneSet")];
  const ofModule = [againstMetadata, enrichmentPlot, enrichmentTable, memberGenes("module"), genesByGroup("module")];
  /** @type {[boolean, string, Panel["build"], Detail[]][]} */
  const panels = [
    [true, "Summary", () => [summary], [leadingPrograms, inheritedOrPlastic, acrossClusters]],
    [has("signatures"), "Signatures", signaturesPanel, [...ofSet, inheritedOrPlastic]],
    [has("genes"), "Modules", modulesPanel, ofModule],
    [catalog.genes.names.length > 0, "Genes", genesPanel, [geneRecord, inheritedOrChanging, againstDepth("colour")]],
    [payload.table("metadata").length > 0, "Metadata", metadataPanel, [acrossClusters, againstDepth("colour")]],
    [has("expansions"), "Lineage", lineagePanel, [inheritedOrPlastic, withBranching, acrossClusters]],
    [has("change_scores"), "States", statesPanel, [alongPseudotime, inheritedOrChanging, densityRelations, rareClades]],
    [catalog.genes.packs.length > 0, "Compare", comparePanel, [volcano, geneRecord]],
    [true, "Selections", selectionsPanel, []],
    [true, "About", () => [about], []],
  ];
  return panels
    .filter(([shown]) => shown)
    .map(([, title, build, details]) => ({
      id: title.toLowerCase(),
      title,
      build: async (store) => [lackNotice(payload, FAMILIES[title] ?? []), ...(await build(store))],
      details,
    }));
}
