/** Reads the blobs that `report/encoding.py` writes. */

/** @typedef {{blob: number, type: string, length: number, grids?: [number, number][]}} BlobRef */

/** @type {Record<string, typeof Int16Array | typeof Int32Array | typeof Float32Array | typeof Float64Array>} */
const ARRAYS = { int16: Int16Array, int32: Int32Array, float32: Float32Array, float64: Float64Array };
const ESCAPE = 255;

/** Rejects a text that is cut off or changed, by zlib's checksum. @param {string} text deflated, as base64 */
export async function inflate(text) {
  const stream = new DecompressionStream("deflate");
  const writer = stream.writable.getWriter();
  const written = writer.write(fromBase64(text)).then(() => writer.close());
  const [buffer] = await Promise.all([new Response(stream.readable).arrayBuffer(), written]);
  return new Uint8Array(buffer);
}

/** @param {string} text @returns {Uint8Array<ArrayBuffer>} */
function fromBase64(text) {
  const native = Reflect.get(Uint8Array, "fromBase64");
  if (native) return native(text);
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/** @param {string} text @param {Omit<BlobRef, "blob">} ref @returns {Promise<any>} */
export async function decode(text, { type, length, grids }) {
  const bytes = await inflate(text);
  if (type === "json") return JSON.parse(new TextDecoder().decode(bytes));
  if (type === "whole") return wholeNumbers(bytes, length);
  if (grids) return offGrids(new Uint16Array(joinPlanes(bytes, 2)), grids, new ARRAYS[type](length));
  return new ARRAYS[type](joinPlanes(bytes, ARRAYS[type].BYTES_PER_ELEMENT));
}

/** @param {string} text */
export const decodeJson = (text) => decode(text, { type: "json", length: 0 });

/** @param {Uint8Array} bytes @param {number} length */
function wholeNumbers(bytes, length) {
  const values = new Uint32Array(bytes.subarray(0, length));
  const large = new Uint32Array(joinPlanes(bytes.subarray(length), 4));
  for (let place = 0, at = -1; place < large.length; place++) {
    at = bytes.indexOf(ESCAPE, at + 1);
    values[at] = large[place];
  }
  return values;
}

/** @param {Uint16Array} codes @param {[number, number][]} grids @param {{[place: number]: number}} values to fill */
function offGrids(codes, grids, values) {
  const width = codes.length / grids.length;
  for (const [row, [offset, step]] of grids.entries()) {
    for (let at = row * width; at < (row + 1) * width; at++)
      values[at] = codes[at] ? (offset + codes[at]) * step : Number.NaN;
  }
  return values;
}

/** @param {Uint8Array} planes @param {number} width the bytes of a value */
function joinPlanes(planes, width) {
  const bytes = new Uint8Array(planes.length);
  const length = planes.length / width;
  for (let plane = 0; plane < width; plane++) {
    for (let i = 0; i < length; i++) bytes[i * width + plane] = planes[plane * length + i];
  }
  return bytes.buffer;
}
