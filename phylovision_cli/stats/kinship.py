"""Estimates the heritability of traits, and tests whether the two halves of a module go together among relatives.

Both rest on the phylogenetic mixed model of `tree_model.py`. Two traits that evolve independently by Brownian motion
down one tree are often correlated across cells, so the halves are compared on Felsenstein's independent contrasts. For
the test of association with a column, see `association.py`.
"""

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
"""A trait with a greater R² on depth is taken to be depth under another name, and is not tested for association."""


@dataclass(frozen=True, eq=False)
class Kinship:
    """Kinship fits the phylogenetic mixed model to traits, given a tree and the covariates to allow for.

    The covariates are the rows of `depth` and the groups of `within`. Traits are rows over the cells, with NaN where a
    cell has no value. In a forest, cells without relatives are left out, because the model would take what they
    inherited from their clones for noise.
    """

    tree: Tree | None
    depth: Array
    within: Groups
    workers: Workers = SERIAL

    @cached_property
    def without_depth(self) -> Self:
        """Return the same model without sequencing depth among its covariates."""
        return replace(self, depth=self.depth[:0])

    def heritability(self, traits: Array, *, as_ranks: bool = True) -> Array:
        """Estimate the share of each trait's variance that is inherited, by restricted maximum likelihood.

        Return 3 × traits: the estimate, and the low and high ends of its range. They are NaN for a constant trait, or
        where the tree is too small or unresolved. Traits become normal scores first if `as_ranks`. A large tree is
        subsampled.
        """
        found, (sample, cells) = np.full((3, len(traits)), np.nan), self._sample
        traits = traits[:, cells].astype(np.float64)
        for rows, has_value in by_missing_cells(traits):
            present = sample.with_relatives(has_value)
            if (kinship := sample.among(present)).can_tell:
                rows = rows[np.ptp(traits[np.ix_(rows, present)], axis=1) > 0]
                values = traits[np.ix_(rows, present)]
                if len(rows):
                    scores = kinship._scores(values) if as_ranks else kinship.within.centre(values)
                    found[:, rows] = kinship.model.heritability(scores).as_reported()
        return found

    @cached_property
    def _sample(self) -> tuple[Self, Array]:
        """Return the model for the runs of cells on which heritability is fitted, and the mask of those cells."""
        cells, is_sampled = np.flatnonzero(self._related[1]), np.zeros(len(self.within.codes), dtype=bool)
        is_sampled[cells[spread_stretches(len(cells))]] = True
        return self.among(is_sampled), is_sampled

    @cached_property
    def _related(self) -> tuple[Self, Array]:
        """Return the model for the cells that are not alone in their clone, and the mask of those cells."""
        cells = self.with_relatives(np.ones(len(self.within.codes), dtype=bool))
        return self.among(cells), cells

    def with_relatives(self, cells: Array) -> Array:
        """Narrow the mask `cells` to those that share their clone with another of them."""
        return cells if self.tree is None else self.tree.with_relatives(cells)

    def paired_association(self, first: Array, second: Array, present: Array | None = None) -> tuple[Array, Array]:
        """Test row i of `first` for association with row i of `second` only, using independent contrasts.

        Return r_kin (the correlation of the contrasts) and its two-sided p-value for each pair, from the cells in the
        mask `present` if it is given.
        """
        kinship, cells = self.thinned_among(np.ones(first.shape[1], dtype=bool) if present is None else present)
        if not kinship.can_tell:
            return np.full(len(first), np.nan), np.full(len(first), np.nan)
        contrasts = kinship._unit_contrasts(np.vstack([first[:, cells], second[:, cells]]))
        return kinship._votes(contrasts[: len(first)] * contrasts[len(first) :])

    def inherited_association(self, first: Array, second: Array, most_cells: float) -> float:
        """Return the t statistic of the correlation between the inherited parts of two traits, in small clades.

        The product of their contrasts has the mean r_g d + r_e (1 - d), where d is the contrast's inherited share. We
        fit that by least squares, at the nodes over `most_cells` or fewer, and divide r_g by its robust standard error.
        What the two have in common within a cell, and do not pass on, goes into r_e. The result is NaN if fewer than
        eight of those contrasts have an inherited share.
        """
        model, scores = self.model, self._scores(np.array([first, second]))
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

    def thinned_among(self, present: Array) -> tuple[Self, Array]:
        """Subsample the `present` cells to at most 2,000, evenly spaced. Return the model for them, and their mask.

        In a large tree, sister cells differ by little but noise, so r_kin would sink towards 0 however strong the
        association. In a forest, only some of the clones may be used, and cells left without a relative are dropped.
        """
        return self.thinned if present.all() else self._among_spread(present)

    @cached_property
    def thinned(self) -> tuple[Self, Array]:
        """Subsample to at most 2,000 cells, evenly spaced on the tree. Return the model for them, and their mask.

        In a forest, only some of the clones may be used, and cells left without a relative are dropped.
        """
        return self._among_spread(np.ones(len(self.within.codes), dtype=bool))

    def _among_spread(self, present: Array) -> tuple[Self, Array]:
        cells, is_kept = np.flatnonzero(self._in_some_clones(present)), np.zeros_like(present)
        is_kept[cells[spread_sample(len(cells), MOST_ASSOCIATED)] if len(cells) else cells] = True
        is_kept = self.with_relatives(is_kept)
        return self.among(is_kept), is_kept

    def _in_some_clones(self, present: Array) -> Array:
        """Narrow the mask `present` to few enough clones that subsampling will leave several cells in each."""
        if self.tree is None:
            return present
        present, clone = self.tree.with_relatives(present), self.tree.clone_of_cell
        sizes = np.bincount(clone, present)
        step = np.minimum(sizes, _CELLS_OF_A_CLONE).sum() // MOST_ASSOCIATED + 1
        return np.asarray(present & (np.cumsum(sizes > 0) % step == 0)[clone])

    def explanation_p(self, traits: Array, explanation: Array) -> Array:
        """Return, for each trait, the p-value of the mixed model's F test for adding `explanation` as covariates.

        A small value means that those rows account for more of the trait than Brownian motion would by chance. Unlike
        a test of association, this one can rest on a single clade, so it shows that the two coincide, and not that one
        follows the other. The p-values are NaN if there is no tree, there are too few cells, or `explanation` adds
        nothing to the covariates.
        """
        related, cells = self._related
        if not cells.all():
            return related.explanation_p(traits[:, cells], explanation[:, cells])
        p_values = np.full(len(traits), np.nan)
        if self.tree is None or self.model.freedom < _LEAST_FREEDOM + len(explanation):
            return p_values
        model, scores = self.model, self._scores(traits)
        h = model.heritability(scores).h
        fuller = TreeModel(self.tree, np.vstack([model.covariates, explanation]))
        if (spent := model.freedom - fuller.freedom) == 0:
            return p_values
        before, after = (one.residual_squares(scores, h) for one in (model, fuller))
        left = np.divide(after, before, out=np.ones_like(after), where=before > 0)
        return np.asarray(special.betainc(fuller.freedom / 2, spent / 2, np.minimum(left, 1)))

    @property
    def can_tell(self) -> bool:
        """Return whether there is a tree with enough inner nodes and degrees of freedom to fit the model."""
        if self.tree is None or self.tree.is_star:
            return False
        return len(self.model.contrasts_per_node) >= LEAST_NODES and self.model.freedom >= _LEAST_FREEDOM

    @cached_property
    def model(self) -> TreeModel:
        """Return the mixed model for this tree and these covariates."""
        assert self.tree is not None
        return TreeModel(self.tree, np.vstack([self.depth, self.within.indicators()]))

    def among(self, cells: Array) -> Self:
        """Return the model for the cells in the mask `cells`, with the tree pruned, or dropped if too few remain."""
        if cells.all():
            return self
        if self.tree is None or cells.sum() <= _LEAST_FREEDOM:
            return replace(self, tree=None)
        return replace(self, tree=self.tree.pruned(cells), depth=self.depth[:, cells], within=self.within.among(cells))

    def _scores(self, traits: Array) -> Array:
        """Convert traits to normal scores, and centre them within the groups.

        Only the largest groups are covariates of the model, so the centring is what allows for the others.
        """
        return self.within.centre(normal_scores(traits))

    def _unit_contrasts(self, traits: Array) -> Array:
        """Return the independent contrasts of each trait's normal scores, scaled to a mean square of 1.

        Each trait is taken at its own heritability. A trait gives NaN if it has no variation apart from the covariates,
        or if depth explains over 95% of it.
        """
        model, scores = self.model, self._scores(traits)
        contrasts = model.contrasts(scores, model.heritability(scores).h)
        size = np.sqrt(np.square(contrasts).mean(axis=1))
        return np.asarray(contrasts / np.where((size > 1e-9) & ~self.is_depth(scores), size, np.nan)[:, None])

    def is_depth(self, centred: Array) -> Array:
        """Return the mask of the rows, centred within the groups, that are the model's depth under another name."""
        return np.asarray(share_explained(centred, orthonormal(self.within.centre(self.depth))) > _ALL_BUT_COVARIATE)

    def _votes(self, products: Array) -> tuple[Array, Array]:
        """Return r_kin and its two-sided p-value from the products of two traits' contrasts (pairs × contrasts).

        Each node has one vote, a = Σ products / √(its number of contrasts), and z = Σa / √Σa². Because the votes are
        scaled by their own spread, a single event in one clade is never significant.
        """
        counts = self.model.contrasts_per_node
        votes = np.add.reduceat(products, np.cumsum(counts) - counts, axis=1) / np.sqrt(counts)
        z = votes.sum(axis=1) / np.maximum(np.linalg.norm(votes, axis=1), 1e-300)
        return products.mean(axis=1), 2 * special.ndtr(-np.abs(z))


