/** A text box that offers matching names as one types. */

import { number } from "pv/core/format.js";
import { fill, h, placeSheet } from "pv/ui/dom.js";

/** @typedef {{id: string, name: string, kind: string, absent?: boolean}} Offer */

const MOST_OFFERS = 12;
let boxes = 0;

/** Exact matches, then those that begin with the text, then the rest. @template T @param {T[]} items @param {(item: T) => string} nameOf @param {string} typed */
export function bestMatches(items, nameOf, typed) {
  const text = typed.trim().toLowerCase();
  const words = text.split(/\s+/);
  const tiers = /** @type {T[][]} */ ([[], [], [], []]);
  for (const item of items) {
    const name = nameOf(item).toLowerCase();
    const tier = name === text ? Number(nameOf(item) !== typed.trim()) : name.startsWith(text) ? 2 : 3;
    if (words.every((word) => name.includes(word))) tiers[tier].push(item);
  }
  return tiers.flat();
}

/** @param {string} label @param {() => Offer[]} offersOf @param {(id: string) => unknown} onPick */
export function typeahead(label, offersOf, onPick) {
  const list = h("div", { class: "sheet offers", popover: "manual", role: "listbox", id: `offers-${boxes++}` });
  const roles = { role: "combobox", "aria-controls": list.id, "aria-expanded": "false", "aria-label": label };
  const input = h("input", { type: "text", placeholder: label, spellcheck: "false", autocomplete: "off", ...roles });
  let [offers, active, chosen] = [/** @type {Offer[]} */ ([]), 0, ""];
  let nMatches = 0;

  function draw() {
    const options = offers.map((offer, place) => {
      const attributes = {
        role: "option",
        id: `${list.id}-${place}`,
        "aria-selected": String(place === active),
        class: offer.absent && "absent",
      };
      return h(
        "div",
        { ...attributes, onclick: () => pick(offer) },
        h("span", {}, offer.name),
        h("small", {}, offer.kind),
      );
    });
    const more = nMatches > offers.length && `${offers.length} of ${number(nMatches)}. Type to narrow them down.`;
    const remark = offers.length ? more : "Nothing has that name.";
    fill(list, ...options, remark && h("p", { class: "remark" }, remark));
    input.setAttribute("aria-activedescendant", `${list.id}-${active}`);
  }

  function open() {
    const matches = bestMatches(offersOf(), ({ name }) => name, input.value);
    [offers, nMatches, active] = [matches.slice(0, MOST_OFFERS), matches.length, 0];
    placeSheet(list, input);
    draw();
    list.togglePopover(true);
    input.setAttribute("aria-expanded", "true");
  }

  function close() {
    list.togglePopover(false);
    input.setAttribute("aria-expanded", "false");
    input.value = chosen;
  }

  /** @param {Offer} offer */
  function pick(offer) {
    close();
    onPick(offer.id);
  }

  input.addEventListener("input", open);
  input.addEventListener("click", () => {
    input.value = "";
    open();
  });
  input.addEventListener("blur", close);
  input.addEventListener("keydown", (event) => {
    const isOpen = list.matches(":popover-open");
    if (event.key === "Escape") close();
    else if (event.key === "Enter" && isOpen && offers[active]) pick(offers[active]);
    else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      if (!isOpen) return open();
      active = (active + (event.key === "ArrowDown" ? 1 : offers.length - 1)) % offers.length;
      draw();
    }
  });
  // The box would lose focus, and close the list, before the click on it arrived.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  return {
    element: h("span", { class: "typeahead" }, input, list),
    /** @param {string} name */
    show(name) {
      chosen = name;
      input.value = name;
    },
  };
}
