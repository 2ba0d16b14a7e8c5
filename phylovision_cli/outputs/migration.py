"""Fits results that an earlier version stored to the declarations of today.

A column, table or fact that has been declared since is filled with missing values, and is listed in
`Findings.not_computed`. A column or table that is no longer declared is kept, but stays out of the report. Only an
analysis that is renamed or split needs an entry here, in `SUCCESSORS`.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from phylovision_cli.model.analysis import Analysis
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.declarations import Fact, Output, Table

Manifest = dict[str, Any]
NamedTables = dict[str, pd.DataFrame]

SUCCESSORS: dict[str, tuple[str, ...]] = {
    "modules": ("genes", "modules"),
    "dynamics": ("fitness", "expansions", "transitions"),
    "duration": ("duration", "shared states"),
    "clones": ("clones", "fate bias"),
}
"""This maps an analysis's name in stored results to the names of the analyses that make its outputs today.

An analysis that was split may be among its own successors, as in `"modules": ("genes", "modules")`.
"""


def analyses_of(manifest: Manifest, analyses: Sequence[Analysis[Any]]) -> tuple[list[Analysis[Any]], dict[str, str]]:
    """Return today's analyses whose outputs the results hold, and for each of the others the reason why not."""
    names = {name for stored in manifest["ran"] for name in SUCCESSORS.get(stored, (stored,))}
    inherited = {name: why for stored, why in manifest["left_out"].items() for name in SUCCESSORS.get(stored, ())}
    reasons = inherited | manifest["left_out"]
    unknown = f"it did not run in version {manifest['record']['versions']['phylovision']}"
    ran = [analysis for analysis in analyses if analysis.name in names]
    return ran, {analysis.name: reasons.get(analysis.name, unknown) for analysis in analyses if analysis not in ran}


def as_declared(table: Table, rows: pd.DataFrame | None) -> pd.DataFrame:
    """Return a stored table with every declared column, empty where it was lacking, followed by any others it has.

    If `rows` is None, return the declared table with no rows.

    Raise a TypeError if a column holds another type than is declared.
    """
    if rows is None:
        return table.empty()
    declared = table.checked(rows.reindex(columns=list(table.columns)), 0)
    return pd.concat([declared, rows.drop(columns=list(table.columns), errors="ignore")], axis=1)


def retired_tables(tables: NamedTables, declared: Iterable[object]) -> dict[Output[Any], pd.DataFrame]:
    """Return the stored tables that no analysis declares any more, under declarations that keep them off the page."""
    known = {table.name for table in declared if isinstance(table, Table)}
    return {Table(name, {}, in_report=None): rows for name, rows in tables.items() if name not in known}


def not_computed(declared: Iterable[object], tables: NamedTables, facts: Mapping[str, Any]) -> frozenset[str]:
    """Return the names of the declared facts and tables, and each `<table>.<column>`, that the results lack."""
    lacking: set[str] = set()
    for output in declared:
        if isinstance(output, Table) and output.name in tables:
            lacking |= {f"{output.name}.{name}" for name in output.columns if name not in tables[output.name]}
        elif isinstance(output, Table) or (isinstance(output, Fact) and output.name not in facts):
            lacking.add(output.name)
    return frozenset(lacking)


def from_format_1(manifest: Manifest, tables: NamedTables, matrices: dict[str, Array], genes: pd.Index) -> Manifest:
    """Return a manifest of format 1 with the entries that format 2 added.

    Raises ValueError if the genes are not those that the results were made from. The entry `latent` is removed from
    `matrices`, since the manifest then points to its copy in `obsm`.
    """
    _require_same_genes(tables, matrices, genes)
    # Each stage that ran was timed. Density alone could still give up.
    timed = set(manifest["record"]["seconds"]) - (set() if "change_scores" in tables else {"density"})
    latent = {"latent": "X_pca"} if "variable_genes" in matrices else {"given_latent": "X_latent"}
    # Depth was the first of the technical columns, under whatever name was free.
    depth = [one for one in manifest["variables"] if one["family"] == "quality"][:1]
    return manifest | {
        "ran": sorted(timed),
        "left_out": {},
        "variables": [one | {"family": "depth"} if one in depth else one for one in manifest["variables"]],
        "spaces": latent if matrices.pop("latent", None) is not None else {},
        "gene_order": None,
    }


def _require_same_genes(tables: NamedTables, matrices: dict[str, Array], genes: pd.Index) -> None:
    """Raise a ValueError if a table or the list of variable genes refers to a gene that `genes` lacks.

    This stands in for the checksum of the genes, which format 1 does not have.
    """
    are_named = all(table["gene"].isin(genes).all() for table in tables.values() if "gene" in table)
    if not are_named or ("variable_genes" in matrices and matrices["variable_genes"].max() >= len(genes)):
        raise ValueError("genes were removed, renamed or put in another order")
