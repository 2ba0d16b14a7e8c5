/** Keeps the view in the address, and saves it in a copy of the report. */

import { defaultView, VIEW_PREFIX, viewFromText, viewToText } from "pv/core/view_state.js";
import { button, byId, fill } from "pv/ui/dom.js";
import { download } from "pv/ui/download.js";

/** @import { State, Store } from "pv/store.js" */

// Browsers limit how often the address may change.
const QUIET_MILLISECONDS = 150;

/** The view in the address, or else the one saved in the page. @param {Store} store */
export function restoreView(store) {
  try {
    const text = location.hash.startsWith(VIEW_PREFIX)
      ? decodeURIComponent(location.hash.slice(VIEW_PREFIX.length))
      : byId("saved-view").textContent;
    store.set(text ? viewFromText(text, store.catalog) : defaultView(store.catalog));
  } catch (error) {
    store.say(
      error instanceof RangeError
        ? error.message
        : "The view in this link is damaged or cut off, so it was not restored.",
    );
  }
}

/** @param {Store} store @param {HTMLElement} pristine the page as it was before anything was drawn */
export function sharing(store, pristine) {
  const keys = /** @type {(keyof State)[]} */ (Object.keys(defaultView(store.catalog)));
  const viewText = () => viewToText(store.state, store.catalog);
  let timer = 0;

  function writeAddress() {
    const text = viewText();
    // In a saved copy an empty address means the saved view, so there the default must be spelled out.
    const hash = text || byId("saved-view").textContent ? VIEW_PREFIX + encodeURIComponent(text) : "";
    if (hash !== location.hash) history.replaceState(null, "", location.href.split("#")[0] + hash);
  }

  function saveCopy() {
    /** @type {HTMLElement} */ (pristine.querySelector("#saved-view")).textContent = viewText().replaceAll(
      "<",
      "\\u003c",
    );
    download(`${document.title} copy`, "html", `<!doctype html>\n${pristine.outerHTML}`, "text/html");
  }

  store.watch(keys, () => {
    clearTimeout(timer);
    timer = setTimeout(writeAddress, QUIET_MILLISECONDS);
  });
  window.addEventListener("hashchange", () => restoreView(store));
  fill(
    byId("sharing"),
    button("Save a copy", saveCopy, { title: "Download this report with the present view and selections inside" }),
  );
}
