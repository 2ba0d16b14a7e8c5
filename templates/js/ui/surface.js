/** A canvas that fills its parent, sharp at any pixel density. */

import { h } from "pv/ui/dom.js";

/** @import { Point } from "pv/core/geometry.js" */

export class Surface {
  element = h("canvas", { class: "surface" });

  get width() {
    return this.element.clientWidth;
  }

  get height() {
    return this.element.clientHeight;
  }

  /** Clears it, and gives a pen in CSS pixels. */
  fresh() {
    const density = window.devicePixelRatio;
    this.element.width = Math.round(this.width * density);
    this.element.height = Math.round(this.height * density);
    const pen = /** @type {CanvasRenderingContext2D} */ (this.element.getContext("2d"));
    pen.scale(density, density);
    pen.textBaseline = "middle";
    pen.lineJoin = "round"; // a mitre would put a spike where a zoomed branch turns into its arc
    return pen;
  }

  /** @param {MouseEvent} event @returns {Point} */
  pointOf(event) {
    const { left, top } = this.element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  /** @param {Point} point @returns {Point} */
  onPage([x, y]) {
    const { left, top } = this.element.getBoundingClientRect();
    return [left + x, top + y];
  }
}

/** Calls back when an element is first shown and whenever its size changes. @param {HTMLElement} element @param {() => unknown} redraw */
export function onResize(element, redraw) {
  new ResizeObserver(() => element.clientWidth && element.clientHeight && redraw()).observe(element);
}
