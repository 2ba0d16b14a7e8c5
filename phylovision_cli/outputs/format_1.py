"""Brings the manifest of format 1 up to date. Such results had no tests against drift or depth."""

import pandas as pd

from phylovision_cli.model.arrays import Array
from phylovision_cli.outputs.migration import Manifest, NamedTables


def upgraded(manifest: Manifest, tables: NamedTables, matrices: dict[str, Array], genes: pd.Index) -> Manifest:
    """Return a manifest of format 1 with the entries that format 2 added.

    Raises ValueError if the genes are not those that the results were made from.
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
        "before_drift_tests": True,
    }


def _require_same_genes(tables: NamedTables, matrices: dict[str, Array], genes: pd.Index) -> None:
    """Check the genes against the tables that name them, since format 1 has no checksum of them."""
    are_named = all(table["gene"].isin(genes).all() for table in tables.values() if "gene" in table)
    if not are_named or ("variable_genes" in matrices and matrices["variable_genes"].max() >= len(genes)):
        raise ValueError("genes were removed, renamed or put in another order")
