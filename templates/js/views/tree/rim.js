/** Paints what lies beyond the leaves: rings and their numbers, labels, and the sizes of folds. */

import { INK, MUTED } from "pv/core/colours.js";
import { counted } from "pv/core/format.js";
import { fillBox, textWidth, writeText } from "pv/ui/text.js";
import { paintRings } from "pv/views/tree/rings.js";
import { LABEL_SIZE } from "pv/views/tree/scene.js";

/**
 * @import { Pen } from "pv/core/svg_pen.js"
 * @import { Scene } from "pv/views/tree/scene.js"
 */

const FOLD_SIZE = 9;

/** @param {Pen} pen @param {Scene} scene */
export function paintRim(pen, scene) {
  const { rings, projection, ringAt } = scene;
  paintRings(pen, scene);
  for (const place of rings.length > 1 ? rings.keys() : []) {
    const before = 8 / projection.span(ringAt(place));
    const style = { size: 9, colour: MUTED, align: /** @type {const} */ ("center") };
    writeText(pen, String(place + 1), ...projection.point(-before, ringAt(place)), style);
  }
  if (scene.labelWidth) for (const tip of scene.tipsInSight) paintLabel(pen, scene, tip);
}

/** Write on each fold its number of cells, where it has room and has no label that says so. @param {Pen} pen @param {Scene} scene */
export function paintFoldSizes(pen, { tree, layout, projection, labelWidth, tipsInSight }) {
  for (const tip of labelWidth ? [] : tipsInSight) {
    if (tree.size[tip] === 1) continue;
    const [size, length] = [tree.leafCount[tip], projection.extent * (layout.reach[tip] - layout.depth[tip])];
    const isLong = length > 2 * textWidth(counted(size, "cell"), FOLD_SIZE);
    const text = isLong ? counted(size, "cell") : size.toLocaleString("en-US");
    const width = textWidth(text, FOLD_SIZE) + 4;
    const out = Math.max(projection.extent * layout.reach[tip] - width / 2 - 2, width / 2);
    if ((layout.end[tip] - layout.start[tip]) * projection.span(out) < FOLD_SIZE + 1) continue;
    const angle = projection.angle(layout.along[tip]);
    pen.save();
    pen.translate(...projection.point(layout.along[tip], out));
    pen.rotate(Math.cos(angle) < 0 ? angle + Math.PI : angle);
    pen.globalAlpha = 0.85;
    fillBox(pen, "#fff", -width / 2, -(FOLD_SIZE + 1) / 2, width, FOLD_SIZE + 1);
    pen.globalAlpha = 1;
    writeText(pen, text, 0, 0, { size: FOLD_SIZE, align: "center" });
    pen.restore();
  }
}

/** @param {Pen} pen @param {Scene} scene @param {number} tip */
function paintLabel(pen, { layout, projection, labelOf, edge, selectedBelow }, tip) {
  const angle = projection.angle(layout.along[tip]);
  const flipped = Math.cos(angle) < 0;
  writeText(pen, labelOf(tip), ...projection.point(layout.along[tip], edge + 3), {
    size: LABEL_SIZE,
    colour: !selectedBelow || selectedBelow[tip] ? INK : "#9aa2ad",
    align: flipped ? "right" : "left",
    angle: flipped ? angle + Math.PI : angle,
  });
}
