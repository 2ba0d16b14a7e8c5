"""Taking covariates, such as sequencing depth, out of values. Rows are variables and columns are cells."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.groups import Groups

_DEPTH_TAIL = 0.005
_DEPTH_DEGREE = 3


def orthonormal(rows: Array) -> Array:
    """An orthonormal basis of the space that the rows span. Rows are taken to be of about unit length or more."""
    _, lengths, basis = np.linalg.svd(rows, full_matrices=False)
    return np.asarray(basis[lengths > 1e-8 * lengths.max(initial=1)])


def depth_basis(totals: Array) -> Array:
    """A cubic in the cells' log totals, orthonormal and without its constant. It has no rows where all are equal."""
    logs = np.log(np.maximum(totals, 1e-300))
    logs = np.clip(logs, *np.quantile(logs, [_DEPTH_TAIL, 1 - _DEPTH_TAIL]))
    if logs.std() < 1e-6:
        return np.empty((0, len(totals)))
    powers = ((logs - logs.mean()) / logs.std()) ** np.arange(1, _DEPTH_DEGREE + 1)[:, None]
    return orthonormal(powers - powers.mean(axis=1, keepdims=True))


def share_explained(values: Array, basis: Array) -> Array:
    """R² of each row on an orthonormal basis that is free of the constant; 0 for a constant row."""
    centred = values - values.mean(axis=1, keepdims=True, dtype=np.float64)
    total = np.square(centred).sum(axis=1)
    return np.asarray(np.square(centred @ basis.T).sum(axis=1) / np.where(total > 0, total, 1))


@dataclass(frozen=True, eq=False)
class Adjustment:
    """Leaves what neither depth nor the groups' means explain."""

    depth: Array
    within: Groups

    @cached_property
    def _basis(self) -> Array:
        return orthonormal(self.within.centre(self.depth))

    @property
    def freedom(self) -> int:
        """The degrees of freedom that are left in a value once it is adjusted."""
        return len(self.within.codes) - len(self.within) - len(self._basis)

    def __call__(self, values: Array) -> Array:
        centred, basis = self.within.centre(values), self._basis.astype(values.dtype)
        return np.asarray(centred - centred @ basis.T @ basis)
