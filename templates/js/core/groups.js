/** The groups of cells that Compare offers. A level's id is `level:<its place>:<its column>`. */

import { counted } from "pv/core/format.js";
import { countOf, maskOf } from "pv/core/masks.js";
import { idOf, partsOf } from "pv/core/variables.js";

/**
 * @import { Tree } from "pv/core/tree.js"
 * @import { Catalog } from "pv/core/variables.js"
 * @import { View } from "pv/core/view_state.js"
 * @typedef {object} Group
 * @property {string} name for files, with a column's plain name; it must make sense away from the report
 * @property {string} caption for figures, with a column's name for people
 * @property {Uint8Array} cells
 * @property {number} size
 */

/** From this many cells, Compare finds nearly every strong difference. */
export const ENOUGH_CELLS = 20;
/** The groups that follow the selection. */
export const OF_SELECTION = ["selection", "sisters", "relatives"];

/** @param {Catalog} catalog @param {View} view @returns {{value: string, label: string, group?: string}[]} */
export function groupChoices(catalog, view) {
  const related = { sisters: "The selected clade's sisters", relatives: "The selected clade's nearest relatives" };
  const fixed = Object.entries({ selection: "The selection", ...(catalog.tree && related), rest: "The rest" });
  const saved = view.saved.map(({ name }) => ({ value: idOf("saved", name), label: name, group: "Kept selections" }));
  const levels = catalog.columnIds("categorical").flatMap((id) => {
    const [{ name: column }, group] = [partsOf(id), catalog.nameOf(id)];
    const own = catalog.payload.columns.get(column)?.levels ?? [];
    return own.map((label, place) => ({ value: idOf("level", `${place}:${column}`), label, group }));
  });
  // A closed menu shows no heading, so a level that does not speak for itself gets its column's name.
  const uses = new Map();
  for (const { label } of [...saved, ...levels]) uses.set(label, (uses.get(label) ?? 0) + 1);
  const isClear = (/** @type {string} */ label) => uses.get(label) === 1 && /\p{L}/u.test(label);
  return [
    ...fixed.map(([value, label]) => ({ value, label })),
    ...saved,
    ...levels.map((one) => (isClear(one.label) ? one : { ...one, label: levelName(one.group, one.label) })),
  ];
}

/** @param {string} column @param {string} level */
const levelName = (column, level) => `${column} = ${level}`;

/** The other cells of the smallest clade around this one that has enough of them. @param {Tree} tree @param {number} node */
export function relativesMask(tree, node) {
  let above = tree.parent[node];
  while (above > 0 && tree.leafCount[above] - tree.leafCount[node] < ENOUGH_CELLS) above = tree.parent[above];
  return tree.cladeMask(above).fill(0, ...tree.clade(node));
}

/**
 * Return a group's cells and its names, or nothing for `rest` and for a group that has no cells now.
 * @param {Catalog} catalog @param {View} view @param {string} id
 * @returns {Promise<{cells: Uint8Array, name: string, caption?: string} | false | null | undefined>}
 */
async function namedCells(catalog, view, id) {
  const { selection, clade, saved } = view;
  const { tree } = catalog;
  const { family, name } = partsOf(id);
  const ofClade = `the clade at node ${clade}`;
  if (id === "selection") return selection && { cells: selection, name: clade >= 0 ? ofClade : "the selected cells" };
  if (id === "sisters")
    return tree && clade > 0 && { cells: tree.sistersMask(clade), name: `the sisters of ${ofClade}` };
  if (id === "relatives")
    return tree && clade > 0 && { cells: relativesMask(tree, clade), name: `the nearest relatives of ${ofClade}` };
  if (family === "saved") return saved.find((one) => one.name === name);
  const { family: place, name: column } = partsOf(name);
  if (family !== "level" || !catalog.has(idOf("column", column), view)) return undefined;
  const { values, levels } = await catalog.load(idOf("column", column), view);
  const code = Number(place);
  return {
    cells: maskOf(values.length, (cell) => values[cell] === code),
    name: levelName(column, levels[code]),
    caption: levelName(catalog.nameOf(idOf("column", column)), levels[code]),
  };
}

/**
 * The view's two groups, with no cell in both, and a sentence on their sizes; nothing if one of them is not there.
 * @param {Catalog} catalog @param {View} view @returns {Promise<{groups: Group[], sizes: string} | undefined>}
 */
export async function groupsOf(catalog, view) {
  const ids = [view.compareA, view.compareB];
  const chosen = await Promise.all(ids.map((id) => namedCells(catalog, view, id)));
  const [a, b] = chosen.map((group, side) => {
    const other = chosen[1 - side];
    return ids[side] === "rest"
      ? other && { name: "all other cells", cells: other.cells.map((one) => 1 - one) }
      : group;
  });
  if (!a || !b) return undefined;
  const shared = a.cells.map((inA, cell) => inA & b.cells[cell]);
  const [larger, nShared] = [countOf(a.cells) > countOf(b.cells) ? 0 : 1, countOf(shared)];
  const groups = [a, b].map(({ name, caption = name, cells }, side) => {
    if (side !== larger || !nShared) return { name, caption, cells, size: countOf(cells) };
    const own = cells.map((inGroup, cell) => inGroup - shared[cell]);
    const less = `, less the cells of ${"BA"[side]}`;
    return { name: name + less, caption: caption + less, cells: own, size: countOf(own) };
  });
  const overlap = nShared ? ` The ${counted(nShared, "cell")} in both count only in ${"BA"[larger]}.` : "";
  const sizes = `${counted(groups[0].size, "cell")} in A, ${groups[1].size.toLocaleString("en-US")} in B.${overlap}`;
  return { groups, sizes };
}
