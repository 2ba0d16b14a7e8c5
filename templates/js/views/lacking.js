/** Tells the reader, in the view that would show them, which values were left out of the report. */

import { counted } from "pv/core/format.js";
import { h } from "pv/ui/dom.js";

/** @import { Payload } from "pv/core/payload.js" */

/** @type {Record<string, string>} */
const NOUNS = { overlap: "overlap signature", matrix: "figure", variability: "local variability track" };

/** Nothing, if these families of per-cell values are whole. @param {Payload} payload @param {string[]} families */
export function lackNotice(payload, families) {
  const sentences = families.flatMap((family) => {
    const [all, cause] = [payload.namesOf(family).length, payload.whyLacking(family)];
    const lacking = all - payload.countHeld(family);
    if (!lacking || !cause) return [];
    return [{ cause, count: `${lacking.toLocaleString("en-US")} of ${counted(all, NOUNS[family] ?? family)}` }];
  });
  const text = [...new Set(sentences.map(({ cause }) => cause))].map((cause) => {
    const counts = sentences.filter((one) => one.cause === cause).map(({ count }) => count);
    return `The values of ${counts.join(", ")} were left out ${cause}.`;
  });
  return text.length ? h("p", { class: "notice" }, `${text.join(" ")} The report's sender can add them.`) : undefined;
}
