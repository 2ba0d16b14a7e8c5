"""Counts what was read of the edits and, on a tree, finds the branches that they support."""

import numpy as np
import pandas as pd

from phylovision_cli.analysis.columns import clade_columns
from phylovision_cli.analysis.lineage.edits import outputs
from phylovision_cli.analysis.lineage.edits.claims import claims
from phylovision_cli.analysis.lineage.edits.support import Origins, inner_branches, origins_of
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import Analysis, Need
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import UNEDITED, UNREAD
from phylovision_cli.model.tree import Tree


def place_edits(study: Study) -> None:
    characters, tree = study.dataset.characters, study.dataset.tree
    assert characters is not None
    missing = _missing_shares(characters.codes, tree)
    study.add_variable(outputs.MISSING_SITES, "missing_sites", missing)
    study.add(outputs.MISSING_SHARE, float(missing.mean()))
    study.add(outputs.SITES, characters.sites)
    alleles, branches = [], []
    for site, names, codes in zip(characters.sites, characters.alleles, characters.codes, strict=True):
        origins = None if tree is None else origins_of(tree, codes)
        alleles.append(_allele_rows(site, names, codes, origins))
        if tree is not None and origins is not None:
            branches.append(_supporting_rows(site, names, origins))
    study.add(outputs.ALLELES, outputs.ALLELES.joined(alleles))
    if tree is None:
        study.add(outputs.SUPPORTED_BRANCHES, outputs.SUPPORTED_BRANCHES.empty())
        return
    edits = pd.concat(branches).sort_values("node", kind="stable", ignore_index=True)
    nodes = edits.pop("node").to_numpy()
    study.add(outputs.SUPPORTED_BRANCHES, clade_columns(tree, nodes).join(edits))
    study.add(outputs.ALLELE_CODES, characters.codes)
    support = np.where(inner_branches(tree), np.bincount(nodes, minlength=tree.n_nodes), -1)
    study.add(outputs.SUPPORT, support.astype(np.int16))


def _missing_shares(codes: Array, tree: Tree | None) -> Array:
    """Clones have their own integrations, so a cell lacks only the sites that were read in its clone."""
    clone = np.zeros(codes.shape[1], dtype=np.int64) if tree is None else tree.clone_of_cell
    n_read, n_sites = np.zeros((2, len(clone)))
    for site in codes:
        is_read = site != UNREAD
        n_read += is_read
        n_sites += (np.bincount(clone, is_read) > 0)[clone]
    return np.asarray(1 - n_read / np.maximum(n_sites, 1))


def _allele_rows(site: str, names: list[str], codes: Array, origins: Origins | None) -> pd.DataFrame:
    def counts(of: Array) -> Array:
        return np.bincount(of[of > UNEDITED] - 1, minlength=len(names))

    n_origins = None if origins is None else counts(origins.code)
    return pd.DataFrame({"site": site, "allele": names, "n_cells": counts(codes), "n_origins": n_origins})


def _supporting_rows(site: str, names: list[str], origins: Origins) -> pd.DataFrame:
    node, code, n_read, _ = (values[origins.is_support] for values in origins)
    alleles = np.array(names, dtype=object)[code - 1]
    return pd.DataFrame({"node": node, "site": site, "allele": alleles, "n_read": n_read})


ANALYSIS = Analysis(
    "edits",
    place_edits,
    needs=(Need("the recorder's edits", lambda data: data.characters is not None, is_usual=False),),
    makes=(
        outputs.MISSING_SITES,
        outputs.MISSING_SHARE,
        outputs.SITES,
        outputs.ALLELES,
        outputs.SUPPORTED_BRANCHES,
        outputs.ALLELE_CODES,
        outputs.SUPPORT,
    ),
    claims=claims,
)
