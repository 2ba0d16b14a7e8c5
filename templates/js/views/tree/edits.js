/** The recorder's edits: their values, and what the key, the tooltip and a CSV file say of them. */

import { hex, INK } from "pv/core/colours.js";
import { counted } from "pv/core/format.js";
import { h, swatch } from "pv/ui/dom.js";

/**
 * @import { Legend } from "pv/core/colouring.js"
 * @import { Payload } from "pv/core/payload.js"
 * @import { Store } from "pv/store.js"
 * @typedef {Awaited<ReturnType<typeof loadEdits>>} Edits
 */

/** Codes after these are a site's alleles, the commonest first. */
export const [UNREAD, UNEDITED] = [0, 1];
export const UNEDITED_COLOUR = "#dfe2e6";
export const SUPPORT_COLOUR = INK;
const GOLDEN_ANGLE = 137.508;
const LIGHTNESSES = [0.56, 0.4, 0.68];

/** @param {Payload} payload */
export const hasEdits = (payload) => payload.namesOf("matrix").includes("allele_codes");

/** Rejects with `Lacking` if they did not fit in the page, and its side files are absent. @param {Payload} payload */
async function loadEdits(payload) {
  const [codes, support] = await Promise.all(
    ["allele_codes", "edit_support"].map(
      async (name) => /** @type {Int16Array} */ ((await payload.load("matrix", name)).parts.values),
    ),
  );
  const sites = payload.fact("sites") ?? [];
  const alleles = new Map(sites.map((site) => [site, /** @type {string[]} */ ([])]));
  for (const { site, allele } of payload.table("alleles")) alleles.get(site)?.push(allele);
  /** @param {number} site @param {number} cell */
  const codeAt = (site, cell) => codes[site * payload.cells.length + cell];
  /** @param {number} site @param {number} code */
  const alleleOf = (site, code) => alleles.get(sites[site])?.[code - UNEDITED - 1];
  return { sites, support, codeAt, alleleOf };
}

/** The edits, if the view shows them. @param {Store} store */
export const shownEdits = async ({ state, payload }) => (state.edits && hasEdits(payload) ? loadEdits(payload) : null);

/** The commonest alleles of a site differ most, and those of the next site begin at another hue. @param {number} site @param {number} code */
export function colourOf(site, code) {
  if (code <= UNEDITED) return code === UNREAD ? "#ffffff" : UNEDITED_COLOUR;
  const rank = code - UNEDITED - 1;
  const [hue, lightness] = [(205 + rank * GOLDEN_ANGLE + site * 53) / 30, LIGHTNESSES[rank % LIGHTNESSES.length]];
  const chroma = 0.58 * Math.min(lightness, 1 - lightness);
  const turns = [0, 8, 4].map((offset) => (offset + hue) % 12);
  return hex(turns.map((turn) => 255 * (lightness - chroma * Math.max(Math.min(turn - 3, 9 - turn, 1), -1))));
}

/** @param {Edits} edits @returns {Legend} */
export const editsLegend = ({ sites }) => ({
  title: `Edits at ${counted(sites.length, "site")}`,
  subtitle: "a colour for each allele of a site; white: not read",
  entries: [
    { colour: UNEDITED_COLOUR, label: "unedited" },
    { colour: SUPPORT_COLOUR, label: "an edit supports the branch", mark: "disc" },
  ],
});

/** The key on the screen, which starts hidden. */
export const editsKey = () =>
  h(
    "div",
    { class: "edits-key", hidden: true },
    h("span", {}, ...[1, 2, 3].map((rank) => swatch(colourOf(0, UNEDITED + rank))), "a site’s alleles"),
    h("span", {}, swatch(UNEDITED_COLOUR), "unedited"),
    h("span", { class: "unread" }, swatch(colourOf(0, UNREAD)), "not read"),
    h("span", { class: "support" }, swatch(SUPPORT_COLOUR), "supported branch"),
  );

/** @param {Edits} edits @param {number} site @param {number} cell */
export function describeReading({ sites, codeAt, alleleOf }, site, cell) {
  const code = codeAt(site, cell);
  const reading = code > UNEDITED ? `allele ${alleleOf(site, code)}` : code === UNREAD ? "not read" : "unedited";
  return `Site ${sites[site]}: ${reading}`;
}

/** @param {Edits} edits @param {number} node */
export const describeSupport = ({ support }, node) =>
  support[node] ? `Its branch is supported by ${counted(support[node], "edit")}` : "No edit supports its branch";

/** A character matrix, with 0 for no edit and -1 for no reading. @param {Edits} edits @param {string[]} names @param {[number, number]} clade */
export function editRows({ sites, codeAt, alleleOf }, names, [first, end]) {
  const rows = names.slice(first, end).map((name, place) => {
    const codes = sites.map((_, site) => codeAt(site, first + place));
    return [name, ...codes.map((code, site) => (code > UNEDITED ? alleleOf(site, code) : code - UNEDITED))];
  });
  return [["cell", ...sites], ...rows];
}
