/** Switches between Findings and Explore, and links the two pictures at the top of Findings. */

import { button, byId, fill } from "pv/ui/dom.js";

/**
 * @import { Tree } from "pv/core/tree.js"
 * @import { Store } from "pv/store.js"
 */

const PAGES = { findings: "Findings", explore: "Explore" };
/** Pointing at a cell shows its smallest clade that has this share of all cells, and at least a few. */
const CLADE = { share: 0.03, cells: 6 };
const MARK_RADIUS = 506;

/** Put the switch between the two pages in the header, and keep the view's page on show. @param {Store} store */
export function showPages(store) {
  const tabs = Object.entries(PAGES).map(([page, title]) => button(title, () => store.set({ page }), { role: "tab" }));
  fill(byId("pages"), ...tabs);
  byId("sharing").prepend(button("Print", () => window.print(), { id: "print" }));
  byId("needs-scripts").remove();
  let scrolled = 0;
  store.watch(["page"], ({ page }) => {
    const explores = page === "explore";
    if (explores && !document.body.classList.contains("live")) scrolled = window.scrollY;
    document.body.classList.toggle("live", explores);
    document.body.classList.toggle("reading", !explores);
    for (const [place, name] of Object.keys(PAGES).entries())
      tabs[place].setAttribute("aria-selected", String((name === "explore") === explores));
    if (!explores) window.scrollTo(0, scrolled);
  });
}

/** Return the clade that is shown for a cell. In a forest it is never more than the cell's clone. @param {Tree} tree @param {number} cell */
function cladeAround(tree, cell) {
  const least = Math.max(CLADE.share * tree.leaves.length, CLADE.cells);
  const isWholeClone = (/** @type {number} */ node) => node === 0 || (tree.isForest && tree.parent[node] === 0);
  let node = tree.leaves[cell];
  while (tree.leafCount[node] < least && !isWholeClone(node)) node = tree.parent[node];
  return node;
}

/** Return the cell under the pointer, on a dot or along the tree's tips, or -1. @param {MouseEvent} event @param {number} nCells */
function cellAt(event, nCells) {
  const target = /** @type {Element} */ (event.target);
  const dot = target.closest("[data-cell]") ?? target.closest(".clone-row svg")?.querySelector("[data-cell]");
  if (dot) return Number(dot.getAttribute("data-cell"));
  const drawing = target.closest("[data-sweep]");
  if (!drawing) return -1;
  const { left, top, width, height } = drawing.getBoundingClientRect();
  const [right, up] = [event.clientX - left - width / 2, top + height / 2 - event.clientY];
  const along = ((Math.atan2(right, up) + 2 * Math.PI) % (2 * Math.PI)) / Number(drawing.getAttribute("data-sweep"));
  return along < 1 && Math.hypot(right, up) < Math.min(width, height) / 2 ? Math.floor(along * nCells) : -1;
}

/** Return the path of an arc just outside the rings, between two angles. @param {number} from @param {number} to */
function arc(from, to) {
  const point = (/** @type {number} */ angle) => `${MARK_RADIUS * Math.sin(angle)} ${-MARK_RADIUS * Math.cos(angle)}`;
  return `M${point(from)}A${MARK_RADIUS} ${MARK_RADIUS} 0 ${Number(to - from > Math.PI)} 1 ${point(to)}`;
}

/** Show a clade in both pictures while it is pointed at, and open it in Explore when it is clicked. @param {Store} store */
export function linkPictures(store) {
  const [pictures, { tree, nCells }] = [byId("top-pictures"), store.catalog];
  const dots = [...pictures.querySelectorAll("[data-cell]")];
  const [drawing, mark] = [pictures.querySelector("[data-sweep]"), pictures.querySelector(".pointed-clade")];
  let shown = -1;

  /** @param {MouseEvent} event */
  function cladeAt(event) {
    const cell = cellAt(event, nCells);
    return tree && cell >= 0 ? cladeAround(tree, cell) : -1;
  }

  /** @param {number} node */
  function show(node) {
    if (node === shown || !tree) return;
    shown = node;
    const [first, end] = node < 0 ? [0, 0] : tree.clade(node);
    pictures.classList.toggle("pointed", node >= 0);
    for (const dot of dots) {
      const cell = Number(dot.getAttribute("data-cell"));
      dot.classList.toggle("pointed", cell >= first && cell < end);
    }
    const step = Number(drawing?.getAttribute("data-sweep")) / nCells;
    mark?.setAttribute("d", node < 0 ? "" : arc(first * step, end * step));
  }

  pictures.addEventListener("pointermove", (event) => event.pointerType === "mouse" && show(cladeAt(event)));
  pictures.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && show(-1));
  pictures.addEventListener("click", (event) => {
    if (!(/** @type {Element} */ (event.target).closest("svg"))) return;
    const node = cladeAt(event);
    // A finger cannot point, so its first tap shows the clade, and a second opens it.
    if (tree && node !== shown) return show(node);
    show(-1);
    store.set({ page: "explore" });
    if (pictures.dataset.colour) store.colourBy(pictures.dataset.colour);
    if (node > 0) store.selectClade(node);
  });
}
