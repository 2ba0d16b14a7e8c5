/** Plotly, unpacked from the page and styled once. */

import { inflate } from "pv/core/blobs.js";
import { INK, MUTED } from "pv/core/colours.js";
import { escapeMarkup, FONT } from "pv/core/svg_pen.js";
import { byId, h } from "pv/ui/dom.js";
import { fitted, wrapped } from "pv/ui/text.js";

/** @import { Drawing } from "pv/core/drawing.js" */

/** With this first line, Chrome compiles a script in the background, and does not stall the page for each function. */
const COMPILE_AT_ONCE = "//# allFunctionsCalledOnLoad\n";

/** @type {Promise<any> | undefined} */
let loading;
/** This is the latest drawing in each element. Plotly fails if an element is purged before that has ended. @type {WeakMap<HTMLElement, Promise<unknown>>} */
const drawings = new WeakMap();
/** @type {WeakSet<HTMLElement>} */
const purged = new WeakSet();

/** Unpack and start Plotly, unless that has been done. @returns {Promise<any>} */
export function loadPlotly() {
  loading ??= inflate(byId("plotly").textContent ?? "").then(
    (code) =>
      new Promise((resolve, reject) => {
        const src = URL.createObjectURL(new Blob([COMPILE_AT_ONCE, code], { type: "text/javascript" }));
        document.head.append(
          h("script", { src, onload: () => resolve(Reflect.get(window, "Plotly")), onerror: reject }),
        );
      }),
  );
  return loading;
}

/** Plotly reads tags in every label, so names go through this. */
export const plainLabel = escapeMarkup;

/** Without the toolbar, which has a button that uploads the chart. */
const CONFIG = {
  displayModeBar: false,
  showSendToCloud: false,
  doubleClick: false,
  showTips: false,
  showAxisDragHandles: false,
};

const STYLE = {
  font: { family: FONT, size: 11, color: INK },
  paper_bgcolor: "rgba(0,0,0,0)",
  plot_bgcolor: "rgba(0,0,0,0)",
  hoverlabel: { bgcolor: INK, bordercolor: INK, font: { color: "#fff", family: FONT, size: 12 } },
  showlegend: false,
};

export const TITLE_LINE = 14;

/** @param {string[]} lines */
export const labelOfLines = (lines) => lines.map(plainLabel).join("<br>");

/** An axis's title in lines of this length. On screen it has two at most. @param {string} title @param {number} length @param {boolean} whole */
export function titleLines(title, length, whole) {
  const room = Math.max(length, 40);
  const lines = title ? wrapped(title, room) : [""];
  return whole || lines.length <= 2 ? lines : [lines[0], fitted(title.slice(lines[0].length).trim(), room)];
}

/** @param {string[]} title its lines @param {Record<string, any>} [more] */
export function axis(title, more = {}) {
  const line = { showline: true, linecolor: "#aab2bc", ticks: "outside", ticklen: 3, tickcolor: "#aab2bc" };
  const text = {
    title: { text: labelOfLines(title), standoff: 6, font: { size: 11, color: INK } },
    tickfont: { size: 10, color: MUTED },
  };
  return { type: "linear", zeroline: false, showgrid: false, ...line, ...text, ...more };
}

/** Draw in an element, and return true, unless it is out of sight or is purged meanwhile. @param {HTMLElement} element @param {object[]} traces @param {Record<string, any>} layout @param {object} [config] */
export async function plot(element, traces, layout, config = {}) {
  const { clientWidth: width, clientHeight: height } = /** @type {HTMLElement} */ (element.parentElement);
  if (!width || !height) return false;
  const Plotly = await loadPlotly();
  if (purged.has(element)) return false;
  drawings.set(
    element,
    Plotly.react(element, traces, { width, height, ...STYLE, ...layout }, { ...CONFIG, ...config }),
  );
  await drawings.get(element);
  return !purged.has(element);
}

/** Plotly's events exist only once it has drawn. @param {HTMLElement} element @param {string} name @param {(event: any) => unknown} listener */
export function listen(element, name, listener) {
  const emitter = /** @type {any} */ (element);
  emitter.removeAllListeners(name);
  emitter.on(name, listener);
}

/** The axes' values under the pointer, if it is inside them. @param {HTMLElement} element @param {MouseEvent} event */
export function valuesAt(element, { clientX, clientY }) {
  const area = element.querySelector(".nsewdrag")?.getBoundingClientRect();
  if (!area) return undefined;
  const shares = [(clientX - area.left) / area.width, (area.bottom - clientY) / area.height];
  if (!shares.every((share) => share >= 0 && share <= 1)) return undefined;
  const { xaxis, yaxis } = /** @type {any} */ (element).layout;
  const [x, y] = [xaxis.range, yaxis.range].map(([from, to], place) => from + shares[place] * (to - from));
  return { x, y };
}

/** @param {object[]} data @param {Record<string, any>} layout @param {number} width @param {number} height @returns {Promise<Drawing>} */
export async function plotDrawing(data, layout, width, height) {
  const options = { format: "svg", width, height, imageDataOnly: true };
  const markup = await (await loadPlotly()).toImage({ data, layout: { ...STYLE, ...layout } }, options);
  return { width, height, markup };
}

/** Free what Plotly holds for an element, if it has drawn at all. @param {HTMLElement} element */
export async function purge(element) {
  purged.add(element);
  if (!drawings.has(element)) return;
  await drawings.get(element);
  (await loadPlotly()).purge(element);
}
