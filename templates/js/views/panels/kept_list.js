/** Lists kept selections or gene lists, so that each can be renamed and removed. */

import { freeName, isAmong } from "pv/core/kept.js";
import { button, fill, h } from "pv/ui/dom.js";

/**
 * @import { Item, Kept, Kind } from "pv/core/kept.js"
 * @import { Edit } from "pv/core/edits.js"
 * @import { Store } from "pv/store.js"
 */

/**
 * @template One
 * @typedef {{face: string, label: (name: string) => string, run: (item: One) => unknown}} Action
 */

/**
 * @template One
 * @typedef {{size: (item: One) => string, actions: Action<One>[], mark?: (place: number) => HTMLElement}} RowSpec
 */

/** Return a box for a name, in which Enter presses `submit`. A notebook's frame submits no form, so Enter is heard here. @param {string} label @param {HTMLButtonElement} submit */
export function nameBox(label, submit) {
  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    submit.focus(); // so that Ctrl+Z undoes what was kept, and not the typing
    submit.click();
  }
  return h("input", { type: "text", placeholder: "Name", "aria-label": label, onkeydown });
}

/** Return the rows of the kept selections or gene lists, with a way to bring back what was removed. @template {Kind} Its @param {Store} store @param {Its} kind @param {RowSpec<Kept[Its][number]>} spec */
export function keptList(store, kind, spec) {
  const list = h("div", { class: "kept-rows" });
  /** Rows outlast a change of name, which may come between the press and the release of a click on one. */
  const rows = /** @type {ReturnType<typeof rowAt>[]} */ ([]);
  store.watch([kind], (state) => {
    for (const row of rows.splice(state[kind].length)) row.element.remove();
    for (const [place, item] of state[kind].entries()) {
      rows[place] ??= rowAt(store, kind, /** @type {RowSpec<Item>} */ (spec), place);
      if (!rows[place].element.parentNode) list.append(rows[place].element);
      rows[place].show(item);
    }
  });
  return h("div", { class: "kept" }, list, wayBack(store, kind));
}

/** @param {Store} store @param {Kind} kind @param {RowSpec<Item>} spec @param {number} place */
function rowAt(store, kind, spec, place) {
  const items = () => /** @type {Item[]} */ (store.state[kind]);
  const others = () => items().toSpliced(place, 1);
  /** @type {Action<Item>[]} */
  const actions = [
    ...spec.actions,
    { face: "✕", label: (name) => `Remove ${name}`, run: () => store.keep({ [kind]: others() }) },
  ];
  const buttons = actions.map(({ face, run }) =>
    button(face, () => run(items()[place]), { class: face.length === 1 && "icon" }),
  );
  const [name, size] = [h("input", { type: "text", spellcheck: "false" }), h("small", {})];
  name.addEventListener("change", () => {
    name.value = freeName(name.value.trim() || items()[place].name, others());
    store.keep({ [kind]: items().with(place, { ...items()[place], name: name.value }) });
  });
  name.addEventListener("keydown", ({ key, isComposing }) => {
    if (key === "Escape") name.value = items()[place].name;
    if (!isComposing && (key === "Enter" || key === "Escape")) name.blur();
  });
  /** @param {Item} item */
  function show(item) {
    Object.assign(name, { value: item.name, title: `Rename ${item.name}` }).setAttribute("aria-label", name.title);
    size.textContent = spec.size(item);
    for (const [which, one] of buttons.entries())
      Object.assign(one, { title: actions[which].label(item.name) }).setAttribute("aria-label", one.title);
  }
  return { element: h("div", { class: "line" }, spec.mark?.(place), name, size, ...buttons), show };
}

/** Says what the latest edit, or the undoing of one, removed, and offers it back. @param {Store} store @param {Kind} kind */
function wayBack(store, kind) {
  const line = h("p", { class: "line remark", "aria-live": "polite" });
  /** @param {Edit | undefined} edit */
  function removedBy(edit) {
    const [before, after] = /** @type {Item[][]} */ ([edit?.before[kind] ?? [], edit?.after[kind] ?? []]);
    const removed = before.length > after.length ? before.filter((item) => !isAmong(item, after)) : [];
    return removed.length ? `Removed ${removed.map(({ name }) => `“${name}”`).join(", ")}.` : "";
  }
  store.watch(["history", "undone"], ({ history, undone }) => {
    const byUndo = removedBy(undone.at(-1));
    const text = byUndo || removedBy(history.at(-1));
    const bringBack = button("Bring back", () => (byUndo ? store.redo() : store.undo()), { class: "badge" });
    fill(line, ...(text ? [h("span", {}, text), bringBack] : []));
  });
  return line;
}
