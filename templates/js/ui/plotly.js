/** Plotly, unpacked from the page and styled once. */

import { INK, MUTED } from "pv/core/colours.js";
import { inflate } from "pv/core/payload.js";
import { escapeMarkup, FONT } from "pv/core/svg_pen.js";
import { byId, h } from "pv/ui/dom.js";

/** @import { Drawing } from "pv/ui/figure.js" */

/** @type {Promise<any> | undefined} */
let loading;

/** @returns {Promise<any>} */
export function loadPlotly() {
  loading ??= inflate(byId("plotly").textContent ?? "").then(
    (code) =>
      new Promise((resolve, reject) => {
        const src = URL.createObjectURL(new Blob([code], { type: "text/javascript" }));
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

/** @param {string} title @param {Record<string, any>} [more] */
export function axis(title, more = {}) {
  const line = { showline: true, linecolor: "#aab2bc", ticks: "outside", ticklen: 3, tickcolor: "#aab2bc" };
  const text = {
    title: { text: plainLabel(title), standoff: 6, font: { size: 11, color: INK } },
    tickfont: { size: 10, color: MUTED },
  };
  return { type: "linear", zeroline: false, showgrid: false, ...line, ...text, ...more };
}

/** @param {HTMLElement} element @param {object[]} traces @param {Record<string, any>} layout @param {object} [config] */
export async function plot(element, traces, layout, config = {}) {
  const Plotly = await loadPlotly();
  const { clientWidth: width, clientHeight: height } = /** @type {HTMLElement} */ (element.parentElement);
  if (!width || !height) return false;
  const style = {
    font: { family: FONT, size: 11, color: INK },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
  };
  const hoverlabel = { bgcolor: INK, bordercolor: INK, font: { color: "#fff", family: FONT, size: 12 } };
  await Plotly.react(
    element,
    traces,
    { width, height, showlegend: false, hoverlabel, ...style, ...layout },
    { ...CONFIG, ...config },
  );
  return true;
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

/** @param {HTMLElement} element @returns {Promise<Drawing>} */
export async function plotDrawing(element) {
  const { width, height } = /** @type {any} */ (element).layout;
  const markup = await (await loadPlotly()).toImage(element, { format: "svg", width, height, imageDataOnly: true });
  return { width, height, markup };
}

/** @param {HTMLElement} element */
export const purge = async (element) => (await loadPlotly()).purge(element);
