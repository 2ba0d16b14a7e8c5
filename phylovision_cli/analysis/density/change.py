"""Change scores: which genes change fastest among the rare cells of each group."""

import numpy as np
import pandas as pd

from phylovision_cli.analysis.density.on_tree import likeness_of_neighbours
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
    masks = np.array([mask for *_, mask in groups])
    rarity, evenly = rarity_weights(log_density, masks), masks / masks.sum(axis=1, keepdims=True)
    graph = study.graph if study.dataset.tree else None
    of_relatives = evenly if graph is None else rarity @ graph.weights
    scores, *baselines = np.hsplit(variability.weighted_sums(np.vstack([rarity, evenly, of_relatives])), 3)
    # A gene that varies much has a high score everywhere, so what marks rare states is the excess over all cells alike.
    excess = scores - baselines[0]
    ratio, kin_ratio = (scores / np.where(baseline > 0, baseline, np.nan) for baseline in baselines)
    measures = np.stack([scores, excess, ratio, kin_ratio if graph else np.nan * ratio], axis=2)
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
    top = np.argsort(-excess, axis=0, kind="stable")[:_GENES_LISTED]
    listed = pd.DataFrame(
        [
            (variable, level, genes[gene], *measures[gene, place])
            for best in top
            for place, (gene, (variable, level, _)) in enumerate(zip(best, groups, strict=True))
        ],
        columns=["variable", "group", "gene", "score", "excess", "ratio", "ratio_to_relatives"],
    )
    tracked = pd.unique(top[:_TRACKS_PER_GROUP].ravel())[:_MOST_TRACKS]
    return Findings(
        scores={"variability": pd.DataFrame(variability.of(tracked), columns=genes[tracked])},
        tables={"change_scores": table.reset_index(), "change_genes": listed},
        facts={"rare_cells_kinship": likeness_of_neighbours(rarity[0], graph)} if graph else {},
    )


def _groups(study: Study) -> list[tuple[str | None, str, Array]]:
    """The variable, level and mask of: all cells, each branch, each level of the chosen column, each tree cluster."""
    findings = study.findings
    levels = [(one, ON_BRANCH) for one in findings.of_family("branch")]
    for one in [*filter(None, [study.grouping_column()]), *findings.of_family("tree_cluster")]:
        levels += [(one, level) for level in one.values.cat.categories]
    masks = ((one.name, level, (one.values == level).to_numpy()) for one, level in levels)
    return [(None, "all", np.ones(study.n_cells, dtype=bool)), *(group for group in masks if group[2].any())]
