/** The recorder's edits: their values, and what the key, the tooltip and a CSV file say of them. */

import { hex, INK } from "pv/core/colours.js";
import { supportingEdits, UNEDITED, UNREAD } from "pv/core/edit_support.js";
import { counted } from "pv/core/format.js";
import { h, swatch } from "pv/ui/dom.js";

/**
 * @import { Legend } from "pv/core/colouring.js"
 * @import { Payload } from "pv/core/payload.js"
 * @import { Tree } from "pv/core/tree.js"
 * @import { Rows } from "pv/declared.js"
 * @import { Store } from "pv/store.js"
 * @typedef {Rows["alleles"] & {n_miscalled: number}} Support an allele, and how many readings in the clade must be wrong
 * @typedef {Awaited<ReturnType<typeof loadEdits>>} Edits
 */

export const UNEDITED_COLOUR = "#dfe2e6";
export const SUPPORT_COLOUR = INK;
const MOST_EDITS_TOLD = 6;
const GOLDEN_ANGLE = 137.508;
const LIGHTNESSES = [0.56, 0.4, 0.68];

/** @param {Payload} payload */
export const hasEdits = (payload) => payload.namesOf("matrix").includes("allele_codes");

/** Load the edits. Rejects with `Lacking` if they did not fit in the page, and its side files are absent. @param {Payload} payload @param {Tree} tree */
async function loadEdits(payload, tree) {
  const codes = /** @type {Int16Array} */ ((await payload.load("matrix", "allele_codes")).parts.values);
  const sites = payload.fact("sites") ?? [];
  const alleles = new Map(sites.map((site) => [site, /** @type {Rows["alleles"][]} */ ([])]));
  for (const row of payload.table("alleles")) alleles.get(row.site)?.push(row);
  /** @param {number} site @param {number} cell */
  const codeAt = (site, cell) => codes[site * payload.cells.length + cell];
  /** A site that is named like a hidden column has no rows. @param {number} site @param {number} code */
  const rowOf = (site, code) =>
    alleles.get(sites[site])?.[code - UNEDITED - 1] ?? {
      site: sites[site],
      allele: "?",
      n_cells: 0,
      n_origins: Infinity,
    };
  /** For each node that edits support, the rows of their alleles, with the fewest origins first. @type {Map<number, Support[]>} */
  const support = new Map(
    Array.from(supportingEdits(tree, sites.length, codeAt), ([node, edits]) => [
      node,
      edits.map(({ site, code }) => ({ ...rowOf(site, code), n_miscalled: 0 })),
    ]),
  );
  // The page has only those rows of this table that need a miscall, since the codes alone do not show them.
  for (const { node, site, allele, n_read, n_miscalled } of payload.table("supported_branches")) {
    const row = alleles.get(site)?.find((one) => one.allele === allele);
    const n_origins = row?.n_cells === n_read ? 1 : row?.n_origins;
    if (row && n_origins) support.set(node, [...(support.get(node) ?? []), { ...row, n_origins, n_miscalled }]);
  }
  for (const rows of support.values()) rows.sort((first, second) => first.n_origins - second.n_origins);
  /** @param {number} site @param {number} code */
  const alleleOf = (site, code) => rowOf(site, code).allele;
  return { sites, support, codeAt, alleleOf };
}

/** Load the edits, if the view shows them. @param {Store} store */
export const shownEdits = async ({ state, payload, catalog: { tree } }) =>
  state.edits && tree && hasEdits(payload) ? loadEdits(payload, tree) : null;

/** Tell whether every one of a branch's alleles also arose elsewhere on the tree. @param {Rows["alleles"][]} alleles */
export const areAllRecurrent = (alleles) => alleles.every(({ n_origins }) => n_origins > 1);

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
  note: "Each allele of a site has a colour, and white is not read. A dot marks a branch that edits support.",
  entries: [
    { colour: UNEDITED_COLOUR, label: "unedited" },
    { colour: SUPPORT_COLOUR, label: "unique allele", mark: "disc" },
    { colour: SUPPORT_COLOUR, label: "recurrent alleles only", mark: "circle" },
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
    h(
      "span",
      {},
      "Branch supported by:",
      h("span", { class: "support" }, swatch(SUPPORT_COLOUR), "a unique allele"),
      h("span", { class: "support recurrent" }, swatch("#fff"), "recurrent ones only"),
    ),
  );

/** @param {Edits} edits @param {number} site @param {number} cell */
export function describeReading({ sites, codeAt, alleleOf }, site, cell) {
  const code = codeAt(site, cell);
  const reading = code > UNEDITED ? `allele ${alleleOf(site, code)}` : code === UNREAD ? "not read" : "unedited";
  return `Site ${sites[site]}: ${reading}`;
}

/** @param {number} count */
const originsText = (count) =>
  count === 1 ? "unique" : count === Infinity ? "origins unknown" : `recurrent, ${count} origins`;

/** Return the lines of a tooltip that say which alleles support a node's branch. @param {Edits} edits @param {Tree} tree @param {number} node */
export function describeSupport({ support }, tree, node) {
  const isInnerBranch = node > 0 && tree.size[node] > 1 && !(tree.isForest && tree.parent[node] === 0);
  const alleles = support.get(node);
  if (!alleles) return isInnerBranch ? ["No edit supports its branch"] : [];
  const told = alleles.slice(0, MOST_EDITS_TOLD).map(({ site, allele, n_origins, n_miscalled }) => {
    const proviso = n_miscalled ? `, with ${counted(n_miscalled, "reading")} taken as wrong` : "";
    return `Site ${site}: allele ${allele} (${originsText(n_origins)})${proviso}`;
  });
  const more = alleles.length > told.length ? [`and ${alleles.length - told.length} more`] : [];
  return [`Its branch is supported by ${counted(alleles.length, "edit")}`, ...told, ...more];
}

/** A character matrix, with 0 for no edit and -1 for no reading. @param {Edits} edits @param {string[]} names @param {[number, number]} clade */
export function editRows({ sites, codeAt, alleleOf }, names, [first, end]) {
  const rows = names.slice(first, end).map((name, place) => {
    const codes = sites.map((_, site) => codeAt(site, first + place));
    return [name, ...codes.map((code, site) => (code > UNEDITED ? alleleOf(site, code) : code - UNEDITED))];
  });
  return [["cell", ...sites], ...rows];
}
