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
    `${at + 14 + size > room ? at - 10 - size : at + 14}px`;
  tooltip.style.left = beside(event.clientX, width, window.innerWidth);
  tooltip.style.top = beside(event.clientY, height, window.innerHeight);
}

export function hideTooltip() {
  tooltip.hidden = true;
}
