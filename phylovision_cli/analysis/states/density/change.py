"""Change scores: which genes change fastest among the rare cells of each group."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from phylovision_cli.analysis.prepare.latent_space.outputs import VARIABLE_GENES
from phylovision_cli.analysis.prepare.tree_clusters.outputs import TREE_CLUSTER
from phylovision_cli.analysis.states.density.outputs import (
    BRANCH,
    CHANGE_GENES,
    CHANGE_SCORES,
    ON_BRANCH,
    VARIABILITY,
)
from phylovision_cli.analysis.states.density.variability import LocalVariability, genes_to_score, rarity_weights
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.names import unused_name

_GENES_LISTED = 50
_TRACKS_PER_GROUP = 10
_MOST_TRACKS = 120


class _Group(NamedTuple):
    variable: str | None
    level: str
    cells: Array

    @property
    def heading(self) -> str:
        if self.variable is None:
            return self.level
        return self.variable if self.level == ON_BRANCH else f"{self.variable}={self.level}"


def add_change_scores(study: Study, transitions: Sparse, neighbours: Array, log_density: Array) -> None:
    groups, expression = _groups(study), study.expression
    masks = np.array([group.cells for group in groups])
    rarity, evenly = rarity_weights(log_density, masks), masks / masks.sum(axis=1, keepdims=True)
    of_relatives = (
        rarity.astype(study.graph.weights.dtype) @ study.graph.weights if study.has_kinship else np.full_like(rarity, 0)
    )
    structured = study.findings.values.get(VARIABLE_GENES, np.empty(0, dtype=int))
    scored = genes_to_score(expression, rarity[0], structured, study.workers)
    genes, sketch_seed = expression.genes[scored], None if len(scored) == len(expression.genes) else study.settings.seed
    variability = LocalVariability(expression, transitions, neighbours, study.workers, sketch_seed)
    weights = np.vstack([rarity, evenly, of_relatives], dtype=np.float32)
    scores, even_scores, kin_scores = np.hsplit(variability.weighted_sums(scored, weights), 3)
    # A gene that varies much has a high score everywhere, so what marks rare states is the excess over all cells alike.
    excess = scores - even_scores
    ratios = [scores / np.where(baseline > 0, baseline, np.nan) for baseline in (even_scores, kin_scores)]
    measures = np.stack([scores, excess, *ratios], axis=2)
    best_genes = np.argsort(-excess, axis=0, kind="stable")[:_GENES_LISTED]
    listed = [
        (group.variable, group.level, genes[gene], *measures[gene, place])
        for of_each_group in best_genes
        for place, (gene, group) in enumerate(zip(of_each_group, groups, strict=True))
    ]
    tracked = pd.unique(best_genes[:_TRACKS_PER_GROUP].ravel())[:_MOST_TRACKS]
    study.add(CHANGE_SCORES, _score_table(scores, genes, groups, expression.genes))
    study.add(CHANGE_GENES, pd.DataFrame(listed, columns=list(CHANGE_GENES.columns)))
    study.add(VARIABILITY, pd.DataFrame(variability.of(scored[tracked]), columns=genes[tracked], copy=False))


def _score_table(scores: Array, genes: pd.Index, groups: list[_Group], every_gene: pd.Index) -> pd.DataFrame:
    """A gene that was not scored has an empty row."""
    headings: list[str] = []
    for group in groups:
        headings.append(unused_name(group.heading, [*headings, "gene"]))
    table = pd.DataFrame(scores, columns=headings, index=genes).reindex(every_gene.rename("gene"))
    return table.sort_values("all", ascending=False, kind="stable").reset_index()


def _groups(study: Study) -> list[_Group]:
    """All cells, each branch, each level of the chosen column, and each tree cluster."""
    findings = study.findings
    levels = [(one, ON_BRANCH) for one in findings.of_family(BRANCH)]
    for one in [*filter(None, [study.grouping_column()]), *findings.of_family(TREE_CLUSTER)]:
        levels += [(one, level) for level in one.values.cat.categories]
    groups = (_Group(one.name, level, (one.values == level).to_numpy()) for one, level in levels)
    return [_Group(None, "all", np.ones(study.n_cells, dtype=bool)), *(group for group in groups if group.cells.any())]
