/** A text box that offers matching names as one types. */

import { number } from "pv/core/format.js";
import { fill, h, placeSheet } from "pv/ui/dom.js";

/** @typedef {{id: string, name: string, plainName?: string, kind: string, absent?: boolean}} Offer either name finds it */

const MOST_OFFERS = 12;
let boxes = 0;

/**
 * Return the items that have a name with every typed word: exact matches, then those that begin with the text, then the rest.
 * @template T @param {T[]} items @param {(item: T) => string | string[]} namesOfItem @param {string} typed
 */
export function bestMatches(items, namesOfItem, typed) {
  const text = typed.trim().toLowerCase();
  const words = text.split(/\s+/);
  const tiers = /** @type {T[][]} */ ([[], [], [], []]);
  /** @param {string} written */
  function tierOf(written) {
    const name = written.toLowerCase();
    if (!words.every((word) => name.includes(word))) return Infinity;
    return name === text ? Number(written !== typed.trim()) : name.startsWith(text) ? 2 : 3;
  }
  for (const item of items) tiers[Math.min(...[namesOfItem(item)].flat().map(tierOf))]?.push(item);
  return tiers.flat();
}

/** Return the names by which an offer is found. @param {Offer} offer */
export const namesOf = ({ name, plainName = name }) => (plainName === name ? [name] : [name, plainName]);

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
        title: offer.plainName,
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
    const matches = bestMatches(offersOf(), namesOf, input.value);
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
