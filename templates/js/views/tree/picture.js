/** The whole drawing of the tree, and the key to its marks. */

import { ACCENT, BRANCH, INK, MUTED } from "pv/core/colours.js";
import { drawing } from "pv/core/drawing.js";
import { layOutTree } from "pv/core/tree_layout.js";
import { CUT } from "pv/core/variables.js";
import { figureOf } from "pv/ui/figure.js";
import { badgeKey, paintBadges } from "pv/views/tree/badges.js";
import { faded, nodesToDraw, paintBranches } from "pv/views/tree/branches.js";
import { paintEditMap, paintSiteNames, paintSupport } from "pv/views/tree/edit_map.js";
import { editsLegend, shownEdits } from "pv/views/tree/edits.js";
import { isShown, paintClade, paintCut, paintScale, paintTimeAxis } from "pv/views/tree/marks.js";
import { paintFoldSizes, paintRim } from "pv/views/tree/rim.js";
import { sceneOf } from "pv/views/tree/scene.js";

/**
 * @import { Entry, Legend } from "pv/core/colouring.js"
 * @import { Pen } from "pv/core/svg_pen.js"
 * @import { Tree } from "pv/core/tree.js"
 * @import { State, Store } from "pv/store.js"
 * @import { Picture, Size } from "pv/ui/figure.js"
 * @import { Scene } from "pv/views/tree/scene.js"
 */

const CLADE_OPACITY = 0.06;

/** @param {State} state */
const showsCut = ({ colouring, root }) => colouring?.variable.id === CUT && root === 0;

/** Returns the nodes that it drew. @param {Pen} pen @param {Store} store @param {Scene} scene @param {number} height */
export function paintTree(pen, store, scene, height) {
  const [{ state }, drawn] = [store, nodesToDraw(scene)];
  paintBranches(pen, scene, drawn);
  paintRim(pen, scene);
  paintFoldSizes(pen, scene);
  if (scene.edits) {
    paintEditMap(pen, scene, scene.edits);
    paintSiteNames(pen, scene, scene.edits);
    paintSupport(pen, scene, scene.edits, drawn.nodes);
  }
  if (isShown(scene, state.clade)) paintClade(pen, scene, state.clade, CLADE_OPACITY);
  if (showsCut(state)) paintCut(pen, scene, state.cutDepth);
  paintBadges(pen, store, scene);
  if (scene.isDated && !scene.radial) paintTimeAxis(pen, scene);
  else if (!state.ultrametric) paintScale(pen, scene, height);
  return drawn.nodes;
}

/** What the colour of a fold means, if there is one. @param {Scene} scene */
function foldMeaning({ tree, layout, rings: [ring], foldSummary }) {
  if (!layout.tips.some((tip) => tree.size[tip] > 1)) return "";
  return !ring ? "clades" : ring.numeric ? `the ${foldSummary} of their cells` : "split by their cells’ shares";
}

/** Return the phrases that say what the legend beside the tree does not. @param {State} state @param {Scene} scene */
export function treeCaption({ colouring }, scene) {
  const folds = foldMeaning(scene);
  const isMixed = scene.branchShades?.includes(1);
  const branches = scene.inferred ? "Branches: states inferred by parsimony" : isMixed && "Grey branches: mixed";
  return [!colouring?.numeric && branches, folds && `Folds: ${folds}`].filter(
    (line) => typeof line === "string" && line,
  );
}

/** @param {State} state @param {Scene} scene @returns {Legend[]} */
function branchLegend({ colouring }, { branchShades, inferred }) {
  if (!branchShades || !colouring) return [];
  const ofNumbers = inferred ? "the value at their node" : "the mean of their clade";
  const ofStates = inferred ? "the states inferred by parsimony" : "the state that their clade shares";
  /** @type {Entry} */
  const grey = { colour: BRANCH, label: inferred ? "undecided" : "mixed", mark: "line" };
  const note = `Branches show ${colouring.numeric ? ofNumbers : ofStates}.`;
  const hasGrey = !colouring.numeric && branchShades.includes(1);
  return [hasGrey ? { title: "Branches", note, entries: [grey] } : { title: "", note }];
}

/** @param {Store} store @param {Scene} scene @returns {Legend[]} */
function legendsOf(store, scene) {
  const [{ state }, { rings }, folds] = [store, scene, foldMeaning(scene)];
  const hasScale = !state.ultrametric && (scene.radial || !scene.isDated);
  /** @type {[unknown, Entry][]} */
  const marks = [
    [folds, { colour: BRANCH, label: `folds: ${folds}`, mark: "wedge" }],
    [state.selection, { colour: INK, label: "selected (outer band)" }],
    [state.selection, { colour: faded(BRANCH), label: "faded, and beneath: not selected", mark: "line" }],
    [isShown(scene, state.clade), { colour: ACCENT, label: "the selected clade", mark: "circle" }],
    [showsCut(state), { colour: INK, label: "the cut", mark: "line" }],
    [hasScale, { colour: MUTED, label: `scale: ${scene.isDated ? "recorder time" : "branch length"}`, mark: "line" }],
  ];
  const entries = marks.filter(([isDrawn]) => isDrawn).map(([, entry]) => entry);
  for (const { colour, label } of badgeKey(store, scene)) entries.push({ colour, label, mark: "disc" });
  return [
    ...rings.map(({ legend }, place) => ({
      ...legend,
      title: rings.length > 1 ? `${place + 1}. ${legend.title}` : legend.title,
    })),
    ...(scene.edits ? [editsLegend(scene.edits)] : []),
    ...branchLegend(state, scene),
    ...(entries.length ? [{ title: "", entries }] : []),
  ];
}

/** @param {Store} store @param {Tree} tree @param {Size | undefined} size @param {{width: number, height: number}} [screen] */
export async function treeFigure(store, tree, size, screen = { width: 1, height: 1 }) {
  const edits = await shownEdits(store);
  const { radial, viewport } = store.state;
  const layout = layOutTree(tree, store.state);
  const sceneAt = (/** @type {number} */ width, /** @type {number} */ height) => ({
    ...sceneOf(store, tree, layout, width, height, edits),
    exact: true,
  });
  const side = Math.min(screen.width, screen.height);
  /** @type {Picture} */
  const picture = {
    // A whole circle leaves the rest of its card blank.
    shown: () =>
      radial && viewport.zoom === 1 && !viewport.x && !viewport.y ? [side, side] : [screen.width, screen.height],
    heightFor: (width) => (radial ? width : 1.25 * width),
    draw: (width, height) => drawing(width, height, (pen) => paintTree(pen, store, sceneAt(width, height), height)),
  };
  return figureOf([picture], legendsOf(store, sceneAt(1, 1)), size);
}
