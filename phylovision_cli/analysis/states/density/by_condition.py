"""Where in the shared space of states the cells of one condition are denser than those of another.

Each condition's cells are spread by the same random walk. Fitting the Gaussian process to each would not do: it reads
density off the distance to the nearest cell, so the ratio would depend on the conditions' numbers of cells.
"""

import re

import numpy as np

from phylovision_cli.analysis.states.density.outputs import DENSITY_RATIO
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.stats.groups import Groups

STEPS = 3
PRIOR_SHARE = 0.005
"""Of a neighbourhood: it keeps the ratio finite where a condition has no cell."""
_CONTROL = re.compile(r"wt|wild[ _-]?type|nt|c(on)?tro?l|untreated|vehicle|dmso|mock|normal|baseline", re.IGNORECASE)


def add_density_ratios(study: Study, transitions: Sparse) -> None:
    """Of each condition to the one that is named like a control, or else to the first."""
    if (column := study.dataset.design.compare) is None:
        return
    conditions = Groups.of(study.findings.variable(column).values)
    names = conditions.names
    control = next((place for place, name in enumerate(names) if _CONTROL.fullmatch(name)), 0)
    for place, ratio in enumerate(log_ratios(transitions, conditions, control)):
        if place != control:
            study.add_variable(DENSITY_RATIO, f"density_ratio_{names[place]}_to_{names[control]}", ratio, source=column)


def log_ratios(transitions: Sparse, conditions: Groups, control: int) -> Array:
    """Conditions × cells, in base 2. Each condition counts alike, however many cells it has."""
    nearby = conditions.one_hot.toarray()
    for _ in range(STEPS):
        nearby = transitions @ nearby
    densities = nearby / conditions.sizes
    prior = PRIOR_SHARE / np.minimum(conditions.sizes, conditions.sizes[control])
    return np.asarray(np.log2((densities + prior) / (densities[:, [control]] + prior)).T)
