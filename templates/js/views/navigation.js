/** The tabs, the panel that they open, and the links in the summary and elsewhere. */

import { lackingPlaces } from "pv/core/view_state.js";
import { afterPaint, button, byId, fill, h } from "pv/ui/dom.js";
import { showToast } from "pv/ui/toast.js";
import { lackNotice } from "pv/views/lacking.js";
import { showTissue } from "pv/views/rivals.js";
import { sayLacking } from "pv/views/sharing.js";

/**
 * @import { Store } from "pv/store.js"
 * @import { Tab } from "pv/views/panels/load.js"
 * @import { Panes } from "pv/views/panes.js"
 */

/** @param {Store} store @param {Tab[]} panels @param {Panes} panes */
export function navigation(store, panels, panes) {
  const side = byId("side");
  const tabs = panels.map(({ id, title }) =>
    button(title, () => store.set({ panel: id, detail: "" }), { role: "tab", "aria-controls": "side" }),
  );
  /** A panel is built when first opened, and then keeps its scrolling and filters. @type {Map<Tab, HTMLElement>} */
  const built = new Map();
  fill(byId("tabs"), ...tabs);
  // The static panels stay in the page, since every line of help is read from About.
  side.append(h("div", { hidden: true }, ...side.children));
  store.watch(["panel"], async (state) => {
    const panel = panels.find(({ id }) => id === state.panel) ?? panels[0];
    const isNew = !built.has(panel);
    const element =
      built.get(panel) ?? side.appendChild(h("div", { class: "stack", role: "tabpanel", "aria-label": panel.title }));
    built.set(panel, element);
    for (const [place, tab] of tabs.entries()) tab.setAttribute("aria-selected", String(panels[place] === panel));
    for (const [other, its] of built) its.hidden = other !== panel;
    if (isNew) fill(element, await lackNotice(store, panel), ...(await panel.build(store)));
    // A short summary leaves room for its notes.
    if (isNew && 2 * (element.querySelector("#summary")?.clientHeight ?? Infinity) < side.clientHeight)
      element.querySelector("#summary details")?.setAttribute("open", "");
  });
  byId("main").addEventListener("click", (event) => {
    const link = /** @type {HTMLElement} */ (event.target).closest("a[data-view]");
    if (!link) return;
    event.preventDefault();
    const { colour, clade, tissue, ...view } = JSON.parse(link.getAttribute("data-view") ?? "{}");
    const lacking = view.panel ? lackingPlaces(view, panels) : [];
    if (panels.some(({ id }) => id === view.panel)) store.set({ detail: "", ...view });
    sayLacking(store, lacking);
    if (colour) store.colourBy(colour);
    if (clade) store.selectClade(clade);
    if (tissue) showTissue(store);
    if (view.detail) panes.bring("details");
    else if (tissue) panes.bring("embedding");
    else if (clade || view.edits) panes.bring("tree");
    else if (colour) panes.bringCells();
  });
  showWhatIsPicked(store, panes);
}

/** Where the panel fills the screen, what is picked in it would be drawn out of sight. @param {Store} store @param {Panes} panes */
function showWhatIsPicked(store, panes) {
  /** The view in which something was last picked. @type {typeof store.state | undefined} */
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
