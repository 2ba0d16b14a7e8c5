/** Traces laid-out HTML as SVG shapes and text, so that a figure needs no drawing code besides the page's own styles. */

import { escapeMarkup } from "pv/core/svg_pen.js";

/**
 * @import { Drawing } from "pv/core/drawing.js"
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 */

const COLOUR = /rgba?\([^)]*\)/;
const SHADOW = /^(rgba?\([^)]*\)) 0px 0px 0px ([\d.]+)px( inset)?$/;
const PARTLY_FILLED = /^linear-gradient\(90deg, (rgba?\([^)]*\)) ([\d.]+)%/;
const SIDES = /** @type {const} */ (["Top", "Right", "Bottom", "Left"]);
/** These attributes of an inline SVG serve the page's styles and scripts, and mean nothing in a file. */
const FOR_THE_PAGE = /^(class|style|data-.*)$/;

const round = (/** @type {number} */ value) => Math.round(value * 100) / 100;

/** Return the attributes that give a box its place and size. @param {Box} box */
const placed = ({ x, y, width, height }) =>
  `x="${round(x)}" y="${round(y)}" width="${round(width)}" height="${round(height)}"`;

/**
 * Return the attributes that paint with a computed colour, or "" if it is transparent. Drawing programs cannot all read `rgba()`.
 * @param {"fill" | "stroke"} kind @param {string} colour
 */
function paint(kind, colour) {
  const [red, green, blue, alpha = 1] = (COLOUR.exec(colour)?.[0].match(/[\d.]+/g) ?? [0, 0, 0, 0]).map(Number);
  const hex = [red, green, blue].map((channel) => Math.round(channel).toString(16).padStart(2, "0")).join("");
  return alpha ? `${kind}="#${hex}"${alpha < 1 ? ` ${kind}-opacity="${alpha}"` : ""}` : "";
}

/** Return a rectangle with round corners that is `grown` on every side. @param {Box} box @param {number} radius @param {string} painted */
function rectangle({ x, y, width, height }, radius, painted, grown = 0) {
  const box = { x: x - grown, y: y - grown, width: width + 2 * grown, height: height + 2 * grown };
  if (!painted || box.width <= 0 || box.height <= 0) return "";
  const corner = radius && Math.min(radius + grown, box.width / 2, box.height / 2);
  return `<rect ${placed(box)}${corner > 0 ? ` rx="${round(corner)}"` : ""} ${painted}/>`;
}

/** Return a line of this thickness that runs just inside a box's edge. @param {Box} box @param {number} radius @param {string} colour @param {number} thickness */
function outline(box, radius, colour, thickness) {
  const stroke = paint("stroke", colour);
  return rectangle(box, radius, stroke && `fill="none" ${stroke} stroke-width="${thickness}"`, -thickness / 2);
}

/** Return an element's border, as one outline if it has all four sides, and else as a strip for each. @param {Box} box @param {number} radius @param {CSSStyleDeclaration} style */
function borders(box, radius, style) {
  const widths = SIDES.map((side) => Number.parseFloat(style[`border${side}Width`]));
  if (widths.every(Boolean)) return [outline(box, radius, style.borderTopColor, widths[0])];
  const [top, right, bottom, left] = widths;
  const strips = [
    { ...box, height: top },
    { ...box, x: box.x + box.width - right, width: right },
    { ...box, y: box.y + box.height - bottom, height: bottom },
    { ...box, width: left },
  ];
  return SIDES.map((side, place) => rectangle(strips[place], 0, paint("fill", style[`border${side}Color`])));
}

/** Return the shapes of an element's own box, from back to front: halo, background and border. @param {Box} box @param {CSSStyleDeclaration} style */
function shapesOf(box, style) {
  const corner = style.borderTopLeftRadius;
  const radius = Number.parseFloat(corner) * (corner.endsWith("%") ? box.width / 100 : 1);
  const [, shadow, spread, isInset] = SHADOW.exec(style.boxShadow) ?? [];
  const [, part, percent] = PARTLY_FILLED.exec(style.backgroundImage) ?? [];
  const filled = placed({ ...box, width: (box.width * Number(percent)) / 100 });
  return [
    shadow && !isInset ? rectangle(box, radius, paint("fill", shadow), Number(spread)) : "",
    rectangle(box, radius, paint("fill", style.backgroundColor)),
    part ? `<svg ${filled}>${rectangle({ ...box, x: 0, y: 0 }, radius, paint("fill", part))}</svg>` : "",
    isInset ? outline(box, radius, shadow, Number(spread)) : "",
    ...borders(box, radius, style),
  ];
}

