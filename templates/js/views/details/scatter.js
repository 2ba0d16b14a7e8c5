/** Draws the rows of a table as a scatter plot, in which a click on one colours the views. */

import { ACCENT, MISSING, WARM } from "pv/core/colours.js";
import { number } from "pv/core/format.js";
import { h } from "pv/ui/dom.js";
import { figureOf } from "pv/ui/figure.js";
import { keyLine } from "pv/ui/key.js";
import { PointPlot } from "pv/ui/point_plot.js";
import { showVariable } from "pv/views/shared.js";

/**
 * @import { Store } from "pv/store.js"
 * @import { Size } from "pv/ui/figure.js"
 * @typedef {{id: string, name: string, x: number, y: number, shade: number}} Dot in the order in which they get labels
 */

const PALETTE = [MISSING, ACCENT, WARM, "#332288"];
const MOST_LABELS = 20;

/**
 * Return a scatter plot of variables, with a key to their shades and labels on the first of them.
 * @param {Store} store @param {Dot[]} dots @param {{xTitle: string, yTitle: string, shades: string[], subtitle?: string}} titles
 * @param {AbortSignal} until @param {{slope: number, intercept: number}} [line]
 */
export function dotPlot(store, dots, { xTitle, yTitle, shades, subtitle }, until, line) {
  const plot = new PointPlot(
    {
      describe: (dot) => [dots[dot].name, `${xTitle}: ${number(dots[dot].x)}`, `${yTitle}: ${number(dots[dot].y)}`],
      onClick: (dot) => dot >= 0 && showVariable(store, dots[dot].id),
    },
    until,
  );
  const labels = dots.slice(0, MOST_LABELS).flatMap(({ name, shade }, point) => (shade ? [{ point, text: name }] : []));
  const entries = shades
    .map((label, shade) => ({ colour: PALETTE[shade], label }))
    .filter((_, shade) => dots.some((dot) => dot.shade === shade));
  plot.paint({ palette: PALETTE, shades: dots.map(({ shade }) => shade), leastRadius: 2.2 });
  const ready = plot.show({
    x: dots.map(({ x }) => x),
    y: dots.map(({ y }) => y),
    xTitle,
    yTitle,
    labels,
    line,
    tool: false,
  });
  store.track(ready);
  const legend = { title: "", subtitle, entries };
  return {
    element: h("div", { class: "stack tight" }, keyLine(legend), plot.element),
    svg: (/** @type {Size | undefined} */ size) => figureOf([plot.picture()], [legend], size),
  };
}

/** Takes from two orders in turn, so that both get labels. @template T @param {T[]} first @param {T[]} second */
export const alternating = (first, second) =>
  [
    ...new Set(
      Array.from({ length: Math.max(first.length, second.length) }, (_, place) => [first[place], second[place]]).flat(),
    ),
  ].filter((item) => item !== undefined);
