"""Explains modules by the signatures that share their genes."""

import numpy as np
import pandas as pd
from scipy import sparse, stats

from phylovision_cli.analysis.significance import false_discovery_rate
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import GeneSets
from phylovision_cli.model.names import unused_name


def enrichment(modules: GeneSets, signatures: GeneSets, tested: Array) -> pd.DataFrame:
    """Every module against every signature's positive genes, among the tested genes."""
    in_module, in_set = ((sets.weights[:, tested] > 0).astype(np.int64) for sets in (modules, signatures))
    overlap = (in_module @ in_set.T).toarray().ravel()
    module, signature = np.divmod(np.arange(len(overlap)), len(signatures))
    module_size, set_size = in_module.sum(axis=1)[module], in_set.sum(axis=1)[signature]
    cases, case_of = np.unique(np.stack([overlap, module_size, set_size]), axis=1, return_inverse=True)
    p_values = np.minimum(stats.hypergeom.sf(cases[0] - 1, len(tested), cases[1], cases[2]), 1)[case_of.ravel()]
    expected = module_size * set_size / len(tested)
    table = pd.DataFrame(
        {
            "module": pd.Categorical.from_codes(module, modules.names),
            "signature": pd.Categorical.from_codes(signature, signatures.names),
            "overlap": overlap,
            "ratio": overlap / np.where(expected > 0, expected, np.nan),
            "p_value": p_values,
            "fdr": false_discovery_rate(p_values),
        }
    )
    return table.sort_values(["module", "p_value"], kind="stable", ignore_index=True)


def overlap_sets(pairs: pd.DataFrame, modules: GeneSets, signatures: GeneSets) -> GeneSets:
    """The shared genes of each row of an enrichment table, as a set."""
    in_module = modules.weights[pairs["module"].cat.codes.to_numpy()] > 0
    in_set = signatures.weights[pairs["signature"].cat.codes.to_numpy()] > 0
    names: dict[str, None] = {}
    for module, signature in zip(pairs["module"], pairs["signature"], strict=True):
        names[unused_name(f"module_{module} ∩ {signature}", names)] = None
    return GeneSets(pd.Index(list(names), dtype=object), sparse.csr_array(in_module.multiply(in_set), dtype=np.float64))
