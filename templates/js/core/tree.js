/** The tree as arrays in preorder. Cells are its leaves, in order, so every clade is a slice. */

export class Tree {
  /** @param {ArrayLike<number>} stepsToParent @param {Float64Array} length */
  constructor(stepsToParent, length, isForest = false) {
    const n = length.length;
    this.nNodes = n;
    this.length = length;
    /** The root is no ancestor, and only joins separate clones. */
    this.isForest = isForest;
    this.parent = Int32Array.from(stepsToParent, (steps, node) => node - steps);
    /** The subtree of a node is the nodes from it up to `node + size[node]`. */
    this.size = new Int32Array(n).fill(1);
    this.leafCount = new Int32Array(n);
    this.firstLeaf = new Int32Array(n);
    this.depth = new Float64Array(n);
    /** The most branches down to a leaf. */
    this.height = new Int32Array(n);
    for (let node = n - 1; node > 0; node--) {
      const parent = this.parent[node];
      this.size[parent] += this.size[node];
      this.leafCount[node] ||= 1;
      this.leafCount[parent] += this.leafCount[node];
      this.height[parent] = Math.max(this.height[parent], this.height[node] + 1);
    }
    this.leaves = new Int32Array(this.leafCount[0]);
    for (let node = 0, cell = 0; node < n; node++) {
      this.depth[node] = node && this.depth[this.parent[node]] + length[node];
      this.firstLeaf[node] = cell;
      if (this.size[node] === 1) this.leaves[cell++] = node;
    }
  }

  /** @param {number} node @returns {[number, number]} */
  clade(node) {
    return [this.firstLeaf[node], this.firstLeaf[node] + this.leafCount[node]];
  }

  /** @param {number} node */
  cladeMask(node) {
    return new Uint8Array(this.leaves.length).fill(1, ...this.clade(node));
  }

  /** @param {number} node */
  sistersMask(node) {
    return this.cladeMask(this.parent[node]).fill(0, ...this.clade(node));
  }

  /** @param {number} node */
  children(node) {
    const children = [];
    for (let child = node + 1; child < node + this.size[node]; child += this.size[child]) children.push(child);
    return children;
  }

  /** For each node, the sum over its clade. @param {ArrayLike<number>} perCell */
  cladeSums(perCell) {
    const sums = new Float64Array(this.nNodes);
    for (let cell = 0; cell < perCell.length; cell++) sums[this.leaves[cell]] = perCell[cell];
    for (let node = this.nNodes - 1; node > 0; node--) sums[this.parent[node]] += sums[node];
    return sums;
  }

  /** Depths from 0 at `root` to 1 at its deepest leaf. @param {number} root @param {boolean} ultrametric */
  relativeDepths(root, ultrametric) {
    const depths = new Float64Array(this.nNodes);
    const end = root + this.size[root];
    let deepest = 0;
    for (let node = root; node < end; node++) {
      depths[node] = ultrametric ? this.height[root] - this.height[node] : this.depth[node] - this.depth[root];
      deepest = Math.max(deepest, depths[node]);
    }
    for (let node = root; node < end; node++) depths[node] /= deepest || 1;
    return depths;
  }

  /** The nodes whose branches cross a relative depth, and the leaves that end above it. @param {number} cut @param {boolean} ultrametric */
  cutAt(cut, ultrametric) {
    const depths = this.relativeDepths(0, ultrametric);
    const nodes = [];
    for (let node = 1; node < this.nNodes; ) {
      const crosses = depths[node] >= cut - 1e-9 || this.size[node] === 1;
      if (crosses) nodes.push(node);
      node += crosses ? this.size[node] : 1;
    }
    return nodes;
  }

  /** @param {number} root @param {string[]} names */
  newick(root, names) {
    const parts = [];
    /** @type {number[]} */
    const open = [];
    const close = () => {
      const node = open.pop() ?? root;
      parts.push(node === root ? ")" : `):${this.length[node]}`);
    };
    for (let node = root; node < root + this.size[root]; node++) {
      while (open.length && open.at(-1) !== this.parent[node]) close();
      if (node !== root && this.parent[node] !== node - 1) parts.push(",");
      if (this.size[node] > 1) open.push(node);
      parts.push(this.size[node] > 1 ? "(" : `${quoted(names[this.firstLeaf[node]])}:${this.length[node]}`);
    }
    while (open.length) close();
    return this.size[root] > 1 ? `${parts.join("")};\n` : `(${parts[0]});\n`;
  }
}

/** @param {string} name */
function quoted(name) {
  return /^[A-Za-z0-9.|-]+$/.test(name) ? name : `'${name.replaceAll("'", "''")}'`;
}
