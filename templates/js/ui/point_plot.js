/**
 * A scatter plot. Plotly gives the axes, zoom, box and lasso; the points are painted on a canvas beneath it, which is
 * quick at 100,000 points, needs no WebGL, and exports as vectors.
 */

import { INK } from "pv/core/colours.js";
import { shortened } from "pv/core/format.js";
import { insideOf } from "pv/core/geometry.js";
import { listenToClicks } from "pv/ui/clicks.js";
import { h } from "pv/ui/dom.js";
import { drawing } from "pv/ui/figure.js";
import { axis, listen, plainLabel, plot, plotDrawing, purge } from "pv/ui/plotly.js";
import { paintDots, paintLabels, paintPoints, usualRadius } from "pv/ui/point_painter.js";
import { onResize, Surface } from "pv/ui/surface.js";
import { hideTooltip, showTooltip } from "pv/ui/tooltip.js";

/**
 * @import { Point } from "pv/core/geometry.js"
 * @import { SelectMode } from "pv/core/masks.js"
 * @import { Pen } from "pv/core/svg_pen.js"
 * @import { PointStyle } from "pv/ui/point_painter.js"
 * @typedef {object} Frame
 * @property {ArrayLike<number>} x
 * @property {ArrayLike<number>} y
 * @property {string} xTitle
 * @property {string} yTitle
 * @property {boolean} [map] both axes on one scale, without ticks
 * @property {number[]} [range] left, right, bottom, top; by default all points
 * @property {string} [caption]
 * @property {{slope: number, intercept: number}} [line]
 * @property {{point: number, text: string}[]} [labels]
 * @property {"lasso" | "select" | "pan" | false} tool
 * @typedef {object} Handlers
 * @property {(point: number) => string[]} describe
 * @property {(point: number, mode: SelectMode) => unknown} onClick with -1 for none
 * @property {(inside: (point: number) => boolean, mode: SelectMode) => unknown} [onSelect]
 * @property {(range: number[]) => unknown} [onZoom]
 */

const HIT_PIXELS = 8;

