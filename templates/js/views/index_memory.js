/** Keeps the view of a batch's index while its reader visits a clone's report, so that coming back finds it as it was. */

import { afterPaint } from "pv/ui/dom.js";

/** @import { Arrangement, Table } from "pv/ui/table.js" */

const KEY = `phylovision index ${location.pathname.replace(/index\.html$/, "")}`;

/** Each part of the view by its name, with the function that gives its present value. @type {Map<string, () => unknown>} */
const parts = new Map();
const earlier = stored();

/** @returns {Record<string, any>} */
function stored() {
  try {
    return JSON.parse(sessionStorage.getItem(KEY) ?? "{}");
  } catch {
    return {}; // the browser allows this page no storage
  }
}

function store() {
  try {
    sessionStorage.setItem(KEY, JSON.stringify(Object.fromEntries([...parts].map(([name, now]) => [name, now()]))));
  } catch {
    // Without storage, the index opens afresh.
  }
}

/**
 * Keep a part of the view when the reader leaves, and return the value that it had when they last left.
 * @template Value @param {string} name @param {() => Value} now @returns {Value | undefined}
 */
export function recalled(name, now) {
  parts.set(name, now);
  return earlier[name];
}

/** Give a table the filter and the order that it had when the reader left. @template {Record<string, any>} Row @param {Table<Row>} table */
export function recallArrangement(table) {
  /** @type {Partial<Arrangement> | undefined} */
  let arrangement;
  table.onArrange = (latest) => {
    arrangement = latest;
  };
  arrangement = recalled(`table ${table.element.getAttribute("aria-label")}`, () => ({
    ...arrangement,
    filter: table.filter.value,
  }));
  table.arrangeAs(arrangement);
}

/** Scroll to where the reader left, once the blocks have their heights, and keep the view from now on. */
export async function resumeView() {
  const top = recalled("scroll", () => window.scrollY);
  window.addEventListener("pagehide", store);
  if (!top) return;
  await afterPaint();
  window.scrollTo(0, top);
}
