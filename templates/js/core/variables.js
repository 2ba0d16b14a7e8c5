/** Everything that colours a cell is a variable, known by the id `<family>:<name>`. */

import { ACCENT, MISSING } from "pv/core/colours.js";
import { number } from "pv/core/format.js";
import { Genes } from "pv/core/genes.js";
import { asRows, requireDeclared } from "pv/core/tables.js";
import { Tree } from "pv/core/tree.js";
import { DECLARED } from "pv/declared.js";

/**
 * @import { Payload } from "pv/core/payload.js"
 * @import { Rows, ScoreFamily } from "pv/declared.js"
 * @import { WeightedGene } from "pv/core/genes.js"
 * @typedef {ScoreFamily | (typeof OWN_FAMILIES)[number]} IdFamily
 * @typedef {Pick<Rows["module_genes"], "gene" | "weight"> & Partial<Pick<Rows["module_genes"], "importance">>} Member
 * @typedef {object} Variable
 * @property {string} id
 * @property {string} name the name for people
 * @property {"numeric" | "categorical"} kind
 * @property {Float32Array | Float64Array} values for categories, each cell's level, or -1
 * @property {string[]} levels
 * @property {string[]} [colours] the user's own, for each level
 * @property {number} [restLevel] the level that only holds the remaining cells, which is grey
 * @property {number[]} [palettePlaces] each level's place in the usual palette, which a batch's clones share
 * @property {string} [unit]
 * @property {string[]} [ends] what values under and over zero mean, for a variable whose zero is the point of it
 * @property {boolean} [rounded] its exact values are out of reach, so any figure computed from these must say so
 * @property {number} [step] to which it is rounded
 * @property {string} [missingLabel]
 * @property {ArrayLike<number>} [nodeValues] what an analysis inferred at each node of the tree
 * @typedef {object} Made what the reader has made
 * @property {{name: string, cells: Uint8Array}[]} saved
 * @property {{name: string, genes: WeightedGene[]}[]} lists
 * @property {number} cutDepth
 * @property {boolean} ultrametric
 */

export const SELECTIONS = "selections:";
export const CUT = "cut:";
const MOST_CUT_CLUSTERS = 200;
/** Those that no analysis declares. A list is one that the reader pasted; the last two are groups to compare. */
const OWN_FAMILIES = /** @type {const} */ (["column", "gene", "list", "saved", "level"]);
const ID_FAMILIES = [...OWN_FAMILIES, ...DECLARED.scores];

/** @param {IdFamily} family @param {string} name */
export function idOf(family, name) {
  requireDeclared(family, ID_FAMILIES, "family of variables");
  return `${family}:${name}`;
}

/** @param {string} id */
export function partsOf(id) {
  const colon = id.indexOf(":");
  return { family: /** @type {IdFamily} */ (id.slice(0, colon)), name: id.slice(colon + 1) };
}

/** What goes before a figure that is computed from these variables. @param {...Pick<Variable, "rounded">} variables */
export const approximately = (...variables) => (variables.some(({ rounded }) => rounded) ? "≈" : "");

/** @param {Variable} variable @param {number} cell */
export function valueText(variable, cell) {
  const value = variable.values[cell];
  if (variable.kind === "categorical") return variable.levels[value] ?? "–";
  return (Number.isNaN(value) ? "" : approximately(variable)) + number(value);
}

export class Catalog {
  /** @param {Payload} payload */
  static async open(payload) {
    const stored = payload.manifest.tree;
    return new Catalog(
      payload,
      stored &&
        new Tree(
          await payload.read(stored.stepsToParent),
          await payload.read(stored.length),
          payload.manifest.isForest,
        ),
    );
  }

  /** @param {Payload} payload @param {Tree | null} tree */
  constructor(payload, tree) {
    this.payload = payload;
    this.tree = tree;
    this.genes = new Genes(payload);
    this.nCells = payload.cells.length;
  }

  get embeddings() {
    return this.payload.namesOf("embedding").filter((name) => this.payload.has("embedding", name));
  }

