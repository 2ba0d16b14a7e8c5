/** Describes the marks that changes of copy number have on the tree's branches. */

import { fixed } from "pv/core/format.js";

/**
 * @import { Rows } from "pv/declared.js"
 * @import { Store } from "pv/store.js"
 * @import { Badge } from "pv/views/tree/badges.js"
 */

const MARKS = {
  higher: { text: "+", colour: "#b2182b", label: "copy number higher" },
  lower: { text: "−", colour: "#2166ac", label: "copy number lower" },
  both: { text: "±", colour: "#54278f", label: "copy number both higher and lower" },
};

/** Return the mark of a branch that has these changes. @param {Rows["copy_number"][]} changes */
export function changeMark(changes) {
  const nHigher = changes.filter((row) => row.log2_fold > 0).length;
  return nHigher === changes.length ? MARKS.higher : nHigher ? MARKS.both : MARKS.lower;
}

/** Return a badge for each branch with a change, which names all that it has. @param {Store} store @returns {Badge[]} */
export function changeBadges({ payload }) {
  const rows = payload.table("copy_number");
  return [...new Set(rows.map(({ node }) => node))].map((node) => {
    const own = rows.filter((row) => row.node === node);
    const told = own.map((row) => `${row.name} (${fixed(2)(2 ** row.log2_fold)}×)`).join(", ");
    return {
      node,
      ...changeMark(own),
      stepsAside: true,
      about: `Copy number against the other cells, read from RNA: ${told}`,
    };
  });
}
