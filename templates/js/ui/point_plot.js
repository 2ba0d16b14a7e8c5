/**
 * A scatter plot. Plotly gives the axes, zoom, box and lasso; the points are painted on a canvas beneath it, which is
 * quick at 100,000 points, needs no WebGL, and exports as vectors.
 */

import { INK } from "pv/core/colours.js";
import { drawing } from "pv/core/drawing.js";
import { insideOf } from "pv/core/geometry.js";
import { listenToClicks } from "pv/ui/clicks.js";
import { h } from "pv/ui/dom.js";
import { listen, plot, plotDrawing, purge } from "pv/ui/plotly.js";
import { axesOf, pixelsOf, plotlyAxes } from "pv/ui/point_axes.js";
import { paintDots, paintLabels, paintPileCounts, paintPoints, usualRadius } from "pv/ui/point_painter.js";
import { onResize, Surface } from "pv/ui/surface.js";
import { textWidth } from "pv/ui/text.js";
import { hideTooltip, showTooltip } from "pv/ui/tooltip.js";
import { listenToPinch, pinchedRange } from "pv/ui/zoom.js";

/**
 * @import { Point } from "pv/core/geometry.js"
 * @import { SelectMode } from "pv/core/masks.js"
 * @import { Pen } from "pv/core/svg_pen.js"
 * @import { Picture } from "pv/ui/figure.js"
 * @import { Axes, Frame } from "pv/ui/point_axes.js"
 * @import { Pixels, PointStyle } from "pv/ui/point_painter.js"
 * @typedef {object} Handlers
 * @property {(point: number) => string[]} describe
 * @property {(point: number, mode: SelectMode) => unknown} onClick with -1 for none
 * @property {(inside: (point: number) => boolean, mode: SelectMode) => unknown} [onSelect]
 * @property {(range: number[]) => unknown} [onZoom]
 */

const HIT_PIXELS = 8;
const LEAST_EXPORT = [260, 220];

