/** A passing message at the foot of the page. */

import { h } from "pv/ui/dom.js";

const LEAST_MILLISECONDS = 7000;
const MILLISECONDS_A_LETTER = 70;

/** @type {HTMLElement | undefined} */
let toast;
let timer = 0;

/** @param {string} text */
export function showToast(text) {
  toast ??= document.body.appendChild(h("div", { class: "toast", role: "alert" }));
  const shown = Object.assign(toast, { textContent: text, hidden: false });
  clearTimeout(timer);
  timer = setTimeout(
    () => Object.assign(shown, { hidden: true }),
    Math.max(LEAST_MILLISECONDS, MILLISECONDS_A_LETTER * text.length),
  );
}
