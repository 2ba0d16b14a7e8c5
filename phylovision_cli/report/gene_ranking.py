"""Ranks genes by how much a reader is likely to want them, for a report that has no room for all."""

import numpy as np
import pandas as pd

from phylovision_cli.model.analysis import Interest
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.results import Results

N_FIRST = 500
_BYTES_OF_THE_FIRST = 6_000_000
_BYTES_OF_A_SMALL_GENE = 5000


def genes_by_interest(results: Results, expression: Expression) -> tuple[Array, Array, Array]:
    """Split all genes' indices into three ranked lists: those that a finding names, informative ones, and the rest.

    The rest are in the order that analyses rank them, and then by the number of cells in which they are detected.
    """
    lists: dict[Interest, list[Array]] = {interest: [] for interest in Interest}
    for analysis in results.findings.ran:
        for interest, genes in analysis.genes_of_interest(results):
            lists[interest].append(pd.unique(expression.genes.get_indexer(list(genes))))
    named, informative, ranked = (_in_turns(lists[interest]) for interest in Interest)
    informative = informative[~np.isin(informative, named)]
    rest = pd.unique(np.concatenate([ranked, np.argsort(-expression.detected, kind="stable")]))
    return named, informative, rest[~np.isin(rest, [*named, *informative])]


def first_genes(expression: Expression, ranked: Array) -> Array:
    """Choose up to 500 genes from the top of `ranked` that get a place in the page before other genes.

    Where they would take too much room, the best of the rarely detected genes replace the last of them. In 100,000
    cells, a gene that is seen in most takes the room of ten that mark a few thousand.
    """
    sizes = _estimated_bytes(expression)[ranked]
    n_best = np.arange(1, len(sizes[:N_FIRST]) + 1)
    with_stand_ins = np.cumsum(sizes[:N_FIRST]) + (N_FIRST - n_best) * _BYTES_OF_A_SMALL_GENE
    count = n_best[with_stand_ins <= _BYTES_OF_THE_FIRST].max(initial=0)
    small = ranked[count:][sizes[count:] <= _BYTES_OF_A_SMALL_GENE]
    return np.concatenate([ranked[:count], small[: N_FIRST - count]])


def _in_turns(lists: list[Array]) -> Array:
    """Interleave ranked lists into one without repeats: the first of each list, then the second of each, and so on."""
    lists = [np.empty(0, dtype=np.int64), *lists]
    ranks = np.concatenate([np.arange(len(one)) for one in lists])
    return np.asarray(pd.unique(np.concatenate(lists)[np.argsort(ranks, kind="stable")]))


def _estimated_bytes(expression: Expression) -> Array:
    """Estimate how many bytes each gene's expression would take in the page.

    Each non-zero value needs bits for its cell and for itself, and base64 holds six bits in a byte.
    """
    seen = np.maximum(expression.detected, 1)
    bits_of_a_value = 1.5 if expression.values.dtype.kind in "iu" else 27
    return np.asarray(seen * (np.log2(np.e * expression.n_cells / seen) + bits_of_a_value) / 6)
