"""Mean expression, from each clone's totals. Means of logged values would move with depth, and so with the library."""

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.expression import Expression

LEAST_EXPECTED = 5
_LEAST_MEMBERS = 3
_GENES_FOR_SIZES = 2000
_ROUNDS = 5


def totals_in_counts(expression: Expression) -> Array:
    """For each gene. In normalised data, one count is taken to be the least value that a typical cell has."""
    if expression.has_counts:
        return expression.gene_totals
    least = np.full(expression.n_cells, np.inf)
    for block in map(expression.stored, expression.blocks()):
        np.minimum.at(least, block.indices, np.where(block.data > 0, block.data, np.inf))
    return np.asarray(expression.gene_totals / (np.exp2(np.median(least[np.isfinite(least)])) - 1))


def size_factors(totals: pd.DataFrame) -> pd.Series:
    """The median of ratios (Anders and Huber 2010), in millions of counts, from genes × clones.

    Clones may have different genes, so the reference and the sizes are found in turn.
    """
    library = np.log2(totals.sum())
    leading = totals.loc[_expected(totals, totals.sum()).sum(axis=1).nlargest(_GENES_FOR_SIZES).index]
    is_telling = _expected(leading, totals.sum()) >= LEAST_EXPECTED
    logs, sizes = np.log2(leading + 0.5).where(is_telling)[is_telling.sum(axis=1) > 1], library
    for _ in range(_ROUNDS if len(logs) else 0):
        sizes = logs.sub((logs - sizes).mean(axis=1), axis=0).median().fillna(library)
    return np.exp2(sizes - sizes.mean() + library.mean()) / 1e6


def _expected(totals: pd.DataFrame, sizes: pd.Series) -> pd.DataFrame:
    """If every clone that measured a gene had it at one rate."""
    exposure = totals.notna() * sizes
    return exposure.mul(totals.sum(axis=1) / exposure.sum(axis=1), axis=0)


def gene_means(totals: pd.DataFrame) -> pd.DataFrame:
    """log2 counts per million. A clone too small to show a gene has no value, whatever its condition or its count."""
    sizes = size_factors(totals)
    return np.log2((totals + 0.5) / sizes).where(_expected(totals, sizes) >= LEAST_EXPECTED)


def signature_means(means: pd.DataFrame, members: pd.DataFrame) -> pd.DataFrame:
    """The weighted mean of each one's genes, each centred on the clones. `members` has `signature gene weight`."""
    members = members[members["gene"].isin(means.index)]
    rows, names = pd.factorize(members["signature"])
    places = (rows, means.index.get_indexer(members["gene"]))
    weights = sparse.csr_array((members["weight"].to_numpy(np.float64), places), shape=(len(names), len(means)))
    centred, is_known = means.sub(means.mean(axis=1), axis=0), means.notna().to_numpy(np.float64)
    is_member = (weights != 0).astype(np.float64)
    has_enough = is_member @ is_known >= np.clip(is_member.sum(axis=1), 1, _LEAST_MEMBERS)[:, None]
    total_weight = np.where(has_enough, abs(weights) @ is_known, np.nan)
    return pd.DataFrame(weights @ centred.fillna(0).to_numpy() / total_weight, names, means.columns)
