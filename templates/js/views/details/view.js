/** Shows the details that follow what is chosen in the panel. */

import { NONE_INSPECTED, subjectOf } from "pv/core/detail_choice.js";
import { statisticsOf } from "pv/core/heritability.js";
import { partsOf } from "pv/core/variables.js";
import { card, exportMenu } from "pv/ui/block.js";
import { afterPaint, button, fill, h, helpOn } from "pv/ui/dom.js";
import { rivalSentence } from "pv/views/rivals.js";

/**
 * @import { State, Store } from "pv/store.js"
 * @import { Widget } from "pv/ui/block.js"
 * @import { Child } from "pv/ui/dom.js"
 * @import { LoadedPanel } from "pv/views/panels/load.js"
 * @typedef {Widget & {controls?: Child[], below?: Child, filterIfLong?: () => Child}} Content
 * @typedef {object} Detail
 * @property {string} id which links and saved views hold, so it never changes
 * @property {string} title
 * @property {string} [help] a term of the glossary
 * @property {"colour" | "geneSet" | "module"} [subject] the variable that it is about
 * @property {boolean} [fromTables] it needs no values of its subject in each cell, so a cut report has it too
 * @property {(keyof State)[]} [keys] what else it is made again for
 * @property {(store: Store) => boolean} [applies]
 * @property {(store: Store, until: AbortSignal) => Content | Promise<Content>} build
 */

/** Tell whether a detail has something to show in the present view. @param {Store} store @param {Detail} detail */
export const fits = (store, { subject, fromTables, applies }) =>
  (!subject || fromTables || store.has(subjectOf(store.state, subject))) && (applies?.(store) ?? true);

/** Return the sentence on what else could explain a pathway or a program, if anything could. @param {Store} store @param {string} id */
function rivalOf(store, id) {
  // A gene's record has its rival.
  const row = partsOf(id).family === "gene" ? undefined : statisticsOf(store.catalog, id);
  return row && "rival" in row && row.rival && rivalSentence(store, row);
}

/** Return the Details pane, with a tab for each detail of the open panel. @param {Store} store @param {LoadedPanel[]} panels */
export function detailsView(store, panels) {
  const [tabs, actions] = [h("div", { class: "tabs lead", role: "tablist", "aria-label": "Details" }), h("span", {})];
  const body = h("div", { class: "stack tight", role: "tabpanel" });
  let shown = { detail: /** @type {Detail | undefined} */ (undefined), lifetime: new AbortController() };

  /** @param {Detail} detail @param {AbortSignal} lifetime */
  function mount(detail, lifetime) {
    let content = new AbortController();
    lifetime.addEventListener("abort", () => content.abort());
    store.watch(
      [
        ...(detail.subject ? [detail.subject, /** @type {const} */ ("inspected")] : []),
        ...(detail.keys ?? []),
        "lists",
        "reach",
      ],
      async (state, isStale) => {
        await afterPaint();
        if (isStale() || !fits(store, detail)) return;
        content.abort();
        content = new AbortController();
        const widget = await detail.build(store, content.signal);
        if (isStale()) return;
        const id = detail.subject && subjectOf(state, detail.subject);
        const subject = id && store.catalog.nameOf(id);
        const controls = widget.controls ?? [id && rivalOf(store, id)];
        const caption = [
          id && h("strong", { title: store.catalog.fullNameOf(id) }, subject),
          ...controls,
          widget.filterIfLong?.(),
        ].filter(Boolean);
        fill(
          body,
          caption.length > 0 && h("div", { class: "line caption-line" }, ...caption),
          widget.element,
          widget.below,
        );
        fill(
          actions,
          exportMenu(() => `${subject ?? ""} ${detail.title}`, widget),
        );
        await afterPaint();
      },
      lifetime,
    );
  }

  store.watch(["colouring"], ({ colouring, inspected }) => {
    if (inspected.id && colouring?.variable.id !== inspected.colour) store.set({ inspected: NONE_INSPECTED });
  });
  /** @type {(keyof State)[]} */
  const keys = ["page", "panel", "detail", "colouring", "inspected", "geneSet", "module", "grouping", "reach"];
  store.watch(keys, (state) => {
    // Building a detail can load side files, which the Findings page does not need.
    if (state.page !== "explore") return;
    const offered = (panels.find(({ id }) => id === state.panel) ?? panels[0]).details;
    const fitting = offered.filter((one) => fits(store, one));
    const detail = fitting.find(({ id }) => id === state.detail) ?? fitting[0];
    const hadFocus = tabs.contains(document.activeElement);
    const tabOf = (/** @type {Detail} */ one) =>
      button(one.title, () => store.set({ detail: one.id }), {
        role: "tab",
        "aria-selected": String(one === detail),
        title: one.help && helpOn(one.help),
      });
    fill(tabs, ...fitting.map(tabOf));
    if (hadFocus) /** @type {HTMLElement} */ (tabs.children[fitting.indexOf(detail)]).focus();
    if (detail === shown.detail) return;
    shown.lifetime.abort();
    shown = { detail, lifetime: new AbortController() };
    mount(detail, shown.lifetime.signal);
  });
  return card("Details", [tabs, actions], body);
}
