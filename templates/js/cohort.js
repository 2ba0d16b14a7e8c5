/** Opens the page that compares the clones of a batch. */

import { decodeJson } from "pv/core/blobs.js";
import { Tables } from "pv/core/tables.js";
import { byId } from "pv/ui/dom.js";
import { cohortBlocks } from "pv/views/cohort.js";

const { fdr, tables, sizes, headings, modules } = await decodeJson(byId("payload").textContent ?? "");
const comparisons = await Promise.all(
  modules.map(async (/** @type {string} */ name) => (await import(name)).comparison),
);
// Every comparison makes all its tables, so those in the page are all that are declared.
const declared = tables.map((/** @type {[string]} */ [name]) => name);
byId("main").append(...cohortBlocks(new Tables(tables, declared), { fdr, sizes, headings }, comparisons));
byId("needs-scripts").hidden = true;
document.body.dataset.ready = "true";
