/** Makes figures of the cards and the top picture of Findings, by laying out a copy of each at the figure's width. */

import { FONT } from "pv/core/svg_pen.js";
import { exportMenu } from "pv/ui/block.js";
import { h } from "pv/ui/dom.js";
import { svgFile, TooSmall } from "pv/ui/figure.js";
import { traced } from "pv/views/figures/trace.js";

/** @import { Size } from "pv/ui/figure.js" */

/** A pixel of Findings is this many units of a figure, so that its smallest text is as large as that of other figures. */
const SCALE = 0.75;
/** The narrowest screen, in pixels, for which Findings is designed. */
const LEAST_WIDTH = 340;
/** A download is laid out as on a laptop, whatever the reader's screen. @type {Size} */
const DOWNLOAD_SIZE = { width: 840 };

/** Return the top picture and the cards of this page, by the names that `--part` gives them. */
export function findingsParts() {
  const shown = document.querySelectorAll("#top-pictures:has(figure), .answer[id^=card-]");
  return new Map([...shown].map((one) => [one.matches(".answer") ? one.id.replace("-", "_") : "top_picture", one]));
}

/** Return the page's styles as they would apply in a window of this width. @param {number} width */
function stylesAt(width) {
  const rules = [...document.styleSheets].flatMap(({ cssRules }) => [...cssRules]);
  const applying = rules.flatMap((rule) => {
    if (!(rule instanceof CSSMediaRule)) return rule;
    const widest = /^(?:screen and )?\(max-width: (\d+)px\)$/.exec(rule.conditionText)?.[1];
    return width <= Number(widest) ? [...rule.cssRules] : [];
  });
  return h("style", {}, applying.map(({ cssText }) => cssText).join("\n"));
}

/** Return a copy inside empty copies of the original's ancestors, so that the same selectors match it. @param {Element} copy @param {Element} original */
function withAncestors(copy, original) {
  let outermost = copy;
  for (let ancestor = original.parentElement; ancestor; ancestor = ancestor.parentElement) {
    const shell = /** @type {HTMLElement} */ (ancestor.cloneNode());
    shell.style.display = "contents";
    shell.append(outermost);
    outermost = shell;
  }
  return outermost;
}

/** Turn each mark that a style puts before an element, such as a grade's disc, into an element that can be measured. @param {Element} copy */
function makeMarksReal(copy) {
  for (const element of copy.querySelectorAll(":not(svg *)")) {
    const style = getComputedStyle(element, "::before");
    if (style.content !== '""') continue;
    const mark = h("span");
    for (const property of style) mark.style.setProperty(property, style.getPropertyValue(property));
    element.classList.add("marked");
    element.prepend(mark);
  }
}

/** Trace a copy of an element that is laid out, out of sight, at this width in pixels. @param {Element} element @param {number} width */
function tracedAt(element, width) {
  const copy = /** @type {HTMLElement} */ (element.cloneNode(true));
  // A name stays one piece of text, so that it can be edited and searched for in the file.
  for (const opportunity of copy.querySelectorAll("wbr")) opportunity.remove();
  copy.normalize();
  copy.classList.add("as-figure");
  copy.style.fontFamily = FONT;
  const host = h("div", { style: `position:fixed;top:0;left:0;width:${width}px;visibility:hidden` });
  host.attachShadow({ mode: "open" }).append(stylesAt(width), withAncestors(copy, element));
  document.body.append(host);
  try {
    makeMarksReal(copy);
    return traced(copy);
  } finally {
    host.remove();
  }
}

/** Return a card or the top picture as an SVG file. Throw TooSmall if the size cannot hold it. @param {Element} element @param {Size} size */
export async function findingsFigure(element, size = DOWNLOAD_SIZE) {
  if (size.width < SCALE * LEAST_WIDTH) throw new TooSmall("width", SCALE * LEAST_WIDTH);
  const drawn = tracedAt(element, size.width / SCALE);
  const height = Math.ceil(SCALE * drawn.height);
  if (size.height && height > size.height + 1) throw new TooSmall("height", height);
  const markup = `<g transform="scale(${SCALE})">\n${drawn.markup}\n</g>`;
  return svgFile({ ...drawn, markup }, size.width, size.height ?? height, "");
}

/** Give each card, and the top picture, a menu that downloads it. The picture's also gives the tree. @param {() => string} [wholeTree] returns it as Newick */
export function offerDownloads(wholeTree) {
  for (const [name, element] of findingsParts()) {
    const newick = element.id === "top-pictures" ? wholeTree : undefined;
    const menu = exportMenu(() => name, { svg: () => findingsFigure(element), newick }, "Download");
    if (menu) (element.querySelector(".actions") ?? element).append(menu);
  }
}