  /** Whether its per-cell values can be had. @param {string} id @param {Made} made @returns {boolean} */
  has(id, made) {
    const { family, name } = partsOf(id);
    if (id === SELECTIONS) return made.saved.length > 0;
    if (id === CUT) return this.tree !== null;
    if (family === "list") return made.lists.some((list) => list.name === name && this.genes.canScore(list.genes));
    if (family === "gene") return this.genes.has(name);
    const plottable =
      family === "column" ? this.payload.columns.get(name)?.kind !== "text" : this.payload.scores.has(family);
    return plottable && this.payload.has(family, name);
  }

  /** Return the one name by which people see a variable. Its plain name, for data, is `partsOf(id).name`. @param {string} id */
  nameOf(id) {
    const shown = this.payload.shownNames.get(id);
    if (shown !== undefined) return shown;
    const { family, name } = partsOf(id);
    if (family === "column" && this.payload.fact("unresolved") && this.payload.columns.get(name)?.family === "fitness")
      return `local branching (${name})`;
    if (family === "overlap") return this.#nameOfOverlap(name);
    const [control, condition] = this.#conditionsOf(id) ?? [];
    if (condition !== undefined) return `Density, ${condition} against ${control}`;
    return id === SELECTIONS ? "saved selections" : id === CUT ? "clades at the cut" : name;
  }

  /** Ids of the columns of one kind. @param {"numeric" | "categorical"} kind */
  columnIds(kind) {
    const held = [...this.payload.columns].filter(
      ([name, column]) => column.kind === kind && this.payload.has("column", name),
    );
    return held.map(([name]) => idOf("column", name));
  }

  /** Tell whether a variable has levels, and not numbers. @param {string} id */
  isLabel(id) {
    return id === CUT || id === SELECTIONS || this.columnIds("categorical").includes(id);
  }

  /** Ids of what cells can be grouped by. @param {Made} made */
  groupings(made) {
    const varied = this.columnIds("categorical").filter(
      (id) => (this.payload.columns.get(partsOf(id).name)?.levels.length ?? 0) > 1,
    );
    return [...varied, ...[CUT, SELECTIONS].filter((id) => this.has(id, made))];
  }

