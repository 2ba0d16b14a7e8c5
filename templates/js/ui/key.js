/** Legends, drawn for a file or set in the page. */

import { MUTED } from "pv/core/colours.js";
import { drawing, joined } from "pv/core/drawing.js";
import { h, rampBar, swatch } from "pv/ui/dom.js";
import { fillBox, textWidth, wrapped, writeText } from "pv/ui/text.js";

/**
 * @import { Entry, Legend, Ramp } from "pv/core/colouring.js"
 * @import { Drawing } from "pv/core/drawing.js"
 * @import { Pen } from "pv/core/svg_pen.js"
 */

const SIZE = 10;
const LINE = 13;
const INDENT = 14;
const GAP = 10;
const RAMP_WIDTH = 84;
const RAMP_IN_LINE = 56;
const BOLD_WIDENING = 1.1;
const MANY_ENTRIES = 12;
const NARROWEST_COLUMN = 110;

/** @param {Pen} pen @param {string[]} colours @param {number} x @param {number} y @param {number} width */
export function paintRamp(pen, colours, x, y, width) {
  for (const [step, colour] of colours.entries()) {
    const left = (step * width) / colours.length;
    fillBox(pen, colour, x + left, y - 4, Math.min(width / colours.length + 1, width - left), 8);
  }
}

/** @param {Pen} pen @param {Entry} entry @param {number} x @param {number} y */
function paintMark(pen, { colour, mark }, x, y) {
  if (!mark) return fillBox(pen, colour, x, y - 4.5, 9, 9);
  if (mark === "line") return fillBox(pen, colour, x, y - 0.75, 10, 1.5);
  Object.assign(pen, { fillStyle: colour, strokeStyle: colour, lineWidth: 1.8 });
  pen.beginPath();
  if (mark === "circle") {
    pen.arc(x + 4.5, y, 3.8, 0, 2 * Math.PI);
    return pen.stroke();
  }
  if (mark === "disc") pen.arc(x + 4.5, y, 4.5, 0, 2 * Math.PI);
  else {
    pen.moveTo(x, y);
    pen.lineTo(x + 10, y - 4.5);
    pen.lineTo(x + 10, y + 4.5);
  }
  pen.fill();
}

/** @param {Entry[]} entries @param {number} room for each, with its mark */
function measured(entries, room) {
  const items = entries.map((entry) => ({ entry, lines: wrapped(entry.label, room - INDENT, SIZE) }));
  const width = INDENT + Math.max(0, ...items.flatMap(({ lines }) => lines.map((line) => textWidth(line, SIZE))));
  return { items, width, nLines: items.reduce((count, { lines }) => count + lines.length, 0) };
}

/**
 * One legend. No text is cut: it wraps at `room`, and entries go on in another column after `mostLines`.
 * @param {Legend} legend @param {number} room @param {number} mostLines @returns {Drawing}
 */
function legendDrawing({ title, subtitle = "", ramp, entries = [] }, room, mostLines) {
  let [y, right, bottom] = [LINE / 2, 0, 0];
  const { markup } = drawing(0, 0, (pen) => {
    /** @param {string[]} lines @param {number} x @param {{bold?: boolean, colour?: string}} [style] */
    function write(lines, x, style = {}) {
      for (const line of lines) {
        writeText(pen, line, x, y, { size: SIZE, ...style });
        right = Math.max(right, x + textWidth(line, SIZE) * (style.bold ? BOLD_WIDENING : 1));
        y += LINE;
        bottom = Math.max(bottom, y - LINE / 2);
      }
    }
    write(wrapped(title, room / BOLD_WIDENING, SIZE), 0, { bold: true });
    write(wrapped(subtitle, room, SIZE), 0, { colour: MUTED });
    if (ramp) {
      const width = Math.max(RAMP_WIDTH, textWidth(ramp.low + ramp.high, SIZE) + (ramp.middle ? 3 : 1) * GAP);
      paintRamp(pen, ramp.colours, 0, y, width);
      y += LINE - 1;
      writeText(pen, ramp.high, width, y, { size: SIZE, align: "right" });
      if (ramp.middle) writeText(pen, ramp.middle, width / 2, y, { size: SIZE, align: "center" });
      write([ramp.low], 0);
      right = Math.max(right, width);
    }
    const [top, { items, width }] = [y, measured([...(ramp?.ends ?? []), ...entries], room)];
    let [x, used] = [0, 0];
    for (const { entry, lines } of items) {
      if (used >= mostLines) [x, y, used] = [x + width + GAP, top, 0];
      paintMark(pen, entry, x, y);
      write(lines.length ? lines : [""], x + INDENT);
      used += lines.length || 1;
    }
  });
  return { width: right + 1, height: bottom, markup };
}

