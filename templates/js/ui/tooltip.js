import { fill, h } from "pv/ui/dom.js";

const tooltip = h("div", { class: "tooltip", role: "tooltip", hidden: true });

/** The first line is the heading; no lines hide it. @param {MouseEvent} event @param {string[] | undefined} lines */
export function showTooltip(event, lines) {
  tooltip.hidden = !lines?.length;
  if (!lines?.length) return;
  document.body.append(tooltip);
  fill(tooltip, h("strong", {}, lines[0]), ...lines.slice(1).map((line) => h("div", {}, line)));
  const { width, height } = tooltip.getBoundingClientRect();
  const beside = (/** @type {number} */ at, /** @type {number} */ size, /** @type {number} */ room) =>
    `${Math.max(at + 14 + size > room ? at - 10 - size : at + 14, 0)}px`;
  tooltip.style.left = beside(event.clientX, width, window.innerWidth);
  tooltip.style.top = beside(event.clientY, height, window.innerHeight);
}

// A finger cannot hover, so a tap asks for the tooltip, and the next touch puts it away.
document.addEventListener("pointerdown", hideTooltip);
document.addEventListener("pointerup", ({ pointerType, target, clientX, clientY }) => {
  if (pointerType !== "touch") return;
  const hover = new PointerEvent("pointermove", { pointerType, clientX, clientY, bubbles: true });
  setTimeout(() => target instanceof Element && target.getClientRects().length && target.dispatchEvent(hover));
});

export function hideTooltip() {
  tooltip.hidden = true;
}
