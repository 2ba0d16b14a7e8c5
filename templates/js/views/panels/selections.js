import { categoryColour } from "pv/core/categories.js";
import { counted } from "pv/core/format.js";
import { countOf } from "pv/core/masks.js";
import { SELECTIONS } from "pv/core/variables.js";
import { defaultView } from "pv/core/view_state.js";
import { block } from "pv/ui/block.js";
import { button, fill, h, iconButton, remark, swatch, wrappable } from "pv/ui/dom.js";
import { downloadCsv } from "pv/ui/download.js";

/**
 * @import { Store } from "pv/store.js"
 * @import { Panel } from "pv/views/panels/load.js"
 */

/** @type {Panel} */
export const panel = {
  id: "selections",
  title: "Selections",
  rank: 90,
  build: selectionsPanel,
};

const HOW =
  "Click a clade, a cell or a legend entry; draw a lasso; or drag over the values. Hold Shift to add cells, and Alt to take them away.";

/** @param {Store} store */
function selectionsPanel(store) {
  const name = h("input", { type: "text", placeholder: "Name", "aria-label": "Name of the selection" });
  const keep = h("button", { class: "primary" }, "Keep");
  const names = button("Download the cells' names", () =>
    downloadCsv(`${document.title} selection`, [
      ["cell"],
      ...store.payload.cells.filter((_, cell) => store.state.selection?.[cell]).map((cell) => [cell]),
    ]),
  );
  const size = h("p", {});

  /** @param {SubmitEvent} event */
  function save(event) {
    event.preventDefault();
    const { selection, saved } = store.state;
    const wanted = name.value.trim() || "selection";
    let unique = wanted;
    for (let copy = 2; saved.some((one) => one.name === unique); copy++) unique = `${wanted} ${copy}`;
    if (selection) store.set({ saved: [...saved, { name: unique, cells: selection }] });
    name.value = "";
  }

  store.watch(["selection"], ({ selection }) => {
    size.textContent = selection ? `${counted(countOf(selection), "cell")} selected.` : "No cell is selected.";
    keep.disabled = names.disabled = !selection;
  });
  const current = h(
    "div",
    { class: "form" },
    size,
    remark(HOW),
    h("form", { class: "line", onsubmit: save }, name, keep),
    names,
  );
  return [block("The selection", { element: current }, { grow: "none" }), savedSelections(store)];
}

/** @param {Store} store */
function savedSelections(store) {
  const list = h("div", { class: "form scrolls" });
  const asGrouping = button("Group and colour by these", () => store.set({ groupBy: SELECTIONS, colour: SELECTIONS }));

  /** @param {number} place */
  function forget(place) {
    const [saved, initial] = [store.state.saved.toSpliced(place, 1), defaultView(store.catalog)];
    store.set({ saved });
    if (saved.length) return;
    for (const key of /** @type {const} */ (["groupBy", "colour"]))
      if (store.state[key] === SELECTIONS) store.set({ [key]: initial[key] });
    store.set({ pins: store.state.pins.filter((id) => id !== SELECTIONS) });
  }

  store.watch(["saved"], ({ saved }) => {
    const rows = saved.map(({ name, cells }, place) =>
      h(
        "div",
        { class: "line saved" },
        swatch(categoryColour(place)),
        wrappable(name),
        h("small", {}, counted(countOf(cells), "cell")),
        button("Select", () => store.select(cells)),
        iconButton("+", `Add ${name} to the selection`, () => store.select(cells, "add")),
        iconButton("−", `Take ${name} from the selection`, () => store.select(cells, "subtract")),
        iconButton("✕", `Forget ${name}`, () => forget(place)),
      ),
    );
    fill(
      list,
      ...rows,
      saved.length
        ? asGrouping
        : remark(
            "None yet. Kept selections can be compared and used as a grouping, and they travel in a saved copy or a link.",
          ),
    );
  });
  const csv = () => [
    ["selection", "cell"],
    ...store.state.saved.flatMap(({ name, cells }) =>
      store.payload.cells.filter((_, cell) => cells[cell]).map((cell) => [name, cell]),
    ),
  ];
  return block("Kept selections", { element: list, csv });
}
