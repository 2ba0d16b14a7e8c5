/** A heatmap. It is painted here because Plotly's exports as a bitmap. */

import { channelsOf, INK, MUTED, stepOf } from "pv/core/colours.js";
import { drawing } from "pv/core/drawing.js";
import { number } from "pv/core/format.js";
import { h } from "pv/ui/dom.js";
import { figureOf } from "pv/ui/figure.js";
import { paintRamp } from "pv/ui/key.js";
import { onResize, Surface } from "pv/ui/surface.js";
import { fillBox, fitted, textWidth, wrapped, writeText } from "pv/ui/text.js";
import { hideTooltip, showTooltip } from "pv/ui/tooltip.js";

/**
 * @import { Pen } from "pv/core/svg_pen.js"
 * @import { Legend } from "pv/core/colouring.js"
 * @import { Picture, Size } from "pv/ui/figure.js"
 * @typedef {{start: number, end: number, colour: string, label: string}} Band a run of rows, and the same columns
 * @typedef {object} HeatmapSpec
 * @property {string[]} rows
 * @property {string[]} columns
 * @property {(row: number, column: number) => number} value NaN for none
 * @property {{colours: string[], low: number, high: number, title: string, print?: (limit: number) => string}} scale
 * @property {Band[]} [bands] drawn in place of labels, which go on the right if there is room
 * @property {number[]} [leading] with bands: the rows to name where not all can be, the most important first
 * @property {string} [heading] what it is of, for a file
 * @property {Legend} [legend] of the bands, for a file
 * @property {boolean} [wholeLabels] it takes the height that it needs, and scrolls sideways rather than cut one
 * @property {boolean} [square]
 * @property {boolean} [thinRows] they are too many to name, and are told only by their tooltips
 * @property {(value: number) => string} [print] writes the value in its cell, where there is room
 * @property {(row: number, column: number) => boolean} [isMarked] puts a mark in its cell
 * @property {(row: number, column: number) => string} [markOf] which is a dot by default
 * @property {(row: number, column: number) => string[]} describe
 * @property {(row: number, column: number) => unknown} [onClick]
 */

const KEY_HEIGHT = 22;
const KEY_LINE = 14;
const RAMP_WIDTH = 70;
const LEAST_ROW = 9;
const [ROOMY_ROW, WIDEST_CELL] = [17, 280];
/** A leading row is named in text of this size, on a line of this height, after a pointer of this length. */
const CALLOUT = { size: 9, line: 11, pointer: 14 };
const NO_VALUE = "#e6e8eb";

/** @param {HeatmapSpec} spec */
export function heatmap(spec) {
  const surface = new Surface();
  const sized = h("div", { class: "sized" }, surface.element);
  const element = h("div", { class: "scroller" }, sized);
  const geometry = () => measure(spec, surface.width, surface.height, "screen");

  /** @param {MouseEvent} event @returns {[number, number] | undefined} */
  function cellAt(event) {
    const [[x, y], { left, top, cellWidth, cellHeight }] = [surface.pointOf(event), geometry()];
    const [row, column] = [Math.floor((y - top) / cellHeight), Math.floor((x - left) / cellWidth)];
    return row >= 0 && row < spec.rows.length && column >= 0 && column < spec.columns.length
      ? [row, column]
      : undefined;
  }

  surface.element.addEventListener("pointermove", (event) => {
    const cell = cellAt(event);
    showTooltip(event, cell && spec.describe(...cell));
  });
  surface.element.addEventListener("pointerleave", hideTooltip);
  surface.element.addEventListener("click", (event) => {
    const cell = cellAt(event);
    if (cell) spec.onClick?.(...cell);
  });
  onResize(element, () => {
    // Every label stays legible; what does not fit then scrolls.
    const { rowLabel, top } = measure(spec, element.clientWidth, element.clientHeight, "screen");
    sized.style.minHeight = spec.bands
      ? ""
      : `${top + spec.rows.length * (spec.thinRows ? 1 : spec.wholeLabels ? ROOMY_ROW : LEAST_ROW) + 4}px`;
    sized.style.minWidth = spec.bands ? "" : `${rowLabel + spec.columns.length * LEAST_ROW + 14}px`;
    paint(surface.fresh(), spec, geometry());
  });
  const svg = (/** @type {Size | undefined} */ size) => figureOf([pictureOf(spec, surface)], legendsOf(spec), size);
  return { element, svg };
}

