/** Lays out panes side by side and one above another, with dividers that the reader can drag. */

import { h } from "pv/ui/dom.js";

/**
 * @typedef {number | "fit"} Size a share of the room, or as high as its content
 * @typedef {{size: Size, pane: string} | {size: Size, direction: "row" | "column", parts: Tile[]}} Tile
 */

const KEY_STEP = 24;

/** @param {string} name @param {Size} size @returns {Tile} */
export const pane = (name, size) => ({ pane: name, size });

/** @param {Size} size @param {...Tile} parts @returns {Tile} */
export const row = (size, ...parts) => ({ direction: "row", size, parts });

/** @param {Size} size @param {...Tile} parts @returns {Tile} */
export const column = (size, ...parts) => ({ direction: "column", size, parts });

/**
 * Build the elements of a tile, with each pane's content in its place. `show` reveals the named panes and hides the others.
 * @param {Tile} tile @param {Map<string, HTMLElement>} contents
 * @returns {{element: HTMLElement, show: (names: Set<string>) => void}}
 */
export function tiled(tile, contents) {
  const element = h("div", { style: tile.size === "fit" ? undefined : `flex-grow:${tile.size}` });
  element.classList.add("pane" in tile ? "pane" : "tiles", tile.size === "fit" ? "fit" : "shared");
  if ("pane" in tile) {
    element.dataset.pane = tile.pane;
    element.append(contents.get(tile.pane) ?? "");
    return { element, show: (names) => Object.assign(element, { hidden: !names.has(tile.pane) }) };
  }
  const parts = tile.parts.map((part) => tiled(part, contents));
  element.dataset.direction = tile.direction;
  element.append(...parts.map((part) => part.element));
  /** @param {Set<string>} names */
  const show = (names) => {
    for (const part of parts) part.show(names);
    for (const old of element.querySelectorAll(":scope > .divider")) old.remove();
    const shown = parts.map((part) => part.element).filter((part) => !part.hidden);
    const resizable = shown.filter((part) => part.classList.contains("shared"));
    for (const [place, part] of resizable.entries())
      if (place) part.before(divider(resizable, place, tile.direction === "row"));
    element.hidden = !shown.length;
  };
  return { element, show };
}

/** @param {HTMLElement} part */
const namesIn = (part) =>
  [part, ...part.querySelectorAll(".pane:not([hidden])")].flatMap((one) => one.getAttribute("data-pane") ?? []);

/** Return the handle that resizes one of the parts and the part before it. @param {HTMLElement[]} parts @param {number} place @param {boolean} inRow */
function divider(parts, place, inRow) {
  const sizes = () => parts.map((part) => (inRow ? part.offsetWidth : part.offsetHeight));
  const position = (/** @type {PointerEvent} */ event) => (inRow ? event.clientX : event.clientY);
  const sum = (/** @type {number[]} */ numbers) => numbers.reduce((total, number) => total + number, 0);
  const shares = sum(parts.map((part) => Number(part.style.flexGrow)));

  /** @param {number[]} from the parts' sizes before the move @param {number} shift */
  function resize(from, shift) {
    const wanted = from.with(place - 1, from[place - 1] + shift).with(place, from[place] - shift);
    for (const [which, part] of parts.entries())
      part.style.flexGrow = String((shares * Math.max(wanted[which], 1)) / sum(from));
    element.setAttribute("aria-valuenow", String(Math.round((100 * sum(wanted.slice(0, place))) / sum(from))));
  }

  /** Move the divider by some pixels, but no further than the least size of the part that shrinks allows. @param {number[]} from @param {number} shift */
  function move(from, shift) {
    resize(from, shift);
    resize(from, shift < 0 ? sizes()[place - 1] - from[place - 1] : from[place] - sizes()[place]);
  }

  /** @param {PointerEvent} down */
  function onpointerdown(down) {
    const from = sizes();
    down.preventDefault();
    element.setPointerCapture(down.pointerId);
    element.onpointermove = (event) => move(from, position(event) - position(down));
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const way = (inRow ? ["ArrowLeft", "ArrowRight"] : ["ArrowUp", "ArrowDown"]).indexOf(event.key);
    if (way >= 0) move(sizes(), way ? KEY_STEP : -KEY_STEP);
  }

  const element = h("div", {
    class: "divider",
    role: "separator",
    tabindex: 0,
    title: "Drag to resize",
    "aria-label": `Between the ${namesIn(parts[place - 1])[0]} and the ${namesIn(parts[place])[0]}`,
    "aria-orientation": inRow ? "vertical" : "horizontal",
    onpointerdown,
    onkeydown,
    onlostpointercapture: () => Object.assign(element, { onpointermove: null }),
  });
  return element;
}
