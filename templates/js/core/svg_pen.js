/** Records, as SVG, the canvas calls that the painters use. One painter so serves the screen and the export. */

/**
 * @typedef {Pick<CanvasRenderingContext2D, "beginPath" | "moveTo" | "lineTo" | "arc" | "closePath" | "rect" | "fillText"
 *   | "fillStyle" | "strokeStyle" | "lineWidth" | "globalAlpha" | "font" | "textAlign">
 *   & {fill(): void, stroke(): void, save(): void, restore(): void, translate(x: number, y: number): void,
 *   rotate(angle: number): void}} Pen
 */

export const FONT = "Helvetica, Arial, sans-serif";

/** Control characters become blanks, since XML cannot hold them. @param {string} text */
export function escapeMarkup(text) {
  return text
    .replace(/\p{Cc}/gu, " ")
    .replace(/[&<>]/g, (mark) => (mark === "&" ? "&amp;" : mark === "<" ? "&lt;" : "&gt;"));
}

const round = (/** @type {number} */ value) => Math.round(value * 1000) / 1000;

/** @implements {Pen} */
export class SvgPen {
  /** @type {Pen["fillStyle"]} */
  fillStyle = "#000";
  /** @type {Pen["strokeStyle"]} */
  strokeStyle = "#000";
  /** @type {CanvasTextAlign} */
  textAlign = "left";
  lineWidth = 1;
  globalAlpha = 1;
  font = `11px ${FONT}`;
  /** @type {string[]} */
  elements = [];
  /** @type {string[]} */
  #path = [];
  /** @type {string[]} */
  #saved = [];
  #transform = "";

  beginPath() {
    this.#path = [];
  }

  /** @param {number} x @param {number} y */
  moveTo(x, y) {
    this.#path.push(`M${round(x)} ${round(y)}`);
  }

  /** @param {number} x @param {number} y */
  lineTo(x, y) {
    this.#path.push(`${this.#path.length ? "L" : "M"}${round(x)} ${round(y)}`);
  }

  /** In two halves, since one SVG arc cannot make a full circle.
   * @param {number} x @param {number} y @param {number} radius @param {number} from @param {number} to */
  arc(x, y, radius, from, to, anticlockwise = false) {
    const at = (/** @type {number} */ angle) =>
      `${round(x + radius * Math.cos(angle))} ${round(y + radius * Math.sin(angle))}`;
    if (this.#path.at(-1) !== `M${at(from)}`) this.#path.push(`${this.#path.length ? "L" : "M"}${at(from)}`);
    for (const angle of Math.abs(to - from) > 1 ? [(from + to) / 2, to] : [to]) {
      this.#path.push(`A${round(radius)} ${round(radius)} 0 0 ${Number(!anticlockwise)} ${at(angle)}`);
    }
  }

  /** @param {number} x @param {number} y @param {number} width @param {number} height */
  rect(x, y, width, height) {
    this.#path.push(`M${round(x)} ${round(y)}h${round(width)}v${round(height)}h${round(-width)}z`);
  }

  closePath() {
    this.#path.push("Z");
  }

  fill() {
    this.#add("path", `d="${this.#path.join("")}" fill="${this.fillStyle}"`);
  }

  stroke() {
    const style = `fill="none" stroke="${this.strokeStyle}" stroke-width="${round(this.lineWidth)}"`;
    this.#add("path", `d="${this.#path.join("")}" ${style}`);
  }

  /** Text is centred on `y`. @param {string} text @param {number} x @param {number} y */
  fillText(text, x, y) {
    const size = Number(/([\d.]+)px/.exec(this.font)?.[1]);
    const anchor = this.textAlign === "center" ? "middle" : this.textAlign === "right" ? "end" : "start";
    const weight = this.font.startsWith("bold") ? ' font-weight="bold"' : "";
    const style = `font-size="${size}"${weight} text-anchor="${anchor}" fill="${this.fillStyle}"`;
    this.#add("text", `x="${round(x)}" y="${round(y + 0.35 * size)}" ${style}`, escapeMarkup(text));
  }

  save() {
    this.#saved.push(this.#transform);
  }

  restore() {
    this.#transform = this.#saved.pop() ?? "";
  }

  /** @param {number} x @param {number} y */
  translate(x, y) {
    this.#transform += `translate(${round(x)} ${round(y)})`;
  }

  /** @param {number} angle */
  rotate(angle) {
    this.#transform += `rotate(${round((angle * 180) / Math.PI)})`;
  }

  /** @param {string} tag @param {string} attributes */
  #add(tag, attributes, content = "") {
    const opacity = this.globalAlpha < 1 ? ` opacity="${this.globalAlpha}"` : "";
    const transform = this.#transform && ` transform="${this.#transform}"`;
    this.elements.push(`<${tag} ${attributes}${opacity}${transform}>${content}</${tag}>`);
  }
}
