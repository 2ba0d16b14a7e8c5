/** The tree. */

import { ACCENT } from "pv/core/colours.js";
import { counted, number, percent } from "pv/core/format.js";
import { remedy } from "pv/core/lacking.js";
import { Lacking } from "pv/core/payload.js";
import { mean, mode } from "pv/core/stats.js";
import { layOutTree } from "pv/core/tree_layout.js";
import { approximately } from "pv/core/variables.js";
import { card, exportMenu } from "pv/ui/block.js";
import { fill, h } from "pv/ui/dom.js";
import { onResize, Surface } from "pv/ui/surface.js";
import { showTooltip } from "pv/ui/tooltip.js";
import { describeCell, wholeNewick } from "pv/views/shared.js";
import { badgeAt, badgeCaptions, openClade } from "pv/views/tree/badges.js";
import { cladeBar, treeControls, treeZoom } from "pv/views/tree/controls.js";
import { readingAt } from "pv/views/tree/edit_map.js";
import { describeReading, describeSupport, editRows, editsKey, shownEdits } from "pv/views/tree/edits.js";
import { listenToPointer, onTreeKey } from "pv/views/tree/gestures.js";
import { cellsInside, nodeAt } from "pv/views/tree/hits.js";
import { paintClade, pointOf } from "pv/views/tree/marks.js";
import { paintTree, treeCaption, treeFigure } from "pv/views/tree/picture.js";
import { sceneOf } from "pv/views/tree/scene.js";
import { zoomedToLeaves } from "pv/views/tree/zooming.js";

/**
 * @import { Point } from "pv/core/geometry.js"
 * @import { Pen } from "pv/core/svg_pen.js"
 * @import { Tree } from "pv/core/tree.js"
 * @import { State, Store } from "pv/store.js"
 * @import { Edits } from "pv/views/tree/edits.js"
 */

/** @type {(keyof State)[]} */
const LAYOUT_KEYS = ["root", "ultrametric", "folded", "foldDepth"];
/** @type {(keyof State)[]} */
const PAINT_KEYS = [
  "radial",
  "viewport",
  "colouring",
  "pinned",
  "selection",
  "clade",
  "branches",
  "foldSummary",
  "panel",
  "lineage",
];
/** The height in pixels that a cell needs for its name to be read. */
const NAME_ROW = 13;
const KEYS_HELP = "Lineage tree. Arrow keys walk its clades, plus and minus zoom, and Shift with an arrow pans.";

