/** What the reader keeps under a name: selections and gene lists. */

import { maskToText } from "pv/core/masks.js";
import { idOf } from "pv/core/variables.js";

/**
 * @import { Made } from "pv/core/variables.js"
 * @typedef {Pick<Made, "saved" | "lists">} Kept
 * @typedef {keyof Kept} Kind
 * @typedef {Kept[Kind][number]} Item
 */

export const KINDS = /** @type {const} */ (["saved", "lists"]);
const FAMILIES = /** @type {const} */ ({ saved: "saved", lists: "list" });

/** @param {Item} item */
const contentOf = (item) => ("cells" in item ? maskToText(item.cells) : JSON.stringify(item.genes));

/** Those with the same cells, or the same genes and weights. @param {Item} item @param {Item[]} items */
export function twinsOf(item, items) {
  const content = contentOf(item);
  return items.filter((other) => contentOf(other) === content);
}

/** Tell whether one of the items has the same name and content. @param {Item} item @param {Item[]} items */
export const isAmong = (item, items) =>
  items.some((other) => other.name === item.name && contentOf(other) === contentOf(item));

/** @param {string} name @param {{name: string}[]} items */
export const isTaken = (name, items) => items.some((item) => item.name === name);

/** The name, with a number if it is taken. @param {string} wanted @param {{name: string}[]} items */
export function freeName(wanted, items) {
  let name = wanted;
  for (let copy = 2; isTaken(name, items); copy++) name = `${wanted} ${copy}`;
  return name;
}

/** All of `mine`, and after them what is new in `theirs`. @param {Kept} mine @param {Kept} theirs @returns {Kept} */
export function merged(mine, theirs) {
  return { saved: mergedItems(mine.saved, theirs.saved), lists: mergedItems(mine.lists, theirs.lists) };
}

/** @template {Item} One @param {One[]} mine @param {One[]} theirs */
function mergedItems(mine, theirs) {
  const items = [...mine];
  for (const item of theirs) {
    if (!isTaken(item.name, items)) items.push(item);
    else if (!twinsOf(item, mine).length) items.push({ ...item, name: freeName(item.name, [...items, ...theirs]) });
  }
  return items;
}

/**
 * Take back one change of what is kept, and leave whatever another tab of the browser has changed since.
 * @param {Kept} now @param {Kept} before @param {Kept} after @returns {Kept}
 */
export const takenBack = (now, before, after) => ({
  saved: itemsTakenBack(now.saved, before.saved, after.saved),
  lists: itemsTakenBack(now.lists, before.lists, after.lists),
});

/** @template {Item} One @param {One[]} now @param {One[]} before @param {One[]} after */
function itemsTakenBack(now, before, after) {
  if (before === after) return now;
  const items = now.filter((item) => isAmong(item, before) || !isAmong(item, after));
  for (const [place, item] of before.entries())
    if (!isAmong(item, after) && !isAmong(item, items))
      items.splice(place, 0, { ...item, name: freeName(item.name, items) });
  return items;
}

/**
 * The view with these kept things in place of its own. Where it shows one that now has another name, it follows.
 * @template {Kept} Whole @param {Whole} view @param {Kept} kept @returns {Whole}
 */
export function withKept(view, { saved, lists }) {
  /** @type {Map<string, string>} */
  const newIds = new Map();
  for (const kind of KINDS) {
    for (const item of view[kind]) {
      const names = twinsOf(item, { saved, lists }[kind]).map(({ name }) => name);
      const name = names.includes(item.name) ? item.name : (names.find((one) => !isTaken(one, view[kind])) ?? names[0]);
      if (name !== undefined) newIds.set(idOf(FAMILIES[kind], item.name), idOf(FAMILIES[kind], name));
    }
  }
  return { ...replaced({ ...view, saved: [], lists: [] }, newIds), saved, lists };
}

/** @param {any} value @param {Map<string, string>} newIds @returns {any} */
function replaced(value, newIds) {
  if (typeof value === "string") return newIds.get(value) ?? value;
  if (Array.isArray(value)) return value.map((part) => replaced(part, newIds));
  if (value?.constructor !== Object) return value;
  return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, replaced(part, newIds)]));
}
