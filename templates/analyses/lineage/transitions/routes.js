/** Draws a label's routes as a diagram. Parsimony's direction follows abundance, so it has arrows only from a given root. */

import { heightForStates, layOutRoutes, widthForLabels } from "pv/analyses/lineage/transitions/route_layout.js";
import { paintRoutes, routeColour } from "pv/analyses/lineage/transitions/route_painter.js";
import { amongPins, levelColour } from "pv/core/categories.js";
import { drawing } from "pv/core/drawing.js";
import { counted, fixed, number, pValue } from "pv/core/format.js";
import { distance, distanceToSegment } from "pv/core/geometry.js";
import { idOf } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { h, helpOn, remark } from "pv/ui/dom.js";
import { figureOf } from "pv/ui/figure.js";
import { keyLine } from "pv/ui/key.js";
import { onResize, Surface } from "pv/ui/surface.js";
import { hideTooltip, showTooltip } from "pv/ui/tooltip.js";

/**
 * @import { RouteLayout } from "pv/analyses/lineage/transitions/route_layout.js"
 * @import { Route } from "pv/analyses/lineage/transitions/route_painter.js"
 * @import { Legend } from "pv/core/colouring.js"
 * @import { Point } from "pv/core/geometry.js"
 * @import { Rows } from "pv/declared.js"
 * @import { Store } from "pv/store.js"
 * @import { Picture, Size } from "pv/ui/figure.js"
 * @typedef {Rows["transitions"]} Row
 */

export const DIAGRAM_TITLE = "Diagram of routes";
/** Counts are means over histories, so a smaller one is a change that most of those lack. */
const LEAST_COUNT = 0.5;
/** More would only tangle. Significant ones are drawn besides. */
const MOST_ROUTES = 40;
const REACH = 6;

/** @param {number} count */
export const countText = (count) => (count < 10 ? fixed(1)(count) : number(Math.round(count)));

/** Return the states with the root first, and then close relatives side by side, if there is a coupling. @param {Store} store @param {string} name @param {string | undefined} root */
function orderedStates({ payload }, name, root) {
  const states = [
    ...payload.table("coupling").flatMap((row) => (row.variable === name ? [row.first] : [])),
    ...payload.table("transitions").flatMap((row) => (row.variable === name ? [row.from] : [])),
  ];
  return [...new Set(root === undefined ? states : [root, ...states])];
}

/** Return the routes to draw, with the significant and common ones last, to be painted on top. @param {Row[]} rows @param {string[]} states @param {number} level */
function routesToDraw(rows, states, level) {
  const routes = rows
    .filter((row) => row.from !== row.to && row.count > 0)
    .sort((first, second) => second.count - first.count)
    .map((row) => ({
      row,
      from: states.indexOf(row.from),
      to: states.indexOf(row.to),
      count: row.count,
      text: countText(row.count),
      isSignificant: row.fdr !== null && row.fdr < level,
    }));
  const drawn = routes
    .filter(({ count, isSignificant }, place) => count >= LEAST_COUNT && (isSignificant || place < MOST_ROUTES))
    .reverse();
  drawn.sort((first, second) => Number(first.isSignificant) - Number(second.isSignificant));
  return { routes: drawn, nLeftOut: routes.length - drawn.length };
}

/** @param {Route[]} routes @param {number} nLeftOut @param {boolean} directed @param {number} level @returns {Legend} */
function legendOf(routes, nLeftOut, directed, level) {
  const most = Math.max(...routes.map(({ count }) => count));
  const sentences = [
    `Width is the number of changes${directed ? "" : " both ways"}, up to ${countText(most)}.`,
    nLeftOut && `Left out: ${counted(nLeftOut, "rarer route")}.`,
    directed && "Directions are inferred from the given root; the test is of both together.",
  ];
  const entries = [true, false]
    .filter((kind) => routes.some(({ isSignificant }) => isSignificant === kind))
    .map((isSignificant) => ({
      colour: routeColour(isSignificant),
      label: isSignificant ? `more than chance (FDR under ${level})` : "not shown to exceed chance",
      mark: /** @type {const} */ ("line"),
    }));
  return { title: "", subtitle: sentences.filter(Boolean).join(" "), entries };
}

