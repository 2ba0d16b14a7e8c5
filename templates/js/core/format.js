/** Numbers and names as text. */

/** Three significant digits, and a dash for a missing value. @param {number | null | undefined} value */
export function number(value) {
  if (value == null || Number.isNaN(value)) return "–";
  const size = Math.abs(value);
  const plain = size >= 100 ? Math.round(value).toLocaleString("en-US") : String(Number(value.toPrecision(3)));
  return (size && (size < 0.001 || size >= 1e9) ? value.toExponential(1) : plain).replace(/^-/, "−");
}

/** @param {number} digits */
export const fixed = (digits) => (/** @type {number | null | undefined} */ value) =>
  value == null || Number.isNaN(value)
    ? "–"
    : value
        .toFixed(digits)
        .replace(/^-(?=[0.]*$)/, "")
        .replace("-", "−");

export const twoDecimals = fixed(2);

/** @param {number | null | undefined} value */
export function pValue(value) {
  if (value == null) return "–";
  return value < 1e-99 ? "<1e-99" : value < 0.001 ? value.toExponential(0) : value.toFixed(value < 0.1 ? 3 : 2);
}

/** @param {number | null | undefined} share */
export const percent = (share) => (share == null || Number.isNaN(share) ? "–" : `${Math.round(100 * share)}%`);

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;

/** Cuts the middle, since long names often differ only at one end. @param {string} text @param {number} most */
export function shortened(text, most) {
  const letters = [...text];
  const tail = Math.floor(most * 0.4);
  return letters.length <= most
    ? text
    : `${letters.slice(0, most - tail - 1).join("")}…${letters.slice(letters.length - tail).join("")}`;
}

/** @param {string[]} names */
export const someOf = (names) =>
  names.slice(0, 6).join(", ") + (names.length > 6 ? ` and ${names.length - 6} more` : "");

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. @param {unknown} value */
function csvField(value) {
  if (typeof value !== "string") return value == null || Number.isNaN(value) ? "" : String(value);
  const runs = /^(\s*[=+\-@]|[\t\r])/.test(value) && !/^([+-]|[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)$/.test(value);
  const text = runs ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {unknown[][]} rows */
export const csv = (rows) => rows.map((row) => `${row.map(csvField).join(",")}\n`).join("");
