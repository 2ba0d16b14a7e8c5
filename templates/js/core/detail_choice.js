/** Opens the record of a clicked cell among the details, and leaves it when the reader turns to something else. */

import { countOf } from "pv/core/masks.js";

/** @import { View } from "pv/core/view_state.js" */

export const SELECTION_DETAIL = "selection";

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
