"""The tree model: a trait is covariates, plus drift down the tree, plus each cell's own noise.

y = Xb + g + e,   Var(e) = s² I,   Var(g) = s² λ C

C holds the length that two cells' paths from the root share, and h = λ / (1 + λ) is the share of variance that a cell
has in common with relatives. Everything comes from one pass up the tree, in linear time, and C is never made.
Traits and covariates are rows, and cells are columns.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import interpolate, sparse, special
from scipy.sparse.linalg import spsolve_triangular

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.projection import orthonormal
from phylovision_cli.stats.workers import slices

_LOGITS = np.linspace(-5.5, 5.5, 23)
_FINE_LOGITS = np.linspace(-5.5, 5.5, 111)
GRID = np.append(0, special.expit(_LOGITS))
"""The values of h at which the likelihood is computed."""
_HALF_CHI_SQUARED = 1.92
_MOST_ABOVE_OBSERVED = 0.05
_SOLVED_TOGETHER = 2**17
"""Values. On a small tree, calling the solver costs more than solving."""


def shared_lengths(tree: Tree) -> Array:
    """Branch lengths as the model takes them, scaled so that drift has variance 1 among the cells.

    A leaf's own branch cannot be told from noise, so it is 0.
    """
    lengths, n, below = np.where(tree.is_leaf, 0.0, tree.length), tree.n_leaves, tree.leaf_count
    variance = lengths @ (below * (n - below)) / (n * (n - 1))
    return lengths / variance if variance > 0 else 0 * lengths


class Heritability(NamedTuple):
    """For each trait, the most likely h and its 95% interval, which covers sampling error only."""

    h: Array
    low: Array
    high: Array
    observed: Array
    """The share that is not noise in these very cells. h is what its rate of drift would give on average."""

    def as_reported(self) -> Array:
        """h, held to what these cells show, and a range that covers both. A tree's errors only lower `observed`."""
        share = np.clip(self.h, self.observed, self.observed + _MOST_ABOVE_OBSERVED)
        return np.stack([share, np.minimum(self.low, share), np.maximum(self.high, share)])


@dataclass(frozen=True, eq=False)
class _Weights:
    """What the pass up needs at one value of h, for each inner node."""

    drift: Array
    """λ times the length of the branch above."""
    precision: Array
    """Of the node's value, as estimated from the cells below it."""

    @cached_property
    def kept(self) -> Array:
        """The share of that precision which reaches the parent."""
        return np.asarray(1 / (1 + self.drift * self.precision))


class Fit(NamedTuple):
    """Of some traits at one value of h."""

    weights: _Weights
    sums: Array
    """Inner nodes × traits: each node's estimate from the cells below it, times its precision."""
    left: Array
    """Each trait's weighted sum of squares, less what the covariates explain."""
    log_determinant: float


