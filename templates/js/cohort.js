/** Opens the page that compares the clones of a batch. */

import { asRows, inflate } from "pv/core/payload.js";
import { byId } from "pv/ui/dom.js";
import { cohortBlocks } from "pv/views/cohort.js";

const { fdr, tables } = JSON.parse(new TextDecoder().decode(await inflate(byId("payload").textContent ?? "")));
const columns = /** @type {Map<string, [string, any[]][]>} */ (new Map(tables));
byId("main").append(...cohortBlocks((name) => asRows(columns.get(name) ?? []), fdr));
byId("needs-scripts").hidden = true;
document.body.dataset.ready = "true";
