/** Keeps the view in the address, and saves it in a copy of the report. */

import { defaultView, VIEW_PREFIX, viewFromText, viewToText } from "pv/core/view_state.js";
import { button, byId, fill } from "pv/ui/dom.js";
import { download } from "pv/ui/download.js";

/**
 * @import { State, Store } from "pv/store.js"
 * @import { Tab } from "pv/views/panels/load.js"
 */

// Browsers limit how often the address may change.
const QUIET_MILLISECONDS = 150;

/** @param {Store} store @param {string[]} lacking */
export function sayLacking(store, lacking) {
  if (lacking.length)
    store.say(`This is not quite the view that was asked for: this report lacks ${lacking.join(", ")}.`);
}

/** The view in the address, or else the one saved in the page. @param {Store} store @param {Tab[]} panels */
export function restoreView(store, panels, hash = location.hash) {
  try {
    const text = hash.startsWith(VIEW_PREFIX)
      ? decodeURIComponent(hash.slice(VIEW_PREFIX.length))
      : byId("saved-view").textContent;
    const { view, lacking } = viewFromText(text || "{}", store.catalog, panels);
    store.set(view);
    sayLacking(store, lacking);
  } catch (error) {
    store.say(
      error instanceof RangeError
        ? error.message
        : "The view in this link is damaged or cut off, so it was not restored.",
    );
  }
}

/** @param {Store} store @param {Tab[]} panels @param {HTMLElement} pristine the page as it was before anything was drawn */
export function sharing(store, panels, pristine) {
  const keys = /** @type {(keyof State)[]} */ (Object.keys(defaultView(store.catalog)));
  const viewText = () => viewToText(store.state, store.catalog);
  let timer = 0;

  function writeAddress() {
    if (location.protocol === "about:") return; // inside a notebook, where the page has no address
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
  // From the event, since the timer above may have written over the address meanwhile.
  window.addEventListener("hashchange", ({ newURL }) => restoreView(store, panels, new URL(newURL).hash));
  fill(
    byId("sharing"),
    button("Save a copy", saveCopy, { title: "Download this report with the present view and selections inside" }),
  );
}
