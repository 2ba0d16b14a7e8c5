"""What the shape of the tree, and the labels on it, say."""

import pandas as pd

from phylovision_cli.analysis.columns import CLADE, CORRELATION, TEST
from phylovision_cli.model.declarations import COUNT, NUMBER, TEXT, VARIABLE, AtNodes, CellValues, Fact, Table

_EXPANSIONS_SHOWN = 10
_CORRELATES_SHOWN = 300

FITNESS = CellValues("fitness", made_from="tree")
AT_NODES = AtNodes("nodes")
"""Fitness, and each label's ancestral states."""
TAU = Fact("tau", float)
POLYTOMY_CORRELATION = Fact("polytomy_correlation", float)
UNRESOLVED = Fact("unresolved", bool)
"""Fitness mostly measures the size of a cell's polytomy."""


def _leading_expansions(table: pd.DataFrame) -> pd.DataFrame:
    """Without their mean fitness, which the report may have to hide."""
    return table.head(_EXPANSIONS_SHOWN).drop(columns="mean_fitness")


EXPANSIONS = Table(
    "expansions",
    {"rank": COUNT, **CLADE, "n_sister_cells": COUNT, "n_sisters": COUNT, "p_value": NUMBER, "mean_fitness": NUMBER},
    in_report=_leading_expansions,
)
FITNESS_CORRELATIONS = Table(
    "fitness_correlations",
    {"kind": TEXT, "name": VARIABLE, **CORRELATION},
    in_report=lambda table: table.groupby("kind", observed=True).head(_CORRELATES_SHOWN),
    about=FITNESS,
)
COINHERITANCE = Table(
    "phylogenetic_correlation",
    {
        "kind": TEXT,
        "variable": VARIABLE,
        "other_kind": TEXT,
        "other_variable": VARIABLE,
        "correlation": NUMBER,
        "r_kin": NUMBER,
        **TEST,
    },
)
TRANSITIONS = Table(
    "transitions", {"variable": VARIABLE, "from": TEXT, "to": TEXT, "count": NUMBER, "expected": NUMBER, **TEST}
)
COUPLING = Table("coupling", {"variable": VARIABLE, "first": TEXT, "second": TEXT, "distance": NUMBER, "z": NUMBER})
ROOT_STATES = Table("root_states", {"variable": VARIABLE, "state": TEXT}, as_file=False)
"""Those that the user gave."""
