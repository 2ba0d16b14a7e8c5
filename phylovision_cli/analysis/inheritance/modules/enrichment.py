"""Explains modules by the signatures that share more of their genes than genes of like expression would."""

import numpy as np
import pandas as pd
from scipy import sparse, special

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import GeneSets
from phylovision_cli.model.names import unused_name
from phylovision_cli.stats.significance import false_discovery_rate


def enrichment(modules: GeneSets, signatures: GeneSets, tested: Array, bins: Array) -> pd.DataFrame:
    """Test each module for overlap with each signature's positive genes, and return a row for each pair.

    Only the `tested` genes count. `bins` gives each its bin of mean expression, and the null draws genes within bins.
    """
    in_module, in_set = ((sets.weights[:, tested] > 0).astype(np.int64) for sets in (modules, signatures))
    in_bin = (bins[:, None] == np.unique(bins)).astype(np.int64)
    bin_sizes, module_sizes, set_sizes = in_bin.sum(axis=0), in_module @ in_bin, in_set @ in_bin
    overlap, expected = (in_module @ in_set.T).toarray(), (module_sizes / bin_sizes) @ set_sizes.T
    p_values = np.concatenate(
        [
            _chance_of_overlap(shared, bin_sizes, own, set_sizes)
            for shared, own in zip(overlap, module_sizes, strict=True)
        ]
    )
    module, signature = np.divmod(np.arange(overlap.size), len(signatures))
    table = pd.DataFrame(
        {
            "module": pd.Categorical.from_codes(module, modules.names),
            "signature": pd.Categorical.from_codes(signature, signatures.names),
            "overlap": overlap.ravel(),
            "expected": expected.ravel(),
            "ratio": (overlap / np.where(expected > 0, expected, np.nan)).ravel(),
            "p_value": p_values,
            "fdr": false_discovery_rate(p_values),
        }
    )
    return table.sort_values(["module", "p_value"], kind="stable", ignore_index=True)


def _chance_of_overlap(overlaps: Array, bin_sizes: Array, module_sizes: Array, set_sizes: Array) -> Array:
    """Return each signature's chance of sharing so many genes or more with one module.

    The number shared in each bin of expression is hypergeometric, and the bins' distributions are convolved.
    """
    sets = np.flatnonzero(overlaps)
    sets = sets[np.argsort(-overlaps[sets], kind="stable")]
    wanted, most = overlaps[sets], overlaps.max()
    # The chance that exactly so many more genes are still needed; in column 0, that the overlap has been reached.
    needed = np.zeros((len(sets), most + 1))
    needed[np.arange(len(sets)), wanted] = 1
    for place in np.flatnonzero(module_sizes):
        sizes, size_of = np.unique(set_sizes[sets, place], return_inverse=True)
        exactly = _hypergeometric(bin_sizes[place], sizes, module_sizes[place], max(most, module_sizes[place]))
        at_least = np.cumsum(exactly[:, ::-1], axis=1)[:, ::-1]
        before, needed = needed, np.zeros_like(needed)
        needed[:, 0] = before[:, 0]
        for count in range(1, most + 1):
            rows = slice(np.count_nonzero(wanted >= count))
            needed[rows, 0] += before[rows, count] * at_least[size_of[rows], count]
            needed[rows, count:0:-1] += before[rows, count, None] * exactly[size_of[rows], :count]
    p_values = np.ones(len(overlaps))
    p_values[sets] = np.minimum(needed[:, 0], 1)
    return p_values


def _hypergeometric(total: int, marked: Array, drawn: int, most: int) -> Array:
    """Return, for each number of marked genes, the hypergeometric chances that 0 to `most` of them are drawn.

    SciPy's own function is too slow for this.
    """

    def log_choices(n: Array | int, k: Array | int) -> Array:
        # The log gamma function is infinite from 0 down, which gives impossible counts no chance.
        return np.asarray(special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1))

    hits, marked = np.arange(most + 1), marked[:, None]
    ways = log_choices(marked, hits) + log_choices(total - marked, drawn - hits)
    return np.asarray(np.exp(ways - log_choices(total, drawn)))


def overlap_sets(pairs: pd.DataFrame, modules: GeneSets, signatures: GeneSets) -> GeneSets:
    """Return a gene set for each row of an enrichment table: the genes of positive weight in both module and signature.

    Each gene has weight 1, and each set is named like "module_1 ∩ HYPOXIA".
    """
    in_module = modules.weights[pairs["module"].cat.codes.to_numpy()] > 0
    in_set = signatures.weights[pairs["signature"].cat.codes.to_numpy()] > 0
    names: dict[str, None] = {}
    for module, signature in zip(pairs["module"], pairs["signature"], strict=True):
        names[unused_name(f"module_{module} ∩ {signature}", names)] = None
    return GeneSets(pd.Index(list(names), dtype=object), sparse.csr_array(in_module.multiply(in_set), dtype=np.float64))
