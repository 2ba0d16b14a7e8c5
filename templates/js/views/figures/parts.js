/** The plots that a script can ask for by name: the page's own views, the details, and those that panels declare. */

import { MOST_PINS, MOST_PLOTS } from "pv/core/view_state.js";
import { widgetOf } from "pv/ui/block.js";
import { chart } from "pv/ui/chart.js";
import { h } from "pv/ui/dom.js";
import { fits } from "pv/views/details/view.js";
import { embeddingFigure } from "pv/views/embedding.js";
import { hasEdits } from "pv/views/tree/edits.js";
import { treeFigure } from "pv/views/tree/picture.js";
import { valuesChart } from "pv/views/values.js";

/**
 * @import { View } from "pv/core/view_state.js"
 * @import { Store } from "pv/store.js"
 * @import { Size } from "pv/ui/figure.js"
 * @import { Detail } from "pv/views/details/view.js"
 * @import { LoadedPanel } from "pv/views/panels/load.js"
 * @typedef {object} Figure as a panel declares it
 * @property {string} [detail] the id of the one that draws it; or else it is a plot of the panel
 * @property {string} [card] the title of that plot, unless the panel has only one
 * @property {boolean} [needsPanel] its detail shows what the panel computes, so the panel is built first
 * @property {(store: Store) => boolean} [applies] whether the report has what it shows; by default, if it can be built
 * @property {(ids: string[], state: View) => Partial<View>} [view] that shows it, given the variables that the script named
 * @property {number} [most] of those variables; by default one if it `accepts` any, and else none
 * @property {(store: Store, id: string, place: number) => boolean} [accepts] any, by default
 * @typedef {{element?: HTMLElement, svg?: (size: Size) => Promise<string>}} Built with no `svg`, `element` may say why
 * @typedef {Figure & {build: () => Built | Promise<Built>}} Part
 */

/** The points of these details are cells, so they take a colouring besides their subject. */
const OF_CELLS = ["correlates", "depth", "trajectory"];

/** Return a signal that never aborts. A part follows its figure's own store, and ends with that. */
const unending = () => new AbortController().signal;

/** The plots among these cards, by their titles. @param {ParentNode} holder */
export function plotsIn(holder) {
  const cards = [...holder.querySelectorAll(".card")].filter((card) => widgetOf(card)?.svg);
  return new Map(cards.map((card) => [card.getAttribute("aria-label") ?? "", /** @type {Built} */ (widgetOf(card))]));
}

/** @param {Store} store @returns {Record<string, Part>} */
function views(store) {
  const { tree, embeddings } = store.catalog;
  /** A first label is pinned too, so that it has the colours that it has in other figures. @param {string[]} ids */
  const rings = (ids) =>
    ids.length > 1 ? { colour: ids[0], pins: store.catalog.isLabel(ids[0]) ? ids : ids.slice(1) } : {};
  return {
    tree: {
      most: 1 + MOST_PINS,
      view: rings,
      build: () => (tree ? { svg: (size) => treeFigure(store, tree, size) } : {}),
    },
    edits: {
      most: 1 + MOST_PINS,
      // A link that shows the edits has chosen the tree's shape too.
      view: (ids, { edits }) => ({ ...(edits ? {} : { edits: true, radial: false }), ...rings(ids) }),
      build: () => (tree && hasEdits(store.payload) ? { svg: (size) => treeFigure(store, tree, size) } : {}),
    },
    embedding: {
      most: MOST_PLOTS,
      view(ids, { plots }) {
        if (ids.length > 1) return { plots: ids.map((colour) => ({ ...plots[0], colour })) };
        return ids.length ? { plots: plots.map((plot) => ({ ...plot, colour: undefined })) } : {};
      },
      build: () => (embeddings.length ? { svg: (size) => embeddingFigure(store, size, unending()) } : {}),
    },
    values: {
      most: 1,
      async build() {
        if (!store.state.colouring) return {};
        const plot = chart(unending());
        await plot.show(valuesChart(store, store.state.colouring));
        return plot;
      },
    },
  };
}

/** Whether a detail can be about this variable. @param {Store} store @param {Detail} detail @param {string} id */
function canBeAbout({ catalog }, { subject }, id) {
  if (subject === "module") return catalog.moduleOf(id) !== undefined;
  return subject !== "geneSet" || /^(signature|list):/.test(id);
}

/**
 * Several panels may have a detail of one id, each about its own subject. The first variable named chooses among them,
 * and a second colours the cells.
 * @param {Store} store @param {Detail[]} details those of the open panel first @param {string[]} ids @returns {Part}
 */
function detailPart(store, details, ids) {
  // A detail that is about the colouring cannot be about one variable and be coloured by another.
  const suitable = details.filter(
    (detail) => !ids.length || (canBeAbout(store, detail, ids[0]) && (ids.length < 2 || detail.subject !== "colour")),
  );
  const hasSubject = details.some(({ subject }) => subject);
  return {
    most: Number(hasSubject) + Number(details.some(({ id }) => OF_CELLS.includes(id))),
    accepts: (_, id, place) => place > 0 || details.some((detail) => canBeAbout(store, detail, id)),
    // Colouring by a second module or signature has made that one the subject.
    view: () => (ids.length > 1 && suitable[0]?.subject ? { [suitable[0].subject]: ids[0] } : {}),
    build: () => suitable.find((detail) => fits(store, detail))?.build(store, unending()) ?? {},
  };
}

/** Build a panel out of sight, and return the element that holds its cards. @param {Store} store @param {LoadedPanel} panel */
async function cardsOf(store, panel) {
  const holder = h("div", {}, ...(await panel.build(store)));
  await store.settled();
  return holder;
}

/** @param {Store} store @param {LoadedPanel} panel @param {string} [card] @returns {Promise<Built>} */
async function plotOf(store, panel, card) {
  const plots = plotsIn(await cardsOf(store, panel));
  return plots.get(card ?? [...plots.keys()][0]) ?? {};
}

/** Some turn out to be tables, or empty, once they are built. @param {Store} store @param {LoadedPanel[]} panels @param {string[]} ids */
export function namedParts(store, panels, ids) {
  const open = panels.filter(({ id }) => id === store.state.panel);
  const details = [...open, ...panels].flatMap((panel) => panel.details);
  const ofDetail = (/** @type {string} */ name) =>
    detailPart(
      store,
      details.filter(({ id }) => id === name),
      ids,
    );
  const parts = new Map(Object.entries(views(store)));
  for (const { id } of details) parts.set(id, ofDetail(id));
  for (const panel of panels) {
    for (const [name, figure] of Object.entries(panel.figures ?? {})) {
      const base = figure.detail ? ofDetail(figure.detail) : { build: () => plotOf(store, panel, figure.card) };
      const build = async () => {
        if (figure.needsPanel) await cardsOf(store, panel);
        return base.build();
      };
      parts.set(name, { ...base, ...figure, build });
    }
  }
  return parts;
}
