/** Paints what lies beyond the leaves: rings and their numbers, and labels. */

import { INK, MUTED } from "pv/core/colours.js";
import { writeText } from "pv/ui/text.js";
import { paintRings } from "pv/views/tree/rings.js";
import { LABEL_SIZE } from "pv/views/tree/scene.js";

/**
 * @import { Pen } from "pv/core/svg_pen.js"
 * @import { Scene } from "pv/views/tree/scene.js"
 */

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
