"""Fits the phylogenetic mixed model (Lynch 1991), which the report calls the tree model.

A trait is the sum of fixed covariates, Brownian motion down the tree (called drift here), and each cell's own noise:

    y = Xb + g + e,   Var(g) = s² λ C,   Var(e) = s² I

C_ij is the length that the paths from the root to cells i and j share. The heritability h = λ / (1 + λ) is the share of
variance that a cell has in common with its relatives, and is estimated by restricted maximum likelihood (REML). The
likelihood and Felsenstein's (1985) independent contrasts both come from one pass up the tree, in linear time, so C is
never formed. Traits and covariates are rows, and cells are columns.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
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
"""The likelihood is computed at these values of the heritability h, and interpolated between them."""
_HALF_CHI_SQUARED = 1.92
"""A 95% profile likelihood interval holds the values whose log likelihood is within this of the maximum."""
_MOST_ABOVE_OBSERVED = 0.05
_SOLVED_TOGETHER = 2**20
"""Several values of h are passed up the tree at once, up to this many numbers in all, since each pass has a cost."""
_LEAST_IN_A_LEVEL = 2000
"""With fewer numbers than this for each level of the tree, a triangular solve is faster than a loop over the levels."""


class Heritability(NamedTuple):
    """Heritability holds each trait's REML estimate of h, and its 95% interval, which covers sampling error only."""

    h: Array
    low: Array
    high: Array
    observed: Array
    """This is the share of variance that is not noise in the cells at hand.

    By contrast, h is the share that Brownian motion at the fitted rate would give on average.
    """

    def as_reported(self) -> Array:
        """Return the heritability that the tables give, and the low and high ends of its range, as 3 × traits.

        The estimate h is clipped to lie between `observed` and 0.05 above it, since errors in the tree can only lower
        `observed`. The interval is widened to include the clipped value.
        """
        share = np.clip(self.h, self.observed, self.observed + _MOST_ABOVE_OBSERVED)
        return np.stack([share, np.minimum(self.low, share), np.maximum(self.high, share)])


@dataclass(frozen=True, eq=False)
class _Weights:
    """_Weights holds, for each inner node, the variances and precisions that the pass up the tree needs at one h."""

    drift: Array
    """The drift is the Brownian variance on the branch above the node: λ times its length, in units of the noise."""
    precision: Array
    """The precision is the inverse variance of the node's value, as estimated from the cells below it."""

    @cached_property
    def kept(self) -> Array:
        """Return the fraction of each node's precision that reaches its parent, across the branch between them."""
        return np.asarray(1 / (1 + self.drift * self.precision))


class Fit(NamedTuple):
    """A Fit holds the generalised least squares fit of some traits at one value of the heritability h."""

    weights: _Weights
    sums: Array
    """The sums (inner nodes × traits) are each node's estimate from the cells below it, times its precision."""
    left: Array
    """This is each trait's generalised residual sum of squares, once the covariates are fitted."""
    log_determinant: float
    """This is log |V| + log |X'V⁻¹X|, the part of the restricted likelihood that all traits share.

    V is the cells' covariance in units of the noise, and X includes the intercept.
    """
    products: Array
    """These are the generalised residual sums of products of each trait with the paired ones, as traits × paired."""