def heritability_table(
    rows: Callable[[Array], Array], chosen: Array, kinship: Kinship, *, as_ranks: bool = True
) -> pd.DataFrame:
    """Return a table of `heritability`, `h_low` and `h_high` for the variables in the mask `chosen`.

    The table has a row for every entry of the mask, which is empty where the mask is false. `rows` returns the values
    (variables × cells) for given indices. The model's likelihood is not a test, so choose only variables that passed
    one.
    """
    found, places = np.full((3, len(chosen)), np.nan), np.flatnonzero(chosen)
    if kinship.tree is not None and len(places):
        blocks = row_blocks(len(places), kinship.tree.n_leaves, fewest=16)
        parts = kinship.workers.map(lambda block: kinship.heritability(rows(places[block]), as_ranks=as_ranks), blocks)
        found[:, places] = np.hstack(parts)
    return pd.DataFrame(found.T, columns=["heritability", "h_low", "h_high"])


def by_missing_cells(traits: Array) -> list[tuple[Array, Array]]:
    """Group the rows of `traits` (traits × cells) by their pattern of NaN.

    Return a pair for each group: its row numbers, and the mask of the cells that have values in those rows.
    """
    present = ~np.isnan(traits)
    rows: dict[bytes, list[int]] = {}
    for row, mask in enumerate(present):
        rows.setdefault(mask.tobytes(), []).append(row)
    return [(np.array(alike), present[alike[0]]) for alike in rows.values()]
