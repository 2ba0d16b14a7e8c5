/** The tabs of Explore, the sections within the open one, and the panel that they lead to. */

import { button, byId, fill, h } from "pv/ui/dom.js";
import { lackNotice } from "pv/views/lacking.js";

/**
 * @import { Store } from "pv/store.js"
 * @import { LoadedPanel } from "pv/views/panels/load.js"
 */

/** Return the title of a panel's tab. @param {LoadedPanel} panel */
const tabOf = ({ tab, title }) => tab ?? title;

/** Fill the row of tabs, and keep the view's panel on show under the sections of its tab. @param {Store} store @param {LoadedPanel[]} panels */
export function showTabs(store, panels) {
  const side = byId("side");
  /** @param {string} title @param {() => LoadedPanel} panelOf */
  const opener = (title, panelOf) =>
    button(title, () => store.set({ panel: panelOf().id, detail: "" }), { role: "tab", "aria-controls": "side" });
  /** A tab leads back to the section that was last open in it. @type {Map<string, LoadedPanel>} */
  const lastOpen = new Map();
  const leaders = panels.filter((panel) => panel === panels.find((other) => tabOf(other) === tabOf(panel)));
  const tabs = leaders.map((first) => opener(tabOf(first), () => lastOpen.get(tabOf(first)) ?? first));
  const sections = panels.map((panel) => opener(panel.title, () => panel));
  const sectionBar = h("div", { id: "sections", role: "tablist", "aria-label": "Sections" }, ...sections);
  /** A panel is built when first opened, and then keeps its scrolling and filters. @type {Map<LoadedPanel, HTMLElement>} */
  const built = new Map();
  fill(byId("tabs"), ...tabs);
  // The static panels stay in the page, since every line of help is read from Methods.
  side.append(h("div", { hidden: true }, ...side.children), sectionBar);

  /** @param {LoadedPanel} open */
  function markOpen(open) {
    for (const [place, tab] of tabs.entries())
      tab.setAttribute("aria-selected", String(tabOf(leaders[place]) === tabOf(open)));
    for (const [place, section] of sections.entries()) {
      section.setAttribute("aria-selected", String(panels[place] === open));
      section.hidden = tabOf(panels[place]) !== tabOf(open);
    }
    sectionBar.hidden = sections.filter((section) => !section.hidden).length < 2;
  }

  store.watch(["panel", "page"], async (state) => {
    // Building a panel can load side files, which the Findings page does not need.
    if (state.page !== "explore") return;
    const panel = panels.find(({ id }) => id === state.panel) ?? panels[0];
    const isNew = !built.has(panel);
    const element =
      built.get(panel) ?? side.appendChild(h("div", { class: "stack", role: "tabpanel", "aria-label": panel.title }));
    built.set(panel, element);
    lastOpen.set(tabOf(panel), panel);
    markOpen(panel);
    for (const [other, its] of built) its.hidden = other !== panel;
    if (isNew) fill(element, await lackNotice(store, panel), ...(await panel.build(store)));
  });
}
