/** Per-cell values travel in packs, in the page or in a side file each. */

import { decode } from "pv/core/blobs.js";

/**
 * @import { BlobRef } from "pv/core/blobs.js"
 * @typedef {object} Pack
 * @property {string} family
 * @property {ArrayLike<number> & Iterable<number>} members places in the family's list of names
 * @property {Record<string, BlobRef>} parts
 * @property {boolean} rounded its values are only good enough to draw
 * @property {string} [file] the side file that has its blobs
 * @typedef {{pack: Pack, slot: number}} Place
 */

/** Some packs, by the names in them. */
export class PackIndex {
  /** Names from users' files are only ever keys of a Map, where `__proto__` is a name like any other. */
  #places = /** @type {Map<string, Map<string, Place>>} */ (new Map());

  /** @param {Pack[]} packs @param {Map<string, string[]>} names of each family */
  constructor(packs, names) {
    this.packs = packs;
    for (const pack of packs) {
      const [own, places] = [names.get(pack.family) ?? [], this.#places.get(pack.family) ?? new Map()];
      for (let slot = 0; slot < pack.members.length; slot++) places.set(own[pack.members[slot]], { pack, slot });
      this.#places.set(pack.family, places);
    }
  }

  /** @param {string} family @param {string} name */
  locate(family, name) {
    return this.#places.get(family)?.get(name);
  }

  /** @param {string} family */
  count(family) {
    return this.#places.get(family)?.size ?? 0;
  }
}

/** @param {Pack} pack @param {string[]} blobs @returns {Promise<Record<string, any>>} */
export async function decodeParts({ parts }, blobs) {
  const decoded = Object.entries(parts).map(async ([name, ref]) => [name, await decode(blobs[ref.blob], ref)]);
  return Object.fromEntries(await Promise.all(decoded));
}