export class PointPlot {
  #points = new Surface();
  #marks = new Surface();
  #plotly = h("div", { class: "plot" });
  element = h("div", { class: "sized" }, this.#points.element, this.#marks.element, this.#plotly);
  #pixels = { x: new Float32Array(), y: new Float32Array() };
  /** @type {Frame | undefined} */
  frame;
  /** @type {Axes | undefined} */
  #axes;
  /** @type {PointStyle | undefined} */
  #style;
  #isPinching = () => false;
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
    if (handlers.onZoom) this.#listenToPinch(handlers.onZoom);
    onResize(this.element, () => this.frame && this.show(this.frame));
    until.addEventListener("abort", () => purge(this.#plotly));
  }

  /** @param {Frame} frame */
  async show(frame) {
    const { clientWidth, clientHeight } = this.element;
    this.frame = frame;
    if (!clientWidth) return;
    this.#place(axesOf(frame, clientWidth, clientHeight, false));
    await this.#drawAxes();
  }

  /** @param {PointStyle} style */
  paint(style) {
    this.#style = style;
    if (this.#axes) this.#paintOn(this.#points.fresh(), this.#axes, this.#pixels);
  }

  /** Marks a run of points over the others. @param {[number, number] | null} run */
  highlight(run) {
    const pen = this.#marks.fresh();
    const points = run ? Array.from({ length: run[1] - run[0] }, (_, step) => run[0] + step) : [];
    const radius = usualRadius(this.#pixels, this.#axes?.area ?? 0) + (points.length > 2000 ? 0 : 1);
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

  /** What it would show, zoomed about its middle. @param {number} factor */
  zoomedRange(factor) {
    return this.#axes && pinchedRange(this.#axes.range, { factor, from: [0.5, 0.5], to: [0.5, 0.5] });
  }

  /** @returns {Picture} */
  picture() {
    const frame = /** @type {Frame} */ (this.frame);
    const { clientWidth, clientHeight } = this.element;
    const roomFor = (/** @type {string} */ title) => Math.min(textWidth(title), 300) + 66;
    return {
      shown: () => [
        Math.max(clientWidth, LEAST_EXPORT[0], roomFor(frame.xTitle)),
        Math.max(clientHeight, LEAST_EXPORT[1], roomFor(frame.yTitle)),
      ],
      heightFor: (width) => Math.max(frame.map ? width : 0.8 * width, 150),
      draw: async (width, height) => {
        const axes = axesOf(frame, width, height, true);
        const points = drawing(width, height, (pen) => this.#paintOn(pen, axes, pixelsOf(frame, axes)));
        const { traces, layout } = plotlyAxes(frame, axes);
        const { markup } = await plotDrawing(traces, layout, width, height);
        return { width, height, markup: `${points.markup}\n${markup}` };
      },
    };
  }

  /** @param {Axes} axes */
  #place(axes) {
    this.#axes = axes;
    this.#pixels = pixelsOf(/** @type {Frame} */ (this.frame), axes);
    this.#paintOn(this.#points.fresh(), axes, this.#pixels);
  }

  /** @param {Pen} pen @param {Axes} axes @param {Pixels} pixels */
  #paintOn(pen, { area, width }, pixels) {
    if (!this.#style || this.#style.shades.length !== pixels.x.length) return;
    paintPoints(pen, pixels, this.#style, area);
    paintPileCounts(pen, pixels, this.#style, area, width);
    paintLabels(pen, pixels, this.#style, this.frame?.labels ?? [], width);
  }

  async #drawAxes() {
    if (this.#until.aborted || !this.frame || !this.#axes) return;
    const [{ traces, layout }, { onZoom }] = [plotlyAxes(this.frame, this.#axes), this.#handlers];
    if (!(await plot(this.#plotly, traces, layout, { scrollZoom: Boolean(onZoom) }))) return;
    listen(this.#plotly, "plotly_selected", (event) => this.#selected(event));
    listen(this.#plotly, "plotly_relayouting", (event) => this.#place(this.#axesAfter(event)));
    listen(
      this.#plotly,
      "plotly_relayout",
      (event) => "xaxis.range[0]" in event && onZoom?.(this.#axesAfter(event).range),
    );
  }

  /** @param {Record<string, number>} event */
  #axesAfter(event) {
    const axes = /** @type {Axes} */ (this.#axes);
    const keys = ["xaxis.range[0]", "xaxis.range[1]", "yaxis.range[0]", "yaxis.range[1]"];
    return { ...axes, range: keys.map((key, place) => event[key] ?? axes.range[place]) };
  }

  /** @param {any} event */
  #selected(event) {
    const frame = /** @type {Frame} */ (this.frame);
    const box = event?.range;
    const outline = box
      ? { x: [0, 1, 1, 0].map((end) => box.x[end]), y: [0, 0, 1, 1].map((end) => box.y[end]) }
      : event?.lassoPoints;
    if (!outline || this.#isPinching()) return;
    const inside = insideOf(
      outline.x.map((/** @type {number} */ x, /** @type {number} */ corner) => [x, outline.y[corner]]),
    );
    this.#handlers.onSelect?.((point) => inside(frame.x[point], frame.y[point]), this.#mode());
    setTimeout(() => this.#drawAxes());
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

  /** @param {(range: number[]) => unknown} onZoom */
  #listenToPinch(onZoom) {
    this.element.style.touchAction = "none";
    this.#isPinching = listenToPinch(
      this.element,
      ({ factor, from, to }) => {
        if (!this.#axes) return;
        const { margin, inner, range } = this.#axes;
        /** @type {(point: Point) => Point} */
        const shares = ([x, y]) => [(x - margin.l) / inner[0], (y - margin.t) / inner[1]];
        this.#place({ ...this.#axes, range: pinchedRange(range, { factor, from: shares(from), to: shares(to) }) });
      },
      () => this.#axes && onZoom(this.#axes.range),
    );
  }

  #listenToHover() {
    this.element.addEventListener("pointermove", (event) => {
      const point = event.buttons ? -1 : this.#nearest(this.#points.pointOf(event));
      showTooltip(event, point < 0 ? undefined : this.#handlers.describe(point));
    });
    this.element.addEventListener("pointerleave", hideTooltip);
  }
}
