"""How much of a trait relatives share, and whether two go together more than independent drift would make them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.projection import orthonormal, share_explained
from phylovision_cli.stats.ranks import normal_scores
from phylovision_cli.stats.tree_model import TreeModel
from phylovision_cli.stats.workers import SERIAL, Workers, row_blocks, spread_sample, spread_stretches

LEAST_NODES = 4
MOST_ASSOCIATED = 2000
_CELLS_OF_A_CLONE = 10
_LEAST_FREEDOM = 8
_ALL_BUT_COVARIATE = 0.95
"""A trait that the covariates explain so well is one of them under another name, and what is left is misfit."""


@dataclass(frozen=True, eq=False)
class Kinship:
    """A tree, and what is allowed for on it. Traits are rows, with NaN for a cell without a value.

    In a forest, cells without relatives are left out: the model would take what their clones gave them for noise.
    """

    tree: Tree | None
    depth: Array
    within: Groups
    workers: Workers = SERIAL

    @cached_property
    def without_depth(self) -> Self:
        return replace(self, depth=self.depth[:0])

    def heritability(self, traits: Array, *, as_ranks: bool = True) -> Array:
        """With the ends of its range, 3 × traits. NaN where the tree cannot tell. A large tree is sampled."""
        found, (sample, cells) = np.full((3, len(traits)), np.nan), self._sample
        traits = traits[:, cells].astype(np.float64)
        for rows, has_value in by_missing_cells(traits):
            present = sample._with_relatives(has_value)
            if (kinship := sample.among(present)).can_tell:
                rows = rows[np.ptp(traits[np.ix_(rows, present)], axis=1) > 0]
                values = traits[np.ix_(rows, present)]
                if len(rows):
                    scores = kinship._scores(values) if as_ranks else kinship.within.centre(values)
                    found[:, rows] = kinship._model.heritability(scores).as_reported()
        return found

    @cached_property
    def _sample(self) -> tuple[Self, Array]:
        cells, is_sampled = np.flatnonzero(self._related[1]), np.zeros(len(self.within.codes), dtype=bool)
        is_sampled[cells[spread_stretches(len(cells))]] = True
        return self.among(is_sampled), is_sampled

    @cached_property
    def _related(self) -> tuple[Self, Array]:
        cells = self._with_relatives(np.ones(len(self.within.codes), dtype=bool))
        return self.among(cells), cells

    def _with_relatives(self, cells: Array) -> Array:
        return cells if self.tree is None else self.tree.with_relatives(cells)

    def association(self, first: Array, second: Array) -> tuple[Array, Array]:
        """r_kin and its two-sided p, for each row of `first` with each of `second`. NaN where the tree cannot tell."""
        r_kin, p_values = np.full((2, len(first), len(second)), np.nan)
        for rows, has_first in by_missing_cells(first):
            for columns, has_second in by_missing_cells(second):
                kinship, present = self._thinned(has_first & has_second)
                if kinship.can_tell:
                    pairs = np.ix_(rows, columns)
                    r_kin[pairs], p_values[pairs] = kinship._of_complete(
                        first[np.ix_(rows, present)], second[np.ix_(columns, present)]
                    )
        return r_kin, p_values

    def paired_association(self, first: Array, second: Array, present: Array | None = None) -> tuple[Array, Array]:
        """The same, for each row of `first` with that row of `second` alone, in all cells or those of a mask."""
        kinship, cells = self._thinned(np.ones(first.shape[1], dtype=bool) if present is None else present)
        if not kinship.can_tell:
            return np.full(len(first), np.nan), np.full(len(first), np.nan)
        return kinship._votes(kinship._unit_contrasts(first[:, cells]) * kinship._unit_contrasts(second[:, cells]))

    def inherited_association(self, first: Array, second: Array, most_cells: float) -> float:
        """Return the t statistic of the correlation between the inherited parts of two traits, in small clades.

        The product of their contrasts has the mean r_g d + r_e (1 - d), where d is the contrast's inherited share.
        We fit that by least squares, at the nodes over `most_cells` or fewer, and divide r_g by its robust standard
        error. What the two have in common within a cell, and do not pass on, goes into r_e.
        """
        model, scores = self._model, self._scores(np.array([first, second]))
        h = model.heritability(scores).h.mean()
        is_small = model.cells_under_contrasts <= most_cells
        products, share = (
            model.contrasts(scores, np.full(2, h)).prod(axis=0)[is_small],
            model.inherited_shares(h)[is_small],
        )
        if np.count_nonzero(share > 1e-9) < _LEAST_FREEDOM:
            return np.nan
        design = np.column_stack([share, 1 - share])
        solver = np.linalg.pinv(design)
        errors = products - design @ (solver @ products)
        return float(solver[0] @ products / max(np.linalg.norm(solver[0] * errors), 1e-300))

    def _thinned(self, present: Array) -> tuple[Self, Array]:
        """Among evenly spaced cells of a mask, and their own mask.

        In a large tree sisters differ by little but noise, so r_kin would sink towards 0 however strong the tie.
        """
        return self.thinned if present.all() else self._among_spread(present)

    @cached_property
    def thinned(self) -> tuple[Self, Array]:
        """Subsample to at most 2,000 cells, evenly spaced on the tree. Return the model for those, and their mask."""
        return self._among_spread(np.ones(len(self.within.codes), dtype=bool))

    def _among_spread(self, present: Array) -> tuple[Self, Array]:
        cells, is_kept = np.flatnonzero(self._in_some_clones(present)), np.zeros_like(present)
        is_kept[cells[spread_sample(len(cells), MOST_ASSOCIATED)] if len(cells) else cells] = True
        is_kept = self._with_relatives(is_kept)
        return self.among(is_kept), is_kept

    def _in_some_clones(self, present: Array) -> Array:
        """Few enough clones that evenly spaced cells will leave several of each."""
        if self.tree is None:
            return present
        present, clone = self.tree.with_relatives(present), self.tree.clone_of_cell
        sizes = np.bincount(clone, present)
        step = np.minimum(sizes, _CELLS_OF_A_CLONE).sum() // MOST_ASSOCIATED + 1
        return np.asarray(present & (np.cumsum(sizes > 0) % step == 0)[clone])

    def explanation_p(self, traits: Array, explanation: Array) -> Array:
        """The F test of the tree model: whether the rows of `explanation` account for more of each trait than drift.

        Unlike `association` it can rest on one clade, so it shows that they coincide, not that one follows the other.
        """
        related, cells = self._related
        if not cells.all():
            return related.explanation_p(traits[:, cells], explanation[:, cells])
        p_values = np.full(len(traits), np.nan)
        if self.tree is None or self._model.freedom < _LEAST_FREEDOM + len(explanation):
            return p_values
        model, scores = self._model, self._scores(traits)
        h = model.heritability(scores).h
        fuller = TreeModel(self.tree, np.vstack([model.covariates, explanation]))
        if (spent := model.freedom - fuller.freedom) == 0:
            return p_values
        before, after = (np.square(one.contrasts(scores, h)).sum(axis=1) for one in (model, fuller))
        left = np.divide(after, before, out=np.ones_like(after), where=before > 0)
        return np.asarray(special.betainc(fuller.freedom / 2, spent / 2, np.minimum(left, 1)))

    @property
    def can_tell(self) -> bool:
        if self.tree is None or self.tree.is_star:
            return False
        return len(self._model.contrasts_per_node) >= LEAST_NODES and self._model.freedom >= _LEAST_FREEDOM

    @cached_property
    def _model(self) -> TreeModel:
        assert self.tree is not None
        return TreeModel(self.tree, np.vstack([self.depth, self.within.indicators()]))

    def among(self, cells: Array) -> Self:
        """Only the cells of a mask."""
        if cells.all():
            return self
        if self.tree is None or cells.sum() <= _LEAST_FREEDOM:
            return replace(self, tree=None)
        return replace(self, tree=self.tree.pruned(cells), depth=self.depth[:, cells], within=self.within.among(cells))

    def _of_complete(self, first: Array, second: Array) -> Array:
        """2 × first × second."""
        others = self._unit_contrasts(second)

        def with_others(block: slice) -> Array:
            own = self._unit_contrasts(first[block])
            return np.stack([self._votes(own * other) for other in others], axis=2)

        blocks = row_blocks(len(first), first.shape[1], fewest=8)
        return np.concatenate(self.workers.map(with_others, blocks), axis=1)

    def _scores(self, traits: Array) -> Array:
        """Only the largest groups are covariates, so all are centred here."""
        return self.within.centre(normal_scores(traits))

    def _unit_contrasts(self, traits: Array) -> Array:
        """With mean square 1, or NaN for a trait with no variation of its own."""
        model, scores = self._model, self._scores(traits)
        contrasts = model.contrasts(scores, model.heritability(scores).h)
        size = np.sqrt(np.square(contrasts).mean(axis=1))
        is_depth = share_explained(scores, orthonormal(self.within.centre(self.depth))) > _ALL_BUT_COVARIATE
        return np.asarray(contrasts / np.where((size > 1e-9) & ~is_depth, size, np.nan)[:, None])

    def _votes(self, products: Array) -> tuple[Array, Array]:
        """Each node has one vote, scaled by the votes' own spread, so that a single event is never significant."""
        counts = self._model.contrasts_per_node
        votes = np.add.reduceat(products, np.cumsum(counts) - counts, axis=1) / np.sqrt(counts)
        z = votes.sum(axis=1) / np.maximum(np.linalg.norm(votes, axis=1), 1e-300)
        return products.mean(axis=1), 2 * special.ndtr(-np.abs(z))


def by_missing_cells(traits: Array) -> list[tuple[Array, Array]]:
    """The rows that have values in the same cells, with the mask of those cells."""
    present = ~np.isnan(traits)
    rows: dict[bytes, list[int]] = {}
    for row, mask in enumerate(present):
        rows.setdefault(mask.tobytes(), []).append(row)
    return [(np.array(alike), present[alike[0]]) for alike in rows.values()]


def heritability_table(
    rows: Callable[[Array], Array], chosen: Array, kinship: Kinship, *, as_ranks: bool = True
) -> pd.DataFrame:
    """One row for each entry of the mask `chosen`, empty where it is false. `rows` gives the values at some places.

    The model's likelihood is no test, so a report should show only rows that passed one.
    """
    found, places = np.full((3, len(chosen)), np.nan), np.flatnonzero(chosen)
    if kinship.tree is not None and len(places):
        blocks = row_blocks(len(places), kinship.tree.n_leaves, fewest=16)
        parts = kinship.workers.map(lambda block: kinship.heritability(rows(places[block]), as_ranks=as_ranks), blocks)
        found[:, places] = np.hstack(parts)
    return pd.DataFrame(found.T, columns=["heritability", "h_low", "h_high"])
