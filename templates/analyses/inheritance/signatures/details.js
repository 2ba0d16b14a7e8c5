/** Plots how alike relatives are in each pathway, against the same in expression space. */

import { alternating, dotPlot } from "pv/views/details/scatter.js";
import { signatureId } from "pv/views/shared.js";

/** @import { Detail } from "pv/views/details/view.js" */

/** @type {Detail} */
export const inheritedOrPlastic = {
  id: "plastic",
  title: "Inherited or plastic",
  help: "plastic",
  applies: ({ payload }) => payload.table("signatures").some((row) => row.c_prime_expression !== null),
  build(store, until) {
    const rows = store.payload
      .table("signatures")
      .filter((row) => row.c_prime !== null && row.c_prime_expression !== null);
    const plastic = rows
      .filter((row) => row.plastic)
      .sort((first, second) => second.c_prime_expression - first.c_prime_expression);
    const dots = alternating(rows, plastic).map((row) => ({
      id: signatureId(row),
      name: store.catalog.nameOf(signatureId(row)),
      x: row.c_prime_expression,
      y: row.c_prime,
      shade: row.fdr < store.payload.settings.fdr ? 1 : row.plastic ? 2 : 0,
    }));
    return dotPlot(
      store,
      dots,
      {
        xTitle: "C′ in expression space",
        yTitle: "C′ on the tree",
        shades: ["other pathways", "heritable", "plastic"],
      },
      until,
    );
  },
};
