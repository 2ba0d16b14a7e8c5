/** Clicks on a Plotly plot. Plotly's own report names the point last hovered, so it misses a quick click. */

import { modeOf } from "pv/ui/dom.js";

/** @import { SelectMode } from "pv/core/masks.js" */

/** A press that strays further is a drag. */
const CLICK_PIXELS = { mouse: 4, finger: 10 };

/** @param {PointerEvent} down @param {PointerEvent} move */
export const isDrag = (down, move) =>
  Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) >
  CLICK_PIXELS[down.pointerType === "touch" ? "finger" : "mouse"];

/** Tell whether a press that is beginning closes a menu. Such a press is no click on the plot that it lands on. */
export const closesMenu = () => document.querySelector(".sheet:popover-open") !== null;

/**
 * @param {HTMLElement} element @param {(down: PointerEvent, mode: SelectMode) => unknown} onClick
 * @returns {() => SelectMode} the mode of the latest press, which Plotly leaves out of its report of a drag
 */
export function listenToClicks(element, onClick) {
  /** @type {SelectMode} */
  let mode = "replace";
  const onDown = (/** @type {PointerEvent} */ down) => {
    let isClick = !closesMenu();
    const pressed = new AbortController();
    mode = modeOf(down);
    const onMove = (/** @type {PointerEvent} */ move) => {
      isClick &&= !isDrag(down, move);
    };
    const onUp = () => {
      pressed.abort();
      if (isClick) onClick(down, mode);
    };
    // While a button is down, Plotly covers the page, so the rest of the gesture is heard on the window.
    window.addEventListener("pointermove", onMove, { signal: pressed.signal });
    window.addEventListener("pointerup", onUp, { signal: pressed.signal });
    window.addEventListener("pointercancel", () => pressed.abort(), { signal: pressed.signal });
    window.addEventListener("pointerdown", ({ isPrimary }) => isPrimary || pressed.abort(), { signal: pressed.signal });
  };
  element.addEventListener("pointerdown", (event) => event.button === 0 && event.isPrimary && onDown(event), true);
  // Plotly takes every touch for a drag, so a long chart could not be scrolled.
  const scrolls = () => element.clientHeight > (element.closest(".scroller")?.clientHeight ?? Infinity);
  element.addEventListener("touchstart", (event) => scrolls() && event.stopPropagation(), true);
  return () => mode;
}
