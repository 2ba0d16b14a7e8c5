/** The one legend, beside the views: what colours them, what is pinned, and what is selected. */

import { counted, percent } from "pv/core/format.js";
import { countOf } from "pv/core/masks.js";
import { levelCounts } from "pv/core/stats.js";
import { MOST_PINS } from "pv/core/view_state.js";
import {
  button,
  checkbox,
  choicesOf,
  fill,
  h,
  iconButton,
  modeOf,
  rampBar,
  segmented,
  swatch,
  wrappable,
} from "pv/ui/dom.js";
import { typeahead } from "pv/ui/typeahead.js";
import { offersOf, pinnedRings } from "pv/views/shared.js";

/**
 * @import { Colouring } from "pv/core/colouring.js"
 * @import { Store } from "pv/store.js"
 */

/** @param {Store} store */
export function legendView(store) {
  const search = typeahead(
    "Colour by…",
    () => offersOf(store),
    (id) => store.colourBy(id),
  );
  const [current, pinned] = [h("div", { class: "current" }), h("div", {})];
  const scale = segmented("Colour scale", choicesOf({ value: "Value", rank: "Rank" }), (value) =>
    store.set({ ranks: value === "rank" }),
  );
  const clip = checkbox("Clip outliers", (checked) => store.set({ clip: checked }));
  clip.element.title = "The scale ends at the 1st and 99th percentiles";
  const unpin = (/** @type {string} */ id) => store.set({ pins: store.state.pins.filter((other) => other !== id) });
  const togglePin = () => {
    const { pins, colour } = store.state;
    if (pins.includes(colour)) unpin(colour);
    else store.set({ pins: [...pins, colour] });
  };
  const pin = button("", togglePin, {
    class: "wide",
    title: "A pinned variable keeps its ring when you colour by another",
  });

  store.watch(["colouring"], ({ colouring }) => {
    fill(current, ...(colouring ? legendOf(store, colouring) : [h("p", { class: "remark" }, "Nothing to colour by.")]));
    scale.element.hidden = clip.element.hidden = !colouring?.numeric;
  });
  store.watch(["ranks", "clip", "pins", "colour"], (state) => {
    scale.show(state.ranks ? "rank" : "value");
    clip.input.checked = state.clip;
    clip.input.disabled = state.ranks;
    const isPinned = state.pins.includes(state.colour);
    pin.textContent = isPinned ? "Unpin from the tree" : "Pin to the tree";
    pin.hidden = !store.catalog.tree || !state.colour;
    pin.disabled = !isPinned && state.pins.length >= MOST_PINS;
  });
  store.watch(["pinned", "colouring", "radial"], (state) => {
    const sections = pinnedRings(state).map((colouring, place) => {
      const { id, name } = colouring.variable;
      const close = iconButton("✕", `Unpin ${name}`, () => unpin(id));
      return h(
        "div",
        { class: "pinned" },
        h("div", { class: "line" }, `${state.radial ? "Ring" : "Strip"} ${place + 2}`, close),
        ...legendOf(store, colouring),
      );
    });
    fill(pinned, ...sections);
  });
  const body = h("div", { class: "legend-body" }, current, scale.element, clip.element, pin, pinned);
  return h(
    "section",
    { class: "card legend", "aria-label": "Legend" },
    h("header", {}, search.element),
    body,
    selectionStatus(store),
  );
}

/** @param {Store} store @param {Colouring} colouring */
function legendOf(store, { legend, variable, numeric }) {
  const { title, subtitle, ramp, entries = [] } = legend;
  const counts = numeric ? [] : levelCounts(variable.values, variable.levels.length);
  const items = entries.map(({ colour, label }, level) => {
    const code = level < counts.length ? level : -1;
    const isIn = (/** @type {number} */ cell) =>
      numeric ? Number.isNaN(variable.values[cell]) : variable.values[cell] === code;
    const onclick = (/** @type {MouseEvent} */ event) => store.selectWhere(isIn, modeOf(event));
    const count = h("small", {}, counts[level]?.toLocaleString("en-US"));
    return h(
      "button",
      { type: "button", class: "entry", title: `Select ${label}`, onclick },
      swatch(colour),
      wrappable(label),
      count,
    );
  });
  return [
    h("h2", {}, wrappable(title)),
    subtitle && h("p", { class: "unit" }, subtitle),
    ramp && h("div", { class: "scale" }, rampBar(ramp.colours), h("span", {}, ramp.low), h("span", {}, ramp.high)),
    ...items,
  ];
}

/** @param {Store} store */
function selectionStatus(store) {
  const status = h("p", { role: "status", id: "selection-status" });
  const [clear, invert, undo] = [
    button("Clear", () => store.select(null)),
    button("Invert", () => store.invertSelection()),
    button("Undo", () => store.undoSelection()),
  ];
  store.watch(["selection", "history"], ({ selection, history }) => {
    const count = countOf(selection);
    status.textContent = selection
      ? `${counted(count, "cell")} (${percent(count / selection.length)})`
      : "No cell selected";
    status.classList.toggle("active", selection !== null);
    clear.disabled = invert.disabled = !selection;
    undo.disabled = !history.length;
  });
  return h("footer", { "aria-label": "Selection" }, status, h("div", { class: "segmented" }, clear, invert, undo));
}
