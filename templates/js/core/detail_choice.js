/** Decides which detail is open, and which variable the details are about. */

import { countOf } from "pv/core/masks.js";
import { partsOf } from "pv/core/variables.js";

/**
 * @import { Catalog } from "pv/core/variables.js"
 * @import { View } from "pv/core/view_state.js"
 * @typedef {"colour" | "geneSet" | "module"} Subject the field of the view that holds the variable which a detail is about
 */

export const NONE_INSPECTED = { id: "", colour: "" };

/** Return the id of the variable that a detail is about. One that could not colour the views comes before the one that still does. @param {View} view @param {Subject} subject */
export const subjectOf = (view, subject) =>
  subject === "colour" && view.inspected.id && view.inspected.colour === view.colour
    ? view.inspected.id
    : view[subject];

/** Tell whether the report knows of a variable, even if it lacks its values in each cell. @param {Catalog} catalog @param {string} id */
export const isListed = ({ payload }, id) => payload.namesOf(partsOf(id).family).includes(partsOf(id).name);

/** Tell whether a listed variable's values are out of reach, or may prove so once side files are looked for. @param {Catalog} catalog @param {string} id @param {View} view */
export const mayBeLacking = (catalog, id, view) =>
  (!catalog.has(id, view) || catalog.payload.side?.status === "unasked") && isListed(catalog, id);

export const SELECTION_DETAIL = "selection";

/** A `DetailChoice` opens the record of a clicked cell, and leaves it when the reader turns to something else. */
export class DetailChoice {
  /** The detail that a cell's record has covered. @type {string | undefined} */
  #covered;

  /** @param {View} view @param {Set<string>} chosen the keys that were just set @returns {string} the detail to show */
  after({ detail, selection }, chosen) {
    const count = chosen.has("selection") ? countOf(selection) : undefined;
    if (chosen.has("detail")) {
      this.#covered = undefined;
      return detail;
    }
    if (count === 1) {
      if (detail !== SELECTION_DETAIL) this.#covered = detail;
      return SELECTION_DETAIL;
    }
    const leftTheCell = count !== undefined && this.#covered !== undefined;
    const turnedAway = chosen.has("colour") || count === 0 || leftTheCell;
    return detail === SELECTION_DETAIL && turnedAway ? (this.#covered ?? "") : detail;
  }
}
