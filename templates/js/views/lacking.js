/** Tells the reader, in the view that would show them, which values were left out of the report. */

import { counted } from "pv/core/format.js";
import { h } from "pv/ui/dom.js";

/** @import { PackFamily, Payload } from "pv/core/payload.js" */

/** Nothing, if these families of per-cell values are whole. @param {Payload} payload @param {PackFamily[]} families */
export function lackNotice(payload, families) {
  /** @type {Map<string, string[]>} */
  const countsByCause = new Map();
  for (const family of families) {
    const [all, cause] = [payload.namesOf(family).length, payload.whyLacking(family)];
    const noun = payload.scores.get(family)?.noun ?? (family === "matrix" ? "figure" : family);
    const lacking = all - payload.countHeld(family);
    const share = lacking < all ? `${lacking.toLocaleString("en-US")} of ` : all > 1 ? "all " : "";
    if (lacking && cause) countsByCause.set(cause, [...(countsByCause.get(cause) ?? []), share + counted(all, noun)]);
  }
  const text = [...countsByCause].map(
    ([cause, counts]) => `The values of ${new Intl.ListFormat("en-GB").format(counts)} were left out ${cause}.`,
  );
  return text.length ? h("p", { class: "notice" }, `${text.join(" ")} The report's sender can add them.`) : undefined;
}