/** Draw a ramp between the labels of its two limits. @param {Ramp} ramp @returns {Drawing} */
function rampInLine({ colours, low, high }) {
  const left = textWidth(low, SIZE) + 3;
  return drawing(left + RAMP_IN_LINE + 3 + textWidth(high, SIZE), LINE, (pen) => {
    writeText(pen, low, 0, LINE / 2, { size: SIZE });
    paintRamp(pen, colours, left, LINE / 2, RAMP_IN_LINE);
    writeText(pen, high, left + RAMP_IN_LINE + 3, LINE / 2, { size: SIZE });
  });
}

/** Draw a short legend as running text that wraps at `width`. @param {Legend} legend @param {number} width */
function legendInLine({ title, subtitle, ramp, entries = [] }, width) {
  const piece = (/** @type {Partial<Legend>} */ part) => legendDrawing({ title: "", ...part }, width, Infinity);
  const pieces = [
    piece({ title }),
    piece({ subtitle }),
    ...(ramp ? [ramp.middle ? piece({ ramp }) : rampInLine(ramp)] : []),
    ...entries.map((entry) => piece({ entries: [entry] })),
  ].filter(({ height }) => height > 0);
  return packed(pieces, "width", width, [0.7 * GAP, 0]);
}

/** Sets drawings one after another along a side of this length, and then beside those. @param {Drawing[]} blocks @param {"width" | "height"} side @param {number} length @param {number[]} gaps along that side, and across it */
function packed(blocks, side, length, [gapAlong, gapAcross]) {
  const other = side === "width" ? "height" : "width";
  let [along, across, reach] = [0, 0, 0];
  const placed = blocks.map((block) => {
    if (along && along + block[side] > length) [along, across] = [0, reach + gapAcross];
    const [x, y] = side === "width" ? [along, across] : [across, along];
    along += block[side] + gapAlong;
    reach = Math.max(reach, across + block[other]);
    return { ...block, x, y };
  });
  return joined(placed);
}

/** Legends to go beside a plot, in as many columns as its height needs. @param {Legend[]} legends @param {number} room @param {number} height */
export function legendsBeside(legends, room, height) {
  const linesOfHeading = 3;
  const blocks = legends.map((legend) => legendDrawing(legend, room, Math.floor(height / LINE) - linesOfHeading));
  return packed(blocks, "height", height, [GAP, 1.5 * GAP]);
}

/** Legends to go under a plot of this width. @param {Legend[]} legends @param {number} width */
export function legendsBelow(legends, width) {
  const blocks = legends.map((legend) => {
    if ((legend.entries?.length ?? 0) <= MANY_ENTRIES) return legendInLine(legend, width);
    // Of many entries, the few long ones wrap, and do not force a single column.
    const half = Math.min((width - GAP) / 2, 200);
    const room = half > NARROWEST_COLUMN ? half : width;
    const entries = measured(legend.entries ?? [], room);
    const columns = Math.max(Math.floor((width + GAP) / (entries.width + GAP)), 1);
    return legendDrawing(legend, room, Math.ceil(entries.nLines / columns));
  });
  return packed(blocks, "width", width, [1.5 * GAP, 0.3 * GAP]);
}

/** A legend as a line of the page, without its title. @param {Legend} legend */
export const keyLine = ({ ramp, entries = [] }) =>
  h(
    "div",
    { class: "levels" },
    ramp && h("span", { class: "line" }, ramp.low, rampBar(ramp.colours), ramp.high),
    ...[...(ramp?.ends ?? []), ...entries].map(({ colour, label }) => h("span", {}, swatch(colour), label)),
  );
