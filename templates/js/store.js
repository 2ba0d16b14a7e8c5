/** The one place where state lives. Views read it, watch it and change it; they never call one another. */

import { amongPins } from "pv/core/categories.js";
import { Colouring } from "pv/core/colouring.js";
import { PINNED_RAMPS } from "pv/core/colours.js";
import { DetailChoice } from "pv/core/detail_choice.js";
import { editBetween, joinedEdits, reverted } from "pv/core/edits.js";
import { withKept } from "pv/core/kept.js";
import { whyLacking } from "pv/core/lacking.js";
import { combined, maskOf } from "pv/core/masks.js";
import { Lacking } from "pv/core/payload.js";
import { CUT, idOf, partsOf, SELECTIONS } from "pv/core/variables.js";
import { defaultView, differences, viewOf, withinReport } from "pv/core/view_state.js";

/**
 * @import { Edit } from "pv/core/edits.js"
 * @import { Kept } from "pv/core/kept.js"
 * @import { SelectMode } from "pv/core/masks.js"
 * @import { Comparison } from "pv/core/comparison.js"
 * @import { Catalog, Variable } from "pv/core/variables.js"
 * @import { View } from "pv/core/view_state.js"
 * @typedef {object} Passing what follows from the view, or does not last
 * @property {Colouring | null} colouring
 * @property {Colouring[]} pinned
 * @property {Variable | null} grouping
 * @property {[number, number] | null} preview the run of cells under the pointer
 * @property {Comparison | null} comparison
 * @property {number} reach goes up when side files prove absent, or turn up after all
 * @property {Edit[]} history what Undo takes back, from the last
 * @property {Edit[]} undone the undoings that Redo takes back
 * @property {{text: string} | null} message
 * @typedef {View & Passing} State
 * @typedef {(state: State, isStale: () => boolean) => unknown} Watcher
 */

const MOST_UNDO = 100;
const MOST_RECENT = 8;

export class Store {
  /** @type {Set<{keys: (keyof State)[], run: () => void}>} */
  #watchers = new Set();
  /** @type {Set<string>} */
  #changed = new Set();
  /** The keys that were set since the watchers last ran, changed or not. @type {Set<string>} */
  #chosen = new Set();
  /** The changes that were just set belong to the last step for Undo. */
  #amends = false;
  #details = new DetailChoice();
  /** @type {Set<Promise<unknown>>} */
  #pending = new Set();

