/** Reads the payload that `outputs/report/payload.py` writes. */

/**
 * @typedef {{blob: number, type: string, length: number}} BlobRef
 * @typedef {Record<string, any>} Row
 * @typedef {{family: string, parts: Record<string, BlobRef>, members: Uint32Array}} Pack
 * @typedef {{kind: "numeric" | "categorical" | "text", family: string, circular: boolean, levels: string[]}} Column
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

/** @param {[string, any[]][]} columns @returns {Row[]} */
export function asRows(columns) {
  return (columns[0]?.[1] ?? []).map((_, row) =>
    Object.fromEntries(columns.map(([key, values]) => [key, values[row]])),
  );
}

export class Payload {
  /** @param {string[]} blobs the last is the manifest */
  static async open(blobs) {
    const payload = new Payload(blobs, await decode(blobs[blobs.length - 1], "json", 0));
    await payload.#indexPacks();
    return payload;
  }

  #blobs;
  /** @type {Map<string, Row[]>} */
  #rows = new Map();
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
    /** @type {Map<string, [string, any[]][]>} */
    this.tables = new Map(manifest.tables);
    /** @type {Record<string, any>} */
    this.facts = manifest.facts;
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

  /** The values of something that has a pack to itself. @param {string} family @param {string} name */
  async values(family, name) {
    const place = this.locate(family, name);
    return place && this.read(place.pack.parts.values);
  }

  /** @param {string} name */
  table(name) {
    const rows = this.#rows.get(name) ?? asRows(this.tables.get(name) ?? []);
    this.#rows.set(name, rows);
    return rows;
  }

  /** The columns that an analysis made. @param {...string} families */
  columnsOf(...families) {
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
