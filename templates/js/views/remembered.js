/** Has the browser remember kept selections and gene lists, for the next visit and for other tabs of the report. */

import { KINDS, merged } from "pv/core/kept.js";
import { fingerprint, keptFrom, keptToText } from "pv/core/view_state.js";

/** @import { Store } from "pv/store.js" */

/** Nothing inside a notebook, or where the reader forbids it. */
function storage() {
  try {
    return window.localStorage;
  } catch {
    return undefined;
  }
}

export const canRemember = () => Boolean(storage());

/** @param {Store} store */
const keyOf = ({ catalog }) => `phylovision ${fingerprint(catalog)} ${location.pathname}`;

/** @param {Store} store */
export function recall(store) {
  try {
    return keptFrom(JSON.parse(storage()?.getItem(keyOf(store)) ?? "{}"), store.catalog);
  } catch {
    return { saved: [], lists: [] };
  }
}

/** @param {Store} store */
export function remember(store) {
  const key = keyOf(store);
  store.watch([...KINDS], (state) => {
    try {
      if (KINDS.some((kind) => state[kind].length)) storage()?.setItem(key, keptToText(state));
      else storage()?.removeItem(key);
    } catch {
      store.say("This browser has no room to remember what you keep. Save a copy, so as not to lose it.");
    }
  });
  window.addEventListener("storage", (event) => event.key === key && store.keep(recall(store)));
  // A page that the browser had put aside has heard nothing from other tabs.
  window.addEventListener("pageshow", ({ persisted }) => persisted && store.keep(merged(recall(store), store.state)));
}
