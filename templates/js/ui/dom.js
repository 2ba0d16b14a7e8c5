/** Builds elements. Strings only ever become text nodes, so no name is taken for markup. */

/**
 * @import { SelectMode } from "pv/core/masks.js"
 * @typedef {Node | string | null | undefined | false} Child
 * @typedef {{value: string, label: string, group?: string}} Choice
 */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, any>} [attributes] those named `on…` are listeners @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  fill(element, ...children);
  return element;
}

/** @param {Element} element @param {...Child} children */
export function fill(element, ...children) {
  element.replaceChildren(...children.filter((child) => typeof child === "string" || child instanceof Node));
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} label @param {(event: MouseEvent) => unknown} onclick @param {Record<string, any>} [attributes] */
export const button = (label, onclick, attributes = {}) =>
  h("button", { type: "button", onclick, ...attributes }, label);

/** A button whose face is a symbol. @param {string} symbol @param {string} label @param {(event: MouseEvent) => unknown} onclick */
export const iconButton = (symbol, label, onclick) =>
  button(symbol, onclick, { class: "icon", title: label, "aria-label": label });

/** @param {string} text */
export const remark = (text) => h("p", { class: "remark" }, text);

/** @param {string} colour */
export const swatch = (colour) => h("span", { class: "swatch", style: `background:${colour}` });

/** @param {string[]} colours */
export const rampBar = (colours) =>
  h("span", { class: "ramp", style: `background:linear-gradient(to right,${colours.join()})` });

/** Lets a long name wrap at its underscores and slashes. @param {string} name */
export const wrappable = (name) =>
  h("span", { class: "name" }, ...name.split(/(?<=[_/])/).flatMap((part) => [part, h("wbr")]));

/** @param {string} label @param {HTMLElement} control */
export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

/** @param {string} label @param {(value: string) => unknown} onChange */
export function dropdown(label, onChange) {
  const element = h("select", { "aria-label": label, onchange: () => onChange(element.value) });
  /** @param {Choice[]} choices @param {string} current */
  function show(choices, current) {
    /** @type {HTMLElement[]} */
    const children = [];
    for (const [place, { value, label: text, group }] of choices.entries()) {
      if (group !== undefined && group !== choices[place - 1]?.group) children.push(h("optgroup", { label: group }));
      const option = h("option", { value }, text);
      if (group === undefined) children.push(option);
      else children.at(-1)?.append(option);
    }
    fill(element, ...children);
    element.value = current;
  }
  return { element, show };
}

/** Buttons of which one is pressed. @param {string} label @param {Choice[]} choices @param {(value: string) => unknown} onChange */
export function segmented(label, choices, onChange) {
  const buttons = choices.map(({ value, label: text }) => button(text, () => onChange(value)));
  return {
    element: h("div", { class: "segmented", role: "group", "aria-label": label }, ...buttons),
    /** @param {string} current */
    show(current) {
      for (const [place, one] of buttons.entries())
        one.setAttribute("aria-pressed", String(choices[place].value === current));
    },
  };
}

/** @param {Record<string, string>} labels @returns {Choice[]} */
export const choicesOf = (labels) => Object.entries(labels).map(([value, label]) => ({ value, label }));

/** @param {string} label @param {(checked: boolean) => unknown} onChange */
export function checkbox(label, onChange) {
  const input = h("input", { type: "checkbox", onchange: () => onChange(input.checked) });
  return { input, element: h("label", { class: "check" }, input, label) };
}

/** Puts a sheet above or below an element, on the side with more room. @param {HTMLElement} sheet @param {Element} anchor */
export function placeSheet(sheet, anchor) {
  const { left, top, bottom } = anchor.getBoundingClientRect();
  const [above, below] = [top, window.innerHeight - bottom];
  // To the right where there is room, so that it does not cover the plot that it controls.
  const start = `clamp(4px, ${left}px, 100vw - var(--width) - 4px)`;
  sheet.style.inset =
    below >= above ? `${bottom + 4}px auto auto ${start}` : `auto auto ${window.innerHeight - top + 4}px ${start}`;
  sheet.style.maxHeight = `${Math.max(above, below) - 8}px`;
}

/** A button that opens a small sheet of controls beside it. @param {string} label @param {string} title @param {...Child} content */
export function menu(label, title, ...content) {
  const sheet = h("div", { class: "sheet", popover: true, role: "group", "aria-label": title }, ...content);
  const opener = h("button", { type: "button", class: "opener", title, "aria-label": title }, label);
  opener.popoverTargetElement = sheet;
  sheet.addEventListener("beforetoggle", () => placeSheet(sheet, opener));
  return h("span", { class: "menu" }, opener, sheet);
}

/** What selecting does while no key is held. It stands in for the keys on a touch screen. */
export const standing = { mode: /** @type {SelectMode} */ ("replace") };

/** Shift adds to the selection and Alt takes from it. @param {{shiftKey: boolean, altKey: boolean}} event @returns {SelectMode} */
export const modeOf = (event) => (event.shiftKey ? "add" : event.altKey ? "subtract" : standing.mode);

/** The line of help on a statistic, from the About panel's glossary. @param {string} term */
export const helpOn = (term) =>
  document.querySelector(`[data-term="${term}"]`)?.textContent?.replace(/\s+/g, " ").trim();

/** Lets the browser paint before slower work goes on. */
export const afterPaint = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
