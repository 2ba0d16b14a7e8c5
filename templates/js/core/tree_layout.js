/** Where each node lies, apart from any shape or size: `along` the leaves and in `depth`, both from 0 to 1. */

/**
 * @import { Tree } from "pv/core/tree.js"
 * @typedef {ReturnType<typeof layOutTree>} TreeLayout
 */

/**
 * @param {Tree} tree
 * @param {{root: number, ultrametric: boolean, folded: number[], foldDepth: number}} options a fold depth of 1 folds nothing
 */
export function layOutTree(tree, { root, ultrametric, folded, foldDepth }) {
  const depth = tree.relativeDepths(root, ultrametric);
  const [start, end, along, firstChild, lastChild] = Array.from({ length: 5 }, () => new Float64Array(tree.nNodes));
  /** Tips are what the drawing ends in: leaves and folded clades. */
  const isTip = new Uint8Array(tree.nNodes);
  const chosen = new Set(folded);
  const [shown, tips] = /** @type {number[][]} */ ([[], []]);
  let slots = 0;
  for (let node = root; node < root + tree.size[root]; node += isTip[node] ? tree.size[node] : 1) {
    const folds = node !== root && (chosen.has(node) || (foldDepth < 1 && depth[node] >= foldDepth));
    isTip[node] = Number(folds || tree.size[node] === 1);
    shown.push(node);
    start[node] = slots;
    if (isTip[node]) {
      tips.push(node);
      slots += tree.leafCount[node] ** 0.6;
      end[node] = slots;
    }
  }
  for (const node of shown.reverse()) {
    const parent = tree.parent[node];
    start[node] /= slots;
    if (isTip[node]) end[node] /= slots;
    along[node] = isTip[node] ? (start[node] + end[node]) / 2 : (firstChild[node] + lastChild[node]) / 2;
    if (node === root) break;
    lastChild[parent] ||= along[node];
    end[parent] ||= end[node];
    firstChild[parent] = along[node];
  }
  /** The depth of the deepest leaf below. */
  const reach = depth.slice();
  for (let node = root + tree.size[root] - 1; node > root; node--) {
    reach[tree.parent[node]] = Math.max(reach[tree.parent[node]], reach[node]);
  }
  return { root, depth, reach, start, end, along, firstChild, lastChild, isTip, tips, slots };
}

/** The tip at a position along the leaves. @param {TreeLayout} layout @param {number} along */
export function tipAt({ tips, end }, along) {
  let [low, high] = [0, tips.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (end[tips[middle]] < along) low = middle + 1;
    else high = middle;
  }
  return tips[low];
}
