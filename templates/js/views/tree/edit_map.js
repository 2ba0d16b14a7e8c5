/**
 * Paints the heatmap of edits beyond the rings, and a dot on each branch that they support. Alleles have no mean, so of
 * cells that share a pixel the middle one is drawn, which also bounds the work.
 */

import { MUTED } from "pv/core/colours.js";
import { UNEDITED } from "pv/core/edit_support.js";
import { fillBox, fitted, textWidth, writeText } from "pv/ui/text.js";
import { areAllRecurrent, colourOf, SUPPORT_COLOUR, UNEDITED_COLOUR } from "pv/views/tree/edits.js";
import { paintStrokes, runsOf } from "pv/views/tree/rings.js";
import { SITE_NAME_SIZE } from "pv/views/tree/scene.js";

/**
 * @import { Point } from "pv/core/geometry.js"
 * @import { Pen } from "pv/core/svg_pen.js"
 * @import { Edits } from "pv/views/tree/edits.js"
 * @import { Stroke } from "pv/views/tree/rings.js"
 * @import { Scene } from "pv/views/tree/scene.js"
 */

/** A file has so many rows and columns to a pixel, which is finer than print. */
const FILE_DETAIL = 8;
/** Names of sites are at least so many pixels apart. */
const LEAST_NAME_PITCH = 7.5;
const LEAST_FOR_A_GAP = 5;

/** The cells and the sites that are drawn, and the width of a site. @param {Scene} scene @param {Edits} edits */
function gridOf(scene, { sites }) {
  const detail = scene.exact ? FILE_DETAIL : 1;
  const rows = runsOf(scene, true, false, detail).map(({ from, to, first, end }) => ({
    from,
    to,
    cell: (first + end - 1) >> 1,
  }));
  const count = Math.min(sites.length, Math.ceil(scene.editsWidth * detail));
  const columns = Array.from({ length: count }, (_, column) => Math.floor(((column + 0.5) * sites.length) / count));
  return { rows, columns, pitch: scene.editsWidth / count };
}

/** @param {Pen} pen @param {Scene} scene @param {Edits} edits */
export function paintEditMap(pen, scene, edits) {
  const { rows, columns, pitch } = gridOf(scene, edits);
  if (!rows.length) return;
  const width = pitch < LEAST_FOR_A_GAP ? pitch : pitch - 0.7;
  for (const [column, site] of columns.entries()) {
    const out = scene.editsFrom + (column + 0.5) * pitch;
    /** @type {Map<number, Stroke[]>} */
    const byCode = new Map();
    for (let row = 0, start = 0; row < rows.length; row++) {
      const code = edits.codeAt(site, rows[row].cell);
      if (row + 1 < rows.length && edits.codeAt(site, rows[row + 1].cell) === code) continue;
      const alike = byCode.get(code) ?? [];
      alike.push({
        from: rows[start].from,
        to: rows[row].to,
        out,
        width,
        colour: alike[0]?.colour ?? colourOf(site, code),
      });
      byCode.set(code, alike);
      start = row + 1;
    }
    // The grey goes under all, or the seams between alleles would be white, as if not read.
    paintStrokes(pen, scene, [
      { from: rows[0].from, to: rows[rows.length - 1].to, out, width, colour: UNEDITED_COLOUR },
    ]);
    for (const [code, strokes] of byCode) if (code !== UNEDITED) paintStrokes(pen, scene, strokes);
  }
}

/**
 * Name the sites above their columns, or in the gap of their rings if the names fit there. Where columns are too narrow,
 * every second or third is named. The names stay in sight when the tree is zoomed.
 * @param {Pen} pen @param {Scene} scene @param {Edits} edits
 */
export function paintSiteNames(pen, { radial, projection, editsFrom, editsWidth, headroom }, { sites }) {
  const pitch = editsWidth / sites.length;
  const step = Math.ceil(LEAST_NAME_PITCH / pitch);
  const style = { size: SITE_NAME_SIZE, colour: MUTED };
  const [left, top] = projection.point(0, editsFrom);
  const foot = Math.max(top, headroom + 5);
  if (!radial && top < foot) fillBox(pen, "#fff", left, 0, editsWidth, foot);
  for (let site = 0; site < sites.length; site += step) {
    const out = editsFrom + (site + 0.5) * pitch;
    const [[x, y], [acrossGap]] = [projection.point(0, out), projection.point(1, out)];
    if (!radial)
      writeText(pen, fitted(sites[site], headroom, style.size), x, foot - 3, { ...style, angle: -Math.PI / 2 });
    else if (textWidth(sites[site], style.size) + 2 < x - acrossGap)
      writeText(pen, sites[site], (x + acrossGap) / 2, y, { ...style, align: "center" });
  }
}

/**
 * Put a dot on each supported branch, which is hollow if only recurrent alleles support it. The dots of small clades
 * are smaller, so that they do not hide the tree.
 * @param {Pen} pen @param {Scene} scene @param {Edits} edits @param {number[]} nodes
 */
export function paintSupport(pen, { tree, layout, projection }, { support }, nodes) {
  const dots = nodes.flatMap((node) => {
    const alleles = support.get(node);
    if (!alleles || node === layout.root) return [];
    const out = (projection.extent * (layout.depth[node] + layout.depth[tree.parent[node]])) / 2;
    const room = (layout.end[node] - layout.start[node]) * projection.span(out);
    const radius = Math.min(1 + room / 5, 2.6);
    return [{ point: projection.point(layout.along[node], out), radius, isHollow: areAllRecurrent(alleles) }];
  });
  const hollows = dots.filter(({ isHollow }) => isHollow).map((dot) => ({ ...dot, radius: 0.68 * dot.radius }));
  for (const [colour, discs] of /** @type {const} */ ([
    [SUPPORT_COLOUR, dots],
    ["#fff", hollows],
  ])) {
    pen.fillStyle = colour;
    pen.beginPath();
    for (const { point, radius } of discs) {
      pen.moveTo(point[0] + radius, point[1]);
      pen.arc(...point, radius, 0, 2 * Math.PI);
    }
    pen.fill();
  }
}

/** The site and the cell that are drawn at a point, if any. @param {Scene} scene @param {Edits} edits @param {Point} at */
export function readingAt(scene, edits, at) {
  const { along, out } = scene.projection.invert(...at);
  if (out < scene.editsFrom || out >= scene.editsFrom + scene.editsWidth) return undefined;
  const { rows, columns, pitch } = gridOf(scene, edits);
  const row = rows.find(({ from, to }) => along >= from && along < to);
  return row && { site: columns[Math.floor((out - scene.editsFrom) / pitch)], cell: row.cell };
}
