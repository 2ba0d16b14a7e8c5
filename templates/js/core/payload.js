/** Reads the payload that `outputs/report/payload.py` writes. */

import { requireDeclared, Tables } from "pv/core/tables.js";
import { DECLARED } from "pv/declared.js";

/**
 * @import { Facts, Family, MatrixName, Rows, ScoreFamily } from "pv/declared.js"
 * @typedef {{blob: number, type: string, length: number}} BlobRef
 * @typedef {ScoreFamily | "column" | "gene" | "embedding" | "matrix"} PackFamily
 * @typedef {{family: string, parts: Record<string, BlobRef>, members: Uint32Array}} Pack
 * @typedef {{kind: "numeric" | "categorical" | "text", family: Family, unit: string | null, circular: boolean, levels: string[], colours: string[], palettePlaces: number[]}} Column
 */

/** @type {Record<string, new (buffer: ArrayBuffer) => Int16Array | Int32Array | Float32Array | Float64Array>} */
const ARRAYS = { int16: Int16Array, int32: Int32Array, float32: Float32Array, float64: Float64Array };

/** @param {string} text deflated, as base64 */
export async function inflate(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const stream = new DecompressionStream("deflate");
  const writer = stream.writable.getWriter();
  writer.write(bytes).then(() => writer.close());
  return new Uint8Array(await new Response(stream.readable).arrayBuffer());
}

/** @param {Uint8Array} bytes @param {number} length */
export function readVarints(bytes, length) {
  const values = new Uint32Array(length);
  for (let i = 0, at = 0; i < length; i++) {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      const byte = bytes[at++];
      value |= (byte & 127) << shift;
      if (!(byte & 128)) break;
    }
    values[i] = value;
  }
  return values;
}

/** @param {Uint8Array} planes @param {number} length */
function joinPlanes(planes, length) {
  const bytes = new Uint8Array(planes.length);
  const width = planes.length / length;
  for (let plane = 0; plane < width; plane++) {
    for (let i = 0; i < length; i++) bytes[i * width + plane] = planes[plane * length + i];
  }
  return bytes.buffer;
}

export class Payload {
  /** @param {string[]} blobs the last is the manifest */
  static async open(blobs) {
    const payload = new Payload(blobs, await decode(blobs[blobs.length - 1], "json", 0));
    await payload.#indexPacks();
    return payload;
  }

  #blobs;
  /** Names from users' files are only ever keys of a Map, where `__proto__` is a name like any other. */
  #places = /** @type {Map<string, Map<string, {pack: Pack, slot: number}>>} */ (new Map());

  /** @param {string[]} blobs @param {any} manifest */
  constructor(blobs, manifest) {
    this.#blobs = blobs;
    this.manifest = manifest;
    /** @type {string[]} */
    this.cells = manifest.cells;
    /** @type {Map<string, string[]>} */
    this.names = new Map(manifest.names);
    /** @type {Map<string, Column>} */
    this.columns = new Map(this.namesOf("column").map((name, place) => [name, manifest.columns[place]]));
    /** The families of scores in this report. @type {Map<string, {noun: string, unit: string, leads: boolean}>} */
    this.scores = new Map(manifest.scores);
    /** @type {Tables<Rows>} */
    this.tables = new Tables(manifest.tables, DECLARED.tables);
    /** @type {{fdr: number, gene_fdr: number, group_by: string}} */
    this.settings = manifest.settings;
    /** @type {Pack[]} */
    this.packs = manifest.packs;
  }

  async #indexPacks() {
    const members = await this.read(this.manifest.members);
    let start = 0;
    for (const [place, pack] of this.packs.entries()) {
      const names = this.namesOf(pack.family);
      const places = this.#places.get(pack.family) ?? new Map();
      pack.members = members.subarray(start, start + this.manifest.packs[place].size);
      start += pack.members.length;
      for (const [slot, member] of pack.members.entries()) places.set(names[member], { pack, slot });
      this.#places.set(pack.family, places);
    }
  }

  /** @param {BlobRef} ref @returns {Promise<any>} */
  read(ref) {
    return decode(this.#blobs[ref.blob], ref.type, ref.length);
  }

  /** @param {string} family */
  namesOf(family) {
    return this.names.get(family) ?? [];
  }

  /** Where a name's per-cell values are, unless they were left out. @param {string} family @param {string} name */
  locate(family, name) {
    return this.#places.get(family)?.get(name);
  }

  /** @param {string} family */
  countHeld(family) {
    return this.#places.get(family)?.size ?? 0;
  }

  /** Why some of a family's values were left out, as the end of a sentence. @param {string} family */
  whyLacking(family) {
    const { cut, withheld, expression } = this.manifest;
    const isPrivate = withheld.includes(family) || (family === "gene" && !expression);
    const causes = [cut.includes(family) && "to keep the file small", isPrivate && "to keep expression private"];
    return causes.filter(Boolean).join(" or ");
  }

  /** The values of something that has a pack to itself. @param {PackFamily} family @param {string} name */
  async values(family, name) {
    const place = this.locate(family, name);
    return place && this.read(place.pack.parts.values);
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

/** @param {string} text @param {string} type @param {number} length */
async function decode(text, type, length) {
  const bytes = await inflate(text);
  if (type === "json") return JSON.parse(new TextDecoder().decode(bytes));
  return type === "varint" ? readVarints(bytes, length) : new ARRAYS[type](joinPlanes(bytes, length));
}
