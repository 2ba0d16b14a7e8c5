/** Opens the page that compares the clones of a batch. */

import { decodeJson } from "pv/core/blobs.js";
import { Tables } from "pv/core/tables.js";
import { byId } from "pv/ui/dom.js";
import { cohortBlocks } from "pv/views/cohort.js";
import { offerDownloads } from "pv/views/figures/cards.js";
import { resumeView } from "pv/views/index_memory.js";

const { fdr, tables, sizes, headings, shownNames, modules } = await decodeJson(byId("payload").textContent ?? "");
const comparisons = await Promise.all(
  modules.map(async (/** @type {string} */ name) => (await import(name)).comparison),
);
// Every comparison makes all its tables, so those in the page are all that are declared.
const declared = tables.map((/** @type {[string]} */ [name]) => name);
const names = new Map(shownNames);
/** @type {import("pv/views/cohort.js").Cohort["nameOf"]} */
const nameOf = (family, name) => names.get(`${family}:${name}`) ?? name;
byId("main").append(...cohortBlocks(new Tables(tables, declared), { fdr, sizes, headings, nameOf }, comparisons));
byId("needs-scripts").hidden = true;
offerDownloads();
await resumeView();
document.body.dataset.ready = "true";
