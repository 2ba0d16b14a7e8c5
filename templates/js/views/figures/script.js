/** What `phylovision figure` calls in the open page. It draws exactly what was asked for, or refuses. */

import { whyLacking } from "pv/core/lacking.js";
import { Lacking } from "pv/core/payload.js";
import { idOf, partsOf } from "pv/core/variables.js";
import { VIEW_PREFIX, viewFromText } from "pv/core/view_state.js";
import { Store } from "pv/store.js";
import { TooSmall } from "pv/ui/figure.js";
import { loadPlotly } from "pv/ui/plotly.js";
import { bestMatches, namesOf } from "pv/ui/typeahead.js";
import { findingsFigure, findingsParts } from "pv/views/figures/cards.js";
import { namedParts, plotsIn } from "pv/views/figures/parts.js";
import { openEntry } from "pv/views/history.js";
import { loadPanels } from "pv/views/panels/load.js";
import { offersOf } from "pv/views/shared.js";

/**
 * @import { Catalog } from "pv/core/variables.js"
 * @import { Size } from "pv/ui/figure.js"
 * @import { Built, Part } from "pv/views/figures/parts.js"
 * @import { LoadedPanel } from "pv/views/panels/load.js"
 * @typedef {{part: string, colours: string[], link: string | null, size: Size, mayWiden: boolean}} Request
 */

const MOST_SUGGESTIONS = 5;

class Refusal extends Error {
  /** @param {"part" | "color" | "link"} option @param {string} value @param {string} reason @param {string[]} [choices] */
  constructor(option, value, reason, choices = []) {
    super(reason);
    this.fault = { option, value, reason, choices };
  }
}

/** Return the SVG that is asked for, or the reason that it cannot be drawn. @param {Request} request */
export async function drawFigure(request) {
  const catalog = Reflect.get(window, "phylovision")?.catalog;
  try {
    const { svg } = partOfFindings(request) ?? (catalog ? await partOfReport(catalog, request) : partOfIndex(request));
    const draw = /** @type {NonNullable<Built["svg"]>} */ (svg);
    const drawn = await draw(request.size).catch((error) => {
      if (!(request.mayWiden && error instanceof TooSmall && error.side === "width")) throw error;
      return draw({ ...request.size, width: Math.ceil(error.least) });
    });
    return { svg: drawn };
  } catch (error) {
    if (error instanceof Refusal) return { refusal: error.fault };
    if (error instanceof TooSmall) return { tooSmall: { side: error.side, least: error.least } };
    if (!(error instanceof Lacking)) throw error;
    const reason = whyLacking(catalog.payload, error.family, error.variable);
    return { refusal: new Refusal("part", request.part, reason).fault };
  }
}

/** Return the card or the top picture that is asked for, or nothing if the part is neither. @param {Request} request @returns {Built | undefined} */
function partOfFindings({ part, colours, link }) {
  const element = findingsParts().get(part);
  if (!element) return undefined;
  if (link !== null) throw new Refusal("link", "", `'${part}' is the same in every view.`);
  if (colours.length) throw new Refusal("color", colours[0], `'${part}' takes no colour.`);
  return { svg: (size) => findingsFigure(element, size) };
}

/** A batch's index has no views, and its plots go by their titles. @param {Request} request */
function partOfIndex({ part, colours, link }) {
  if (link !== null) throw new Refusal("link", "", "a batch's index has no views.");
  if (colours.length) throw new Refusal("color", colours[0], "a batch's index has no cells to colour.");
  const plots = plotsIn(document);
  // The page says "pathways" for what the options and the tables call signatures, and either word names a plot.
  const wanted = part.toLowerCase().replace("signatures", "pathways");
  const title = [...plots.keys()].find((one) => one.toLowerCase() === wanted);
  const choices = [...findingsParts().keys(), ...plots.keys()];
  if (title === undefined) throw new Refusal("part", part, "this index has no such plot.", choices);
  return /** @type {Built} */ (plots.get(title));
}

/** Build a plot of a report. It has a store of its own, so no earlier figure bears on it. @param {Catalog} catalog @param {Request} request */
async function partOfReport(catalog, { part: name, colours, link }) {
  loadPlotly(); // most plots need it, and it is compiled while the data are read
  // Until it has looked, the page takes for granted that its side files are there.
  await catalog.payload.side?.look();
  const store = new Store(catalog);
  const panels = await loadPanels(store);
  openEntry(store, panels, (inCopy) => inCopy);
  await store.settled();
  if (link !== null) await change(store, "link", "", () => store.set(linkedView(store, panels, link)));
  const ids = colours.map((colour) => variableNamed(store, colour));
  const part = namedParts(store, panels, ids).get(name);
  if (part) requireAccepted(store, part, name, ids);
  for (const [place, id] of ids.entries()) await change(store, "color", colours[place], () => store.colourBy(id));
  const built = part ? await change(store, "part", name, () => build(store, part, ids)) : {};
  if (built.svg) return built;
  const why = built.element?.matches(".remark") ? ` ${built.element.textContent}` : "";
  const reason = part ? `this view of the report has no such plot.${why}` : "there is no plot of that name.";
  const choices = [...findingsParts().keys()];
  for (const [other, one] of namedParts(store, panels, []))
    if (other !== name && (await build(store, one, [])).svg) choices.push(other);
  throw new Refusal("part", name, reason, choices);
}