/** @param {HeatmapSpec} spec @returns {Legend[]} */
function legendsOf({ legend, rows, columns, value }) {
  const hasGaps = rows.some((_, row) => columns.some((_, column) => Number.isNaN(value(row, column))));
  return [
    ...(legend ? [legend] : []),
    ...(hasGaps ? [{ title: "", entries: [{ colour: NO_VALUE, label: "no value" }] }] : []),
  ];
}

/** @param {HeatmapSpec} spec @param {Surface} onScreen @returns {Picture} */
function pictureOf(spec, onScreen) {
  return {
    heading: spec.heading,
    shown: () => [Math.max(onScreen.width, 200), Math.max(onScreen.height, 200)],
    heightFor(width) {
      const { top, cellWidth } = measure(spec, width, Infinity, "print");
      if (spec.thinRows) return top + Math.max(0.8 * width, spec.rows.length);
      return top + spec.rows.length * (spec.square ? cellWidth : Math.min(Math.max(cellWidth, 14), 24)) + 4;
    },
    draw(width, height, forPrint) {
      const geometry = measure(spec, width, height, forPrint ? "print" : "file");
      return drawing(geometry.right, geometry.bottom, (pen) => paint(pen, spec, geometry));
    },
  };
}

/** The ramp follows its title, or goes under it. @param {HeatmapSpec["scale"]} scale @param {number} width */
function measureKey({ title, low, high, print = number }, width) {
  const lines = wrapped(title, width - 16, 10);
  const ramp = textWidth(print(low) + print(high), 10) + RAMP_WIDTH + 8;
  const follows = lines.length === 1 && 26 + textWidth(title, 10) + ramp <= width;
  const [x, y] = follows ? [18 + textWidth(title, 10), 10] : [8, 10 + lines.length * KEY_LINE];
  return { lines, x, y, right: Math.max(x + ramp, ...lines.map((line) => 8 + textWidth(line, 10))) };
}

/**
 * In a file no label is cut, so the drawing may come out larger than asked.
 * @param {HeatmapSpec} spec @param {number} width @param {number} height @param {"screen" | "file" | "print"} medium
 */
function measure(spec, width, height, medium) {
  const { rows, columns, bands, square, scale, thinRows, wholeLabels = false, leading = [] } = spec;
  const isFile = medium !== "screen";
  const whole = isFile || wholeLabels;
  const size = Math.max(rows.length, columns.length) > 24 && width < 700 ? 9 : 10;
  const widest = (/** @type {string[]} */ labels) => Math.max(...labels.map((label) => textWidth(label, size)));
  const spare = Math.max(width - columns.length * LEAST_ROW - 14, 118);
  const rowLabel = bands ? 14 : thinRows ? 0 : whole ? widest(rows) : Math.min(widest(rows), width * 0.4, spare);
  const left = rowLabel + 8;
  // Cells widen a little for their labels, before the labels are turned.
  const widestCell = wholeLabels ? WIDEST_CELL : Math.min(Math.max(widest(columns) + 6, 56), 84);
  const upright = !bands && widest(columns) + 6 > Math.min((width - left - 6) / columns.length, widestCell);
  const columnLabel = !upright ? 14 : whole ? widest(columns) : Math.min(widest(columns), height * 0.3, 170);
  const key = measureKey(scale, width);
  const top = key.y - 10 + KEY_HEIGHT + columnLabel + 6;
  // Beside bands, rows are named only where the names can be read.
  const named = bands && Math.min(width - 90, height - top) / rows.length >= (medium === "print" ? 8 : 5);
  const calledOut = named ? [] : leading.slice(0, Math.max(Math.min(width - 90, height - top) / CALLOUT.line / 1.5, 0));
  const calloutWidth = Math.max(...calledOut.map((row) => textWidth(rows[row], CALLOUT.size) + CALLOUT.pointer), 0);
  const margin = named ? widest(rows) + 8 : calloutWidth + 6;
  const [least, mostAcross, mostDown] = bands ? [0, Infinity, Infinity] : [whole ? LEAST_ROW : 0, widestCell, 36];
  const across = Math.max(Math.min((width - left - margin) / columns.length, mostAcross), least);
  const down = Math.max(Math.min((height - top - 4) / rows.length, mostDown), thinRows ? 1 : least);
  const [cellWidth, cellHeight] = square ? [Math.min(across, down), Math.min(across, down)] : [across, down];
  const gridRight = left + cellWidth * columns.length + margin;
  const centring = square && !isFile ? Math.max(width - gridRight, 0) / 2 : 0;
  const [right, bottom] = [Math.max(gridRight, key.right), top + cellHeight * rows.length + 4];
  const labels = { size, rowLabel, columnLabel, upright, named, calledOut };
  return { ...labels, isFile, key, left: left + centring, top, right, bottom, cellWidth, cellHeight };
}

