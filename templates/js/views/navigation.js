/** Opens the views that links lead to, and brings what the reader picks into sight. */

import { withHome } from "pv/core/view_formats.js";
import { differences, lackingPlaces } from "pv/core/view_state.js";
import { afterPaint, byId } from "pv/ui/dom.js";
import { revealRows } from "pv/ui/table.js";
import { showToast } from "pv/ui/toast.js";
import { showTissue } from "pv/views/rivals.js";
import { showVariable } from "pv/views/shared.js";
import { sayLacking } from "pv/views/sharing.js";
import { clearFilters } from "pv/views/table_view.js";
import { showTabs } from "pv/views/tabs.js";

/**
 * @import { View } from "pv/core/view_state.js"
 * @import { Store } from "pv/store.js"
 * @import { LoadedPanel } from "pv/views/panels/load.js"
 * @import { Panes } from "pv/views/panes.js"
 * @typedef {Partial<View> & {tissue?: boolean, row?: Record<string, unknown>}} Link what an `a[data-view]` holds.
 *   `row` names a table's row by some of its fields, such as `{from: "liver", to: "lung"}`, where `colour` or `clade` does not.
 */

/** These are the selections that a link made, and not the reader. @type {WeakSet<Uint8Array>} */
const linkedSelections = new WeakSet();

/** Set up the tabs, and make every `a[data-view]` in the page open its view. @param {Store} store @param {LoadedPanel[]} panels @param {Panes} panes */
export function navigation(store, panels, panes) {
  showTabs(store, panels);
  document.addEventListener("click", (event) => {
    const link = /** @type {HTMLElement} */ (event.target).closest("a[data-view]");
    if (!link) return;
    event.preventDefault();
    openLink(store, panels, panes, JSON.parse(link.getAttribute("data-view") ?? "{}"));
  });
  showWhatIsPicked(store, panes);
}

/** Show a link's view, with its panel's tables unfiltered and scrolled to its row. @param {Store} store @param {LoadedPanel[]} panels @param {Panes} panes @param {Link} link */
async function openLink(store, panels, panes, { colour, clade, tissue, row, ...asked }) {
  const view = asked.panel ? withHome({ detail: "", ...asked, panel: asked.panel }, panels) : undefined;
  const opensPanel = view && panels.some(({ id }) => id === view.panel);
  const { page, selection } = store.state;
  // One card's clade would otherwise dim the cells that the next card is about.
  if (page === "findings" && selection && linkedSelections.has(selection)) store.select(null);
  store.set({ page: "explore" });
  if (!asked.panel) store.set(differences(store.state, { ...asked, panel: store.state.panel }));
  if (opensPanel) {
    store.set(view);
    clearFilters(store, view.panel);
  }
  if (view) sayLacking(store, lackingPlaces(view, panels));
  if (colour) showVariable(store, colour);
  if (clade) {
    store.selectClade(clade);
    if (store.state.selection) linkedSelections.add(store.state.selection);
  }
  if (tissue) showTissue(store);
  if (asked.detail) panes.bring("details");
  else if (tissue) panes.bring("embedding");
  else if (clade || asked.edits) panes.bring("tree");
  else if (opensPanel) panes.bring("panel");
  else if (colour) panes.bringCells();
  if (!opensPanel) return;
  await store.settled(); // the panel and its details are then built
  byId("side").querySelector(":scope > [role=tabpanel]:not([hidden])")?.scrollTo(0, 0);
  revealRows(byId("main"), row);
}

/** Where the panel fills the screen, bring the tree or the embedding when a row is picked, and the panel again on Back. @param {Store} store @param {Panes} panes */
function showWhatIsPicked(store, panes) {
  /** This is the view in which something was last picked. @type {typeof store.state | undefined} */
  let left;
  /** @param {Event} event */
  async function follow(event) {
    const [target, before] = [/** @type {HTMLElement} */ (event.target), store.state];
    // These answer in the panel itself.
    if (!panes.isPanelAlone() || target.closest("select, .form:has(textarea), .absent")) return;
    const isRow = target.closest(".row.pickable") && !target.closest("button");
    await afterPaint();
    const { panel, colour } = store.state;
    if (!panes.isPanelAlone() || panel !== before.panel || !(isRow || colour !== before.colour)) return;
    left = before;
    panes.bringCells();
  }
  window.addEventListener("popstate", async () => {
    await afterPaint(); // the earlier view is then in the store
    if (left?.panel === store.state.panel && left.colour === store.state.colour) panes.bring("panel");
  });
  byId("side").addEventListener("click", (event) => store.track(follow(event)), true);
  byId("side").addEventListener("keydown", (event) => event.key === "Enter" && store.track(follow(event)), true);
}

/** @param {Store} store */
export function messages(store) {
  store.watch(["message"], ({ message }) => message && showToast(message.text));
}