  /** @param {Catalog} catalog */
  constructor(catalog) {
    this.catalog = catalog;
    this.payload = catalog.payload;
    /** @type {Readonly<State>} */
    this.state = {
      ...defaultView(catalog),
      colouring: null,
      pinned: [],
      grouping: null,
      preview: null,
      comparison: null,
      reach: 0,
      history: [],
      undone: [],
      message: null,
    };
    this.payload.side?.addEventListener("change", () => this.#keepWithinReach());
    this.#derive(
      ["colour", "ranks", "clip"],
      (state) => [state.colour],
      ([variable]) => ({ colouring: variable ? new Colouring(variable, this.state) : null }),
    );
    this.#derive(
      ["pins", "ranks", "clip"],
      (state) => state.pins,
      (variables) => ({
        pinned: variables.map(
          (variable, place) => new Colouring(variable, this.state, PINNED_RAMPS[place % PINNED_RAMPS.length]),
        ),
      }),
    );
    this.#derive(
      ["groupBy"],
      (state) => [state.groupBy],
      ([variable]) => ({ grouping: variable ?? null }),
    );
  }

  /** Changes that are set together, with no await between them, are one step for Undo. @param {Partial<State>} changes */
  set(changes) {
    const before = this.state;
    if (!this.#chosen.size && Object.keys(changes).length)
      this.track(Promise.resolve().then(() => this.#notify(before)));
    for (const [key, value] of Object.entries(changes)) {
      this.#chosen.add(key);
      if (before[/** @type {keyof State} */ (key)] !== value) this.#changed.add(key);
    }
    this.state = { ...before, ...changes };
  }

  /** Set changes as part of the last step for Undo, as a slider does while it is dragged. @param {Partial<State>} changes */
  amend(changes) {
    this.set(changes);
    this.#amends = true;
  }

  /** Shows a whole view. @param {View} view */
  show(view) {
    this.set({ ...differences(this.state, view), detail: view.detail });
  }

  /** Changes the kept selections or gene lists, and with them whatever shows one. @param {Partial<Kept>} kept */
  keep(kept) {
    const view = viewOf(this.state, this.catalog);
    this.set(differences(view, withinReport(withKept(view, { ...view, ...kept }), this.catalog)));
  }

  /** Take over what another tab of the browser keeps. That is no step for Undo here. @param {Kept} kept */
  adopt(kept) {
    this.keep(kept);
    this.set({ history: this.state.history });
  }

  undo() {
    this.#takeBack("history", "undone");
  }

  redo() {
    this.#takeBack("undone", "history");
  }

  /**
   * Runs `watcher` now, and again whenever one of `keys` changes. One that awaits can ask whether it was overtaken.
   * @param {(keyof State)[]} keys @param {Watcher} watcher @param {AbortSignal} [until]
   */
  watch(keys, watcher, until) {
    let turn = 0;
    const run = () => {
      const own = ++turn;
      this.track((async () => watcher(this.state, () => own !== turn || Boolean(until?.aborted)))());
    };
    const entry = { keys, run };
    this.#watchers.add(entry);
    until?.addEventListener("abort", () => this.#watchers.delete(entry));
    run();
  }

  /** Counts work as under way until it ends, and tells the reader if it fails. @param {Promise<unknown>} work */
  track(work) {
    const watched = work.catch((error) => {
      if (error instanceof Lacking) return this.say(whyLacking(this.payload, error.family, error.variable));
      console.error(error);
      this.say(`Something went wrong: ${error.message}`);
    });
    this.#pending.add(watched);
    watched.then(() => this.#pending.delete(watched));
  }

  /** Resolves when every view has caught up with the state. */
  async settled() {
    while (this.#pending.size) await Promise.all(this.#pending);
  }

  /** @param {string} text */
  say(text) {
    this.set({ message: { text } });
  }

  /** @param {string} id */
  has(id) {
    return this.catalog.has(id, this.state);
  }

  /** Load a variable. A label comes in the colours that the pins leave it. @param {string} id */
  async load(id) {
    const { catalog, state } = this;
    const ids = [id, ...this.#pinnedLabels([id])];
    const [variable, ...pins] = await Promise.all(ids.map((one) => catalog.load(one, state)));
    return amongPins(variable, pins);
  }

  /** @param {string} id */
  colourBy(id) {
    const { family, name } = partsOf(id);
    if (!this.has(id)) {
      this.say(whyLacking(this.payload, family, name));
      return;
    }
    this.set({ colour: id });
    if (family === "gene")
      this.set({ recent: [id, ...this.state.recent.filter((other) => other !== id)].slice(0, MOST_RECENT) });
    else if (family === "signature" || family === "list") this.set({ geneSet: id });
    else if (this.catalog.moduleOf(id)) this.set({ module: id });
  }

  /** @param {Uint8Array | null} cells @param {SelectMode} [mode] @param {number} [clade] */
  select(cells, mode = "replace", clade = -1) {
    const { selection } = this.state;
    if (!cells && !selection) return;
    this.set({
      selection: combined(selection, cells, mode),
      clade: mode === "replace" || (mode === "add" && !selection) ? clade : -1,
    });
  }

  /** @param {number} node @param {SelectMode} [mode] */
  selectClade(node, mode) {
    this.select(this.catalog.tree?.cladeMask(node) ?? null, mode, node);
  }

  /** @param {(cell: number) => unknown} test @param {SelectMode} [mode] */
  selectWhere(test, mode) {
    this.select(maskOf(this.catalog.nCells, test), mode);
  }

  invertSelection() {
    const { selection } = this.state;
    this.selectWhere((cell) => !selection?.[cell]);
  }

  /** @param {number} node */
  compareWithSisters(node) {
    if (this.state.clade !== node) this.selectClade(node);
    this.set({ panel: "compare", detail: "", compareA: "selection", compareB: "sisters" });
  }

  /** Return the pins on which the colours of these variables depend. @param {string[]} ids */
  #pinnedLabels(ids) {
    const isLabel = (/** @type {string} */ id) => this.catalog.isLabel(id);
    const pins = this.state.pins.filter((id) => isLabel(id) && this.has(id));
    return pins.length && ids.some(isLabel) ? pins : [];
  }

  /** Gives up what proved absent. The views keep the colouring that they still show. */
  #keepWithinReach() {
    const { state, catalog } = this;
    if (!state.reach && !this.payload.side?.hasFailed) return;
    const view = viewOf(state, catalog);
    const colour = this.has(view.colour) ? view.colour : (state.colouring?.variable.id ?? "");
    this.set({ ...differences(view, withinReport({ ...view, colour }, catalog)), reach: state.reach + 1 });
  }

  /** @param {"history" | "undone"} from @param {"history" | "undone"} to */
  #takeBack(from, to) {
    const { state, catalog } = this;
    const edit = state[from].at(-1);
    if (!edit) return;
    const view = reverted(state, edit, catalog);
    const inverse = editBetween(state, view, catalog) ?? [];
    this.set({ ...differences(state, view), [from]: state[from].slice(0, -1), [to]: state[to].concat(inverse) });
  }

  /** @param {State} before */
  #notify(before) {
    const edit = !this.#chosen.has("history") && editBetween(before, this.state, this.catalog);
    if (edit) {
      const history = [...this.state.history];
      const last = this.#amends && history.pop();
      this.set({ history: [...history, last ? joinedEdits(last, edit) : edit].slice(-MOST_UNDO), undone: [] });
    }
    this.#amends = false;
    this.set({ detail: this.#details.after(this.state, this.#chosen) });
    const changed = this.#changed;
    [this.#changed, this.#chosen] = [new Set(), new Set()];
    for (const entry of [...this.#watchers])
      if (this.#watchers.has(entry) && entry.keys.some((key) => changed.has(key))) entry.run();
  }

  /**
   * Keeps part of the state made from some variables, including those that the reader makes and remakes.
   * @param {(keyof State)[]} keys @param {(state: State) => string[]} idsOf @param {(variables: Variable[]) => Partial<State>} make
   */
  #derive(keys, idsOf, make) {
    /** @type {unknown[]} */
    let madeFrom = [];
    this.watch([...keys, "pins", "saved", "lists", "cutDepth", "ultrametric"], async (state) => {
      const ids = idsOf(state).filter((id) => this.has(id));
      const sources = [...ids, ...this.#pinnedLabels(ids)].flatMap((id) => [id, ...sourcesOf(id, state)]);
      const inputs = [...keys.map((key) => state[key]), ...sources];
      if (inputs.length === madeFrom.length && inputs.every((input, place) => input === madeFrom[place])) return;
      madeFrom = inputs;
      const variables = await Promise.all(ids.map((id) => this.load(id)));
      if (madeFrom === inputs) this.set(make(variables));
    });
  }
}

/** @param {string} id @param {State} state @returns {unknown[]} */
function sourcesOf(id, state) {
  if (id === CUT) return [state.cutDepth, state.ultrametric];
  return id === SELECTIONS ? [state.saved] : id.startsWith(idOf("list", "")) ? [state.lists] : [];
}
