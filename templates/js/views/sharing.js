/** All that keeps the reader's work: the history, the browser's memory, Undo's keys, and a saved copy. */

import { viewToText } from "pv/core/view_state.js";
import { button, byId, fill } from "pv/ui/dom.js";
import { download } from "pv/ui/download.js";
import { keepHistory, lackingText, openEntry } from "pv/views/history.js";
import { recall, remember } from "pv/views/remembered.js";

/**
 * @import { Store } from "pv/store.js"
 * @import { LoadedPanel } from "pv/views/panels/load.js"
 */

const TEXT_FIELDS = "textarea, input:not([type=checkbox], [type=radio], [type=range])";

/** @param {Store} store @param {string[]} lacking */
export function sayLacking(store, lacking) {
  if (lacking.length) store.say(lackingText(lacking));
}

/** Shows the view that the page was opened with. Undo goes no further back. @param {Store} store @param {LoadedPanel[]} panels */
export function restoreView(store, panels) {
  store.set({ ...recall(store), history: [] });
  openEntry(store, panels);
}

/** @param {Store} store @param {KeyboardEvent} event */
function onUndoKey(store, event) {
  const isTyping = event.target instanceof Element && event.target.matches(TEXT_FIELDS);
  // On a keyboard of another alphabet, shortcuts go by the key's place.
  const letter = (/^[\x20-\x7e]$/.test(event.key) ? event.key : event.code.replace("Key", "")).toLowerCase();
  if (!(event.ctrlKey || event.metaKey) || event.altKey || isTyping) return;
  if (letter !== "z" && !(letter === "y" && event.ctrlKey)) return;
  event.preventDefault();
  if (letter === "y" || event.shiftKey) store.redo();
  else store.undo();
}

/** @param {Store} store @param {LoadedPanel[]} panels @param {HTMLElement} pristine the page as it was before anything was drawn */
export function sharing(store, panels, pristine) {
  function saveCopy() {
    const view = viewToText(store.state, store.catalog).replaceAll("<", "\\u003c");
    /** @type {HTMLElement} */ (pristine.querySelector("#saved-view")).textContent = view;
    download(`${document.title} copy`, "html", `<!doctype html>\n${pristine.outerHTML}`, "text/html");
  }

  keepHistory(store, panels);
  remember(store);
  window.addEventListener("keydown", (event) => onUndoKey(store, event));
  fill(
    byId("sharing"),
    button("Save a copy", saveCopy, { title: "Download this report with the present view and selections inside" }),
  );
}
