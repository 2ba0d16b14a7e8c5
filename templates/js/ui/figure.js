/** A plot as a file: true-vector SVG, with its legends beside it. */

import { MUTED } from "pv/core/colours.js";
import { FONT, SvgPen } from "pv/core/svg_pen.js";
import { fillBox, textWidth, writeText } from "pv/ui/text.js";

/**
 * @import { Legend } from "pv/core/colouring.js"
 * @import { Pen } from "pv/core/svg_pen.js"
 * @typedef {{width: number, height: number, markup: string}} Drawing
 */

const LINE = 15;
const RAMP_WIDTH = 120;
const MARGIN = 12;
const TOP = 20;
const LEAST_COLUMN_HEIGHT = 400;

/** @param {number} width @param {number} height @param {(pen: Pen) => unknown} paint @returns {Drawing} */
export function drawing(width, height, paint) {
  const pen = new SvgPen();
  paint(pen);
  return { width, height, markup: pen.elements.join("\n") };
}

/** Drawings two to a row, and the legends beside them. @param {Drawing[]} drawings @param {Legend[]} [legends] */
export function figure(drawings, legends = []) {
  const [across, down] = [
    Math.max(...drawings.map((part) => part.width)),
    Math.max(...drawings.map((part) => part.height)),
  ];
  const parts = drawings.map((part, place) => ({ ...part, x: (place % 2) * across, y: (place >> 1) * down }));
  if (legends.length)
    parts.push({
      ...legendDrawing(legends, down * Math.ceil(drawings.length / 2)),
      x: Math.min(drawings.length, 2) * across,
      y: 0,
    });
  const width = Math.ceil(Math.max(...parts.map((part) => part.x + part.width)));
  const height = Math.ceil(Math.max(...parts.map((part) => part.y + part.height)));
  // A nested svg clips what a zoomed view has outside it.
  const placed = parts.map(
    (part) => `<svg x="${part.x}" y="${part.y}" width="${part.width}" height="${part.height}">\n${part.markup}\n</svg>`,
  );
  const size = `width="${width}" height="${height}"`;
  const opening = `<svg xmlns="http://www.w3.org/2000/svg" ${size} viewBox="0 0 ${width} ${height}" font-family="${FONT}">`;
  return `${opening}\n<rect ${size} fill="#fff"/>\n${placed.join("\n")}\n</svg>\n`;
}

/** @param {Pen} pen @param {string[]} colours @param {number} x @param {number} y @param {number} width */
export function paintRamp(pen, colours, x, y, width) {
  for (const [step, colour] of colours.entries()) {
    const left = (step * width) / colours.length;
    fillBox(pen, colour, x + left, y - 4, Math.min(width / colours.length + 1, width - left), 8);
  }
}

/** A long legend goes on in further columns. @param {Legend[]} legends @param {number} plotHeight */
function legendDrawing(legends, plotHeight) {
  const texts = legends.flatMap(({ title, subtitle = "", entries = [] }) => [
    title,
    subtitle,
    ...entries.map(({ label }) => label),
  ]);
  const width = Math.max(RAMP_WIDTH, ...texts.map((text) => 1.1 * textWidth(text) + 15)) + 2 * MARGIN;
  const columnHeight = Math.max(plotHeight, LEAST_COLUMN_HEIGHT, Math.sqrt(texts.length * LINE * width) / 2);
  let [x, y, height] = [MARGIN, TOP, 0];
  /** Moves to the next column unless so many lines fit in this one. @param {number} lines */
  const makeRoom = (lines) => {
    if (y + lines * LINE > columnHeight) [x, y] = [x + width, TOP];
  };
  const nextLine = () => {
    y += LINE;
    height = Math.max(height, y);
    return y - LINE;
  };
  const { markup } = drawing(0, 0, (pen) => {
    for (const { title, subtitle, ramp, entries = [] } of legends) {
      makeRoom(4);
      writeText(pen, title, x, nextLine(), { bold: true });
      if (subtitle) writeText(pen, subtitle, x, nextLine(), { colour: MUTED });
      if (ramp) {
        paintRamp(pen, ramp.colours, x, nextLine(), RAMP_WIDTH);
        writeText(pen, ramp.low, x, y);
        writeText(pen, ramp.high, x + RAMP_WIDTH, nextLine(), { align: "right" });
      }
      for (const { colour, label } of entries) {
        makeRoom(1);
        fillBox(pen, colour, x, y - 5, 10, 10);
        writeText(pen, label, x + 15, nextLine());
      }
      y += LINE / 2;
    }
  });
  return { width: x - MARGIN + width, height, markup };
}
