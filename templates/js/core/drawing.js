/** Pieces of SVG of a known size. */

import { SvgPen } from "pv/core/svg_pen.js";

/**
 * @import { Pen } from "pv/core/svg_pen.js"
 * @typedef {{width: number, height: number, markup: string}} Drawing
 */

/** @param {number} width @param {number} height @param {(pen: Pen) => unknown} paint @returns {Drawing} */
export function drawing(width, height, paint) {
  const pen = new SvgPen();
  paint(pen);
  return { width, height, markup: pen.elements.join("\n") };
}

/** Several as one, each at its place. @param {(Drawing & {x: number, y: number})[]} parts @returns {Drawing} */
export const joined = (parts) => ({
  width: Math.max(0, ...parts.map(({ x, width }) => x + width)),
  height: Math.max(0, ...parts.map(({ y, height }) => y + height)),
  markup: parts.map(({ x, y, markup }) => `<g transform="translate(${x} ${y})">\n${markup}\n</g>`).join("\n"),
});

/** Without what a zoomed view has outside it. @param {Drawing} part @returns {Drawing} */
export const clipped = ({ width, height, markup }) => ({
  width,
  height,
  markup: `<svg width="${width}" height="${height}">\n${markup}\n</svg>`,
});
