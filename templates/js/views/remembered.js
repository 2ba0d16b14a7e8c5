/** Has the browser remember kept selections and gene lists, for the next visit and for other tabs of the report. */

import { KINDS, merged } from "pv/core/kept.js";
import { fingerprint, hashOf, keptFrom, keptToText } from "pv/core/view_state.js";

/**
 * @import { Kept } from "pv/core/kept.js"
 * @import { Store } from "pv/store.js"
 */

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
const copyKeyOf = (store) => `${keyOf(store)} copy`;

/**
 * Add what a saved copy holds to what is remembered, but only the first time that it is opened. After that the reader
 * may have renamed or removed those things, and the file does not know it.
 * @param {Store} store @param {Kept} inCopy @returns {Kept}
 */
export function withCopy(store, inCopy) {
  const [key, mark] = [copyKeyOf(store), hashOf([keptToText(inCopy)])];
  if (KINDS.every((kind) => !inCopy[kind].length) || storage()?.getItem(key) === mark) return store.state;
  try {
    storage()?.setItem(key, mark);
  } catch {
    // The browser has no room, which `remember` tells the reader.
  }
  return merged(store.state, inCopy);
}

/** @param {Store} store */
export function remember(store) {
  const key = keyOf(store);
  store.watch([...KINDS], (state) => {
    try {
      if (KINDS.some((kind) => state[kind].length)) storage()?.setItem(key, keptToText(state));
      else storage()?.removeItem(key);
    } catch {
      storage()?.removeItem(copyKeyOf(store)); // so that a saved copy brings its own again
      store.say("This browser has no room to remember what you keep. Save a copy, so as not to lose it.");
    }
  });
  window.addEventListener("storage", (event) => event.key === key && store.adopt(recall(store)));
  // A page that the browser had put aside has heard nothing from other tabs.
  window.addEventListener("pageshow", ({ persisted }) => persisted && store.adopt(merged(recall(store), store.state)));
}