class TreeModel:
    def __init__(self, tree: Tree, covariates: Array) -> None:
        self.tree = tree
        self.covariates = orthonormal(covariates - covariates.mean(axis=1, keepdims=True))
        self._inner = np.flatnonzero(~tree.is_leaf)
        number = np.cumsum(~tree.is_leaf) - 1
        self._parent = number[tree.parent[self._inner[1:]]]
        """Of each inner node but the root, as a number among the inner nodes."""
        self._length = shared_lengths(tree)[self._inner]
        cells = np.arange(tree.n_leaves)
        self._own_cells: Sparse = sparse.csr_array(
            (np.ones(len(cells)), (number[tree.parent[tree.leaves]], cells)), shape=(len(self._inner), len(cells))
        )
        self._children = 1 + np.argsort(tree.parent[1:], kind="stable")
        """All nodes but the root, with sisters together."""
        n_children = tree.n_children[self._inner]
        self._eldest = np.repeat(np.cumsum(n_children) - n_children, n_children)
        """For each of `_children`, the place of the first of its sisters."""
        self.contrasts_per_node = n_children[n_children > 1] - 1

    @property
    def freedom(self) -> int:
        return self.tree.n_leaves - 1 - len(self.covariates)

    def fits(self, traits: Array) -> Iterator[Fit]:
        """The pass up, at each h of `GRID`."""
        columns = np.vstack([self.covariates, traits - traits.mean(axis=1, keepdims=True)]).T
        q, own_sums = len(self.covariates), self._own_cells @ columns
        plain_products, plain_squares = self.covariates @ columns, np.square(columns[:, q:]).sum(axis=0)
        runs = (self.grid_weights[run] for run in slices(len(GRID), max(_SOLVED_TOGETHER // own_sums.size, 1)))
        all_sums = chain.from_iterable(self._sums_up(run, own_sums) for run in runs)
        for weights, sums in zip(self.grid_weights, all_sums, strict=True):
            # <a, b> = a'b - sum of discount × s(a) s(b) is the product under the inverse covariance, free of the mean.
            discount = np.append(1 / weights.precision[0], (weights.drift * weights.kept)[1:])
            products = plain_products - (sums[:, :q].T * discount) @ sums
            squares = plain_squares - discount @ np.square(sums[:, q:])
            among, with_traits = products[:, :q], products[:, q:]
            left = squares - (with_traits * np.linalg.solve(among, with_traits)).sum(axis=0)
            log_determinant = np.log(weights.precision[0]) - np.log(weights.kept).sum() + np.linalg.slogdet(among)[1]
            yield Fit(weights, sums[:, q:], np.maximum(left, 1e-300), log_determinant)

    def profile(self, traits: Array) -> tuple[Array, Array]:
        """The restricted log likelihood, up to a constant, and the sum of squares of noise: `GRID` × traits each."""
        log_determinant, left = zip(*((fit.log_determinant, fit.left) for fit in self.fits(traits)), strict=True)
        return -(np.array(log_determinant)[:, None] + self.freedom * np.log(left)) / 2, np.array(left)

    def heritability(self, traits: Array) -> Heritability:
        """From a cubic spline through the likelihoods. Ties go to the least h, so a star gives 0."""
        likelihood, noise = (
            np.vstack([on_grid[0], interpolate.CubicSpline(_LOGITS, on_grid[1:])(_FINE_LOGITS)])
            for on_grid in self.profile(traits)
        )
        h, below_best = np.append(0, special.expit(_FINE_LOGITS)), likelihood.max(axis=0) - likelihood
        plausible = below_best <= _HALF_CHI_SQUARED
        best = (below_best < 1e-9).argmax(axis=0)
        low, high = h[plausible.argmax(axis=0)], h[::-1][plausible[::-1].argmax(axis=0)]
        return Heritability(h[best], low, high, 1 - noise[best, np.arange(len(traits))] / noise[0])

    def contrasts(self, traits: Array, h: Array) -> Array:
        """Traits × (cells - 1): differences between sisters, which the model makes independent and alike in variance.

        Each trait has its own h, and the covariates' contrasts at that h are regressed out. A node's contrasts lie
        together, in the order of `contrasts_per_node`.
        """
        distinct, q = np.unique(h), len(self.covariates)
        contrasts = np.empty((len(traits), self.tree.n_leaves - 1))
        for value, weights in zip(distinct, self._weights(distinct), strict=True):
            both = self._contrasts(weights, np.vstack([self.covariates, traits[h == value]]))
            basis = orthonormal(both[:q])
            contrasts[h == value] = both[q:] - both[q:] @ basis.T @ basis
        return contrasts

    def _contrasts(self, weights: _Weights, rows: Array) -> Array:
        """Each child against the weighted mean of its earlier sisters."""
        tree = self.tree
        mean, weight = np.empty((tree.n_nodes, len(rows))), np.ones(tree.n_nodes)
        mean[tree.leaves] = rows.T
        mean[self._inner] = self._sums_up([weights], self._own_cells @ rows.T)[0] / weights.precision[:, None]
        weight[self._inner] = weights.kept * weights.precision
        mean, weight = mean[self._children], weight[self._children, None]
        earlier_weight, has_earlier = self._over_earlier_sisters(weight), self._has_earlier_sister
        difference = mean[has_earlier] - self._over_earlier_sisters(weight * mean) / earlier_weight
        return np.asarray(difference / np.sqrt(1 / weight[has_earlier] + 1 / earlier_weight)).T

    @cached_property
    def _has_earlier_sister(self) -> Array:
        return np.asarray(self._eldest < np.arange(len(self._children)))

    def _over_earlier_sisters(self, values: Array) -> Array:
        """Sum `values`, which has a row for each of `_children`, over the earlier sisters of each that has any."""
        before = np.cumsum(values, axis=0) - values
        return np.asarray((before - before[self._eldest])[self._has_earlier_sister])

    def inherited_shares(self, h: float) -> Array:
        """Return the share of each contrast's variance that is due to drift, and not to the cells' own noise.

        It is 0 between two sister cells, and nears 1 between large clades, whose noise averages out.
        """
        (weights,), tree = self._weights(np.array([h])), self.tree
        # A node's estimate is a weighted mean of its children's, so its noise is theirs under the squared weights.
        squared_sums = self._own_cells.sum(axis=1)
        for nodes in self._levels:
            np.add.at(squared_sums, self._parent[nodes - 1], np.square(weights.kept[nodes]) * squared_sums[nodes])
        weight, noise = np.ones((2, tree.n_nodes))
        weight[self._inner], noise[self._inner] = weights.kept * weights.precision, squared_sums / weights.precision**2
        weight, noise, has_earlier = weight[self._children], noise[self._children], self._has_earlier_sister
        earlier_weight = self._over_earlier_sisters(weight)
        of_noise = noise[has_earlier] + self._over_earlier_sisters(weight**2 * noise) / earlier_weight**2
        return np.asarray(1 - of_noise / (1 / weight[has_earlier] + 1 / earlier_weight))

    @cached_property
    def cells_under_contrasts(self) -> Array:
        """For each contrast, the number of cells under its node."""
        return np.repeat(self.tree.leaf_count[self.tree.n_children > 1], self.contrasts_per_node)

    @cached_property
    def grid_weights(self) -> list[_Weights]:
        return self._weights(GRID)

    @cached_property
    def _levels(self) -> list[Array]:
        """The inner nodes at each number of steps below the root, deepest first."""
        return self.tree.by_level(self._inner)[:0:-1]

    def _weights(self, h: Array) -> list[_Weights]:
        drift = np.outer(self._length, h / (1 - h))
        precision = np.outer(self._own_cells.sum(axis=1), np.ones(len(h)))
        for nodes in self._levels:
            np.add.at(precision, self._parent[nodes - 1], precision[nodes] / (1 + drift[nodes] * precision[nodes]))
        return [_Weights(*pair) for pair in zip(drift.T, precision.T, strict=True)]

    def _sums_up(self, some_h: list[_Weights], own_sums: Array) -> Array:
        """For each h: s = the sum over a node's own cells, plus kept × s over its inner children.

        Each h has a copy of the tree in one system, whose root passes nothing on.
        """
        parents = np.append(0, self._parent) + len(self._inner) * np.arange(len(some_h))[:, None]
        parents[:, 0] = 0
        shares = np.array([weights.kept for weights in some_h])
        shares[:, 0] = 0
        system, copies = passing_up(parents.ravel()[1:], shares.ravel()[1:]), np.tile(own_sums, (len(some_h), 1))
        sums = spsolve_triangular(system, copies, lower=False, unit_diagonal=True, overwrite_A=True, overwrite_b=True)
        return np.asarray(sums).reshape(len(some_h), *own_sums.shape)


def passing_up(parent: Array, share: Array) -> Sparse:
    """The system whose solution adds to each node a share of each child's total. Its transpose passes down.

    Both are given for each node but the root. Parents come first, so it is triangular, and as fast on a deep tree.
    """
    n = len(parent) + 1
    entries, rows = np.ones(2 * n - 1), np.empty(2 * n - 1, dtype=np.int32)
    entries[1::2], rows[1::2], rows[::2] = -share, parent, np.arange(n)
    column_starts = np.append(0, np.arange(1, 2 * n, 2)).astype(np.int32)
    return sparse.csc_array((entries, rows, column_starts), shape=(n, n))


def drifting_traits(tree: Tree, count: int, random: np.random.Generator) -> Array:
    """Count × cells: Brownian motion down the inner branches, with variance 1 among the cells on average."""
    steps = random.standard_normal((count, tree.n_nodes)) * np.sqrt(shared_lengths(tree))
    # A step is added at the first cell of its clade, and taken away after the last.
    marks = np.zeros((tree.n_leaves + 1, count))
    np.add.at(marks, tree.first_leaf, steps.T)
    np.subtract.at(marks, tree.first_leaf + tree.leaf_count, steps.T)
    return np.asarray(np.cumsum(marks[:-1], axis=0).T)
