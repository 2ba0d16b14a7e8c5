"""Counts each clone's cells in each state, and tests which states share clones."""

import numpy as np
import pandas as pd

from phylovision_cli.analysis.columns import clade_columns
from phylovision_cli.analysis.experiments.clones.claims import clone_claims
from phylovision_cli.analysis.experiments.clones.outputs import (
    CLONE_SIZES,
    CLONE_STATES,
    LARGE_TREES,
    SAMPLE_COLUMNS,
    SHARING,
)
from phylovision_cli.analysis.experiments.clones.sharing import sharing_tests
from phylovision_cli.analysis.samples import large_trees
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import FOREST, NEIGHBOURS, Analysis
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import Variable
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.significance import false_discovery_rate


def describe_clones(study: Study) -> None:
    tree, names = study.tree, _clone_names(study)
    sizes = clade_columns(tree, tree.clone_roots).assign(variable=study.dataset.design.clones, clone=names)
    labels = [one for one in study.states_within_clones() if one.is_legible]
    sharing = SHARING.joined(_sharing(study, one) for one in labels)
    study.add(CLONE_SIZES, sizes[sizes["n_cells"] > 1][::-1])
    study.add(CLONE_STATES, CLONE_STATES.joined(_states(study, one, names) for one in labels))
    study.add(SAMPLE_COLUMNS, pd.DataFrame({"variable": study.sample_columns}))
    study.add(LARGE_TREES, len(set(large_trees(tree).tolist()) - {-1}))
    study.add(SHARING, sharing.sort_values("p_value", kind="stable"))


def _clone_names(study: Study) -> Array:
    """The user's, or else numbers from the largest."""
    tree, column = study.tree, study.dataset.design.clones
    if column is None:
        return np.arange(len(tree.clone_roots), 0, -1).astype(str).astype(object)
    return np.asarray(study.findings.variable(column).values.to_numpy(object)[tree.first_leaf[tree.clone_roots]])


def _states(study: Study, label: Variable, names: Array) -> pd.DataFrame:
    cells = pd.DataFrame({"clone": names[study.tree.clone_of_cell], "state": label.values})[study.with_relatives()]
    counts = cells.groupby(["clone", "state"], observed=True, sort=False).size()
    return counts.rename("n_cells").reset_index().assign(variable=label.name)


def _sharing(study: Study, label: Variable) -> pd.DataFrame:
    cells = study.with_relatives(label.values.notna().to_numpy())
    if not cells.any():
        return SHARING.empty()
    clones = Groups.of_codes(study.tree.clone_of_cell[cells])
    tests = sharing_tests(Groups.of(label.values[cells]), clones, study.samples(but=label).among(cells))
    fdr = false_discovery_rate(tests["p_value"], n_failed=tests["p_value"].isna().sum())
    return tests.assign(variable=label.name, fdr=fdr)


ANALYSIS = Analysis(
    "clones",
    describe_clones,
    needs=(FOREST, NEIGHBOURS),
    makes=(CLONE_SIZES, CLONE_STATES, LARGE_TREES, SAMPLE_COLUMNS, SHARING),
    claims=clone_claims,
)
