/** Plots as a file: true-vector SVG with its legends, as on screen or at a size for print. */

import { MUTED } from "pv/core/colours.js";
import { clipped, drawing, joined } from "pv/core/drawing.js";
import { escapeMarkup, FONT } from "pv/core/svg_pen.js";
import { legendsBelow, legendsBeside } from "pv/ui/key.js";
import { wrapped, writeText } from "pv/ui/text.js";

/**
 * @import { Legend } from "pv/core/colouring.js"
 * @import { Drawing } from "pv/core/drawing.js"
 * @typedef {{width: number, height?: number}} Size of a whole figure, in the pixels of which its text has about ten
 * @typedef {object} Picture a plot that can be drawn at any size, whether or not it is on screen
 * @property {() => number[]} shown its width and height on screen, or more if text is cut there
 * @property {(width: number) => number} heightFor
 * @property {(width: number, height: number, forPrint: boolean) => Drawing | Promise<Drawing>} draw larger than asked, if it must be
 * @property {string} [heading]
 * @property {Legend} [legend] its own, which goes under it
 */

const MARGIN = 6;
const HEADING_LINE = 14;
const LEAST_LEGEND_HEIGHT = 400;
const LEGEND_ROOM = 240;
const LEAST_PANEL_WIDTH = 170;
const LEAST_PLOT_SIDE = 70;
/** In print, legends that need more than this share of the width go under the plots. */
const SLIM_LEGEND = 0.15;
const [NOTE_SIZE, NOTE_LINE] = [9, 12];

/** A figure does not fit in the size that was asked for. */
export class TooSmall extends Error {
  /** @param {"width" | "height"} side @param {number} least */
  constructor(side, least) {
    super(`The figure needs a ${side} of ${least}`);
    this.side = side;
    this.least = least;
  }
}

/** Join the notes of legends into the text for a caption. @param {Legend[]} legends */
const notesOf = (legends) => legends.flatMap(({ note }) => note ?? []).join(" ");

/** Return the legends that have something to draw. @param {Legend[]} legends */
const keysOf = (legends) =>
  legends.filter(({ title, subtitle, ramp, entries }) => title || subtitle || ramp || entries?.length);

/** Return the text of an SVG file that has this drawing on white. @param {Drawing} content @param {number} width @param {number} height @param {string} notes become its description */
export function svgFile({ markup }, width, height, notes) {
  const size = `width="${width}" height="${height}"`;
  const opening = `<svg xmlns="http://www.w3.org/2000/svg" ${size} viewBox="0 0 ${width} ${height}" font-family="${FONT}">`;
  const description = notes && `<desc>${escapeMarkup(notes)}</desc>`;
  return `${opening}${description}\n<rect ${size} fill="#fff"/>\n${markup}\n</svg>\n`;
}

/** @param {Drawing[]} drawings @param {number} columns */
function grid(drawings, columns) {
  const [across, down] = /** @type {const} */ (["width", "height"]).map((side) =>
    Math.max(...drawings.map((part) => part[side])),
  );
  return joined(
    drawings.map((part, place) => ({ ...part, x: (place % columns) * across, y: Math.floor(place / columns) * down })),
  );
}

/** Set drawings in rows, with the legends beside them and their notes at the foot. @param {Drawing[]} drawings @param {Legend[]} [legends] */
export function figure(drawings, legends = [], columns = 2) {
  const plots = grid(drawings, columns);
  const nEntries = legends.reduce((count, { entries = [] }) => count + entries.length, 0);
  // A very long legend grows both ways, so that a PNG can hold it.
  const height = Math.max(plots.height - 2 * MARGIN, LEAST_LEGEND_HEIGHT, 25 * Math.sqrt(nEntries));
  const key = legendsBeside(keysOf(legends), LEGEND_ROOM, height);
  const keyed = joined([
    { ...plots, x: 0, y: 0 },
    { ...key, width: key.width + MARGIN, height: key.height + MARGIN, x: plots.width + MARGIN, y: MARGIN },
  ]);
  const lines = wrapped(notesOf(legends), keyed.width - 2 * MARGIN, NOTE_SIZE);
  const foot = drawing(keyed.width, lines.length && lines.length * NOTE_LINE + MARGIN, (pen) => {
    for (const [place, line] of lines.entries())
      writeText(pen, line, MARGIN, (place + 0.7) * NOTE_LINE, { size: NOTE_SIZE, colour: MUTED });
  });
  const whole = joined([
    { ...keyed, x: 0, y: 0 },
    { ...foot, x: 0, y: keyed.height },
  ]);
  return svgFile(whole, Math.ceil(whole.width), Math.ceil(whole.height), notesOf(legends));
}

/** What goes over and under a plot of this width. @param {Picture} picture @param {number} width */
function trimmings({ heading = "", legend }, width) {
  const lines = wrapped(heading, 0.9 * width - MARGIN);
  const above = drawing(width, lines.length * HEADING_LINE, (pen) => {
    for (const [place, line] of lines.entries())
      writeText(pen, line, width / 2, (place + 0.65) * HEADING_LINE, { bold: true, align: "center" });
  });
  const below = legendsBelow(legend ? [legend] : [], width - 2 * MARGIN);
  return { above, below, height: above.height + (legend ? below.height + 2 * MARGIN : 0) };
}

