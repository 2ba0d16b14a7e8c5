"""The text files of a results folder."""

import re
from pathlib import Path

import pandas as pd

from phylovision_cli.model.results import Results
from phylovision_cli.outputs.newick import to_newick

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"[+-]|[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_REPORT_ONLY = {"paired_genes", "change_genes"}


def as_text_cell(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def write_table(table: pd.DataFrame, path: Path) -> None:
    safe = table.set_axis([as_text_cell(str(name)) for name in table.columns], axis=1)
    for place, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(place, safe.iloc[:, place].map(lambda value: as_text_cell(str(value)), na_action="ignore"))
    safe.to_csv(path, sep="\t", index=False, float_format="%.10g", lineterminator="\n")


def write_tables(results: Results, folder: Path) -> None:
    findings = results.findings
    cells = {"cell": pd.Series(results.cells)} | {variable.name: variable.values for variable in findings.variables}
    write_table(pd.DataFrame(cells), folder / "cells.tsv")
    for name, table in findings.tables.items():
        if name not in _REPORT_ONLY:
            write_table(table, folder / f"{name}.tsv")
    if "genes" in findings.tables:
        write_gmt(_modules(findings.tables.get("module_genes")), folder / "modules.gmt")
    if results.tree is not None:
        (folder / "tree.nwk").write_text(to_newick(results.tree), encoding="utf-8")


def _modules(members: pd.DataFrame | None) -> dict[str, list[str]]:
    groups = [] if members is None else members.groupby("module", observed=True)["gene"]
    return {f"module_{module}": list(genes) for module, genes in groups}


def write_gmt(sets: dict[str, list[str]], path: Path) -> None:
    rows = ([name, f"{len(genes)} genes", *genes] for name, genes in sets.items())
    path.write_text("".join("\t".join(map(as_text_cell, row)) + "\n" for row in rows), encoding="utf-8")
