/** Sentences on what a report lacks, and how its reader can get it. */

import { counted } from "pv/core/format.js";

/** @import { PackFamily, Payload } from "pv/core/payload.js" */

const SMALL = "to keep the file small";
const PRIVATE = "to keep expression private";
const ASK_SENDER = "The report's sender can add what is missing.";

/** How to get what did not fit in the page. @param {Payload} payload */
export function remedy({ side }) {
  if (!side) return ASK_SENDER;
  const folder = `the folder “${side.folder}”`;
  if (side.status === "unasked")
    return `The full values load from ${folder}, if it is beside this file. The sender has it.`;
  if (side.status === "found") return `Files in ${folder} are missing or damaged. Ask the sender for it again.`;
  return `The full values are in ${folder} that was made with this file. Get it from the sender, and put it beside the file.`;
}

/** Why one name has no values. @param {Payload} payload @param {string} family @param {string} name */
export function whyLacking(payload, family, name) {
  if (family === "list") return `Not every gene of ${name} is in this file. ${remedy(payload)}`;
  if (family === "scaling")
    return `The values that scale each cell's expression were left out ${SMALL}. ${remedy(payload)}`;
  const lacks = `The values of ${payload.shownNames.get(`${family}:${name}`) ?? name} in each cell are not in this report.`;
  if (!payload.namesOf(family).includes(name) || payload.inPage.locate(family, name)) return lacks;
  return payload.shareable(family).has(name)
    ? `${lacks} They were left out ${SMALL}. ${remedy(payload)}`
    : `${lacks} They were left out ${PRIVATE}, and its sender can add them.`;
}

/** Whether side files hold anything of these families. @param {Payload} payload @param {PackFamily[]} families */
export const needsSideFiles = (payload, families) =>
  families.some((family) => payload.manifest.cut.includes(family) || countRounded(payload, family) > 0);

/** Empty, if these families of per-cell values are whole. @param {Payload} payload @param {PackFamily[]} families */
export function describeLack(payload, families) {
  const isFound = payload.side?.status === "found";
  /** @param {string} cause @param {(family: string) => number} countOf */
  function leftOut(cause, countOf) {
    const shares = families.flatMap((family) => shareOf(payload, family, countOf(family)));
    return shares.length ? [`The values of ${listed(shares)} were left out ${cause}.`] : [];
  }
  const withheld = leftOut(PRIVATE, (family) => payload.namesOf(family).length - payload.shareable(family).size);
  const cut = leftOut(
    SMALL,
    (family) => payload.shareable(family).size - (isFound ? payload.countHeld(family) : payload.inPage.count(family)),
  );
  const rounded = families.filter((family) => countRounded(payload, family) > 0);
  const nouns = listed(rounded.map((family) => `${family === "column" ? "numeric column" : nounOf(payload, family)}s`));
  const rounding = rounded.length ? [`In this file, ${nouns} are rounded.`] : [];
  const forSize = [...cut, ...rounding];
  return [...forSize, forSize.length && remedy(payload), ...withheld, withheld.length && ASK_SENDER]
    .filter(Boolean)
    .join(" ");
}

/** Those that the page has only rounded, and whose exact values are not known to be in reach. @param {Payload} payload @param {string} family */
function countRounded(payload, family) {
  const packs = payload.inPage.packs.filter((pack) => pack.rounded && pack.family === family);
  const names = packs.flatMap(({ members }) => Array.from(members, (place) => payload.namesOf(family)[place]));
  return names.filter((name) => !payload.side?.locate(family, name)).length;
}

/** Such as `3 of 52 pathways`; nothing for none. @param {Payload} payload @param {string} family @param {number} count */
function shareOf(payload, family, count) {
  const all = payload.namesOf(family).length;
  const share = count < all ? `${count.toLocaleString("en-US")} of ` : all > 1 ? "all " : "";
  return count ? [share + counted(all, nounOf(payload, family))] : [];
}

/** @param {Payload} payload @param {string} family */
const nounOf = (payload, family) => payload.scores.get(family)?.noun ?? (family === "matrix" ? "figure" : family);

/** @param {string[]} items */
const listed = (items) => new Intl.ListFormat("en-GB").format(items);
