import assert from "node:assert/strict";
import { test } from "node:test";
import { supportingEdits, UNEDITED, UNREAD } from "pv/core/edit_support.js";
import { Tree } from "pv/core/tree.js";
import { assertClose, range, sum, uniform } from "./support.mjs";

/** Grow a tree in preorder, with polytomies, by hanging each node from the last one or from one of its ancestors. */
function randomTree(random, isForest) {
  const [steps, path] = [[1], [0]];
  for (let node = 1; node < 80; node++) {
    while (path.length > 1 && random() < 0.48) path.pop();
    steps.push(node - path.at(-1));
    path.push(node);
  }
  return new Tree(steps, Float64Array.from(steps, random), isForest);
}

const lineOf = (tree, node) => (node < 0 ? [] : [node, ...lineOf(tree, tree.parent[node])]);
const cellsUnder = (tree, node) =>
  range(tree.leaves.length).filter((cell) => lineOf(tree, tree.leaves[cell]).includes(node));

test("clades, their sums and their depths are those found by walking up from each leaf", () => {
  const random = uniform(3);
  const tree = randomTree(random, false);
  const values = Array.from(tree.leaves, random);
  const clades = range(tree.nNodes).map((node) => cellsUnder(tree, node));
  assert.deepEqual(
    range(tree.nNodes).map((node) => tree.clade(node)),
    clades.map((cells) => [cells[0], cells.at(-1) + 1]),
  );
  assertClose(
    tree.cladeSums(values),
    clades.map((cells) => sum(cells.map((cell) => values[cell]))),
  );
  assertClose(
    tree.depth,
    range(tree.nNodes).map((node) =>
      sum(
        lineOf(tree, node)
          .slice(0, -1)
          .map((one) => tree.length[one]),
      ),
    ),
  );
});

/** Tell whether an edit supports a node's branch, straight from the definition. */
function supports(tree, codes, node) {
  const read = (one) => cellsUnder(tree, one).filter((cell) => codes[cell] !== UNREAD);
  const own = read(node);
  const sharesEdit = (one) => codes[own[0]] > UNEDITED && read(one).every((cell) => codes[cell] === codes[own[0]]);
  const isAncestor = tree.children(node).every((child) => read(child).length < own.length);
  const wider = lineOf(tree, node).find((above) => read(above).length > own.length);
  return (
    own.length > 1 &&
    isAncestor &&
    sharesEdit(node) &&
    wider !== undefined &&
    !(tree.isForest && wider === 0) &&
    !sharesEdit(wider)
  );
}

test("the edits that support a branch are those of the definition, in trees and forests", () => {
  let nFound = 0;
  for (const seed of range(12)) {
    const random = uniform(seed);
    const tree = randomTree(random, seed % 2 === 1);
    const sites = range(3).map(() => {
      let code = UNEDITED;
      return Array.from(tree.leaves, () => {
        if (random() < 0.25) code = UNEDITED + Math.floor(3 * random());
        return random() < 0.25 ? UNREAD : code;
      });
    });
    const found = supportingEdits(tree, 3, (site, cell) => sites[site][cell]);
    for (const node of range(tree.nNodes)) {
      const codeOf = (site) => Math.max(...cellsUnder(tree, node).map((cell) => sites[site][cell]));
      const expected = range(3)
        .filter((site) => supports(tree, sites[site], node))
        .map((site) => ({ site, code: codeOf(site) }));
      assert.deepEqual(found.get(node) ?? [], expected);
      nFound += expected.length;
    }
  }
  assert.ok(nFound > 50);
});
