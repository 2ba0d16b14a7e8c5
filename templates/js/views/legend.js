/** The one legend, beside the views: what colours them, and what is pinned. */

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
  remark,
  segmented,
  swatch,
  wrappable,
} from "pv/ui/dom.js";
import { typeahead } from "pv/ui/typeahead.js";
import { heritabilityNote } from "pv/views/heritability.js";
import { offersOf, pinnedRings } from "pv/views/shared.js";

/**
 * @import { Colouring, Ramp } from "pv/core/colouring.js"
 * @import { Store } from "pv/store.js"
 */

/** @param {Store} store */
export function legendView(store) {
  const search = typeahead(
    "Colour by…",
    () => offersOf(store),
    (id) => store.colourBy(id),
  );
  const [current, pinned] = [h("div", { class: "key" }), h("div", { class: "pins" })];
  const scale = segmented("Colour scale", choicesOf({ value: "Value", rank: "Rank" }), (value) =>
    store.set({ ranks: value === "rank" }),
  );
  const clip = checkbox("Clip", (checked) => store.set({ clip: checked }));
  clip.input.setAttribute("aria-label", "Clip outliers");
  clip.element.title = "Clip outliers: the scale ends at the 1st and 99th percentiles";
  const unpin = (/** @type {string} */ id) => store.set({ pins: store.state.pins.filter((other) => other !== id) });
  const togglePin = () => {
    const { pins, colour } = store.state;
    if (pins.includes(colour)) unpin(colour);
    else store.set({ pins: [...pins, colour] });
  };
  const pin = button("", togglePin, {
    title: "A pinned variable keeps its ring when you colour by another",
  });

  const scaling = h("div", { class: "line scaling" }, scale.element, clip.element);

  store.watch(["colouring"], ({ colouring }) => {
    const key = colouring ? legendOf(store, colouring) : [remark("Nothing to colour by.")];
    fill(current, ...key, colouring && heritabilityNote(store, colouring.variable.id), colouring?.numeric && scaling);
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
    const keys = pinnedRings(state).map((colouring, place) => {
      const { id, name } = colouring.variable;
      const ring = h(
        "small",
        { class: "ring", title: `${state.radial ? "Ring" : "Strip"} ${place + 2}` },
        `${place + 2}`,
      );
      const close = iconButton("✕", `Unpin ${name}`, () => unpin(id));
      const [title, ...key] = legendOf(store, colouring);
      return h("div", { class: "key pinned" }, h("div", { class: "line" }, ring, title, close), ...key);
    });
    fill(pinned, ...keys);
  });
  const body = h("div", { class: "legend-body" }, current, pinned);
  return h("section", { class: "card legend", "aria-label": "Legend" }, h("header", {}, search.element, pin), body);
}

/** @param {Ramp} ramp */
function scaleOf({ colours, low, middle, high, ends = [] }) {
  const ticks = [low, middle, high].map((text) => text && h("span", {}, text));
  const meanings = ends.map(({ label }) => h("span", { class: "end" }, label));
  return h("div", { class: middle ? "scale centred" : "scale" }, rampBar(colours), ...ticks, ...meanings);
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
    ramp && scaleOf(ramp),
    items.length > 0 && h("div", { class: "entries" }, ...items),
  ];
}
