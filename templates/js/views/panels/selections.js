/** Shows the present selection of cells, and those that the reader has kept. */

import { levelColour } from "pv/core/categories.js";
import { counted } from "pv/core/format.js";
import { freeName } from "pv/core/kept.js";
import { countOf } from "pv/core/masks.js";
import { SELECTIONS } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { button, h, remark, swatch } from "pv/ui/dom.js";
import { downloadCsv } from "pv/ui/download.js";
import { keptList, nameBox } from "pv/views/panels/kept_list.js";
import { canRemember } from "pv/views/remembered.js";

/**
 * @import { Store } from "pv/store.js"
 * @import { Panel } from "pv/views/panels/load.js"
 */

/** @type {Panel} */
export const panel = {
  id: "selections",
  title: "Selections",
  tab: "Cells",
  rank: 65,
  build: selectionsPanel,
};

const HOW =
  "Click a clade, a cell or a legend entry; draw a lasso; or drag over the values. Add and Subtract, or Shift and Alt, change what is selected.";

/** @param {Store} store */
function selectionsPanel(store) {
  const keep = button("Keep", save, { class: "primary" });
  const name = nameBox("Name of the selection", keep);
  const names = button("Download the cells' names", () =>
    downloadCsv(`${document.title} selection`, [
      ["cell"],
      ...store.payload.cells.filter((_, cell) => store.state.selection?.[cell]).map((cell) => [cell]),
    ]),
  );
  const size = h("p", {});

  function save() {
    const { selection, saved } = store.state;
    if (!selection) return;
    store.keep({ saved: [...saved, { name: freeName(name.value.trim() || "selection", saved), cells: selection }] });
    name.value = "";
  }

  store.watch(["selection"], ({ selection }) => {
    size.textContent = selection ? `${counted(countOf(selection), "cell")} selected.` : "No cell is selected.";
    keep.disabled = names.disabled = !selection;
  });
  const current = h("div", { class: "form" }, size, remark(HOW), h("div", { class: "line" }, name, keep), names);
  return [block("The selection", { element: current }, { grow: "none" }), savedSelections(store)];
}

/** @param {Store} store */
function savedSelections(store) {
  const asGrouping = button("Group and colour by these", () => store.set({ groupBy: SELECTIONS, colour: SELECTIONS }));
  const rows = keptList(store, "saved", {
    mark: (place) => swatch(`var(--kept-${place})`),
    size: ({ cells }) => counted(countOf(cells), "cell"),
    actions: [
      { face: "Select", label: (name) => `Select the cells of ${name}`, run: ({ cells }) => store.select(cells) },
      { face: "+", label: (name) => `Add ${name} to the selection`, run: ({ cells }) => store.select(cells, "add") },
      {
        face: "−",
        label: (name) => `Take ${name} from the selection`,
        run: ({ cells }) => store.select(cells, "subtract"),
      },
    ],
  });
  store.watch(["saved", "pins"], async ({ saved }, isStale) => {
    const label = await store.load(SELECTIONS);
    if (!isStale())
      for (const place of saved.keys()) rows.style.setProperty(`--kept-${place}`, levelColour(label, place));
  });
  const none = remark("None yet. Kept selections can be compared and used as a grouping.");
  const where = remark(
    canRemember()
      ? "This browser remembers them, and they travel in a saved copy or a link."
      : "The browser cannot remember them here. Save a copy to keep them.",
  );
  store.watch(["saved"], ({ saved }) => {
    none.hidden = saved.length > 0;
    asGrouping.hidden = !saved.length;
  });
  const list = h("div", { class: "form scrolls" }, none, rows, asGrouping, where);
  const csv = () => [
    ["selection", "cell"],
    ...store.state.saved.flatMap(({ name, cells }) =>
      store.payload.cells.filter((_, cell) => cells[cell]).map((cell) => [name, cell]),
    ),
  ];
  return block("Kept selections", { element: list, csv });
}
