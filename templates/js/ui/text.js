/** Text on a canvas or in an SVG. */

import { INK } from "pv/core/colours.js";
import { shortened } from "pv/core/format.js";
import { FONT } from "pv/core/svg_pen.js";

/** @import { Pen } from "pv/core/svg_pen.js" */

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

/** @param {string} text */
export function textWidth(text, size = 11) {
  ruler.font = `${size}px ${FONT}`;
  return ruler.measureText(text).width;
}

/** @param {string} text @param {number} width */
export function fitted(text, width, size = 11) {
  if (textWidth(text, size) <= width) return text;
  let most = Math.min(text.length, Math.ceil(width / 3));
  while (most > 3 && textWidth(shortened(text, most), size) > width) most--;
  return shortened(text, most);
}

/** The whole text in lines of this width, broken after blanks and punctuation where it can be. @param {string} text @param {number} width */
export function wrapped(text, width, size = 11) {
  const fits = (/** @type {string} */ line) => textWidth(line.trimEnd(), size) <= width;
  if (fits(text)) return text ? [text] : [];
  const lines = [""];
  for (const piece of text.split(/(?<=[\s_/-])/).flatMap((word) => (fits(word) ? [word] : [...word]))) {
    const last = lines[lines.length - 1];
    if (!last || fits(last + piece)) lines[lines.length - 1] += piece;
    else lines.push(piece);
  }
  return lines.map((line) => line.trimEnd());
}

/**
 * @param {Pen} pen @param {string} text @param {number} x @param {number} y the middle of the line
 * @param {{size?: number, colour?: string, align?: CanvasTextAlign, bold?: boolean, angle?: number}} [style]
 */
export function writeText(pen, text, x, y, { size = 11, colour = INK, align = "left", bold = false, angle = 0 } = {}) {
  pen.font = `${bold ? "bold " : ""}${size}px ${FONT}`;
  pen.fillStyle = colour;
  pen.textAlign = align;
  if (!angle) return pen.fillText(text, x, y);
  pen.save();
  pen.translate(x, y);
  pen.rotate(angle);
  pen.fillText(text, 0, 0);
  pen.restore();
}

/** @param {Pen} pen @param {string} colour @param {number} x @param {number} y @param {number} width @param {number} height */
export function fillBox(pen, colour, x, y, width, height) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.rect(x, y, width, height);
  pen.fill();
}