/** @param {Pen} pen @param {HeatmapSpec} spec @param {ReturnType<typeof measure>} geometry */
function paint(pen, spec, geometry) {
  const [{ colours, low, high, print = number }, { key, isFile, cellWidth, cellHeight }] = [spec.scale, geometry];
  const rampLeft = key.x + textWidth(print(low), 10) + 4;
  for (const [place, line] of key.lines.entries())
    writeText(pen, line, 8, 10 + place * KEY_LINE, { size: 10, colour: MUTED });
  writeText(pen, print(low), key.x, key.y, { size: 10 });
  paintRamp(pen, colours, rampLeft, key.y, RAMP_WIDTH);
  writeText(pen, print(high), rampLeft + RAMP_WIDTH + 4, key.y, { size: 10 });
  const side = Math.min(cellWidth, cellHeight);
  if (side > 8) paintCells(pen, spec, geometry, 1, -1);
  else {
    // Small cells overlap a little, or the background would show between them. A file has every cell, exactly, over those.
    paintCells(pen, spec, geometry, spec.thinRows ? 1 : Math.ceil((isFile ? 3 : 1) / side), 0.4);
    if (isFile) paintCells(pen, spec, geometry, 1, 0);
  }
  if (spec.bands) paintBands(pen, spec.bands, spec.rows, geometry);
  else paintNames(pen, spec, geometry);
  paintCallouts(pen, spec, geometry);
}

/** Name some rows beside the heatmap, each as near to its row as the others allow. @param {Pen} pen @param {HeatmapSpec} spec @param {ReturnType<typeof measure>} geometry */
function paintCallouts(pen, { rows, columns }, { calledOut, left, top, cellWidth, cellHeight }) {
  const { size, line, pointer } = CALLOUT;
  const [right, height] = [left + columns.length * cellWidth, rows.length * cellHeight];
  const named = calledOut.slice(0, Math.floor(height / line)).sort((first, second) => first - second);
  const levels = named.map((row) => (row + 0.5) * cellHeight);
  const places = [...levels];
  for (let at = 0; at < places.length; at++) places[at] = Math.max(places[at], (places[at - 1] ?? -line / 2) + line);
  for (let at = places.length - 1; at >= 0; at--)
    places[at] = Math.min(places[at], (places[at + 1] ?? height + line / 2) - line);
  Object.assign(pen, { strokeStyle: MUTED, lineWidth: 0.5 });
  for (const [at, row] of named.entries()) {
    pen.beginPath();
    pen.moveTo(right, top + levels[at]);
    pen.lineTo(right + 3, top + levels[at]);
    pen.lineTo(right + pointer - 2, top + places[at]);
    pen.stroke();
    writeText(pen, rows[row], right + pointer, top + places[at], { size });
  }
}

