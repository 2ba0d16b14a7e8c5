"""Change scores: which genes change fastest among the rare cells of each group."""

import numpy as np
import pandas as pd

from phylovision_cli.analysis.density.trajectory import ON_BRANCH
from phylovision_cli.analysis.density.variability import LocalVariability, rarity_weights
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.names import unused_name
from phylovision_cli.model.results import Findings

_GENES_LISTED = 50
_TRACKS_PER_GROUP = 10
_MOST_TRACKS = 120


def change_findings(study: Study, variability: LocalVariability, log_density: Array) -> Findings:
    groups, genes = _groups(study), study.expression.genes
    scores = variability.weighted_sums(rarity_weights(log_density, np.array([mask for *_, mask in groups])))
    columns: list[str] = []
    for variable, level, _ in groups:
        columns.append(
            unused_name(
                "all" if variable is None else variable if level == ON_BRANCH else f"{variable}={level}",
                [*columns, "gene"],
            )
        )
    table = pd.DataFrame(scores, columns=columns, index=genes.rename("gene")).sort_values(
        "all", ascending=False, kind="stable"
    )
    top = np.argsort(-scores, axis=0, kind="stable")[:_GENES_LISTED]
    listed = pd.DataFrame(
        [
            (variable, level, genes[gene], scores[gene, place])
            for best in top
            for place, (gene, (variable, level, _)) in enumerate(zip(best, groups, strict=True))
        ],
        columns=["variable", "group", "gene", "score"],
    )
    tracked = pd.unique(top[:_TRACKS_PER_GROUP].ravel())[:_MOST_TRACKS]
    return Findings(
        scores={"variability": pd.DataFrame(variability.of(tracked), columns=genes[tracked])},
        tables={"change_scores": table.reset_index(), "change_genes": listed},
    )


def _groups(study: Study) -> list[tuple[str | None, str, Array]]:
    """The variable, level and mask of: all cells, each branch, each level of the chosen column, each tree cluster."""
    findings = study.findings
    levels = [(one, ON_BRANCH) for one in findings.of_family("branch")]
    for one in [*filter(None, [study.grouping_column()]), *findings.of_family("tree_cluster")]:
        levels += [(one, level) for level in one.values.cat.categories]
    masks = ((one.name, level, (one.values == level).to_numpy()) for one, level in levels)
    return [(None, "all", np.ones(study.n_cells, dtype=bool)), *(group for group in masks if group[2].any())]
