/** Tells the reader, at the top of the panel that would show them, which values are out of reach. */

import { describeLack, needsSideFiles } from "pv/core/lacking.js";
import { button, fill, h } from "pv/ui/dom.js";

/**
 * @import { Store } from "pv/store.js"
 * @import { Panel } from "pv/views/panels/load.js"
 */

/**
 * Return the notice of what a panel lacks, which is hidden while nothing is lacking.
 * A panel looks for the side files before it is built, so that
 * its rows show what can be had.
 * @param {Store} store @param {Panel} panel
 */
export async function lackNotice(store, { drawsOn = [] }) {
  const { payload } = store;
  const { side } = payload;
  if (needsSideFiles(payload, drawsOn)) await side?.look();
  const notice = h("p", { class: "notice lack" });
  const lookAgain = side && button("Look again", () => store.track(look()));

  async function look() {
    await side?.lookAgain();
    if (side?.status === "missing") store.say(`The folder “${side.folder}” of this report is not beside this file.`);
  }

  function show() {
    const text = describeLack(payload, drawsOn);
    notice.hidden = !text;
    fill(notice, text, " ", side?.hasFailed && lookAgain);
  }

  side?.addEventListener("change", show);
  show();
  return notice;
}
