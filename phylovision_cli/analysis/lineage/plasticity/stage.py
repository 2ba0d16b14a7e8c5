"""Counts each label's changes on the tree, and those of the same labels shuffled."""

import numpy as np
import pandas as pd

from phylovision_cli.analysis.lineage.plasticity.changes import fewest_changes, plasticity, shuffled_plasticity
from phylovision_cli.analysis.lineage.plasticity.outputs import CELL_PLASTICITY, PLASTICITY, PLASTICITY_BY_CLONE
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import NEIGHBOURS, TREE, Analysis, Cohort, Comparison, Tables
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.workers import null_stream


def score_plasticity(study: Study) -> None:
    rows = []
    for column in study.states():
        codes = Groups.of(column.values).codes
        changes = fewest_changes(study.tree, codes)
        values = plasticity(study.tree, changes)
        random = null_stream("labels")
        shuffled_changes, shuffled_mean = shuffled_plasticity(study.tree, codes, random)
        study.add_variable(CELL_PLASTICITY, f"{column.name}_plasticity", values, source=column.name)
        mean = np.nanmean(values)
        rows.append((column.name, changes[0], shuffled_changes, mean, mean / (shuffled_mean or np.nan)))
    study.add(PLASTICITY, pd.DataFrame(rows, columns=list(PLASTICITY.columns)))


def _side_by_side(cohort: Cohort) -> Tables:
    columns = ["variable", "changes", "shuffled_changes", "ratio_to_shuffled"]
    return {PLASTICITY_BY_CLONE: cohort.stacked(PLASTICITY, columns, with_repeats=True)}


ANALYSIS = Analysis(
    "plasticity",
    score_plasticity,
    needs=(TREE, NEIGHBOURS),
    makes=(CELL_PLASTICITY, PLASTICITY),
    comparison=Comparison(reads=(PLASTICITY,), makes=(PLASTICITY_BY_CLONE,), run=_side_by_side),
)
