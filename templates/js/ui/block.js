/** Frames a plot or table with a title, its controls, export, and a way to enlarge it. */

import { button, h, iconButton, menu } from "pv/ui/dom.js";
import { download, downloadCsv, downloadPng, downloadSvg } from "pv/ui/download.js";

/**
 * @import { Child } from "pv/ui/dom.js"
 * @import { Size } from "pv/ui/figure.js"
 * @typedef {{element: HTMLElement, svg?: (size?: Size) => Promise<string>, csv?: () => unknown[][], newick?: () => string, name?: () => string, isFiltered?: () => boolean}} Widget
 *   `name` says more than its title of what a download holds
 */

/** @type {WeakMap<Element, Widget>} */
const widgets = new WeakMap();

/** Return the plot or table that a block frames. @param {Element} card */
export const widgetOf = (card) => widgets.get(card);

/**
 * Return a menu that downloads a plot or table, or nothing if it has no form to download.
 * @param {() => string} nameOf @param {Omit<Widget, "element">} widget @param {string} [label] stands beside the menu's arrow
 */
export function exportMenu(nameOf, widget, label) {
  const name = () => `${document.title} ${widget.name?.() ?? nameOf()}${widget.isFiltered?.() ? " filtered" : ""}`;
  const { svg, csv, newick } = widget;
  if (!svg && !csv) return undefined;
  const element = menu(
    label ? `↓ ${label}` : "↓",
    label ?? "Export",
    svg && button("SVG", async () => downloadSvg(name(), await svg.call(widget))),
    svg && button("PNG", async () => downloadPng(name(), await svg.call(widget))),
    csv && button("CSV", () => downloadCsv(name(), csv.call(widget))),
    newick && button("Newick", () => download(`${document.title} tree`, "nwk", newick(), "text/plain")),
  );
  element.classList.add("export");
  element.lastElementChild?.addEventListener("click", (event) =>
    /** @type {HTMLElement} */ (event.currentTarget).hidePopover(),
  );
  return element;
}

/** Puts back any card that is enlarged. */
export function shrinkCards() {
  for (const enlarged of document.querySelectorAll(".enlarged")) enlarged.dispatchEvent(new Event("shrink"));
}

/** Return a card with a header and a body, which can be enlarged. @param {string} label @param {Child[]} header @param {...Child} body */
export function card(label, header, ...body) {
  const enlarge = iconButton("⤢", "Enlarge", () => setEnlarged(!element.classList.contains("enlarged")));
  const tools = h("div", { class: "tools" }, ...header);
  const element = h("section", { class: "card", "aria-label": label }, h("header", {}, tools, enlarge), ...body);
  /** @param {boolean} enlarged */
  function setEnlarged(enlarged) {
    element.classList.toggle("enlarged", enlarged);
    enlarge.textContent = enlarged ? "✕" : "⤢";
    enlarge.setAttribute("aria-pressed", String(enlarged));
  }
  element.addEventListener("shrink", () => setEnlarged(false));
  element.addEventListener("keydown", (event) => event.key === "Escape" && setEnlarged(false));
  return element;
}

/**
 * Return a card that frames a plot or table, with its title, controls and export menu.
 * @param {string} title @param {Widget} widget
 * @param {{controls?: Child[], above?: Child[], below?: Child[], help?: string, grow?: string}} [options] `grow` is a CSS flex
 */
export function block(title, widget, { controls = [], above = [], below = [], help, grow } = {}) {
  const header = [h("h2", { title: help }, title), ...controls, exportMenu(() => title, widget)];
  const element = card(title, header, ...above, widget.element, ...below);
  widgets.set(element, widget);
  if (grow) element.style.flex = grow;
  return element;
}
