/** The tree's toolbar, and the bar of what can be done with a selected clade. */

import { percent } from "pv/core/format.js";
import { CUT } from "pv/core/variables.js";
import { isBarcoded } from "pv/core/view_state.js";
import { button, choicesOf, dropdown, field, fill, h, iconButton, menu, segmented } from "pv/ui/dom.js";
import { download } from "pv/ui/download.js";
import { zoomButtons } from "pv/ui/zoom.js";
import { hasEdits } from "pv/views/tree/edits.js";
import { finder } from "pv/views/tree/finder.js";

/**
 * @import { Tree } from "pv/core/tree.js"
 * @import { State, Store } from "pv/store.js"
 */

const WHOLE = { zoom: 1, x: 0, y: 0 };
const HINT = matchMedia("(pointer: coarse)").matches
  ? "Each tip is a cell. Tap a branch to select; pinch to zoom."
  : "Each tip is a cell. Click a branch to select; scroll to zoom.";
const BRANCH_COLOURS = { inferred: "Inferred ancestors, or the clade", clade: "The clade's cells", grey: "Grey" };

/** @param {Store} store @param {() => number} countRows how many names fit in the pane */
export function treeControls(store, countRows) {
  const shape = segmented("Shape", choicesOf({ radial: "Radial", rectangular: "Rectangular" }), (value) =>
    store.set({ radial: value === "radial", viewport: WHOLE }),
  );
  const tool = button("Lasso", () => store.set({ treeTool: store.state.treeTool === "lasso" ? "pan" : "lasso" }), {
    title: "Dragging draws a lasso, and does not pan",
  });
  store.watch(["radial", "treeTool"], ({ radial, treeTool }) => {
    shape.show(radial ? "radial" : "rectangular");
    tool.setAttribute("aria-pressed", String(treeTool === "lasso"));
  });
  return [
    h("span", { class: "lead" }, shape.element),
    tool,
    hasEdits(store.payload) && editsToggle(store),
    menu("More", "Tree options", ...options(store), finder(store, countRows)),
  ];
}

/** @param {Store} store */
function editsToggle(store) {
  const title = "Show the recorder's edits, and the branches that they support";
  const toggle = button("Edits", () => store.set({ edits: !store.state.edits }), { title });
  store.watch(["edits"], ({ edits }) => toggle.setAttribute("aria-pressed", String(edits)));
  return toggle;
}

/** @param {Store} store @param {(factor: number) => unknown} zoom */
export function treeZoom(store, zoom) {
  const reset = iconButton("⟲", "Reset the zoom and the folds", () =>
    store.set({ viewport: WHOLE, root: 0, folded: [], foldDepth: 1 }),
  );
  return zoomButtons("the tree", zoom, reset);
}

/** @param {Store} store @param {string} label @param {"cutDepth" | "foldDepth"} key @param {Partial<State>} also @param {AbortSignal} [until] */
function depthSlider(store, label, key, also, until) {
  let isDragged = false;
  function oninput() {
    store[isDragged ? "amend" : "set"]({ [key]: input.valueAsNumber, ...also });
    isDragged = true;
  }
  /** @type {HTMLInputElement} */
  const input = h("input", { type: "range", min: 0.02, max: 1, step: 0.01, "aria-label": label, oninput });
  for (const type of ["change", "pointerdown", "keydown"])
    input.addEventListener(type, () => {
      isDragged = false;
    });
  const value = h("small", {});
  store.watch(
    [key],
    (state) => {
      input.valueAsNumber = state[key];
      value.textContent = percent(state[key]);
    },
    until,
  );
  return h("span", { class: "line slider" }, input, value);
}

/** @param {Store} store @param {AbortSignal} [until] */
export const cutSlider = (store, until) =>
  depthSlider(store, "Cut into clades at a depth", "cutDepth", { colour: CUT }, until);

/** @param {Store} store */
function options(store) {
  const names = store.payload.fact("tree_is_built")
    ? { true: "Recorder time", ultrametric: "Steps" }
    : { true: "True", ultrametric: "Ultrametric" };
  const lengths = segmented("Branch lengths", choicesOf(names), (value) =>
    store.set({ ultrametric: value === "ultrametric" }),
  );
  const branches = dropdown("Branch colour", (value) => store.set({ branches: value }));
  const summary = dropdown("Colour of a folded clade", (foldSummary) => store.set({ foldSummary }));
  const fold = depthSlider(store, "Fold beyond a depth", "foldDepth", {});
  store.watch(["ultrametric", "branches", "foldSummary"], (state) => {
    lengths.show(state.ultrametric ? "ultrametric" : "true");
    branches.show(choicesOf(BRANCH_COLOURS), state.branches);
    summary.show(
      ["mean", "geometric mean", "median", "mode"].map((value) => ({ value, label: value })),
      state.foldSummary,
    );
  });
  return [
    h("div", { class: "field" }, h("span", {}, "Branch lengths"), lengths.element),
    field("Branch colour", branches.element),
    field("Fold to a depth", fold),
    field("Colour of folds", summary.element),
    field("Cut into clades", cutSlider(store)),
  ];
}

/** @param {Store} store @param {Tree} tree @param {(nCells: number) => boolean} fitAsRows whether so many names do */
export function cladeBar(store, tree, fitAsRows) {
  const bar = h("div", { class: "clade-bar" });
  let wasRadial = false;

  /** Around a circle, the names of a few cells would leave their branches no room. @param {number} clade */
  function zoomIn(clade) {
    const turns = store.state.radial && fitAsRows(tree.leafCount[clade]);
    wasRadial ||= turns;
    store.set({ root: clade, viewport: WHOLE, radial: store.state.radial && !turns });
  }

  function showWhole() {
    store.set({ root: 0, viewport: WHOLE, radial: store.state.radial || wasRadial });
    wasRadial = false;
  }

  store.watch(["clade", "root", "folded"], ({ clade, root, folded }) => {
    const [isClade, isFolded] = [clade >= 0 && tree.size[clade] > 1, folded.includes(clade)];
    const newick = () =>
      download(`${document.title} clade`, "nwk", tree.newick(clade, store.payload.cells), "text/plain");
    const actions = [
      root !== 0 && button("Whole tree", showWhole),
      isClade && clade !== root && button("Zoom in", () => zoomIn(clade)),
      isClade &&
        clade !== root &&
        button(isFolded ? "Unfold" : "Fold", () =>
          store.set({ folded: isFolded ? folded.filter((node) => node !== clade) : [...folded, clade] }),
        ),
      isClade &&
        clade > 0 &&
        !isBarcoded(store.catalog) &&
        store.catalog.genes.haveValues &&
        button("Compare with sisters", () => store.compareWithSisters(clade), { "aria-controls": "side" }),
      isClade && button("Newick", newick, { title: "Download this clade" }),
    ];
    fill(bar, ...(actions.some(Boolean) ? actions : [h("p", { class: "remark" }, HINT)]));
  });
  return bar;
}
