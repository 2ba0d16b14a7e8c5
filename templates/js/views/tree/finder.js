/** The form that finds cells by name, selects them and brings them into view. */

import { findCells } from "pv/core/cell_search.js";
import { counted, someOf } from "pv/core/format.js";
import { maskOf } from "pv/core/masks.js";
import { button, h } from "pv/ui/dom.js";

/** @import { Store } from "pv/store.js" */

/** How much of the view the found cells may span. */
const MOST_SPAN = 0.85;

/** @param {Store} store @param {() => number} countRows how many names fit in the tree's pane */
export function finder(store, countRows) {
  const text = h("textarea", {
    rows: 2,
    placeholder: "A cell's name, part of one, or a pasted list",
    "aria-label": "Cells to find",
    spellcheck: "false",
  });
  const outcome = h("p", { class: "remark", role: "status" });
  function find() {
    const { cells, partial, vague, unknown } = findCells(store.payload.cells, text.value);
    outcome.textContent = [
      `Found ${counted(cells.size, "cell")}.`,
      partial.length ? `Found as part of a name: ${someOf(partial)}.` : "",
      vague.length ? `Not used, since in a list a part of a name is not enough: ${someOf(vague)}.` : "",
      unknown.length ? `Not found: ${someOf(unknown)}.` : "",
    ]
      .filter(Boolean)
      .join(" ");
    if (!cells.size) return;
    const found = maskOf(store.catalog.nCells, (cell) => cells.has(cell));
    store.select(found);
    store.set({ root: 0, folded: [], foldDepth: 1, ...framing(found, countRows()) });
  }
  text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    find();
  });
  return h("div", { class: "finder" }, h("div", { class: "line" }, text, button("Find", find)), outcome);
}

/** Zooms on the unfolded tree until names can be read, or as far as keeps every cell in sight. @param {Uint8Array} cells @param {number} nRows */
function framing(cells, nRows) {
  const [from, to] = [cells.indexOf(1) / cells.length, (cells.lastIndexOf(1) + 1) / cells.length];
  const [readable, whole] = [cells.length / nRows, MOST_SPAN / (to - from)];
  if (whole <= 1) return { viewport: { zoom: 1, x: 0, y: 0 } };
  const zoom = Math.max(Math.min(readable, whole), 1);
  return { radial: false, viewport: { zoom, x: 0, y: zoom > 1 ? (0.5 - (from + to) / 2) * zoom : 0 } };
}
