/** Finds which of the recorder's edits support each branch, by the rule that wrote `supported_branches.tsv`. */

/**
 * @import { Tree } from "pv/core/tree.js"
 * @typedef {{site: number, code: number}} SupportingEdit
 */

/** Codes after these are a site's alleles, the commonest first. */
export const [UNREAD, UNEDITED] = [0, 1];
const MIXED = -1;

/**
 * Return the supporting edits of each node that has any. An edit supports the branch above the common ancestor of a
 * largest clade's cells that were read, if they are two or more, all have it, and are not all of their clone.
 * @param {Tree} tree @param {number} nSites @param {(site: number, cell: number) => number} codeAt
 */
export function supportingEdits(tree, nSites, codeAt) {
  /** @type {Map<number, SupportingEdit[]>} */
  const found = new Map();
  /** For each node: the code of all its cells that were read, or MIXED; and the common ancestor of those cells. */
  const [shared, ancestor] = [new Int32Array(tree.nNodes), new Int32Array(tree.nNodes)];
  for (let site = 0; site < nSites; site++) {
    shared.fill(UNREAD);
    for (let node = tree.nNodes - 1; node > 0; node--) {
      if (tree.size[node] === 1) {
        shared[node] = codeAt(site, tree.firstLeaf[node]);
        ancestor[node] = node;
      }
      if (shared[node] === UNREAD) continue;
      const parent = tree.parent[node];
      const isFirstRead = shared[parent] === UNREAD;
      shared[parent] = isFirstRead || shared[parent] === shared[node] ? shared[node] : MIXED;
      ancestor[parent] = isFirstRead ? ancestor[node] : parent;
    }
    for (let node = 1; node < tree.nNodes; node++) {
      const isLargest = shared[node] > UNEDITED && shared[tree.parent[node]] === MIXED;
      if (!isLargest || tree.size[ancestor[node]] === 1 || (tree.isForest && tree.parent[node] === 0)) continue;
      found.set(ancestor[node], [...(found.get(ancestor[node]) ?? []), { site, code: shared[node] }]);
    }
  }
  return found;
}