/** @param {Row} row @param {boolean} directed */
const describe = ({ from, to, count, expected, fdr }, directed) => [
  directed ? `${from} → ${to}` : `Between ${from} and ${to}`,
  `${countText(count)} changes`,
  ...(fdr === null ? [] : [`Both ways, chance gives ${countText(expected)}; FDR ${pValue(fdr)}`]),
];

/** Return the state under the pointer, or else the nearest route. @template {Route} Own @param {RouteLayout} layout @param {Own[]} routes @param {Point} at */
function hitAt(layout, routes, at) {
  const state = layout.states.findIndex((one) => distance(one.at, at) <= layout.radius + 2);
  const distances = routes.map(({ from, to }) => {
    const path = layout.path(from, to);
    return Math.min(...path.slice(1).map((point, step) => distanceToSegment(at, path[step], point)));
  });
  return { state, route: state < 0 ? routes[distances.lastIndexOf(Math.min(REACH, ...distances))] : undefined };
}

/**
 * @param {Store} store @param {string} name the column of the states
 * @param {{oneWay: Row[], bothWays: Row[]}} counts @param {(states: string[]) => unknown} select @param {AbortSignal} until
 */
export function routeDiagram(store, name, { oneWay, bothWays }, select, until) {
  const [{ payload, catalog }, level] = [store, store.payload.settings.fdr];
  const root = payload.table("root_states").find((row) => row.variable === name)?.state;
  const [states, directed] = [orderedStates(store, name, root), root !== undefined];
  const { routes, nLeftOut } = routesToDraw(directed ? oneWay : bothWays, states, level);
  if (!routes.length) return undefined;
  const labels = states.map((state) => (state === root ? `${state} (root)` : state));
  const diagram = { colours: /** @type {string[]} */ ([]), routes, directed };
  const legend = legendOf(routes, nLeftOut, directed, level);

  const [surface, height] = [new Surface(), heightForStates(states.length)];
  const element = h("div", { class: "sized", style: `flex:1 0 ${height}px` }, surface.element);
  const onScreen = () => layOutRoutes(labels, surface.width, surface.height, directed);
  const hit = (/** @type {MouseEvent} */ event) => hitAt(onScreen(), routes, surface.pointOf(event));
  const redraw = () => surface.width && paintRoutes(surface.fresh(), diagram, onScreen());
  store.watch(
    ["pinned"],
    ({ pinned }) => {
      const pins = pinned.map(({ variable }) => variable);
      const label = amongPins({ levels: states, ...payload.columns.get(name), id: idOf("column", name) }, pins);
      diagram.colours = states.map((state) => levelColour(label, label.levels.indexOf(state)));
      redraw();
    },
    until,
  );
  onResize(element, redraw);
  element.addEventListener("pointermove", (event) => {
    const { state, route } = hit(event);
    showTooltip(event, state >= 0 ? [labels[state]] : route && describe(route.row, directed));
  });
  element.addEventListener("pointerleave", hideTooltip);
  element.addEventListener("click", (event) => {
    const { state, route } = hit(event);
    if (state >= 0) select([states[state]]);
    else if (route) select([route.row.from, route.row.to]);
  });

  /** @type {Picture} */
  const picture = {
    heading: `Routes of ${catalog.nameOf(idOf("column", name))}, inferred by parsimony`,
    shown: () => [surface.width, Math.max(surface.height, height)],
    heightFor: () => height,
    draw(askedWidth, askedHeight) {
      const size = /** @type {const} */ ([Math.max(askedWidth, widthForLabels(labels)), Math.max(askedHeight, height)]);
      return drawing(...size, (pen) => paintRoutes(pen, diagram, layOutRoutes(labels, ...size, directed)));
    },
  };
  const svg = (/** @type {Size | undefined} */ size) => figureOf([picture], [legend], size);
  const above = [h("div", { class: "route-key" }, keyLine(legend), remark(legend.subtitle ?? ""))];
  return block(DIAGRAM_TITLE, { element, svg }, { help: helpOn("routes"), above, grow: "none" });
}
