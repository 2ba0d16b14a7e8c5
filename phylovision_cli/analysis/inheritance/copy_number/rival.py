"""Weighs the changes of copy number as a rival explanation, for the genes within them and for sets of those genes.

A change marks a clade, and so does any program that is high there. So the clade is not regressed out, as another
confounder would be. Only the genes within the change are corrected, and only by as much as its fold accounts for.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.analysis.inheritance.copy_number.outputs import CARRIERS, CHANGED_GENES, COPY_NUMBER
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.stats.clade_levels import Clades
from phylovision_cli.stats.rivals import CONFOUNDED_SHARE, shares_removed, with_rival
from phylovision_cli.stats.workers import row_blocks

Rows = Callable[[Array], Array]
"""Such a function takes the places of some rows of a table to their values, as rows × cells."""


@dataclass(frozen=True, eq=False)
class Dosage:
    """Holds what the changes of a study do to the genes within them, and takes that out of genes and scores."""

    study: Study
    changes: pd.DataFrame
    shares: Sparse
    """This is genes × changes, and holds the share of the gene's step in the clade that the change accounts for."""
    score_steps: Sparse
    """This is genes × changes, and holds that part of the step in the units of a gene set's score."""

    @classmethod
    def of(cls, study: Study) -> Self | None:
        """Return the effects of the study's changes, or None if none was found or none was looked for."""
        changes = study.findings.values.get(COPY_NUMBER)
        if changes is None or changes.empty:
            return None
        rows, genes = study.findings[CHANGED_GENES], study.expression.genes
        places, shape = (genes.get_indexer(rows["gene"]), rows["change"]), (len(genes), len(changes))
        return cls(study, changes, *(sparse.csr_array((rows[one], places), shape) for one in ("share", "score_step")))

    @property
    def name(self) -> str:
        """Return the name of the column that stands for copy number among the rivals."""
        return self.study.findings.of_family(CARRIERS)[0].name

    def _clades(self, changes: Array) -> Array:
        """Return the clades of some changes as indicators over the cells, net of depth and of the groups' means."""
        clades = Clades(self.study.tree, self.study.labels.within)
        inside = [clades.cells_of(node) for node in self.changes["node"].iloc[changes]]
        return self.study.adjustment(np.array(inside, dtype=np.float32).reshape(len(changes), self.study.n_cells))

    def out_of_genes(self, values: Array, genes: Array) -> Array:
        """Return the values of some genes (genes × cells) without the steps that the changes account for."""
        changes = np.unique(self.shares[genes].indices)
        clades = self._clades(changes)
        steps = values @ clades.T / np.square(clades).sum(axis=1) * self.shares[genes][:, changes].toarray()
        return np.asarray(values - steps.astype(np.float32) @ clades)

    def steps_of_sets(self, weights: Sparse) -> Array:
        """Return the step that each change gives each set's score, as sets × changes. `weights` is sets × genes."""
        return np.asarray((weights @ self.score_steps).toarray() / abs(weights).sum(axis=1)[:, None])

    def out_of_scores(self, scores: Array, weights: Sparse) -> Array:
        """Return the scores of some sets (sets × cells) without the steps that the changes give their genes."""
        steps = self.steps_of_sets(weights)
        changes = np.flatnonzero(steps.any(axis=0))
        return np.asarray(scores - steps[:, changes].astype(np.float32) @ self._clades(changes))

    def accounts_for_step(self, score: Array, weights: Sparse, node: int) -> bool:
        """Return whether the changes give half or more of the step in a score between a clade and its sisters."""
        tree = self.study.tree
        both = np.vstack([score, self.out_of_scores(score[None], weights)])
        nodes = [node, tree.parent[node]]
        (inside, with_sisters), (n_inside, n_all) = tree.clade_sums(both.T)[nodes], tree.leaf_count[nodes]
        step, left = inside / n_inside - with_sisters / n_all
        return bool(left * np.sign(step) <= (1 - CONFOUNDED_SHARE) * abs(step))

    def leading_change(self, genes: Array) -> Array:
        """Return the row of the most significant change that moves each gene, or -1 for a gene that none moves."""
        moves = self.shares[genes].toarray() > 0
        return np.where(moves.any(axis=1), moves.argmax(axis=1), -1)

    def as_rival_of_genes(self, rivals: pd.DataFrame, rows: Rows, chosen: Array, genes: Array) -> pd.DataFrame:
        """Return a `rival_table` of genes in which copy number is named wherever it is the stronger rival.

        `rows` and the mask `chosen` are those that made the table, and `genes` gives each row's place in the matrix.
        """
        change = np.where(chosen, self.leading_change(genes), -1)
        return self._as_rival(rivals, rows, change, lambda values, places: self.out_of_genes(values, genes[places]))

    def as_rival_of_sets(self, rivals: pd.DataFrame, rows: Rows, chosen: Array, weights: Sparse) -> pd.DataFrame:
        """Return a `rival_table` of gene sets in which copy number is named wherever it is the stronger rival.

        `rows` and the mask `chosen` are those that made the table, and `weights` is sets × genes.
        """
        steps = np.abs(self.steps_of_sets(weights))
        change = np.where(chosen & steps.any(axis=1), steps.argmax(axis=1), -1)
        return self._as_rival(rivals, rows, change, lambda values, places: self.out_of_scores(values, weights[places]))

    def _as_rival(
        self, rivals: pd.DataFrame, rows: Rows, change: Array, corrected: Callable[[Array, Array], Array]
    ) -> pd.DataFrame:
        """Weigh copy number in each row that has a leading `change`, whose p-value then stands for the rival's test."""
        study, places = self.study, np.flatnonzero(change >= 0)
        if not len(places):
            return rivals

        def weigh(block: slice) -> Array:
            values = rows(places[block])
            return shares_removed(values, corrected(values, places[block]), study.graph)

        variance, lost = np.hstack(study.workers.map(weigh, row_blocks(len(places), study.n_cells, fewest=12)))
        p_values = self.changes["p_value"].to_numpy()[change[places]]
        return with_rival(rivals, self.name, places, variance, lost, p_values)
