/** Keeps the view in the browser's history and the address, so that Back, Forward and a reload find it. */

import { KINDS, merged } from "pv/core/kept.js";
import { defaultView, VIEW_PREFIX, viewFromText, viewToText } from "pv/core/view_state.js";
import { byId } from "pv/ui/dom.js";
import { withCopy } from "pv/views/remembered.js";

/**
 * @import { Kept } from "pv/core/kept.js"
 * @import { State, Store } from "pv/store.js"
 * @import { LoadedPanel } from "pv/views/panels/load.js"
 */

/** A change of one of these is a step for Back. Others amend the present step. @type {(keyof State)[]} */
const STEPS = ["page", "panel", "detail", "colour", "root", "lineage"];
// Browsers limit how often the address may change.
const QUIET_MILLISECONDS = 150;
const DAMAGED = "The view in this link is damaged or cut off, so it was not restored.";
const JOINED = "The selections and gene lists of this view were added to those that you had kept.";

/** @param {string[]} lacking */
export const lackingText = (lacking) =>
  `This is not quite the view that was asked for: this report lacks ${lacking.join(", ")}.`;

/** The view that this page wrote into the present entry of the history, if it did. @returns {string | undefined} */
const ownView = () => history.state?.view;
const savedView = () => byId("saved-view").textContent ?? "";
const linkedView = () =>
  location.hash.startsWith(VIEW_PREFIX) ? decodeURIComponent(location.hash.slice(VIEW_PREFIX.length)) : savedView();

/** Join what the present entry holds to what the reader has kept. @param {Store} store @param {Kept} theirs */
function joinedKept(store, theirs) {
  const isFromCopy = ownView() === undefined && !location.hash.startsWith(VIEW_PREFIX);
  return isFromCopy ? withCopy(store, theirs) : merged(store.state, theirs);
}

/** @param {Kept} kept */
const countKept = ({ saved, lists }) => saved.length + lists.length;

/**
 * Shows the view of the present entry: the page's own, or else the link's, or else the one saved in the page.
 * @param {Store} store @param {LoadedPanel[]} panels @param {(theirs: Kept) => Kept} [keptOf] what to keep; by default, both
 */
export function openEntry(store, panels, keptOf = (theirs) => joinedKept(store, theirs)) {
  try {
    const had = countKept(store.state);
    const { view, lacking } = viewFromText((ownView() ?? linkedView()) || "{}", store.catalog, panels, keptOf);
    store.show(view);
    const remarks = [lacking.length && lackingText(lacking), had && countKept(view) > had && JOINED].filter(Boolean);
    if (remarks.length) store.say(remarks.join(" "));
  } catch (error) {
    store.say(error instanceof RangeError ? error.message : DAMAGED);
  }
}

/** @param {"pushState" | "replaceState"} method @param {string} view */
function writeEntry(method, view) {
  // In a saved copy an empty address means the saved view, so there the default must be spelled out.
  const hash = view || savedView() ? VIEW_PREFIX + encodeURIComponent(view) : "";
  // Inside a notebook the page has no address, and the entry alone holds the view.
  const address = location.protocol === "about:" ? undefined : location.href.split("#")[0] + hash;
  try {
    history[method]({ view }, "", address);
  } catch (error) {
    console.warn(error); // too many changes, or too long an address: the report works without
  }
}

/** @param {State} last @param {State} state */
function isStep(last, state) {
  const renamedOrRemoved = KINDS.some((kind) => state[kind] !== last[kind] && state[kind].length <= last[kind].length);
  return !renamedOrRemoved && STEPS.some((key) => state[key] !== last[key]);
}

/** @param {Store} store @param {LoadedPanel[]} panels */
export function keepHistory(store, panels) {
  let [last, timer] = [store.state, 0];

  /** Brings the present entry up to date. */
  function amend() {
    const view = viewToText(last, store.catalog);
    if (view !== ownView()) writeEntry("replaceState", view);
  }

  function rest() {
    timer = 0;
    amend();
  }

  store.watch(/** @type {(keyof State)[]} */ (Object.keys(defaultView(store.catalog))), (state) => {
    const [steps, keeps] = [isStep(last, state), KINDS.some((kind) => state[kind] !== last[kind])];
    if (steps) amend();
    last = state;
    if (steps) writeEntry("pushState", viewToText(state, store.catalog));
    else if (keeps || !timer) amend();
    clearTimeout(timer);
    timer = setTimeout(rest, QUIET_MILLISECONDS);
  });
  window.addEventListener("popstate", () => {
    // Back and Forward change what is shown, and never what is kept.
    openEntry(store, panels, ownView() === undefined ? undefined : () => store.state);
    last = store.state;
    amend();
  });
}
