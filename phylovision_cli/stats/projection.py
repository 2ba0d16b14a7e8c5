"""Regresses covariates, such as sequencing depth, out of values. Rows are variables and columns are cells."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.groups import Groups

_DEPTH_TAIL = 0.005
_DEPTH_DEGREE = 3


@dataclass(frozen=True, eq=False)
class Adjustment:
    """An Adjustment regresses sequencing depth and the means of groups out of values, and leaves the residuals."""

    depth: Array
    """The depth covariates are rows over the cells, as `depth_basis` returns them."""
    within: Groups

    @cached_property
    def _basis(self) -> Array:
        return orthonormal(self.within.centre(self.depth))

    @property
    def freedom(self) -> int:
        """Return the degrees of freedom that are left in a variable once it is adjusted."""
        return len(self.within.codes) - len(self.within) - len(self._basis)

    def __call__(self, values: Array) -> Array:
        """Return the residuals of `values` (variables × cells) after depth and the groups' means are removed."""
        centred, basis = self.within.centre(values), self._basis.astype(values.dtype)
        return np.asarray(centred - centred @ basis.T @ basis)


def depth_basis(totals: Array) -> Array:
    """Return the covariates for sequencing depth: an orthonormal basis of a cubic in each cell's log total.

    The most extreme totals are clipped first, so that they do not bend the cubic. The basis is up to 3 × cells and
    orthogonal to the constant. It has no rows if all totals are equal.
    """
    logs = np.log(np.maximum(totals, 1e-300))
    logs = np.clip(logs, *np.quantile(logs, [_DEPTH_TAIL, 1 - _DEPTH_TAIL]))
    if logs.std() < 1e-6:
        return np.empty((0, len(totals)))
    powers = ((logs - logs.mean()) / logs.std()) ** np.arange(1, _DEPTH_DEGREE + 1)[:, None]
    return orthonormal(powers - powers.mean(axis=1, keepdims=True))


def share_explained(values: Array, basis: Array) -> Array:
    """Return the R² of each row of `values` when it is regressed on `basis`, or 0 for a constant row.

    The rows of `basis` must be orthonormal, and orthogonal to the constant.
    """
    centred = values - values.mean(axis=1, keepdims=True, dtype=np.float64)
    total = np.square(centred).sum(axis=1)
    return np.asarray(np.square(centred @ basis.T).sum(axis=1) / np.where(total > 0, total, 1))


def orthonormal(rows: Array) -> Array:
    """Return orthonormal rows that span the same space as `rows`.

    Directions with a negligible singular value are dropped, so the rows should have about unit length or more.
    """
    _, lengths, basis = np.linalg.svd(rows, full_matrices=False)
    return np.asarray(basis[lengths > 1e-8 * lengths.max(initial=1)])