/** A panel that lacks what a view asks for goes to something else, which must not pass for it. @param {Store} store @param {Part} part @param {string[]} ids @returns {Promise<Built>} */
async function build(store, part, ids) {
  if (part.applies?.(store) === false) return {};
  const view = part.view?.(ids, store.state) ?? {};
  store.set(view);
  await store.settled();
  const built = await part.build();
  await store.settled();
  return Object.entries(view).every(([key, value]) => Reflect.get(store.state, key) === value) ? built : {};
}

/** What the page would only tell its reader is a refusal here. @template T @param {Store} store @param {"part" | "color" | "link"} option @param {string} value @param {() => T | Promise<T>} act */
async function change(store, option, value, act) {
  const before = store.state.message;
  const result = await act();
  await store.settled();
  const { message } = store.state;
  if (message && message !== before) throw new Refusal(option, value, message.text);
  return result;
}

/** Only the end of the address is read. Nothing is ever loaded from it. @param {Store} store @param {LoadedPanel[]} panels @param {string} link */
function linkedView(store, panels, link) {
  const start = link.indexOf(VIEW_PREFIX);
  if (start < 0 && !/\.html?#?$/i.test(link))
    throw new Refusal("link", "", `it holds no view. Copy the report's whole address, with its '${VIEW_PREFIX}…'.`);
  const { view, lacking } = decodedView(store, panels, start < 0 ? "" : link.slice(start + VIEW_PREFIX.length));
  if (!lacking.length) return view;
  const held = [...heldColumns(store), ...store.catalog.embeddings, ...panels.map(({ id }) => id)];
  throw new Refusal("link", "", `this report lacks ${lacking.join(", ")}. It has ${held.join(", ")}.`);
}

/** @param {Store} store @param {LoadedPanel[]} panels @param {string} encoded */
function decodedView(store, panels, encoded) {
  try {
    return viewFromText(decodeURIComponent(encoded) || "{}", store.catalog, panels);
  } catch (error) {
    const reason = error instanceof RangeError ? error.message : "the view in it is damaged or cut off. Copy it again.";
    throw new Refusal("link", "", reason);
  }
}

/** @param {Store} store */
const heldColumns = ({ catalog }) =>
  [...catalog.columnIds("categorical"), ...catalog.columnIds("numeric")].map((id) => partsOf(id).name);

/** Return the id of the variable that has this id, such as `gene:TFF3`, or else this plain name, or else this name for people. @param {Store} store @param {string} text */
function variableNamed(store, text) {
  // Columns come first among the offers, so there is no need to list every gene to find one.
  if (!text.includes(":") && heldColumns(store).includes(text)) return idOf("column", text);
  const offers = offersOf(store);
  const found =
    offers.find(({ id }) => id === text) ??
    offers.find(({ plainName }) => plainName === text) ??
    offers.find(({ id, name }) => name === text || (`${name} program` === text && store.catalog.moduleOf(id)));
  if (found) return found.id;
  const alike = new Set(bestMatches(offers, namesOf, text).map(({ name }) => `'${name}'`));
  const hint = alike.size ? ` Names like it: ${[...alike].slice(0, MOST_SUGGESTIONS).join(", ")}.` : "";
  throw new Refusal("color", text, `no column, gene or signature has that name.${hint}`, heldColumns(store));
}

/** @param {Store} store @param {Part} part @param {string} name @param {string[]} ids */
function requireAccepted(store, { accepts, most = accepts ? 1 : 0 }, name, ids) {
  if (ids.length > most)
    throw new Refusal("color", partsOf(ids[most]).name, `'${name}' takes ${most ? `at most ${most}` : "no colour"}.`);
  const place = ids.findIndex((id, at) => accepts?.(store, id, at) === false);
  if (place < 0) return;
  const choices = offersOf(store).filter(({ id, absent }) => !absent && accepts?.(store, id, place));
  const names = choices.map(({ id }) => partsOf(id).name);
  throw new Refusal("color", partsOf(ids[place]).name, `'${name}' cannot show that.`, names);
}