/**
 * @param {Pen} pen @param {HeatmapSpec} spec @param {ReturnType<typeof measure>} geometry
 * @param {number} step squares of this many cells a side are averaged @param {number} grow pixels added to each
 */
function paintCells(
  pen,
  { rows, columns, value, scale, print, isMarked, markOf },
  { left, top, cellWidth, cellHeight },
  step,
  grow,
) {
  const printed = print && cellWidth >= 24 && cellHeight >= 13;
  /** @type {Map<string, number[][]>} */
  const boxes = new Map();
  const texts = [];
  for (let row = 0; row < rows.length; row += step) {
    for (let column = 0; column < columns.length; column += step) {
      const [down, across] = [Math.min(step, rows.length - row), Math.min(step, columns.length - column)];
      let sum = 0;
      for (let part = 0; part < down * across; part++)
        sum += value(row + (part % down), column + Math.floor(part / down));
      const colour = Number.isNaN(sum)
        ? NO_VALUE
        : scale.colours[stepOf(scale.colours, sum / (down * across), scale.low, scale.high)];
      const box = [
        left + column * cellWidth,
        top + row * cellHeight,
        across * cellWidth + grow,
        down * cellHeight + grow,
      ];
      // Cells that overlap are painted in order. A colour at a time, the last would grow at the others' cost.
      if (grow > 0) fillBox(pen, colour, box[0], box[1], box[2], box[3]);
      else if (!boxes.get(colour)?.push(box)) boxes.set(colour, [box]);
      const text = `${printed && !Number.isNaN(sum) ? print(sum) : ""}${isMarked?.(row, column) ? (markOf?.(row, column) ?? "•") : ""}`;
      if (text) texts.push({ text, box, dark: channelsOf(colour)[1] < 140 });
    }
  }
  for (const [colour, sameColour] of boxes) {
    pen.fillStyle = colour;
    pen.beginPath();
    for (const [x, y, width, height] of sameColour) pen.rect(x, y, width, height);
    pen.fill();
  }
  for (const { text, box, dark } of texts) {
    writeText(pen, text, box[0] + box[2] / 2, box[1] + box[3] / 2, {
      size: 10,
      align: "center",
      colour: dark ? "#fff" : INK,
    });
  }
}

/** @param {Pen} pen @param {Band[]} bands @param {string[]} names @param {ReturnType<typeof measure>} geometry */
function paintBands(pen, bands, names, { left, top, cellWidth, named }) {
  for (const [row, name] of named ? names.entries() : []) {
    writeText(pen, name, left + names.length * cellWidth + 4, top + (row + 0.5) * cellWidth, {
      size: Math.min(cellWidth, 10),
    });
  }
  for (const { start, end, colour, label } of bands) {
    const [offset, length] = [start * cellWidth, (end - start) * cellWidth];
    fillBox(pen, colour, left + offset, top - 16, length, 13);
    fillBox(pen, colour, left - 16, top + offset, 13, length);
    const style = {
      size: 10,
      align: /** @type {const} */ ("center"),
      bold: true,
      colour: channelsOf(colour)[1] > 165 ? INK : "#fff",
    };
    if (textWidth(label, 10) + 2 < length) writeText(pen, label, left + offset + length / 2, top - 9, style);
  }
}

/** @param {Pen} pen @param {HeatmapSpec} spec @param {ReturnType<typeof measure>} geometry */
function paintNames(
  pen,
  { rows, columns, thinRows },
  { size, left, top, cellWidth, cellHeight, rowLabel, columnLabel, upright },
) {
  for (const [row, name] of thinRows ? [] : rows.entries()) {
    writeText(pen, fitted(name, rowLabel, size), left - 4, top + (row + 0.5) * cellHeight, { size, align: "right" });
  }
  for (const [column, name] of columns.entries()) {
    const x = left + (column + 0.5) * cellWidth;
    if (upright) writeText(pen, fitted(name, columnLabel, size), x, top - 4, { size, angle: -Math.PI / 2 });
    else writeText(pen, name, x, top - 9, { size, align: "center" });
  }
}