/** Return the lines into which the browser has broken a text node, each with its left edge and its top. @param {Text} node */
function linesOf(node) {
  /** @type {{text: string, left: number, top: number}[]} */
  const lines = [];
  const range = new Range();
  for (const { segment, index } of new Intl.Segmenter().segment(node.data)) {
    range.setStart(node, index);
    range.setEnd(node, index + segment.length);
    const [box, last] = [range.getBoundingClientRect(), lines.at(-1)];
    const isLetter = segment.trim() !== "";
    if (isLetter && (!last || box.top > last.top + box.height / 2)) {
      lines.push({ text: segment, left: box.left, top: box.top });
    } else if (last) {
      last.text += segment;
      if (isLetter) last.left = Math.min(last.left, box.left); // some scripts run from right to left
    }
  }
  return lines;
}

/** Return a text element for each line of a text node. @param {Text} node @param {CSSStyleDeclaration} style @param {DOMRect} origin */
function textsOf(node, style, origin) {
  const ruler = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext("2d"));
  ruler.font = `${style.fontWeight} ${style.fontSize} ${style.fontFamily}`;
  const ascent = ruler.measureText("").fontBoundingBoxAscent;
  const weight = Number(style.fontWeight) > 500 ? ' font-weight="bold"' : "";
  const slant = style.fontStyle === "italic" ? ' font-style="italic"' : "";
  const font = `font-size="${Number.parseFloat(style.fontSize)}"${weight}${slant} ${paint("fill", style.color)}`;
  return linesOf(node).map(({ text, left, top }) => {
    const place = `x="${round(left - origin.x)}" y="${round(top - origin.y + ascent)}"`;
    return `<text ${place} ${font}>${escapeMarkup(text.replace(/\s+/g, " ").trim())}</text>`;
  });
}

/** Return a copy of an inline SVG that lies in this box. @param {SVGSVGElement} picture @param {Box} box */
function nested(picture, box) {
  const copy = /** @type {SVGSVGElement} */ (picture.cloneNode(true));
  for (const element of [copy, ...copy.querySelectorAll("*")])
    for (const name of element.getAttributeNames()) if (FOR_THE_PAGE.test(name)) element.removeAttribute(name);
  for (const [name, value] of Object.entries(box)) copy.setAttribute(name, String(round(value)));
  // XML cannot hold control characters, which a name may have.
  return new XMLSerializer().serializeToString(copy).replace(/\p{Cc}/gu, " ");
}

/** Return the markup of an element and all that is in it. @param {Element} element @param {DOMRect} origin @returns {string[]} */
function markupOf(element, origin) {
  const style = getComputedStyle(element);
  if (style.display === "none") return [];
  const { x, y, width, height } = element.getBoundingClientRect();
  const box = { x: x - origin.x, y: y - origin.y, width, height };
  if (element instanceof SVGSVGElement) return [nested(element, box)];
  const within = [...element.childNodes].flatMap((child) => {
    if (child instanceof Text) return textsOf(child, style, origin);
    return child instanceof Element ? markupOf(child, origin) : [];
  });
  return [...shapesOf(box, style), ...within];
}

/**
 * Return a drawing of an element as the browser has laid it out, in CSS pixels. It has the text, plain backgrounds,
 * borders, unblurred shadows and inline SVG, in the order of the document. Pseudo-elements are not drawn.
 * @param {Element} element @returns {Drawing}
 */
export function traced(element) {
  const origin = element.getBoundingClientRect();
  return { width: origin.width, height: origin.height, markup: markupOf(element, origin).filter(Boolean).join("\n") };
}
