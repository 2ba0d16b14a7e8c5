"""The table of each score's AUC in each group of cells."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from phylovision_cli.analysis.kernels.groups import Groups, auc_by_group
from phylovision_cli.analysis.kernels.ranks import average_ranks
from phylovision_cli.analysis.kernels.significance import false_discovery_rate
from phylovision_cli.analysis.kernels.workers import Workers, row_blocks
from phylovision_cli.model.arrays import Array


def auc_table(
    what: str, names: pd.Index, scores: Array, groupings: Mapping[str, Groups], workers: Workers
) -> pd.DataFrame:
    """Columns `<what> variable group auc p_value fdr`, for scores of shape names × cells."""
    if not groupings:
        return pd.DataFrame(columns=[what, "variable", "group", "auc", "p_value", "fdr"])

    def test(block: slice) -> Array:
        ranks = average_ranks(scores[block])
        return np.concatenate([auc_by_group(scores[block], ranks, groups) for groups in groupings.values()], axis=2)

    auc, p_values = np.concatenate(workers.map(test, row_blocks(len(scores), scores.shape[1], fewest=8)), axis=1)
    levels = pd.DataFrame(
        [(name, level) for name, groups in groupings.items() for level in groups.names], dtype="category"
    )
    return pd.DataFrame(
        {
            what: pd.Categorical.from_codes(np.repeat(np.arange(len(names)), len(levels)), names),
            "variable": levels[0].array.take(np.tile(levels.index, len(names))),
            "group": levels[1].array.take(np.tile(levels.index, len(names))),
            "auc": auc.ravel(),
            "p_value": p_values.ravel(),
            "fdr": false_discovery_rate(p_values.ravel()),
        }
    )
