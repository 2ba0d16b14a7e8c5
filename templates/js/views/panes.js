/** Arranges the panes for the screen, and lets the reader put them away or bring them into view. */

import { isTissue } from "pv/core/tissue.js";
import { isBarcoded } from "pv/core/view_state.js";
import { shrinkCards } from "pv/ui/block.js";
import { button, byId, fill, h } from "pv/ui/dom.js";
import { tiled } from "pv/ui/tiles.js";
import { hideTooltip } from "pv/ui/tooltip.js";
import { arrangementFor } from "pv/views/arrangements.js";

/**
 * @import { Store } from "pv/store.js"
 * @typedef {keyof typeof TITLES} PaneName
 * @typedef {ReturnType<typeof arrangePanes>} Panes
 */

const TITLES = { panel: "Panel", tree: "Tree", embedding: "Embedding", values: "Values", details: "Details" };

/** Put the panes in the page, and return their switches and the ways to bring one into view. @param {Store} store @param {Record<PaneName | "legend", HTMLElement | null | undefined>} given */
export function arrangePanes(store, given) {
  const contents = new Map(Object.entries(given).flatMap(([name, element]) => (element ? [[name, element]] : [])));
  const charts = store.state.split ? ["values", "details"] : ["details", "values"];
  /** These panes are not put away. Of panes that take turns, the earliest here is shown. */
  let wanted = ["panel", "tree", "embedding", ...charts].filter((name) => contents.has(name));
  // Barcodes have no branching to draw, so their tree waits until the reader or a saved view asks for it.
  if (isBarcoded(store.catalog) && contents.has("embedding") && !store.state.radial && !store.state.pins.length)
    wanted = wanted.filter((name) => name !== "tree");
  let shown = /** @type {Set<string>} */ (new Set());
  /** @type {{key: string, show: (names: Set<string>) => void} | undefined} */
  let mounted;
  let [width, height] = [window.innerWidth, window.innerHeight];
  /** Count the plots but for the tissue, which is open from the start and must not cost the details their room. */
  const countPlots = () => store.state.plots.filter(({ embedding }) => !isTissue(store.catalog, embedding)).length;
  let nPlots = countPlots();
  let broughtFor = store.state.panel;

  const switches = new Map(
    Object.entries(TITLES)
      .filter(([name]) => contents.has(name))
      .map(([name, title]) => [name, button(title, () => toggle(name))]),
  );

  const arrangement = () => arrangementFor(width, height, new Set(wanted), nPlots);

  function arrange() {
    const { tile, turns } = arrangement();
    const key = JSON.stringify(tile);
    if (key !== mounted?.key) {
      const { element, show } = tiled(tile, contents);
      fill(byId("main"), element);
      mounted = { key, show };
    }
    shown = new Set(
      wanted.filter((name) => !turns.includes(name) || name === wanted.find((one) => turns.includes(one))),
    );
    const hasPicture = [...shown].some((name) => name !== "panel");
    mounted.show(new Set([...shown, ...(hasPicture ? ["legend"] : [])]));
    for (const [name, one] of switches) {
      one.setAttribute("aria-pressed", String(shown.has(name)));
      one.title = !shown.has(name) ? "Show this pane" : shown.size > 1 ? "Put this pane away" : "";
    }
  }

  /** @param {string} name */
  function bring(name) {
    broughtFor = store.state.panel;
    if (!contents.has(name)) return;
    if (!shown.has(name)) {
      hideTooltip();
      shrinkCards();
    }
    wanted = [name, ...wanted.filter((other) => other !== name)];
    arrange();
  }

  /** @param {string} name */
  function toggle(name) {
    if (!shown.has(name)) return bring(name);
    if (shown.size === 1) return;
    // The pane goes with those that it hid, or one of them would only take its place.
    const { turns } = arrangement();
    const going = turns.includes(name) && name !== "embedding" ? ["values", "details", name] : [name];
    wanted = wanted.filter((other) => !going.includes(other));
    arrange();
  }

  /** Bring the tree or the embedding, whichever was last in view. */
  function bringCells() {
    const heroes = [...wanted, ...contents.keys()].filter((name) => name === "tree" || name === "embedding");
    bring(heroes.find((name) => shown.has(name)) ?? heroes[0] ?? "values");
  }

  window.addEventListener("resize", () => {
    // A keyboard that slides over the screen must not move the box that is being typed in.
    if (window.innerWidth === width && document.activeElement?.matches("input, textarea")) return;
    [width, height] = [window.innerWidth, window.innerHeight];
    arrange();
  });
  arrange();
  store.watch(["panel"], ({ panel }) => panel !== broughtFor && bring("panel"));
  store.watch(["plots"], () => {
    if (countPlots() === nPlots) return;
    nPlots = countPlots();
    if (shown.has("embedding")) bring("embedding");
    else arrange();
  });
  document.addEventListener("click", ({ target }) => {
    if (!(target instanceof Element && target.closest("[aria-controls=side]"))) return;
    shrinkCards();
    bring("panel");
  });
  const isPanelAlone = () => shown.size === 1 && shown.has("panel");
  const element = h("div", { class: "switches", role: "group", "aria-label": "Panes" }, ...switches.values());
  return { element, bring: /** @type {(name: PaneName) => void} */ (bring), bringCells, isPanelAlone };
}
