/** How many cells are selected, and what can be done with them. It is in sight whatever the panes show. */

import { counted, percent } from "pv/core/format.js";
import { countOf } from "pv/core/masks.js";
import { button, h, standing } from "pv/ui/dom.js";

/**
 * @import { SelectMode } from "pv/core/masks.js"
 * @import { Store } from "pv/store.js"
 */

/** @param {Store} store */
export function selectionBar(store) {
  const status = h("p", { role: "status", id: "selection-status" });
  const [clear, invert, undo] = [
    button("Clear", () => store.select(null)),
    button("Invert", () => store.invertSelection()),
    button("Undo", () => store.undo(), { title: "Ctrl+Z. Ctrl+Shift+Z redoes." }),
  ];
  /** @param {SelectMode} mode @param {string} label @param {string} title */
  const modeButton = (mode, label, title) =>
    button(label, () => setMode(standing.mode === mode ? "replace" : mode), { title, "aria-pressed": "false" });
  const add = modeButton("add", "Add", "What you select next is added, as when Shift is held");
  const subtract = modeButton("subtract", "Subtract", "What you select next is taken away, as when Alt is held");

  /** @param {SelectMode} mode */
  function setMode(mode) {
    standing.mode = mode;
    add.setAttribute("aria-pressed", String(mode === "add"));
    subtract.setAttribute("aria-pressed", String(mode === "subtract"));
  }

  store.watch(["selection", "history"], ({ selection, history }) => {
    const count = countOf(selection);
    status.textContent = selection
      ? `${counted(count, "cell")} (${percent(count / selection.length)})`
      : "No cell selected";
    status.classList.toggle("active", selection !== null);
    clear.disabled = invert.disabled = subtract.disabled = !selection;
    undo.disabled = !history.length;
    if (!selection && standing.mode === "subtract") setMode("replace");
  });
  return h(
    "div",
    { class: "selection-bar", role: "group", "aria-label": "Selected cells" },
    status,
    h("div", { class: "segmented" }, add, subtract),
    h("div", { class: "segmented" }, clear, invert, undo),
  );
}
