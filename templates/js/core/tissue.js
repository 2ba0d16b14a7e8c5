/** The cells' position in the tissue. It is an embedding and a rival, but no variable. */

/** @import { Catalog } from "pv/core/variables.js" */

export const TISSUE = "spatial (given)";

/** Whether it can be drawn. @param {Catalog} catalog */
export const hasTissue = ({ payload, embeddings }) =>
  payload.fact("position_name") !== null && embeddings.includes(TISSUE);

/** Whether an embedding of this name is the tissue. @param {Catalog} catalog @param {string} name */
export const isTissue = (catalog, name) => name === TISSUE && hasTissue(catalog);

/** The usual embedding, and the tissue beside it. @param {Catalog} catalog */
export const firstEmbeddings = (catalog) => [
  ...catalog.embeddings.filter((name) => !isTissue(catalog, name)).slice(0, 1),
  ...(hasTissue(catalog) ? [TISSUE] : []),
];
