/** A dot for each clone, by condition. The dots are painted, and a link lies over each. */

import { INK, MISSING, MUTED } from "pv/core/colours.js";
import { drawing } from "pv/core/drawing.js";
import { counted } from "pv/core/format.js";
import { block } from "pv/ui/block.js";
import { fill, h, remark } from "pv/ui/dom.js";
import { figureOf } from "pv/ui/figure.js";
import { onResize, Surface } from "pv/ui/surface.js";
import { fillBox, textWidth, wrapped, writeText } from "pv/ui/text.js";
import { hideTooltip, showTooltip } from "pv/ui/tooltip.js";

/**
 * @import { Pen } from "pv/core/svg_pen.js"
 * @import { Picture, Size } from "pv/ui/figure.js"
 * @typedef {{value: number, replicate: string | null, href: string, lines: string[]}} Dot `lines` tell of it
 * @typedef {{level: string, colour: string, mean: number | undefined, dots: Dot[]}} Side
 * @typedef {{heading: string, axis: string, tickText: (value: number) => string, least: number, fromZero: boolean, sides: Side[]}} DotSpec
 *   `least` is the least span of the axis, so that a trifle does not fill the plot. With `fromZero` the axis reaches to 0.
 */

const [TOP, LINE, WIDEST_SIDE, MOST_FOR_LARGE_DOTS] = [12, 13, 190, 40];

/** Round values that span those of the dots. @param {DotSpec} spec */
function ticksOf({ sides, least, fromZero }) {
  const values = sides.flatMap(({ dots }) => dots.map(({ value }) => value));
  const [lowest, highest] = [Math.min(...values), Math.max(...values)];
  const low = fromZero ? Math.min(lowest, 0) : Math.min(lowest, (lowest + highest - least) / 2);
  const high = Math.max(highest, low + least, fromZero ? 0 : low);
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = power * ([1, 2, 5].find((times) => 6 * times * power >= high - low) ?? 10);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step - 1e-9) - first + 1 }, (_, place) => (first + place) * step);
}

/** For each dot, the nearest place to the middle that is free. @param {number[]} heights @param {number} gap */
function swarm(heights, gap) {
  /** @type {number[]} */
  const offsets = [];
  for (const height of heights) {
    const taken = new Set(offsets.filter((_, other) => Math.abs(heights[other] - height) < gap));
    let offset = 0;
    while (taken.has(offset)) offset = offset > 0 ? -offset : 1 - offset;
    offsets.push(offset);
  }
  return offsets;
}

/** @param {DotSpec} spec @param {number} width @param {number} height */
function layOut(spec, width, height) {
  const ticks = ticksOf(spec);
  const left = 34 + Math.max(...ticks.map((tick) => textWidth(spec.tickText(tick), 10)));
  const band = Math.min((width - left - 10) / spec.sides.length, WIDEST_SIDE);
  const start = Math.max((width - left - band * spec.sides.length) / 2, 0) + left;
  const names = spec.sides.map(({ level, dots }) => [...wrapped(level, band - 4), counted(dots.length, "clone")]);
  const bottom = height - 10 - LINE * Math.max(...names.map((lines) => lines.length));
  const yOf = (/** @type {number} */ value) =>
    bottom - 6 - ((value - ticks[0]) / (ticks[ticks.length - 1] - ticks[0])) * (bottom - 6 - TOP);
  const radius = spec.sides.some(({ dots }) => dots.length > MOST_FOR_LARGE_DOTS) ? 3 : 5;
  // The clones of one animal stand in one file.
  const files = spec.sides.flatMap(({ dots, colour }, side) => {
    const animals = [...new Set(dots.map(({ replicate }) => replicate))];
    const room = (0.76 * band) / animals.length;
    return animals.map((animal, place) => {
      const own = dots.filter(({ replicate }) => replicate === animal);
      const x = start + (side + 0.12) * band + (place + 0.5) * room;
      const heights = own.map(({ value }) => yOf(value));
      const offsets = swarm(heights, 2 * radius);
      const step = Math.min(2 * radius + 2, room / (2 * Math.max(...offsets) + 1));
      return { x, colour, animal, points: own.map((dot, at) => ({ dot, x: x + step * offsets[at], y: heights[at] })) };
    });
  });
  return { ticks, left, start, band, names, bottom, yOf, radius, files };
}

