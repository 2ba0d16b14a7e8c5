/** Draws the heat strip of a table, which shows each row's AUC in each level of the chosen grouping. */

import { RecentCache } from "pv/core/cache.js";
import { levelColour } from "pv/core/categories.js";
import { DIVERGING, MISSING, stepOf } from "pv/core/colours.js";
import { twoDecimals } from "pv/core/format.js";
import { aucByLevel } from "pv/core/stats.js";
import { approximately } from "pv/core/variables.js";
import { afterPaint, fill, h, helpOn, rampBar, swatch } from "pv/ui/dom.js";
import { hideTooltip, showTooltip } from "pv/ui/tooltip.js";
import { groupingMenu } from "pv/views/shared.js";

/**
 * @import { Variable } from "pv/core/variables.js"
 * @import { Store } from "pv/store.js"
 * @import { TableColumn } from "pv/ui/table.js"
 */

const WIDTH = 46;

/** @param {string[]} colours */
const bands = (colours) =>
  `linear-gradient(to right,${colours.map((colour, place) => `${colour} 0 ${(100 * (place + 1)) / colours.length}%`).join()})`;

/** Return the column of strips for a table of variables, and the key that goes under it. @template Row @param {Store} store @param {(row: Row) => string} idOfRow */
export function groupStrip(store, idOfRow) {
  /** @type {RecentCache<string, {auc?: number[], rounded?: boolean}>} */
  let found = new RecentCache(0);
  /** @type {Promise<unknown>} */
  let queue = Promise.resolve();
  const levels = h("div", { class: "levels" });
  const heading = h("span", { class: "strip" });
  const key = h(
    "div",
    { class: "strip-key" },
    h("div", { class: "line", title: helpOn("auc") }, "AUC by", groupingMenu(store), "0", rampBar(DIVERGING), "1"),
    levels,
  );

  store.watch(["grouping"], ({ grouping }) => {
    found = new RecentCache(2000);
    key.hidden = !grouping;
    heading.style.background = bands(grouping?.levels.map((_, level) => levelColour(grouping ?? {}, level)) ?? []);
    fill(
      levels,
      "Left to right:",
      ...(grouping?.levels ?? []).map((name, level) => h("span", {}, swatch(levelColour(grouping ?? {}, level)), name)),
    );
  });

  /** @param {HTMLElement} strip @param {{auc?: number[], rounded?: boolean}} entry @param {Variable} grouping */
  function paint(strip, { auc = [], rounded }, grouping) {
    strip.style.background = bands(
      auc.map((value) => (Number.isNaN(value) ? MISSING : DIVERGING[stepOf(DIVERGING, value, 0, 1)])),
    );
    strip.addEventListener("pointermove", (event) => {
      const level = Math.min(Math.floor((event.offsetX / strip.clientWidth) * auc.length), auc.length - 1);
      showTooltip(event, [
        grouping.levels[level],
        `AUC ${approximately({ rounded })}${twoDecimals(auc[level])} against the other cells`,
      ]);
    });
  }

  /** @param {Row} row */
  function stripOf(row) {
    const [id, { grouping }] = [idOfRow(row), store.state];
    if (!grouping || !store.has(id) || store.catalog.columnIds("categorical").includes(id)) return "";
    const [strip, entry] = [h("span", { class: "strip", onpointerleave: hideTooltip }), found.get(id, () => ({}))];
    if (entry.auc) {
      paint(strip, entry, grouping);
      return strip;
    }
    // One row at a time, and only if it is still in sight, so that scrolling never waits.
    const work = queue.then(async () => {
      if (store.catalog.nCells > 5000 && strip.isConnected) await afterPaint();
      if (!strip.isConnected) return;
      if (!entry.auc) {
        const { values, rounded } = await store.load(id);
        Object.assign(entry, { auc: aucByLevel(values, grouping.values, grouping.levels.length), rounded });
      }
      paint(strip, entry, grouping);
    });
    queue = work.catch(() => {}); // a damaged side file costs only its own strip
    store.track(work);
    return strip;
  }

  /** @type {TableColumn<Row>} */
  const column = {
    title: heading,
    help: helpOn("auc"),
    width: WIDTH,
    format: (_, row) => stripOf(row),
  };
  return { column, key };
}
