/** Reads the payload that `report/payload.py` writes. */

import { decode, decodeJson } from "pv/core/blobs.js";
import { RecentCache } from "pv/core/cache.js";
import { decodeParts, PackIndex } from "pv/core/packs.js";
import { SideFiles } from "pv/core/side_files.js";
import { requireDeclared, Tables } from "pv/core/tables.js";
import { DECLARED } from "pv/declared.js";

/**
 * @import { BlobRef } from "pv/core/blobs.js"
 * @import { Pack } from "pv/core/packs.js"
 * @import { ScriptLoader } from "pv/core/side_files.js"
 * @import { Facts, Family, MatrixName, Rows, ScoreFamily } from "pv/declared.js"
 * @typedef {ScoreFamily | "column" | "gene" | "embedding" | "matrix" | "scaling"} PackFamily
 * @typedef {{kind: "numeric" | "categorical" | "text", family: Family, unit: string | null, circular: boolean, levels: string[], colours: string[], palettePlaces: number[]}} Column
 * @typedef {Promise<Record<string, any> | undefined>} Parts
 */

/** Values were asked for that are out of reach. */
export class Lacking extends Error {
  /** @param {string} family @param {string} name */
  constructor(family, name) {
    super(`the values of ${name} are not in this report`);
    this.family = family;
    this.variable = name;
  }
}

export class Payload {
  /** @param {string[]} blobs the last lists the packs @param {ScriptLoader} loadScript */
  static async open(blobs, loadScript) {
    const listing = await decodeJson(blobs[blobs.length - 1]);
    const [manifest, members] = await Promise.all(
      [listing.manifest, listing.members].map((ref) => decode(blobs[ref.blob], ref)),
    );
    let end = 0;
    for (const pack of listing.packs) {
      pack.members = members.subarray(end, end + pack.size);
      end += pack.size;
    }
    return new Payload(blobs, { ...manifest, ...listing }, loadScript);
  }

  #blobs;
  /** @type {Map<string, Set<string>>} */
  #shareable = new Map();
  /** Genes have a cache of their own, so that scoring a list does not push out all else. @type {RecentCache<Pack, Parts>[]} */
  #caches = [new RecentCache(80), new RecentCache(24)];

  /** @param {string[]} blobs @param {any} manifest @param {ScriptLoader} loadScript */
  constructor(blobs, manifest, loadScript) {
    this.#blobs = blobs;
    this.manifest = manifest;
    /** @type {string[]} */
    this.cells = manifest.cells;
    /** @type {Map<string, string[]>} */
    this.names = new Map(manifest.names);
    /** @type {Map<string, Column>} */
    this.columns = new Map(this.namesOf("column").map((name, place) => [name, manifest.columns[place]]));
    /** The names for people, by id, of the variables whose plain names would not do. @type {Map<string, string>} */
    this.shownNames = new Map(manifest.shownNames);
    /** The families of scores in this report. @type {Map<string, {noun: string, unit: string, leads: boolean}>} */
    this.scores = new Map(manifest.scores);
    /** @type {Tables<Rows>} */
    this.tables = new Tables(manifest.tables, DECLARED.tables);
    /** @type {{fdr: number, gene_fdr: number, group_by: string}} */
    this.settings = manifest.settings;
    this.inPage = new PackIndex(manifest.packs, this.names);
    /** Null if everything fitted, or the page is in a notebook. */
    this.side = manifest.side ? new SideFiles(manifest.side, this.names, loadScript) : null;
  }

  /** @param {BlobRef} ref */
  read(ref) {
    return decode(this.#blobs[ref.blob], ref);
  }

  /** @param {string} family */
  namesOf(family) {
    return this.names.get(family) ?? [];
  }

  /** The names of a family, but for those kept out so that expression stays private. @param {string} family */
  shareable(family) {
    let names = this.#shareable.get(family);
    if (!names) {
      const withheld = new Set(new Map(this.manifest.withheld).get(family));
      const isPrivate = !this.manifest.expression && (family === "gene" || family === "scaling");
      names = new Set(isPrivate ? [] : this.namesOf(family).filter((name) => !withheld.has(name)));
      this.#shareable.set(family, names);
    }
    return names;
  }

  /** Whether a name's per-cell values can be had. Side files count until they prove absent. @param {string} family @param {string} name */
  has(family, name) {
    if (this.inPage.locate(family, name)) return true;
    return this.side?.status === "unasked"
      ? this.shareable(family).has(name)
      : this.side?.locate(family, name) !== undefined;
  }

  /** How many of a family it `has`. @param {string} family */
  countHeld(family) {
    return this.namesOf(family).filter((name) => this.has(family, name)).length;
  }

  /**
   * The decoded parts of the pack that holds a name, exact if that can be had. Rejects with `Lacking` if none can.
   * @param {string} family @param {string} name
   * @returns {Promise<{parts: Record<string, any>, slot: number, step?: number}>} with the step to which they are rounded, if they are
   */
  async load(family, name) {
    const own = this.inPage.locate(family, name);
    if (own?.pack.rounded !== false && this.shareable(family).has(name)) await this.side?.look();
    for (const place of [this.side?.locate(family, name), own]) {
      if (!place) continue;
      const cache = this.#caches[Number(family === "gene")];
      const parts = await cache.get(place.pack, () => this.unpack(place.pack));
      if (parts) return { parts, slot: place.slot, step: place.pack.parts.values?.grids?.[place.slot][1] };
      cache.forget(place.pack);
    }
    throw new Lacking(family, name);
  }

  /** Every pack of a family that can be reached. @param {string} family */
  async packsOf(family) {
    if (this.inPage.count(family) < this.shareable(family).size) await this.side?.look();
    return [...this.inPage.packs, ...(this.side?.index.packs ?? [])].filter((pack) => pack.family === family);
  }

  /** Nothing, if its side file is damaged. @param {Pack} pack @returns {Parts} */
  async unpack(pack) {
    return pack.file ? this.side?.unpack(pack) : decodeParts(pack, this.#blobs);
  }

  /** The values of something that has a pack to itself, unless they are lacking. @param {PackFamily} family @param {string} name */
  async values(family, name) {
    try {
      return (await this.load(family, name)).parts.values;
    } catch (error) {
      if (error instanceof Lacking) return undefined;
      throw error;
    }
  }

  /** No rows, if its analysis did not run. @template {keyof Rows} Name @param {Name} name */
  table(name) {
    return this.tables.rows(name);
  }

  /** Null where it does not apply. @template {keyof Facts} Name @param {Name} name @returns {Facts[Name] | null} */
  fact(name) {
    requireDeclared(name, DECLARED.facts, "fact");
    return this.manifest.facts[name] ?? null;
  }

  /** Its numbers in one flat array, unless they were left out. @param {MatrixName} name */
  matrix(name) {
    requireDeclared(name, DECLARED.matrices, "matrix");
    return this.values("matrix", name);
  }

  /** The names of the columns of these families. @param {...Family} families */
  columnsOf(...families) {
    for (const family of families) requireDeclared(family, DECLARED.families, "family of columns");
    return families.flatMap((family) =>
      [...this.columns].filter(([, one]) => one.family === family).map(([name]) => name),
    );
  }
}
