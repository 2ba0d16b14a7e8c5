/** Zooming without a wheel: buttons, and two fingers. */

import { h, iconButton } from "pv/ui/dom.js";

/**
 * @import { Point } from "pv/core/geometry.js"
 * @typedef {{factor: number, from: Point, to: Point}} Pinch since the last one: how much the fingers spread, and how their middle moved
 */

export const ZOOM_STEP = 1.5;

/** @param {string} subject @param {(factor: number) => unknown} zoom @param {HTMLElement} reset */
export const zoomButtons = (subject, zoom, reset) =>
  h(
    "div",
    { class: "zoom segmented" },
    iconButton("−", `Zoom out of ${subject}`, () => zoom(1 / ZOOM_STEP)),
    iconButton("+", `Zoom in on ${subject}`, () => zoom(ZOOM_STEP)),
    reset,
  );

/**
 * @param {HTMLElement} element @param {(pinch: Pinch) => unknown} onPinch in the element's pixels @param {() => unknown} [onEnd]
 * @returns {() => boolean} whether the latest gesture had two fingers, and so is no click or drag
 */
export function listenToPinch(element, onPinch, onEnd) {
  /** @type {Map<number, Point>} */
  const fingers = new Map();
  let pinched = false;

  function grip() {
    const [{ left, top }, [[x0, y0], [x1, y1]]] = [element.getBoundingClientRect(), [...fingers.values()]];
    const middle = /** @type {Point} */ ([(x0 + x1) / 2 - left, (y0 + y1) / 2 - top]);
    return { middle, spread: Math.max(Math.hypot(x1 - x0, y1 - y0), 1) };
  }

  /** @param {PointerEvent} event */
  function press(event) {
    if (event.isPrimary) fingers.clear();
    if (event.pointerType === "touch") fingers.set(event.pointerId, [event.clientX, event.clientY]);
    pinched = fingers.size > 1;
  }

  /** @param {PointerEvent} event */
  function move(event) {
    if (!fingers.has(event.pointerId)) return;
    const before = fingers.size > 1 && grip();
    fingers.set(event.pointerId, [event.clientX, event.clientY]);
    if (before) onPinch({ factor: grip().spread / before.spread, from: before.middle, to: grip().middle });
  }

  /** Plotly would take the two fingers for a lasso, and the browser for a scroll. @param {TouchEvent} event */
  function keep(event) {
    if (!pinched) return;
    event.stopPropagation();
    if (event.cancelable) event.preventDefault();
  }

  /** @param {PointerEvent} event */
  const lift = (event) => fingers.delete(event.pointerId) && fingers.size === 1 && onEnd?.();

  element.addEventListener("pointerdown", press, true);
  element.addEventListener("pointermove", move, true);
  element.addEventListener("pointerup", lift, true);
  element.addEventListener("pointercancel", lift, true);
  element.addEventListener("touchstart", keep, { capture: true, passive: false });
  element.addEventListener("touchmove", keep, { capture: true, passive: false });
  return () => pinched;
}

/**
 * A plot's left, right, bottom and top after a pinch, whose points are shares of its width and height from the top left.
 * @param {number[]} range @param {Pinch} pinch
 */
export function pinchedRange([left, right, bottom, top], { factor, from, to }) {
  const [width, height] = [(right - left) / factor, (top - bottom) / factor];
  const newLeft = left + from[0] * (right - left) - to[0] * width;
  const newTop = top - from[1] * (top - bottom) + to[1] * height;
  return [newLeft, newLeft + width, newTop - height, newTop];
}
