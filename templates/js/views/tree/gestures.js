/** The tree's mouse, fingers and keyboard. */

import { zoomed } from "pv/core/projection.js";
import { closesMenu, isDrag } from "pv/ui/clicks.js";
import { modeOf } from "pv/ui/dom.js";
import { listenToPinch, ZOOM_STEP } from "pv/ui/zoom.js";

/**
 * @import { Point } from "pv/core/geometry.js"
 * @import { SelectMode } from "pv/core/masks.js"
 * @import { Projection } from "pv/core/projection.js"
 * @import { Tree } from "pv/core/tree.js"
 * @import { Store } from "pv/store.js"
 * @import { Surface } from "pv/ui/surface.js"
 * @typedef {object} TreeHandlers
 * @property {() => Projection} projection
 * @property {(at: Point | null, event: PointerEvent) => unknown} hover
 * @property {(at: Point, mode: SelectMode, byFinger: boolean) => unknown} click
 * @property {(outline: Point[]) => unknown} drawLasso
 * @property {(outline: Point[], mode: SelectMode) => unknown} endLasso
 */

/** @param {Store} store @param {Surface} surface @param {TreeHandlers} handlers */
export function listenToPointer(store, surface, handlers) {
  const { element } = surface;
  /** @type {{down: PointerEvent, path: Point[], viewport: typeof store.state.viewport, moved: boolean, isClick: boolean} | null} */
  let drag = null;
  const inUnits = (/** @type {Point} */ point) => handlers.projection().inUnits(point);
  const isPinch = listenToPinch(element, ({ factor, from, to }) => {
    const [start, end] = [inUnits(from), inUnits(to)];
    const { zoom, x, y } = zoomed(store.state.viewport, factor, start);
    store.set({ viewport: zoom > 1 ? { zoom, x: x + end[0] - start[0], y: y + end[1] - start[1] } : { zoom, x, y } });
  });
  element.addEventListener("pointerdown", (down) => {
    if (down.button !== 0) return;
    const { viewport } = store.state;
    drag = isPinch() ? null : { down, path: [surface.pointOf(down)], viewport, moved: false, isClick: !closesMenu() };
    element.setPointerCapture(down.pointerId);
  });
  element.addEventListener("pointermove", (event) => {
    const at = surface.pointOf(event);
    if (!drag) return event.pointerType === "touch" || handlers.hover(at, event);
    const [dx, dy] = [at[0] - drag.path[0][0], at[1] - drag.path[0][1]];
    drag.path.push(at);
    drag.moved ||= isDrag(drag.down, event);
    if (!drag.moved) return;
    handlers.hover(null, event);
    if (store.state.treeTool === "lasso") return handlers.drawLasso(drag.path);
    const [{ zoom, x, y }, { unit }] = [drag.viewport, handlers.projection()];
    store.set({ viewport: { zoom, x: x + dx / unit, y: y + dy / unit } });
  });
  element.addEventListener("pointerup", (event) => {
    if (drag?.isClick && !drag.moved) handlers.click(drag.path[0], modeOf(event), event.pointerType === "touch");
    else if (drag?.moved && store.state.treeTool === "lasso") handlers.endLasso(drag.path, modeOf(event));
    drag = null;
  });
  element.addEventListener("pointercancel", () => {
    drag = null;
  });
  element.addEventListener("pointerleave", (event) => handlers.hover(null, event));
  const onWheel = (/** @type {WheelEvent} */ event) => {
    event.preventDefault();
    const [{ invert, point, extent, unit }, at] = [handlers.projection(), surface.pointOf(event)];
    const { along, out } = invert(...at);
    // Near the rim it is the leaves that should stay in sight.
    const about = out > extent - 0.15 * unit ? point(along, extent) : at;
    const factor = Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : 0.002));
    store.set({ viewport: zoomed(store.state.viewport, factor, inUnits(about)) });
  };
  element.addEventListener("wheel", onWheel, { passive: false });
}

/** Arrows walk the clades, + and - zoom, and Shift with an arrow pans. @param {Store} store @param {Tree} tree @param {KeyboardEvent} event @param {(factor: number) => unknown} zoom */
export function onTreeKey(store, tree, event, zoom) {
  const { viewport, root, clade } = store.state;
  const factor = new Map(Object.entries({ "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP })).get(event.key);
  const arrow = new Map(
    Object.entries({ ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }),
  ).get(event.key);
  if (event.ctrlKey || event.metaKey || !(factor || arrow)) return;
  event.preventDefault();
  if (factor) zoom(factor);
  else if (arrow && event.shiftKey)
    store.set({ viewport: { ...viewport, x: viewport.x - arrow[0] / 10, y: viewport.y - arrow[1] / 10 } });
  else if (arrow) store.selectClade(step(tree, root, Math.max(clade, root), arrow));
}

/** @param {Tree} tree @param {number} root @param {number} node @param {number[]} arrow */
function step(tree, root, node, [outward, sideways]) {
  if (outward > 0) return tree.children(node).at(-1) ?? node;
  if (node === root) return node;
  const sisters = tree.children(tree.parent[node]);
  return outward < 0
    ? tree.parent[node]
    : sisters[(sisters.indexOf(node) + sideways + sisters.length) % sisters.length];
}