export class PointPlot {
  #points = new Surface();
  #marks = new Surface();
  #axes = h("div", { class: "plot" });
  element = h("div", { class: "sized" }, this.#points.element, this.#marks.element, this.#axes);
  #pixels = { x: new Float32Array(), y: new Float32Array() };
  #range = [0, 1, 0, 1];
  #left = 0;
  /** @type {Frame | undefined} */
  #frame;
  /** @type {PointStyle | undefined} */
  #style;
  #mode;
  #handlers;
  #until;

  /** @param {Handlers} handlers @param {AbortSignal} until */
  constructor(handlers, until) {
    this.#handlers = handlers;
    this.#until = until;
    this.#mode = listenToClicks(this.element, (down, mode) =>
      handlers.onClick(this.#nearest(this.#points.pointOf(down)), mode),
    );
    this.#listenToHover();
    onResize(this.element, () => this.#frame && this.show(this.#frame));
    until.addEventListener("abort", () => purge(this.#axes));
  }

  /** @param {Frame} frame */
  async show(frame) {
    this.#frame = frame;
    if (!this.element.clientWidth) return;
    this.#left = roomForTicks(paddedExtent(frame.y));
    this.#place(this.#fit(frame));
    await this.#drawAxes(frame);
  }

  /** @param {PointStyle} style */
  paint(style) {
    this.#style = style;
    this.#paintOn(this.#points.fresh());
  }

  /** Marks a run of points over the others. @param {[number, number] | null} run */
  highlight(run) {
    const pen = this.#marks.fresh();
    const points = run ? Array.from({ length: run[1] - run[0] }, (_, step) => run[0] + step) : [];
    const radius = usualRadius(this.#pixels, this.#area) + (points.length > 2000 ? 0 : 1);
    for (const [colour, extra] of /** @type {const} */ ([
      ["#fff", 1.2],
      [INK, 0],
    ])) {
      pen.fillStyle = colour;
      if (!extra || points.length <= 2000) paintDots(pen, this.#pixels, points, radius + extra);
    }
  }

  /** @param {number} point */
  onPage(point) {
    return this.#points.onPage([this.#pixels.x[point], this.#pixels.y[point]]);
  }

  async drawing() {
    const { width, height, markup } = await plotDrawing(this.#axes);
    return { width, height, markup: `${drawing(width, height, (pen) => this.#paintOn(pen)).markup}\n${markup}` };
  }

  get #margin() {
    return this.#frame?.map
      ? { l: 24, r: 8, t: 8, b: 24 }
      : { l: this.#left, r: 12, t: this.#frame?.caption ? 22 : 8, b: 38 };
  }

  get #inner() {
    const { l, r, t, b } = this.#margin;
    return [Math.max(this.element.clientWidth - l - r, 1), Math.max(this.element.clientHeight - t - b, 1)];
  }

  get #area() {
    return this.#inner[0] * this.#inner[1];
  }

  /** @param {Frame} frame */
  #fit({ x, y, map, range }) {
    const [left, right, bottom, top] = range ?? [...paddedExtent(x), ...paddedExtent(y)];
    if (!map) return [left, right, bottom, top];
    const [width, height] = this.#inner;
    const half = Math.max((right - left) / width, (top - bottom) / height) / 2;
    const [middleX, middleY] = [(left + right) / 2, (bottom + top) / 2];
    return [middleX - half * width, middleX + half * width, middleY - half * height, middleY + half * height];
  }

  /** @param {number[]} range */
  #place(range) {
    const { x, y } = /** @type {Frame} */ (this.#frame);
    const [left, right, bottom, top] = range;
    const [[width, height], { l, t }] = [this.#inner, this.#margin];
    this.#range = range;
    this.#pixels = { x: new Float32Array(x.length), y: new Float32Array(x.length) };
    for (let point = 0; point < x.length; point++) {
      const inSight = x[point] >= left && x[point] <= right && y[point] >= bottom && y[point] <= top;
      this.#pixels.x[point] = inSight ? l + ((x[point] - left) / (right - left)) * width : Number.NaN;
      this.#pixels.y[point] = t + ((top - y[point]) / (top - bottom)) * height;
    }
    this.#paintOn(this.#points.fresh());
  }

  /** @param {Pen} pen */
  #paintOn(pen) {
    if (!this.#style || this.#style.shades.length !== this.#pixels.x.length) return;
    paintPoints(pen, this.#pixels, this.#style, this.#area);
    paintLabels(pen, this.#pixels, this.#style, this.#frame?.labels ?? [], this.element.clientWidth);
  }

  /** @param {Frame} frame */
  async #drawAxes({ xTitle, yTitle, map, caption, line, tool }) {
    const [left, right, bottom, top] = this.#range;
    const [width, height] = this.#inner;
    const ticks = map ? { showticklabels: false, ticks: "", showline: false } : {};
    // Plotly offers box and lasso only where some trace has markers.
    const trace = line
      ? {
          mode: "lines+markers",
          y: [left, right].map((x) => line.intercept + line.slope * x),
          line: { color: INK, width: 1.2 },
        }
      : { mode: "markers", y: [bottom, top] };
    const layout = {
      margin: { ...this.#margin, autoexpand: false },
      xaxis: axis(shortened(xTitle, Math.floor(width / 7)), { range: [left, right], ...ticks }),
      yaxis: axis(shortened(yTitle, Math.floor(height / 6.2)), { range: [bottom, top], ...ticks }),
      annotations: caption
        ? [
            {
              text: plainLabel(width < 230 ? caption.replace(/[A-Z]\w+ /g, "") : caption),
              xref: "paper",
              yref: "paper",
              x: 1,
              y: 1,
              xanchor: "right",
              yanchor: "bottom",
              showarrow: false,
            },
          ]
        : [],
      dragmode: tool,
      selections: [],
      hovermode: false,
    };
    const invisible = {
      type: "scatter",
      x: [left, right],
      marker: { size: 0, opacity: 0 },
      selectedpoints: null,
      ...trace,
    };
    if (
      this.#until.aborted ||
      !(await plot(this.#axes, [invisible], layout, { scrollZoom: Boolean(this.#handlers.onZoom) }))
    )
      return;
    listen(this.#axes, "plotly_selected", (event) => this.#selected(event));
    listen(this.#axes, "plotly_relayouting", (event) => this.#place(this.#rangeAfter(event)));
    listen(
      this.#axes,
      "plotly_relayout",
      (event) => "xaxis.range[0]" in event && this.#handlers.onZoom?.(this.#rangeAfter(event)),
    );
  }

  /** @param {Record<string, number>} event */
  #rangeAfter(event) {
    return ["xaxis.range[0]", "xaxis.range[1]", "yaxis.range[0]", "yaxis.range[1]"].map(
      (key, place) => event[key] ?? this.#range[place],
    );
  }

  /** @param {any} event */
  #selected(event) {
    const frame = /** @type {Frame} */ (this.#frame);
    const box = event?.range;
    const outline = box
      ? { x: [0, 1, 1, 0].map((end) => box.x[end]), y: [0, 0, 1, 1].map((end) => box.y[end]) }
      : event?.lassoPoints;
    if (!outline) return;
    const inside = insideOf(
      outline.x.map((/** @type {number} */ x, /** @type {number} */ corner) => [x, outline.y[corner]]),
    );
    this.#handlers.onSelect?.((point) => inside(frame.x[point], frame.y[point]), this.#mode());
    setTimeout(() => this.#drawAxes(frame));
  }

  /** @param {Point} point */
  #nearest([atX, atY]) {
    const { x, y } = this.#pixels;
    let [nearest, least] = [-1, HIT_PIXELS ** 2];
    for (let point = 0; point < x.length; point++) {
      const squared = (x[point] - atX) ** 2 + (y[point] - atY) ** 2;
      if (squared < least) [nearest, least] = [point, squared];
    }
    return nearest;
  }

  #listenToHover() {
    this.element.addEventListener("pointermove", (event) => {
      const point = event.buttons ? -1 : this.#nearest(this.#points.pointOf(event));
      showTooltip(event, point < 0 ? undefined : this.#handlers.describe(point));
    });
    this.element.addEventListener("pointerleave", hideTooltip);
  }
}

/** Ticks are long where values differ only in late digits, or have leading zeros. @param {number[]} extent */
function roomForTicks([low, high]) {
  const greatest = Math.max(Math.abs(low), Math.abs(high), 1);
  return 52 + 6 * Math.min(Math.max(Math.ceil(Math.log10(greatest / (high - low))) - 1, 0), 6);
}

/** @param {ArrayLike<number>} values */
function paddedExtent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (let point = 0; point < values.length; point++) {
    if (values[point] < low) low = values[point];
    if (values[point] > high) high = values[point];
  }
  const pad = 0.05 * (high - low) || 1;
  return low <= high ? [low - pad, high + pad] : [0, 1];
}