/** @param {Store} store @param {Tree} tree */
export function treeView(store, tree) {
  const [base, overlay] = [new Surface(), new Surface()];
  const attributes = { class: "sized tree", tabindex: 0, role: "application", "aria-label": KEYS_HELP };
  const stage = h(
    "div",
    { ...attributes, onkeydown: (/** @type {KeyboardEvent} */ event) => onTreeKey(store, tree, event, zoom) },
    base.element,
    overlay.element,
  );
  const caption = h("p", { class: "tree-caption" });
  const key = editsKey();
  let edits = /** @type {Edits | null} */ (null);
  let layout = layOutTree(tree, store.state);
  let [scene, nodes, hovered] = [sceneOf(store, tree, layout, 1, 1, edits), /** @type {number[]} */ ([]), -1];

  function redraw() {
    scene = sceneOf(store, tree, layout, base.width, base.height, edits);
    nodes = paintTree(base.fresh(), store, scene, base.height);
    overlay.fresh();
    const phrases = treeCaption(store.state, scene).map((phrase) => h("span", {}, phrase));
    fill(caption, ...badgeCaptions(store, scene), ...phrases);
  }

  /** @param {number} node @param {Point} at */
  function describe(node, at) {
    const reading = edits && readingAt(scene, edits, at);
    if (edits && reading)
      return [...describeCell(store, reading.cell), describeReading(edits, reading.site, reading.cell)];
    const lines = describeNode(store, tree, node);
    return edits ? [...lines, ...describeSupport(edits, tree, node)] : lines;
  }

  /** @param {Point | null} at @param {PointerEvent} event */
  function hover(at, event) {
    const badge = at && badgeAt(store, scene, at);
    const node = badge?.node ?? (at ? nodeAt(scene, nodes, at) : -1);
    showTooltip(event, at && node >= 0 ? describe(node, at).concat(badge?.about ?? []) : undefined);
    if (node === hovered) return;
    hovered = node;
    const pen = overlay.fresh();
    if (node >= 0) paintClade(pen, scene, node, 0.14);
    store.set({ preview: node < 0 ? null : tree.clade(node) });
  }

  listenToPointer(store, overlay, {
    projection: () => scene.projection,
    hover,
    click(at, selectMode, byFinger) {
      const badge = badgeAt(store, scene, at, byFinger);
      const node = badge?.node ?? nodeAt(scene, nodes, at, byFinger);
      if (badge?.compares && selectMode === "replace") openClade(store, node);
      else if (node >= 0) store.selectClade(node, selectMode);
      else store.select(null, selectMode);
    },
    drawLasso: (outline) => paintOutline(overlay.fresh(), outline),
    endLasso(outline, selectMode) {
      overlay.fresh();
      store.select(cellsInside(scene, outline), selectMode);
    },
  });
  store.watch(LAYOUT_KEYS, (state) => {
    layout = layOutTree(tree, state);
  });
  store.watch([...LAYOUT_KEYS, ...PAINT_KEYS], redraw);
  store.watch(["treeTool"], ({ treeTool }) => stage.classList.toggle("lasso", treeTool === "lasso"));
  store.watch(["radial"], ({ radial }) => stage.classList.toggle("rectangular", !radial));
  onResize(stage, redraw);

  /** It offers the edits as CSV while they are shown. @param {Edits | null} shown */
  function exportMenuFor(shown) {
    const svg = () => treeFigure(store, tree, undefined, base);
    const csv = shown ? () => editRows(shown, store.payload.cells, tree.clade(store.state.root)) : undefined;
    return /** @type {HTMLElement} */ (
      exportMenu(() => (shown ? "edits" : "tree"), { svg, csv, newick: wholeNewick(store) })
    );
  }

  let exporter = exportMenuFor(edits);
  store.watch(["edits"], async (_, isStale) => {
    const loaded = await shownEdits(store).catch((error) => {
      if (!(error instanceof Lacking)) throw error;
      store.set({ edits: false });
      store.say(`The edits were left out to keep the file small. ${remedy(store.payload)}`);
      return null;
    });
    if (isStale() || loaded === edits) return;
    const before = exporter;
    [edits, exporter, key.hidden] = [loaded, exportMenuFor(loaded), !loaded];
    before.replaceWith(exporter);
    redraw();
  });

  /** @param {number} factor */
  function zoom(factor) {
    store.set({ viewport: zoomedToLeaves(store.state, scene, base, factor) });
  }

  stage.append(treeZoom(store, zoom));
  const element = card(
    "Tree",
    [...treeControls(store, () => base.height / NAME_ROW), exporter],
    stage,
    caption,
    key,
    cladeBar(store, tree, (nCells) => NAME_ROW * nCells <= base.height),
  );
  return { element, nodeOnPage: (/** @type {number} */ node) => base.onPage(pointOf(scene, node)) };
}

/** @param {Pen} pen @param {Point[]} outline */
function paintOutline(pen, outline) {
  pen.strokeStyle = ACCENT;
  pen.beginPath();
  for (const point of outline) pen.lineTo(...point);
  pen.closePath();
  pen.stroke();
}

/** @param {Store} store @param {Tree} tree @param {number} node */
function describeNode(store, tree, node) {
  if (tree.size[node] === 1) return describeCell(store, tree.firstLeaf[node]);
  const lines = [`Clade of ${counted(tree.leafCount[node], "cell")}`];
  const variable = store.state.colouring?.variable;
  if (!variable) return lines;
  const values = variable.values.subarray(...tree.clade(node));
  if (variable.kind === "numeric")
    return [...lines, `${variable.name}: mean ${approximately(variable)}${number(mean(values))}`];
  const [commonest, inferred] = [mode(values), variable.nodeValues?.[node]];
  const share = values.filter((code) => code === commonest).length / values.length;
  if (commonest >= 0) lines.push(`${variable.name}: ${percent(share)} ${variable.levels[commonest]}`);
  return inferred === undefined
    ? lines
    : [...lines, `Its ancestor, by parsimony: ${variable.levels[inferred] ?? "undecided"}`];
}