class TreeModel:
    """A TreeModel is the phylogenetic mixed model for one tree and one set of covariates (covariates × cells).

    It estimates the heritability of traits, and computes their independent contrasts. An intercept is always included,
    and traits may have no missing values.
    """

    def __init__(self, tree: Tree, covariates: Array) -> None:
        self.tree = tree
        self.covariates = orthonormal(covariates - covariates.mean(axis=1, keepdims=True))
        self._inner = np.flatnonzero(~tree.is_leaf)
        number = np.cumsum(~tree.is_leaf) - 1
        self._parent = number[tree.parent[self._inner[1:]]]
        """This gives the parent of each inner node but the root, as an index among the inner nodes."""
        self._length = shared_lengths(tree)[self._inner]
        cells = np.arange(tree.n_leaves)
        self._own_cells: Sparse = sparse.csr_array(
            (np.ones(len(cells)), (number[tree.parent[tree.leaves]], cells)), shape=(len(self._inner), len(cells))
        )
        self._children = 1 + np.argsort(tree.parent[1:], kind="stable")
        """This lists all nodes but the root, with sisters next to one another."""
        n_children = tree.n_children[self._inner]
        self._eldest = np.repeat(np.cumsum(n_children) - n_children, n_children)
        """For each entry of `_children`, this gives the index there of the first child of the same parent."""
        self.contrasts_per_node = n_children[n_children > 1] - 1

    @property
    def freedom(self) -> int:
        """Return the residual degrees of freedom: the number of cells, less the intercept and the covariates."""
        return self.tree.n_leaves - 1 - len(self.covariates)

    def fits(self, traits: Array, n_paired: int = 0) -> Iterator[Fit]:
        """Yield the generalised least squares fit of the traits (traits × cells) at each heritability in `GRID`.

        The first `n_paired` traits are also multiplied with every trait, for `Fit.products`.
        """
        return self._fits_at(self.grid_weights, traits, n_paired)

    def residual_squares(self, traits: Array, h: Array) -> Array:
        """Return the sum of squares of each trait's `contrasts` at its own heritability, without computing those."""
        distinct, left = np.unique(h), np.empty(len(traits))
        for value, weights in zip(distinct, self._weights(distinct), strict=True):
            left[h == value] = next(self._fits_at([weights], traits[h == value])).left
        return left

    def _fits_at(self, some_h: list[_Weights], traits: Array, n_paired: int = 0) -> Iterator[Fit]:
        columns = np.vstack([self.covariates, traits - traits.mean(axis=1, keepdims=True)]).T
        q, own_sums = len(self.covariates), self._own_cells @ columns
        plain_products, plain_squares = columns[:, : q + n_paired].T @ columns, np.square(columns[:, q:]).sum(axis=0)
        runs = (some_h[run] for run in slices(len(some_h), max(_SOLVED_TOGETHER // own_sums.size, 1)))
        all_sums = chain.from_iterable(self._sums_up(run, own_sums) for run in runs)
        for weights, sums in zip(some_h, all_sums, strict=True):
            # Under the inverse covariance, and with the mean removed, the product of two rows a and b is
            # a'b − Σ discount × s(a) s(b), where s is the sums at the inner nodes.
            discount = np.append(1 / weights.precision[0], (weights.drift * weights.kept)[1:])
            products = plain_products - (sums[:, : q + n_paired].T * discount) @ sums
            squares = plain_squares - discount @ np.square(sums[:, q:])
            among, with_traits = products[:q, :q], products[:q, q:]
            slopes = np.linalg.solve(among, with_traits)
            left = squares - (with_traits * slopes).sum(axis=0)
            paired = products[q:, q:].T - slopes.T @ with_traits[:, :n_paired]
            log_determinant = np.log(weights.precision[0]) - np.log(weights.kept).sum() + np.linalg.slogdet(among)[1]
            yield Fit(weights, sums[:, q:], np.maximum(left, 1e-300), log_determinant, paired)

    def profile(self, traits: Array) -> tuple[Array, Array]:
        """Return the restricted log likelihood (up to a constant) and the residual sum of squares, at each h.

        Each array has a row for each heritability in `GRID`, and a column for each trait.
        """
        log_determinant, left = zip(*((fit.log_determinant, fit.left) for fit in self.fits(traits)), strict=True)
        return -(np.array(log_determinant)[:, None] + self.freedom * np.log(left)) / 2, np.array(left)

    def heritability(self, traits: Array) -> Heritability:
        """Estimate each trait's heritability by restricted maximum likelihood, with a 95% likelihood interval.

        The likelihood is interpolated between the values of `GRID` by a cubic spline. Ties go to the least h, so a star
        tree gives 0.
        """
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
        """Return Felsenstein's independent contrasts of each trait, as traits × (cells − 1).

        Contrasts are scaled differences between sister clades, which under the model are independent and have equal
        variance. Each trait has its own heritability in `h`, and the covariates' contrasts at that value are regressed
        out. A node's contrasts lie together, in the order of `contrasts_per_node`.
        """
        distinct = np.unique(h)
        contrasts = np.empty((len(traits), self.tree.n_leaves - 1))
        for value, weights in zip(distinct, self._weights(distinct), strict=True):
            contrasts[h == value] = self._free_contrasts(weights, traits[h == value])
        return contrasts

    def contrasts_on_grid(self, traits: Array, place: int) -> Array:
        """Return the `contrasts` of all the traits at one heritability, which is `GRID[place]`."""
        return self._free_contrasts(self.grid_weights[place], traits)

    def _free_contrasts(self, weights: _Weights, traits: Array) -> Array:
        """Return the traits' contrasts at one heritability, with those of the covariates regressed out."""
        q, both = len(self.covariates), self._contrasts(weights, np.vstack([self.covariates, traits]))
        basis = orthonormal(both[:q])
        return np.asarray(both[q:] - both[q:] @ basis.T @ basis)

    def _contrasts(self, weights: _Weights, rows: Array) -> Array:
        """Contrast each child with the weighted mean of its earlier sisters, and divide by the standard deviation."""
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
        """Return the share of each contrast's variance that is due to Brownian motion, and not to the cells' noise.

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
        """Return, for each contrast, the number of cells under the node at which it is taken."""
        return np.repeat(self.tree.leaf_count[self.tree.n_children > 1], self.contrasts_per_node)

    @cached_property
    def grid_weights(self) -> list[_Weights]:
        """Return the inner nodes' variances and precisions at each heritability in `GRID`."""
        return self._weights(GRID)

    @cached_property
    def _levels(self) -> list[Array]:
        """Return the inner nodes below the root, grouped by their number of steps from it, deepest first."""
        return self.tree.by_level(self._inner)[:0:-1]

    def _weights(self, h: Array) -> list[_Weights]:
        """Compute the inner nodes' variances and precisions at each heritability in `h`, from the leaves up."""
        drift = np.outer(self._length, h / (1 - h))
        precision = np.outer(self._own_cells.sum(axis=1), np.ones(len(h)))
        for nodes in self._levels:
            np.add.at(precision, self._parent[nodes - 1], precision[nodes] / (1 + drift[nodes] * precision[nodes]))
        return [_Weights(*pair) for pair in zip(drift.T, precision.T, strict=True)]

    def _sums_up(self, some_h: list[_Weights], own_sums: Array) -> Array:
        """Return the precision-weighted sum of the traits under each inner node, as values of h × nodes × traits.

        A node's sum is that over its own leaves (`own_sums`), plus `kept` times the sum of each inner child.
        """
        if len(some_h) * own_sums.size < _LEAST_IN_A_LEVEL * len(self._levels):
            return self._solved_sums(some_h, own_sums)
        kept = np.column_stack([weights.kept for weights in some_h])[:, :, None]
        sums = np.empty((len(own_sums), len(some_h), own_sums.shape[1]))
        passed = np.zeros((0, sums[0].size))
        for nodes, from_children in self._steps_up:
            level = (from_children @ passed).reshape(len(nodes), *sums.shape[1:])
            level += own_sums[nodes, None]
            sums[nodes] = level
            level *= kept[nodes]
            passed = level.reshape(len(nodes), -1)
        return sums.swapaxes(0, 1)

    @cached_property
    def _steps_up(self) -> list[tuple[Array, Sparse]]:
        """Return each level's inner nodes, deepest first, with the matrix that sums the level below into them."""
        steps = []
        for below, nodes in pairwise([self._parent[:0], *self._levels, np.array([0])]):
            first_child = np.append(np.searchsorted(self._parent[below - 1], nodes), len(below))
            entries = np.ones(len(below)), np.arange(len(below)), first_child
            steps.append((nodes, sparse.csr_array(entries, shape=(len(nodes), len(below)))))
        return steps

    def _solved_sums(self, some_h: list[_Weights], own_sums: Array) -> Array:
        """Return the same as `_sums_up`, in a time that does not depend on the tree's depth.

        All values of h are one triangular system, in which each has a copy of the tree whose root passes nothing on.
        """
        parents = np.append(0, self._parent) + len(self._inner) * np.arange(len(some_h))[:, None]
        parents[:, 0] = 0
        shares = np.array([weights.kept for weights in some_h])
        shares[:, 0] = 0
        system, copies = passing_up(parents.ravel()[1:], shares.ravel()[1:]), np.tile(own_sums, (len(some_h), 1))
        sums = spsolve_triangular(system, copies, lower=False, unit_diagonal=True, overwrite_A=True, overwrite_b=True)
        return np.asarray(sums).reshape(len(some_h), *own_sums.shape)


def shared_lengths(tree: Tree) -> Array:
    """Return each node's branch length, scaled so that Brownian motion has variance 1 among the cells.

    Change along a leaf's own branch cannot be told from noise, so those lengths are set to 0.
    """
    lengths, n, below = np.where(tree.is_leaf, 0.0, tree.length), tree.n_leaves, tree.leaf_count
    variance = lengths @ (below * (n - below)) / (n * (n - 1))
    return lengths / variance if variance > 0 else 0 * lengths


def passing_up(parent: Array, share: Array) -> Sparse:
    """Return the sparse triangular matrix A such that solving Ax = b accumulates values up a tree.

    In the solution, x at a node is b there plus `share` times x at each child. Solving with the transpose passes values
    down instead. `parent` and `share` are given for each node but the root, with parents before their children. The
    solve is as fast on a deep tree as on a shallow one.
    """
    n = len(parent) + 1
    entries, rows = np.ones(2 * n - 1), np.empty(2 * n - 1, dtype=np.int32)
    entries[1::2], rows[1::2], rows[::2] = -share, parent, np.arange(n)
    column_starts = np.append(0, np.arange(1, 2 * n, 2)).astype(np.int32)
    return sparse.csc_array((entries, rows, column_starts), shape=(n, n))


def drifting_traits(tree: Tree, count: int, random: np.random.Generator) -> Array:
    """Simulate `count` traits (count × cells) by Brownian motion down the tree's inner branches.

    Their expected variance among the cells is 1.
    """
    steps = random.standard_normal((count, tree.n_nodes)) * np.sqrt(shared_lengths(tree))
    # A step is added at the first cell of its clade, and taken away after the last.
    marks = np.zeros((tree.n_leaves + 1, count))
    np.add.at(marks, tree.first_leaf, steps.T)
    np.subtract.at(marks, tree.first_leaf + tree.leaf_count, steps.T)
    return np.asarray(np.cumsum(marks[:-1], axis=0).T)
