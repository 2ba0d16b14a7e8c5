"""Writes the text files of a results folder: tables, gene sets and the tree."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.declarations import Table
from phylovision_cli.model.results import Results
from phylovision_cli.model.tree import Tree

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NEEDS_QUOTES = re.compile(r'[\t\r\n"]')
_HARMLESS = re.compile(r"[+-]|[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def write_tables(results: Results, folder: Path) -> None:
    """Write a run's text files into `folder`: `cells.tsv`, the declared tables and gene sets, and `tree.nwk`."""
    findings = results.findings
    cells = {"cell": pd.Series(results.cells)} | {variable.name: variable.values for variable in findings.variables}
    write_table(pd.DataFrame(cells), folder / "cells.tsv")
    for table, rows in findings.every(Table).items():
        if table.as_file:
            write_table(rows, folder / f"{table.name}.tsv")
        if table.as_gene_sets:
            write_gmt(_gene_sets(rows), folder / table.as_gene_sets)
    if results.tree is not None:
        (folder / "tree.nwk").write_text(to_newick(results.tree), encoding="utf-8")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a table as tab-separated UTF-8 without its index, guarding text that looks like a spreadsheet formula."""
    rows = zip(*(_cells(column) for _, column in table.items()), strict=True)
    with path.open("w", encoding="utf-8", newline="") as stream:
        stream.write("\t".join(_field(str(name)) for name in table.columns) + "\n")
        # A blank line, which a table of one column could have, would be skipped by most readers.
        stream.writelines((line or '""') + "\n" for line in map("\t".join, rows))


def write_gmt(sets: dict[str, list[str]], path: Path) -> None:
    """Write gene sets as a GMT file, with a line for each set: its name, a text such as "30 genes", and its genes.

    Text that looks like a spreadsheet formula gets an apostrophe before it.
    """
    rows = ([name, f"{len(genes)} genes", *genes] for name, genes in sets.items())
    path.write_text("".join("\t".join(map(as_text_cell, row)) + "\n" for row in rows), encoding="utf-8")


def to_newick(tree: Tree) -> str:
    """Return the tree as Newick text with branch lengths. A forest gives one line for each clone."""
    names, parents, lengths = iter(tree.leaf_names), tree.parent.tolist(), tree.length.tolist()
    lines = []
    for root in tree.clone_roots.tolist():
        parts: list[str] = ["("]
        open_nodes = [root]
        for node in range(root + 1, root + tree.subtree_size[root]):
            while open_nodes[-1] != parents[node]:
                parts.append(f"):{lengths[open_nodes.pop()]!r}")
            comma = "," if parents[node] != node - 1 else ""
            if tree.is_leaf[node]:
                parts.append(f"{comma}{_quoted(next(names))}:{lengths[node]!r}")
            else:
                parts.append(f"{comma}(")
                open_nodes.append(node)
        if tree.is_leaf[root]:
            parts.append(_quoted(next(names)))
        lines.append("".join([*parts, *(f"):{lengths[node]!r}" for node in open_nodes[:0:-1]), ");\n"]))
    return "".join(lines)


def as_text_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula, and return other text unchanged.

    Such text begins with a tab or a carriage return, or with `=`, `+`, `-` or `@` after any blanks. A plain number, and
    a lone `+` or `-`, are left as they are.
    """
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def _quoted(name: str) -> str:
    """Quote a name for Newick if it needs it. An underscore does, since strict readers would turn it into a blank."""
    return name if re.fullmatch(r"[A-Za-z0-9.|-]+", name) else "'" + name.replace("'", "''") + "'"


def _field(text: str) -> str:
    """Return text as a field of a table: never a formula, and in quotes if it holds a tab, a line break or a quote.

    Before Python 3.13, the csv module leaves a lone carriage return unquoted, which would split the row.
    """
    text = as_text_cell(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _cells(column: pd.Series) -> list[str]:
    """Format a column's values as text, with an empty string for a missing one.

    Each distinct value is formatted and quoted once, which is several times as fast as `to_csv` or `csv.writer`.
    """
    codes, values = pd.factorize(column.values)
    if column.dtype.kind == "f":
        texts = _number_texts(np.asarray(values, dtype=np.float64))
    else:
        texts = [_field(str(value)) for value in values.tolist()]
    return list(np.array([*texts, ""], dtype=object)[codes].tolist())


def _number_texts(values: Array) -> list[str]:
    """Format numbers to 10 significant digits, or 16 if they are huge. One format call for all is the fastest way."""
    texts = ("%.10g " * len(values) % tuple(values.tolist())).split()
    for place in np.flatnonzero(np.abs(values) >= 1e10):
        texts[place] = f"{values[place]:.16g}"
    return texts


def _gene_sets(members: pd.DataFrame) -> dict[str, list[str]]:
    """Turn a table of member genes into sets, named after the first column and its value, as in `module_1`."""
    what = members.columns[0]
    return {f"{what}_{name}": list(genes) for name, genes in members.groupby(what, observed=True)["gene"]}