/** @param {Picture} picture @param {number} width @param {number} height of the plot alone @param {boolean} forPrint */
async function panelOf(picture, width, height, forPrint) {
  const plot = clipped(await picture.draw(width, height, forPrint));
  const { above, below, height: more } = trimmings(picture, plot.width);
  const parts = [
    { ...above, x: 0, y: 0 },
    { ...plot, x: 0, y: above.height },
    { ...below, x: (plot.width - below.width) / 2, y: above.height + plot.height },
  ];
  return { ...joined(parts), height: plot.height + more };
}

/** @param {Picture[]} pictures @param {Legend[]} legends @param {Size} [size] as on screen, if none @param {number} [columns] on screen */
export async function figureOf(pictures, legends, size, columns = pictures.length) {
  if (size) return printed(pictures, legends, size);
  const [width, height] = [0, 1].map((side) => Math.max(...pictures.map(({ shown }) => shown()[side])));
  return figure(await Promise.all(pictures.map((one) => panelOf(one, width, height, false))), legends, columns);
}

/** Rows as full as the width allows, and evenly filled. @param {Picture[]} pictures @param {number} width */
function arrangement(pictures, width) {
  const fitting = Math.max(Math.floor(width / LEAST_PANEL_WIDTH), 1);
  const rows = Math.ceil(pictures.length / fitting);
  const columns = Math.ceil(pictures.length / rows);
  const across = width / columns;
  const trimmed = Math.max(...pictures.map((one) => trimmings(one, across).height));
  const down = Math.max(...pictures.map((one) => one.heightFor(across)));
  return { rows, columns, across, down, trimmed, height: rows * (down + trimmed) };
}

/** Place the legends beside the plots, if they are slim or if the height limits the plots, and cost those no column. @param {Picture[]} pictures @param {Legend[]} legends @param {Size} size */
function placedBeside(pictures, legends, { width, height }) {
  const room = Math.min(0.27 * width, 170);
  const narrowed = arrangement(pictures, width - room - 2 * MARGIN);
  const tallest = (height ?? narrowed.height) - 2 * MARGIN;
  const key = legendsBeside(legends, room, tallest);
  const fits = key.width <= room + 1 && key.height <= tallest && narrowed.across >= LEAST_PANEL_WIDTH;
  const costsLittle = key.width <= SLIM_LEGEND * width || (height !== undefined && narrowed.height >= 0.9 * height);
  const suits = legends.length > 0 && fits && costsLittle && narrowed.columns === arrangement(pictures, width).columns;
  return suits ? { key, takenWidth: key.width + 2 * MARGIN, takenHeight: 0 } : undefined;
}

/** @param {Legend[]} legends @param {Size} size */
function placedBelow(legends, { width }) {
  const key = legendsBelow(legends, width - 2 * MARGIN);
  return { key, takenWidth: 0, takenHeight: legends.length ? key.height + 2 * MARGIN : 0 };
}

/** @param {Picture[]} pictures @param {Legend[]} legends @param {Size} size */
async function printed(pictures, legends, size) {
  const [keys, notes] = [keysOf(legends), notesOf(legends)];
  const beside = placedBeside(pictures, keys, size);
  try {
    if (beside) return await laidOut(pictures, beside, size, notes);
  } catch (error) {
    if (!(error instanceof TooSmall && error.side === "width")) throw error;
  }
  return laidOut(pictures, placedBelow(keys, size), size, notes);
}

/** @param {Picture[]} pictures @param {ReturnType<typeof placedBelow>} legend @param {Size} size @param {string} notes */
async function laidOut(pictures, { key, takenWidth, takenHeight }, size, notes) {
  const { rows, columns, across, down, trimmed } = arrangement(pictures, size.width - takenWidth);
  const each = size.height ? Math.max((size.height - takenHeight) / rows - trimmed, LEAST_PLOT_SIDE) : down;
  const plots = grid(await Promise.all(pictures.map((one) => panelOf(one, across, each, true))), columns);
  const [width, height] = [plots.width + takenWidth, Math.max(plots.height + takenHeight, key.height + 2 * MARGIN)];
  if (width > size.width + 1) throw new TooSmall("width", width);
  if (size.height && height > size.height + 1) throw new TooSmall("height", height);
  const [x, y] = takenWidth
    ? [size.width - takenWidth + MARGIN, MARGIN]
    : [(size.width - key.width) / 2, plots.height + MARGIN];
  const whole = joined([
    { ...plots, x: 0, y: 0 },
    { ...key, x, y },
  ]);
  return svgFile(whole, size.width, size.height ?? Math.ceil(height), notes);
}

/** How many plots the screen has side by side. @param {HTMLElement[]} elements */
export const columnsOnScreen = (elements) =>
  new Set(elements.map((element) => Math.round(element.getBoundingClientRect().left))).size;
