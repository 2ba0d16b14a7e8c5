"""Tests whether variables, such as genes, go with traits once the tree is allowed for.

Two things that drift independently down one tree are often correlated across cells, so the variable is regressed on the
trait under the mixed model of `tree_model.py`. Three guards keep that test true where the model is not: a standard
error that one event in one clade cannot beat, a repeat without misplaced cells, and agreement in sign with the plain
correlation. Traits and variables are rows, and cells are columns.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.kinship import Kinship, by_missing_cells
from phylovision_cli.stats.projection import Adjustment
from phylovision_cli.stats.ranks import normal_scores, standardised
from phylovision_cli.stats.workers import row_blocks

_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class AssociationTest:
    """Tests variables against some traits, in cells that all have values.

    `kinship` is the model for those cells, and must be able to tell. `traits` is traits × cells, and `is_placed` is
    false for the cells that seem to be in the wrong place on the tree.
    """

    kinship: Kinship
    traits: Array
    is_placed: Array

    def __call__(self, values: Array) -> Array:
        """Return r_kin and its two-sided p-value, as 2 × variables × traits. Both are NaN for a constant row."""
        values = values.astype(np.float64)
        r_kin, p_values = _among_relatives(self.kinship, self.traits, values)
        adjusted = Adjustment(self.kinship.depth, self.kinship.within)
        sign = np.sign(adjusted(values) @ adjusted(self.traits).T)
        guarded = np.where(sign * r_kin > 0, p_values, 1)
        if not self.is_placed.all():
            placed, cells = self._placed
            r_placed, p_placed = _among_relatives(placed, self.traits[:, cells], values[:, cells])
            guarded = np.where(sign * r_placed > 0, np.maximum(guarded, p_placed), 1)
        return np.stack([r_kin, np.where(np.isnan(r_kin), np.nan, guarded)])

    @cached_property
    def _placed(self) -> tuple[Kinship, Array]:
        """Return the model for the cells that are in place and still have a relative, and the mask of those cells."""
        cells = self.kinship.with_relatives(self.is_placed)
        return self.kinship.among(cells), cells


def with_numbers(
    kinship: Kinship, values: Callable[[Array], Array], n_variables: int, numbers: Array, is_placed: Array
) -> Array:
    """Test variables against numbers, and return r_kin and its p-value as 2 × variables × numbers.

    `values` takes a mask of cells to the variables in those cells. Each number becomes normal scores among at most
    2,000 of the cells in which it is not NaN. Where the tree is too small or unresolved, the result is NaN.
    """
    found = np.full((2, n_variables, len(numbers)), np.nan)
    for columns, present in by_missing_cells(numbers):
        sample, cells = kinship.thinned_among(present)
        if sample.can_tell and n_variables:
            test = AssociationTest(sample, normal_scores(numbers[np.ix_(columns, cells)]), is_placed[cells])
            rows = values(cells)
            for block in row_blocks(n_variables, rows.shape[1]):
                found[:, block, columns] = test(rows[block])
    return found


def _among_relatives(kinship: Kinship, traits: Array, values: Array) -> Array:
    """Return the correlation of the contrasts and its p-value, as 2 × variables × traits.

    At each heritability h of the grid, r is the cosine between the two rows' contrasts, and has a t-test. Both are
    averaged over h, weighted by the restricted likelihood of the variable with the trait among its covariates.
    """
    if not kinship.can_tell:
        return np.full((2, len(values), len(traits)), np.nan)
    model, n_traits = kinship.model, len(traits)
    rows, is_testable = _testable(kinship, np.vstack([traits, values]))
    # The sums at the nodes are large, so only these parts of each fit are kept.
    fits = [(fit.log_determinant, fit.left, fit.products) for fit in model.fits(rows, n_paired=n_traits)]
    log_determinant, left, products = (np.array(part) for part in zip(*fits, strict=True))
    of_traits, of_values = np.log(left[:, None, :n_traits]), np.log(left[:, n_traits:, None])
    is_pair = np.outer(is_testable[n_traits:], is_testable[:n_traits])
    r = np.clip(is_pair * products[:, n_traits:] / np.exp((of_traits + of_values) / 2), _ROUNDING - 1, 1 - _ROUNDING)

    freedom = max(min(model.freedom, Adjustment(kinship.depth, kinship.within).freedom) - 1, 1)
    deviance = log_determinant[:, None, None] + of_traits + (model.freedom - 1) * (of_values + np.log1p(-np.square(r)))
    weights = special.softmax(-deviance / 2, axis=0)
    p_of_t = special.betainc(freedom / 2, 0.5, 1 - np.square(r))

    best = (log_determinant[:, None] + model.freedom * of_values[:, :, 0]).round(9).argmin(axis=0)
    p_of_z = _robust_p(kinship, rows[:n_traits], rows[n_traits:], best)
    found = np.stack([(weights * r).sum(axis=0), np.maximum((weights * p_of_t).sum(axis=0), p_of_z)])
    return np.where(is_pair, found, np.nan)


def _testable(kinship: Kinship, rows: Array) -> tuple[Array, Array]:
    """Return the rows standardised within the groups, and the mask of those that vary apart from the covariates.

    Only the largest groups are covariates of the model, so the centring is what allows for the others.
    """
    centred = kinship.within.centre(standardised(rows))
    is_testable = (centred.std(axis=1) > _ROUNDING) & ~kinship.is_depth(centred)
    return centred * is_testable[:, None], is_testable


def _robust_p(kinship: Kinship, traits: Array, values: Array, best: Array) -> Array:
    """Return the p-value of z = Σuv / √Σu²v², as variables × traits, for the contrasts u and v of each pair.

    `best` has the place in the grid of each variable's own heritability. The denominator is made of the terms
    themselves, so a single event in one clade is never significant.
    """
    z = np.empty((len(values), len(traits)))
    for place in np.unique(best):
        contrasts = kinship.model.contrasts_on_grid(np.vstack([traits, values[best == place]]), place)
        u, v = contrasts[: len(traits)], contrasts[len(traits) :]
        z[best == place] = v @ u.T / np.sqrt(np.maximum(np.square(v) @ np.square(u).T, 1e-300))
    return np.asarray(2 * special.ndtr(-np.abs(z)))
