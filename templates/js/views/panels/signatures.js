import { idOf } from "pv/core/variables.js";
import { block } from "pv/ui/block.js";
import { button, checkbox, h, wrappable } from "pv/ui/dom.js";
import { groupStrip } from "pv/views/group_strip.js";
import { fdrColumn, numberColumn, rivalColumn, variableTable } from "pv/views/shared.js";

/**
 * @import { Row } from "pv/core/payload.js"
 * @import { Store } from "pv/store.js"
 */

/** @param {Store} store */
export function signaturesPanel(store) {
  const rows = store.payload.table("signatures");
  const idOfRow = (/** @type {Row} */ row) => idOf("signature", row.signature);
  const strip = groupStrip(store, idOfRow);
  const folding = checkbox("Fold similar", () => table.show());
  /** Each cluster's rows in the present order; the first stands for the others. */
  let clusters = /** @type {Map<number, Row[]>} */ (new Map());
  const unfolded = new Set();

  /** @param {Row[]} ordered @param {boolean} filtered */
  function arrange(ordered, filtered) {
    clusters = new Map();
    if (filtered || !folding.input.checked) return ordered;
    for (const row of ordered)
      if (row.cluster !== null && !clusters.get(row.cluster)?.push(row)) clusters.set(row.cluster, [row]);
    return ordered.flatMap((row) => {
      const members = clusters.get(row.cluster) ?? [row];
      return members[0] !== row ? [] : unfolded.has(row.cluster) ? members : [row];
    });
  }

  /** @param {string} name @param {Row} row */
  function nameCell(name, row) {
    const members = clusters.get(row.cluster) ?? [];
    if (members.length < 2) return wrappable(name);
    if (members[0] !== row) return h("span", { class: "line indented" }, wrappable(name));
    const isOpen = unfolded.has(row.cluster);
    const toggle = () => {
      if (!unfolded.delete(row.cluster)) unfolded.add(row.cluster);
      table.show();
    };
    const attributes = {
      class: "badge",
      "aria-expanded": String(isOpen),
      title: `${members.length - 1} more with similar scores`,
    };
    return h(
      "span",
      { class: "line" },
      wrappable(name),
      button(`${isOpen ? "−" : "+"}${members.length - 1}`, toggle, attributes),
    );
  }

  const columns = [
    { key: "signature", title: "Signature", format: nameCell },
    numberColumn("c_prime", "C′", "c_prime"),
    ...(rows.some((row) => row.c_prime_adjusted !== null)
      ? [numberColumn("c_prime_adjusted", "Adj.", "adjusted")]
      : []),
    fdrColumn(store.payload.settings.fdr),
    ...(rows.some((row) => row.rival) ? [rivalColumn()] : []),
    strip.column,
  ];
  const table = variableTable(store, { label: "signatures", columns, arrange, rowHeight: 31 }, idOfRow);
  folding.input.checked = true;
  folding.element.hidden = rows.every((row) => row.cluster === null);
  table.show(rows);
  return [block("Signatures", table, { controls: [folding.element, table.filter], below: [strip.key] })];
}
