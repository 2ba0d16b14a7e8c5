import { csv } from "pv/core/format.js";
import { h } from "pv/ui/dom.js";

const PNG_SCALE = 4;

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
  await image.decode();
  const canvas = h("canvas", { width: image.width * PNG_SCALE, height: image.height * PNG_SCALE });
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  canvas.toBlob((blob) => blob && download(name, "png", blob, "image/png"));
}