  /** Rejects with `Lacking` if its side file proves absent. @param {string} id which `has` must accept @param {Made} made @returns {Promise<Variable>} */
  async load(id, made) {
    const { family, name } = partsOf(id);
    const base = { id, name: this.nameOf(id), kind: /** @type {const} */ ("numeric"), levels: [] };
    if (id === SELECTIONS) return { ...base, ...this.#selections(made) };
    if (id === CUT) return { ...base, ...this.#cut(made) };
    if (family === "gene") {
      return {
        ...base,
        values: await this.genes.dense(name),
        unit: this.genes.centred ? "expression" : "log₂ expression",
      };
    }
    if (family === "list") {
      return {
        ...base,
        values: await this.genes.score(made.lists.find((list) => list.name === name)?.genes ?? []),
        unit: "pathway score",
      };
    }
    const { parts, slot, step } = await this.payload.load(family, name);
    const rounded = step !== undefined;
    // Of very many gene sets, most come with their genes alone.
    const values =
      parts.values?.subarray(slot * this.nCells, (slot + 1) * this.nCells) ??
      (await this.genes.score(asRows(parts.members[slot])));
    const [column, nodeValues] = [family === "column" ? this.payload.columns.get(name) : undefined, parts.atNodes];
    if (column?.kind !== "categorical") {
      const measure = (column ?? this.payload.scores.get(family))?.unit;
      const unit = [measure !== base.name.toLowerCase() && measure, rounded && "rounded"].filter(Boolean).join(", ");
      const ends = this.#conditionsOf(id)?.map((level) => `denser in ${level}`);
      return { ...base, values, nodeValues, rounded, step, ends, unit: unit || undefined };
    }
    const { levels, colours, palettePlaces } = column;
    return {
      ...base,
      kind: "categorical",
      levels,
      // A lineage stands out from the cells that are elsewhere.
      colours: column.family === "branch" ? [ACCENT, MISSING] : colours,
      palettePlaces,
      values: Float32Array.from(values),
      nodeValues,
    };
  }

  /** The genes of a signature, overlap, module or pasted list. @param {string} id @param {Made} made @returns {Promise<Member[]>} */
  async members(id, made) {
    const { family, name } = partsOf(id);
    if (family === "list") return made.lists.find((list) => list.name === name)?.genes ?? [];
    if (family === "column")
      return this.payload.table("module_genes").filter((row) => row.module === this.moduleOf(id)?.module);
    const { parts, slot } = await this.payload.load(family, name);
    return asRows(parts.members[slot]);
  }

  /** The row of the module whose score this is. @param {string} id */
  moduleOf(id) {
    return this.payload.table("modules").find((row) => idOf("column", row.variable) === id);
  }

  /** Return a variable's name for people, followed by its plain name if that differs. @param {string} id */
  fullNameOf(id) {
    return this.payload.shownNames.has(id) ? `${this.nameOf(id)} (${partsOf(id).name})` : this.nameOf(id);
  }

  /** @param {string} name @returns {Promise<[Float32Array, Float32Array]>} */
  async embedding(name) {
    const { values } = (await this.payload.load("embedding", name)).parts;
    return [values.subarray(0, this.nCells), values.subarray(this.nCells)];
  }

  /** Return the name for people of the genes that a module and a gene set share, from the names of both. @param {string} name @returns {string} */
  #nameOfOverlap(name) {
    const overlap = this.payload.table("enrichment").find((row) => row.overlap_signature === name);
    const module = this.payload.table("modules").find((row) => row.module === overlap?.module);
    if (!overlap || !module) return name;
    return `${this.nameOf(idOf("column", module.variable))} ∩ ${this.nameOf(idOf("signature", overlap.signature))}`;
  }

  /** Return the control and the condition that a ratio of densities compares, or nothing for another variable. @param {string} id */
  #conditionsOf(id) {
    const [{ columns, manifest }, { family, name }] = [this.payload, partsOf(id)];
    if (family !== "column" || columns.get(name)?.family !== "density_ratio") return undefined;
    const pairs = /** @type {string[]} */ (manifest.design).flatMap((column) => {
      const levels = columns.get(column)?.levels ?? [];
      return levels
        .filter((level) => name.endsWith(`_to_${level}`))
        .flatMap((one) => levels.map((other) => [one, other]));
    });
    return pairs.find(([control, condition]) => name === `density_ratio_${condition}_to_${control}`);
  }

  /** @param {Made} made */
  #selections({ saved }) {
    const [other, several] = [saved.length, saved.length + 1];
    const values = new Float32Array(this.nCells).fill(other);
    for (const [level, { cells }] of saved.entries()) {
      for (let cell = 0; cell < cells.length; cell++)
        if (cells[cell]) values[cell] = values[cell] === other ? level : several;
    }
    const levels = [
      ...saved.map(({ name }) => name),
      "other cells",
      ...(values.includes(several) ? ["in several"] : []),
    ];
    return { kind: /** @type {const} */ ("categorical"), values, levels, restLevel: other };
  }

  /** The largest clades are numbered; single cells are left grey. @param {Made} made */
  #cut({ cutDepth, ultrametric }) {
    const tree = /** @type {Tree} */ (this.tree);
    const clades = tree.cutAt(cutDepth, ultrametric).filter((node) => tree.leafCount[node] > 1);
    clades.sort((first, second) => tree.leafCount[second] - tree.leafCount[first]);
    const values = new Float32Array(this.nCells).fill(-1);
    const levels = clades.slice(0, MOST_CUT_CLUSTERS).map((node, level) => {
      values.fill(level, ...tree.clade(node));
      return `clade ${level + 1}`;
    });
    const missingLabel = clades.length > levels.length ? "smaller clades" : "single cells";
    return { kind: /** @type {const} */ ("categorical"), values, levels, missingLabel };
  }
}
