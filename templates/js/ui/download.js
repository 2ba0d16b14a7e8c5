import { csv } from "pv/core/format.js";
import { h } from "pv/ui/dom.js";
import { showToast } from "pv/ui/toast.js";

const PNG_SCALE = 4;
// Past these a browser may give an empty canvas, and no error.
const MOST_SIDE = 16_384;
const MOST_PIXELS = 2 ** 26;

/** @param {string} name @param {string} extension @param {BlobPart} content @param {string} type */
export function download(name, extension, content, type) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  h("a", { href, download: `${name.replace(/[^\p{L}\p{N}._-]+/gu, "_").slice(0, 120)}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The byte order mark makes Excel read it as UTF-8. @param {string} name @param {unknown[][]} rows */
export const downloadCsv = (name, rows) => download(name, "csv", `\ufeff${csv(rows)}`, "text/csv");

/** @param {string} name @param {string} svg */
export const downloadSvg = (name, svg) => download(name, "svg", svg, "image/svg+xml");

/** @param {string} name @param {string} svg */
export async function downloadPng(name, svg) {
  const image = h("img", { src: URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" })) });
  const png = await rasterised(image).catch(() => null);
  URL.revokeObjectURL(image.src);
  if (png) download(name, "png", png, "image/png");
  else showToast("This figure is too large for this browser to save as a PNG. Export it as SVG.");
}

/** At the largest scale that a canvas allows; nothing if its text would have to shrink. @param {HTMLImageElement} image @returns {Promise<Blob | null>} */
async function rasterised(image) {
  await image.decode();
  const { width, height } = image;
  const scale = Math.min(PNG_SCALE, MOST_SIDE / Math.max(width, height), Math.sqrt(MOST_PIXELS / (width * height)));
  if (scale < 1) return null;
  const canvas = h("canvas", { width: Math.floor(width * scale), height: Math.floor(height * scale) });
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}