/** @param {Pen} pen @param {DotSpec} spec @param {ReturnType<typeof layOut>} layout */
function paint(pen, { axis, tickText, sides }, { ticks, left, start, band, names, bottom, yOf, radius, files }) {
  const style = { size: 10, colour: MUTED };
  for (const tick of ticks) {
    fillBox(pen, "#e6e8eb", start, yOf(tick) - 0.5, band * sides.length, 1);
    writeText(pen, tickText(tick), start - 5, yOf(tick), { ...style, align: "right" });
  }
  writeText(pen, axis, start - left + 14, (TOP + bottom) / 2, { ...style, align: "center", angle: -Math.PI / 2 });
  for (const [side, { mean }] of sides.entries()) {
    if (mean !== undefined) fillBox(pen, INK, start + (side + 0.12) * band, yOf(mean) - 1, 0.76 * band, 2);
    for (const [place, line] of names[side].entries()) {
      const colour = place === names[side].length - 1 ? MUTED : INK;
      writeText(pen, line, start + (side + 0.5) * band, bottom + (place + 0.8) * LINE, { align: "center", colour });
    }
  }
  for (const { x, colour, animal, points } of files) {
    const heights = points.map(({ y }) => y);
    if (animal !== null && points.length > 1)
      fillBox(pen, MISSING, x - 1, Math.min(...heights), 2, Math.max(...heights) - Math.min(...heights));
    for (const point of points) {
      Object.assign(pen, { fillStyle: colour, strokeStyle: "#fff", lineWidth: 1 });
      pen.beginPath();
      pen.arc(point.x, point.y, radius, 0, 2 * Math.PI);
      pen.fill();
      pen.stroke();
    }
  }
}

/** @param {{dot: Dot, x: number, y: number}} point @param {number} radius */
const linkOver = ({ dot: { href, lines }, x, y }, radius) =>
  h("a", {
    class: "dot",
    href,
    "aria-label": lines.join(", "),
    style: `left:${x}px;top:${y}px;--radius:${radius + 1}px`,
    onpointermove: (/** @type {MouseEvent} */ event) => showTooltip(event, lines),
    onpointerleave: hideTooltip,
    onclick: hideTooltip,
  });

/** @param {() => DotSpec} current */
function dotPlot(current) {
  const [surface, links] = [new Surface(), h("div")];
  const element = h("div", { class: "sized dots" }, surface.element, links);

  function redraw() {
    const spec = current();
    const layout = layOut(spec, surface.width, surface.height);
    paint(surface.fresh(), spec, layout);
    fill(links, ...layout.files.flatMap(({ points }) => points.map((point) => linkOver(point, layout.radius))));
  }

  /** @param {Size} [size] */
  function svg(size) {
    const spec = current();
    /** @type {Picture} */
    const picture = {
      heading: spec.heading,
      shown: () => [Math.min(surface.width, 80 + WIDEST_SIDE * spec.sides.length), surface.height],
      heightFor: (width) => Math.min(0.8 * width, 300),
      draw: (width, height) => drawing(width, height, (pen) => paint(pen, spec, layOut(spec, width, height))),
    };
    return figureOf([picture], [], size);
  }

  onResize(element, redraw);
  return { element, svg, redraw };
}

/**
 * Build the card of the dots of a table's chosen row. Its `show` redraws them, under the row's name and a sentence.
 * @param {string} title @param {() => DotSpec} current @param {string | null} replicate the user's name for a replicate
 * @param {{csv: () => unknown[][], name: () => string}} saved the rows and the name of its files
 */
export function dotsBlock(title, current, replicate, saved) {
  const plot = dotPlot(current);
  const told = h("p", { class: "chosen", "aria-live": "polite" });
  const joined = replicate ? `, and grey joins the clones of one ${replicate}` : "";
  const key = remark(`Each dot is a clone, and opens its report. The bar is the mean of the replicates${joined}.`);
  const element = block(title, { ...plot, ...saved }, { above: [told], below: [key] });

  /** @param {string} name @param {string} sentence */
  function show(name, sentence) {
    fill(told, h("strong", {}, name), ": ", sentence);
    if (!element.isConnected) return;
    plot.redraw();
    element.scrollIntoView({ block: "nearest" });
  }

  return { element, show };
}
