/** Marks the nodes that results point to: expansions, changes of copy number, and the shift of the colouring. */

import { MUTED, WARM } from "pv/core/colours.js";
import { fixed, pValue } from "pv/core/format.js";
import { distance } from "pv/core/geometry.js";
import { idOf } from "pv/core/variables.js";
import { h } from "pv/ui/dom.js";
import { writeText } from "pv/ui/text.js";
import { changeBadges } from "pv/views/tree/changes.js";
import { isShown, paintDisc, pointOf } from "pv/views/tree/marks.js";

/**
 * @import { Point } from "pv/core/geometry.js"
 * @import { Pen } from "pv/core/svg_pen.js"
 * @import { Rows } from "pv/declared.js"
 * @import { Store } from "pv/store.js"
 * @import { Scene } from "pv/views/tree/scene.js"
 * @typedef {object} Badge
 * @property {number} node
 * @property {string} text
 * @property {string} colour
 * @property {string} label in the key, which lists each label once
 * @property {string} about for its tooltip
 * @property {boolean} [stepsAside] if another badge has its place, it stands beside that one
 * @property {boolean} [compares] a click also compares the clade with its sisters
 */

const RADIUS = 7;
const LEAST_APART = 12;
const REACH = { mouse: RADIUS + 1, finger: 16 };
export const SHIFT_COLOUR = "#b0126e";

/** Return the shifts that are claimed, since the FDR alone passes too many. @param {Store["payload"]} payload */
export const clearShifts = (payload) => payload.table("shifts").filter(({ clear }) => clear);

/** @param {Rows["shifts"]} row */
export const shiftedId = ({ kind, name }) => idOf(kind === "signature" ? kind : "column", name);

/** @param {number} shift */
export const shiftSign = (shift) => (shift > 0 ? "▲" : "▼");

/** @param {Store} store @returns {Badge[]} */
function shiftBadges({ state, payload, catalog }) {
  const shifts = clearShifts(payload).filter((row) => shiftedId(row) === state.colouring?.variable.id);
  return shifts.map((row) => {
    const { node, shift, fdr } = row;
    const [name, change] = [catalog.nameOf(shiftedId(row)), shift > 0 ? "rises" : "falls"];
    return {
      node,
      text: shiftSign(shift),
      colour: SHIFT_COLOUR,
      label: `shift: ${change} by more than drift explains`,
      about: `${name} ${change} here by ${fixed(1)(Math.abs(shift))} SD, more than drift explains (FDR ${pValue(fdr)})`,
      compares: true,
    };
  });
}

/** Return the text of an expansion's disc, which has room for two characters. @param {{expansion: number}} row */
export const expansionMark = ({ expansion }) => (expansion < 10 ? `E${expansion}` : "E");

/** Mark the expansions, and the other candidates too while their table is on show. @param {Store} store @returns {Badge[]} */
function expansionBadges({ state, payload }) {
  const called = payload.table("called_expansions");
  const isListed = state.panel === "lineage" && state.lineage === "expansions";
  const others = isListed
    ? payload.table("expansions").filter(({ node }) => called.every((one) => one.node !== node))
    : [];
  return [
    ...called.map(({ node, expansion }) => ({
      node,
      text: expansionMark({ expansion }),
      colour: WARM,
      label: "expansion",
      about: `Expansion ${expansion}: large beside its sisters, which is no evidence of selection`,
    })),
    ...others.map(({ node, rank }) => ({
      node,
      text: String(rank),
      colour: MUTED,
      label: "candidate expansions, numbered by rank",
      about: `Candidate expansion ${rank}`,
    })),
  ];
}

/** @param {Store} store @param {Scene} scene */
const badgesOf = (store, scene) =>
  [...shiftBadges(store), ...expansionBadges(store), ...changeBadges(store)].filter(({ node }) => isShown(scene, node));

/** Give each badge its point, and drop those that an earlier one would cover. @param {Store} store @param {Scene} scene */
function placedBadges(store, scene) {
  /** @type {(Badge & {point: Point})[]} */
  const placed = [];
  for (const badge of badgesOf(store, scene)) {
    const [x, y] = pointOf(scene, badge.node);
    const steps = badge.stepsAside ? [0, 1, -1] : [0];
    const points = steps.map((step) => /** @type {Point} */ ([x + 2 * RADIUS * step, y]));
    const point = points.find((one) => placed.every((other) => distance(other.point, one) >= LEAST_APART));
    if (point) placed.push({ ...badge, point });
  }
  return placed;
}

/** @param {Pen} pen @param {Store} store @param {Scene} scene */
export function paintBadges(pen, store, scene) {
  for (const { point, colour, text } of placedBadges(store, scene)) {
    paintDisc(pen, point, RADIUS, colour);
    writeText(pen, text, ...point, { size: 9, colour: "#fff", align: "center", bold: true });
  }
}

/** Return one badge of each label. @param {Store} store @param {Scene} scene */
export const badgeKey = (store, scene) =>
  badgesOf(store, scene).filter(({ label }, place, all) => all.findIndex((one) => one.label === label) === place);

/** Build the badges' key for the screen. @param {Store} store @param {Scene} scene */
export const badgeCaptions = (store, scene) =>
  badgeKey(store, scene).map(({ colour, text, label }) =>
    h("span", { class: "badge-key" }, h("span", { class: "mark", style: `background:${colour}` }, text), label),
  );

/** @param {Store} store @param {Scene} scene @param {Point} at */
export const badgeAt = (store, scene, at, byFinger = false) =>
  placedBadges(store, scene)
    .filter(({ point }) => distance(point, at) <= (byFinger ? REACH.finger : REACH.mouse))
    .sort((first, second) => distance(first.point, at) - distance(second.point, at))[0];

/** Selects a clade, and compares it with its sisters if there are genes to compare. @param {Store} store @param {number} node */
export function openClade(store, node) {
  if (store.catalog.genes.haveValues) store.compareWithSisters(node);
  else store.selectClade(node);
}
