"""Declares the outputs on cell-state density, pseudotime and fates, and the genes that change in rare states."""

import pandas as pd

from phylovision_cli.analysis.columns import CLADE, CORRELATION
from phylovision_cli.model.declarations import (
    COUNT,
    GENE,
    NUMBER,
    TEXT,
    VARIABLE,
    CellValues,
    Fact,
    Matrix,
    Outputs,
    Role,
    Scores,
    Table,
    Use,
)

ON_BRANCH = "on branch"
"""A branch's variable has this level in the cells that are on the branch."""
_TRACKS_ALWAYS_OF_USE = 3

DENSITY = CellValues("density", made_from="latent", column_pattern="log_density", unit="low in rare states")
DENSITY_RATIO = CellValues(
    "density_ratio", made_from="latent", column_pattern="density_ratio_.+", unit="log₂ ratio of densities"
)
PSEUDOTIME = CellValues("pseudotime", made_from="latent")
FATE = CellValues("fate", made_from="latent", column_pattern="fate_.+", named_after_cells=True)
BRANCH = CellValues(
    "branch", made_from="latent", column_pattern="branch_.+", use=Use.TRAJECTORY, named_after_cells=True
)
ENTROPY = CellValues("entropy", made_from="latent", column_pattern="fate_entropy")
KIN_DISTANCE = CellValues("kin_distance", made_from="tree", column_pattern="distance_to_relatives")

DIFFUSION_COMPONENTS = Matrix("diffusion_components")
DIFFUSION_EIGENVALUES = Matrix("diffusion_eigenvalues")
START_CELL = Fact("start_cell", str, Role.CELL)
TERMINAL_CELLS = Fact("terminal_cells", list, Role.CELL)

CHANGE_SCORES = Table(
    "change_scores",
    {"gene": GENE, "all": NUMBER},
    more_columns=NUMBER,
    in_report=lambda table: table.dropna(subset="all"),
)
"""This table has each gene's change score in all cells, and a further column for each group of cells."""
CHANGE_GENES = Table(
    "change_genes",
    {
        "variable": VARIABLE,
        "group": TEXT,
        "gene": GENE,
        "score": NUMBER,
        "excess": NUMBER,
        "ratio": NUMBER,
        "ratio_to_relatives": NUMBER,
    },
)
"""This table lists each group's best gene by `excess`, then each group's second, and so on.

The excess is the change score less the gene's plain mean local variability in the group. The group of all cells has no
`variable`.
"""
RARE_CLADES = Table("rare_clades", {**CLADE, "n_rare": COUNT, "rare_share": NUMBER, "p_value": NUMBER})
DENSITY_CORRELATIONS = Table("density_correlations", {"variable": VARIABLE, **CORRELATION})


def _as_listed(findings: Outputs) -> tuple[pd.Series, int]:
    return findings[VARIABILITY].columns.to_series(), _TRACKS_ALWAYS_OF_USE


VARIABILITY = Scores(
    "variability", noun="local variability track", unit="local variability", ranking=_as_listed, reveals_expression=True
)
