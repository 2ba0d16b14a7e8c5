"""Brings results of format 1 up to date. They had no tests against drift or depth, so those columns are empty."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from phylovision_cli.model.analysis import Analysis
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.declarations import Fact, Table

Manifest = dict[str, Any]
NamedTables = dict[str, pd.DataFrame]


def upgraded(
    manifest: Manifest,
    tables: NamedTables,
    matrices: dict[str, Array],
    genes: pd.Index,
    analyses: Sequence[Analysis[Any]],
) -> tuple[Manifest, NamedTables]:
    """Raises ValueError if the genes are not those that the results were made from."""
    _require_same_genes(tables, matrices, genes)
    # Each stage that ran was timed. Density alone could still give up.
    timed = set(manifest["record"]["seconds"]) - (set() if "change_scores" in tables else {"density"})
    ran = [analysis for analysis in analyses if analysis.name in timed]
    declared = [output for analysis in ran for output in analysis.makes]
    latent = {"latent": "X_pca"} if "variable_genes" in matrices else {"given_latent": "X_latent"}
    # Depth was the first of the technical columns, under whatever name was free.
    depth = [one for one in manifest["variables"] if one["family"] == "quality"][:1]
    additions = {
        "ran": [analysis.name for analysis in ran],
        "left_out": {analysis.name: "it did not run in version 0.1.0" for analysis in analyses if analysis not in ran},
        "variables": [one | {"family": "depth"} if one in depth else one for one in manifest["variables"]],
        "spaces": latent if matrices.pop("latent", None) is not None else {},
        "facts": {fact.name: None for fact in declared if isinstance(fact, Fact)} | manifest["facts"],
        "gene_order": None,
        "before_drift_tests": True,
    }
    return manifest | additions, {one.name: _whole(one, tables) for one in declared if isinstance(one, Table)}


def _whole(table: Table, tables: NamedTables) -> pd.DataFrame:
    """With the columns that are declared today. A table without rows was often not stored."""
    rows = tables.get(table.name, table.empty())
    return rows.reindex(columns=list(dict.fromkeys([*table.columns, *rows.columns])))


def _require_same_genes(tables: NamedTables, matrices: dict[str, Array], genes: pd.Index) -> None:
    """There was no checksum of them. But tables name genes, and the variable genes are given by their place."""
    are_named = all(table["gene"].isin(genes).all() for table in tables.values() if "gene" in table)
    if not are_named or ("variable_genes" in matrices and matrices["variable_genes"].max() >= len(genes)):
        raise ValueError("genes were removed, renamed or put in another order")
