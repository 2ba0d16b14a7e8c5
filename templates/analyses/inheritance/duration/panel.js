/** Adds the details on how long things stay inherited to the panels that list them. */

import { likenessCurve } from "pv/analyses/inheritance/duration/likeness.js";

/** @type {import("pv/views/panels/load.js").Details} */
export const details = {
  genes: [likenessCurve("colour")],
  signatures: [likenessCurve("geneSet")],
  modules: [likenessCurve("module")],
  metadata: [likenessCurve("colour")],
};
