/** A heatmap. It is painted here because Plotly's exports as a bitmap. */

import { channelsOf, INK, MUTED, stepOf } from "pv/core/colours.js";
import { number } from "pv/core/format.js";
import { h } from "pv/ui/dom.js";
import { drawing, figure, paintRamp } from "pv/ui/figure.js";
import { onResize, Surface } from "pv/ui/surface.js";
import { fillBox, fitted, textWidth, writeText } from "pv/ui/text.js";
import { hideTooltip, showTooltip } from "pv/ui/tooltip.js";

/**
 * @import { Pen } from "pv/core/svg_pen.js"
 * @typedef {{start: number, end: number, colour: string, label: string}} Band a run of rows, and the same columns
 * @typedef {object} HeatmapSpec
 * @property {string[]} rows
 * @property {string[]} columns
 * @property {(row: number, column: number) => number} value NaN for none
 * @property {{colours: string[], low: number, high: number, title: string}} scale
 * @property {Band[]} [bands] drawn in place of labels, which go on the right if there is room
 * @property {boolean} [square]
 * @property {(value: number) => string} [print] writes the value in its cell, where there is room
 * @property {(row: number, column: number) => boolean} [isMarked] puts a dot in its cell
 * @property {(row: number, column: number) => string[]} describe
 * @property {(row: number, column: number) => unknown} [onClick]
 */

const KEY_HEIGHT = 22;
const LEAST_ROW = 9;
const NO_VALUE = "#e6e8eb";

/** @param {HeatmapSpec} spec */
export function heatmap(spec) {
  const surface = new Surface();
  const sized = h("div", { class: "sized" }, surface.element);
  const element = h("div", { class: "scroller" }, sized);
  const geometry = () => measure(spec, surface.width, surface.height);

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
    const { left, top } = measure(spec, element.clientWidth, element.clientHeight);
    sized.style.minHeight = spec.bands ? "" : `${top + spec.rows.length * LEAST_ROW + 4}px`;
    sized.style.minWidth = spec.bands ? "" : `${left + spec.columns.length * LEAST_ROW + 6}px`;
    paint(surface.fresh(), spec, geometry());
  });
  const svg = async () => figure([drawing(surface.width, surface.height, (pen) => paint(pen, spec, geometry()))]);
  return { element, svg };
}

/** @param {HeatmapSpec} spec @param {number} width @param {number} height */
function measure({ rows, columns, bands, square }, width, height) {
  const size = Math.max(rows.length, columns.length) > 24 && width < 700 ? 9 : 10;
  const widest = (/** @type {string[]} */ labels) => Math.max(...labels.map((label) => textWidth(label, size)));
  const spare = Math.max(width - columns.length * LEAST_ROW - 14, 118);
  const rowLabel = bands ? 14 : Math.min(widest(rows), width * 0.4, spare);
  const left = rowLabel + 8;
  // Cells widen a little for their labels, before the labels are turned.
  const widestCell = Math.min(Math.max(widest(columns) + 6, 56), 84);
  const upright = !bands && widest(columns) + 6 > Math.min((width - left - 6) / columns.length, widestCell);
  const columnLabel = upright ? Math.min(widest(columns), height * 0.3, 170) : 14;
  const top = KEY_HEIGHT + columnLabel + 6;
  const across = Math.min((width - left - (bands ? 60 : 6)) / columns.length, bands ? Infinity : widestCell);
  const down = Math.min((height - top - 4) / rows.length, bands ? Infinity : 36);
  const [cellWidth, cellHeight] = square ? [Math.min(across, down), Math.min(across, down)] : [across, down];
  const centring = square ? (width - left - 6 - cellWidth * columns.length) / 2 : 0;
  return { size, left: left + centring, top, cellWidth, cellHeight, rowLabel, columnLabel, upright };
}

/** @param {Pen} pen @param {HeatmapSpec} spec @param {ReturnType<typeof measure>} geometry */
function paint(pen, spec, geometry) {
  const { colours, low, high, title } = spec.scale;
  const start = spec.bands ? Math.max(geometry.left - 60, 8) : 8;
  const rampLeft = start + textWidth(title, 10) + 10 + textWidth(number(low), 10) + 4;
  writeText(pen, title, start, 10, { size: 10, colour: MUTED });
  writeText(pen, number(low), rampLeft - 4, 10, { size: 10, align: "right" });
  paintRamp(pen, colours, rampLeft, 10, 70);
  writeText(pen, number(high), rampLeft + 74, 10, { size: 10 });
  paintCells(pen, spec, geometry);
  if (spec.bands) paintBands(pen, spec.bands, spec.rows, geometry);
  else paintNames(pen, spec, geometry);
}

/** Cells smaller than a pixel are averaged. @param {Pen} pen @param {HeatmapSpec} spec @param {ReturnType<typeof measure>} geometry */
function paintCells(pen, { rows, columns, value, scale, print, isMarked }, { left, top, cellWidth, cellHeight }) {
  const step = Math.ceil(1 / Math.min(cellWidth, cellHeight, 1));
  // Small cells overlap a little, or the background would show between them.
  const grow = Math.min(cellWidth, cellHeight) > 8 ? -1 : 0.4;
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
      if (!boxes.get(colour)?.push(box)) boxes.set(colour, [box]);
      const text = `${printed && !Number.isNaN(sum) ? print(sum) : ""}${isMarked?.(row, column) ? "•" : ""}`;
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
function paintBands(pen, bands, names, { left, top, cellWidth }) {
  for (const [row, name] of cellWidth >= 5 ? names.entries() : []) {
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
  { rows, columns },
  { size, left, top, cellWidth, cellHeight, rowLabel, columnLabel, upright },
) {
  for (const [row, name] of rows.entries()) {
    writeText(pen, fitted(name, rowLabel, size), left - 4, top + (row + 0.5) * cellHeight, { size, align: "right" });
  }
  for (const [column, name] of columns.entries()) {
    const x = left + (column + 0.5) * cellWidth;
    if (upright) writeText(pen, fitted(name, columnLabel, size), x, top - 4, { size, angle: -Math.PI / 2 });
    else writeText(pen, name, x, top - 9, { size, align: "center" });
  }
}
