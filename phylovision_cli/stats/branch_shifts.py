"""Tests every branch for a step in a trait under the phylogenetic mixed model, in one pass up the tree and one down."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.sparse.linalg import spsolve_triangular

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.tree_model import GRID, Fit, TreeModel, passing_up

LEAST_CLADE = 10
_LENGTH_FACTORS, _LENGTH_CHANCES = special.roots_laguerre(20)


class Steps(NamedTuple):
    """Holds the fit of a step on each branch, at each heritability, in arrays of grid × branches × traits."""

    size: Array
    t: Array
    own_share: Array
    """This is the share of the step's variance that comes from Brownian motion on the branch itself."""
    log_likelihood: Array

    def at_best_h(self, values: Array) -> Array:
        """Pick from `values`, for each branch and trait, the entry at the heritability of greatest likelihood."""
        return np.asarray(np.take_along_axis(values, self.log_likelihood.argmax(axis=0)[None], axis=0)[0])

    def on(self, branches: Array) -> "Steps":
        """Return the fits on one chosen branch for each trait, as arrays of grid × traits."""
        return Steps(*(values[:, branches, np.arange(len(branches))] for values in self))


class Branches:
    """Fits a step in a trait on each branch of a tree that has at least `LEAST_CLADE` cells on each side."""

    def __init__(self, tree: Tree) -> None:
        self._model = TreeModel(tree, np.empty((0, tree.n_leaves)))
        is_large = tree.leaf_count >= LEAST_CLADE
        large = np.flatnonzero(is_large)
        self._inner = (np.cumsum(~tree.is_leaf) - 1)[large]
        """This holds each large clade's number among the inner nodes."""
        self._parent = (np.cumsum(is_large) - 1)[tree.parent[large[1:]]]
        tested = np.flatnonzero(tree.leaf_count[large[1:]] <= tree.n_leaves - LEAST_CLADE)
        self._tested = tested[np.argsort(tree.leaf_count[large[1:]][tested], kind="stable")]
        self.nodes = large[1:][self._tested]
        """These are the nodes under the tested branches, the smallest clade first."""
        self._outside = self._precision_outside(tree.by_level(large)[1:])

    def _precision_outside(self, levels: list[Array]) -> Array:
        """Return the precision of each large clade's parent's value, as estimated from the cells outside the clade.

        The array is grid × large clades, without the root.
        """
        drift, precision = (
            np.array([getattr(weights, name)[self._inner] for weights in self._model.grid_weights])
            for name in ("drift", "precision")
        )
        whole, outside = precision.copy(), np.zeros_like(precision)
        for nodes in levels:
            passed_up = precision[:, nodes] / (1 + drift[:, nodes] * precision[:, nodes])
            outside[:, nodes] = whole[:, self._parent[nodes - 1]] - passed_up
            whole[:, nodes] += outside[:, nodes] / (1 + drift[:, nodes] * outside[:, nodes])
        return np.asarray(outside[:, 1:])

    def steps(self, traits: Array) -> Steps:
        """Fit a step on each branch to each trait (traits × cells), at each heritability of the grid."""
        freedom, found = self._model.freedom - 1, Steps(*np.empty((4, len(GRID), len(self.nodes), len(traits))))
        for h, (fit, outside) in enumerate(zip(self._model.fits(traits), self._outside, strict=True)):
            size, variance, drift = self._steps_at(fit, outside)
            left = np.maximum(fit.left - size**2 / variance, 1e-300)
            found.size[h], found.t[h], found.own_share[h] = (
                size,
                size / np.sqrt(variance * left / freedom),
                drift / variance,
            )
            found.log_likelihood[h] = -(fit.log_determinant - np.log(variance) + freedom * np.log(left)) / 2
        return found

    def _steps_at(self, fit: Fit, outside: Array) -> tuple[Array, Array, Array]:
        """Return each branch's step, the step's variance, and the branch's own Brownian variance, for one fit.

        The step is the estimate from inside the clade less that from outside.
        """
        below, tested, sums = self._inner[1:], self._tested, fit.sums[self._inner]
        drift, kept, precision = fit.weights.drift[below], fit.weights.kept[below], fit.weights.precision[below]
        passed_down = 1 / (1 + drift * outside)
        own = sums * np.append(1, 1 - passed_down * kept)[:, None]
        whole = spsolve_triangular(passing_up(self._parent, passed_down).T, own, lower=True, unit_diagonal=True)
        inside = sums[1:][tested]
        from_outside = (whole[self._parent[tested]] - kept[tested, None] * inside) / outside[tested, None]
        variance = 1 / (kept * precision) + 1 / outside
        return inside / precision[tested, None] - from_outside, variance[tested, None], drift[tested, None]


class ShiftTest:
    """Finds the branch on which a trait steps most clearly, and tests the step against Brownian motion.

    Branch lengths are seldom right, so a step must stand out both with those given and with lengths made from clade
    sizes.
    """

    def __init__(self, tree: Tree) -> None:
        height = np.sqrt(tree.leaf_count - 1)
        by_size = replace(tree, length=np.append(0, height[tree.parent[1:]] - height[1:]))
        self._given, self._by_size, self._n_cells = Branches(tree), Branches(by_size), tree.n_leaves
        self.n_branches = len(self._given.nodes)

    def __call__(self, traits: Array) -> tuple[Array, Array, Array]:
        """Return, for each trait, the node of its clearest step, the step, and a p-value that allows for the search.

        `traits` is traits × cells. The node is the one under the branch, and the step is the trait's level inside that
        clade less its level outside. The p-value is the greater of those from the two sets of branch lengths.
        """
        given = self._given.steps(traits)
        # The two sides of a root are one split, and the smaller stands for it.
        best = np.abs(given.at_best_h(given.t)).round(8).argmax(axis=0)
        given = given.on(best)
        p_values = np.maximum(self._p(given), self._p(self._by_size.steps(traits).on(best)))
        return self._given.nodes[best], given.at_best_h(given.size), p_values

    def _p(self, steps: Steps) -> Array:
        """Return the p-value of each trait's step, with Bonferroni's correction for the number of branches.

        It is averaged over what is not known: the heritability, by its likelihood, and the branch's length, as
        exponential. A step can take up most of a weak drift, so at the best heritability alone that drift would seem to
        be none.
        """
        spread = np.sqrt(1 + steps.own_share[..., None] * (_LENGTH_FACTORS - 1))
        at_each_h = 2 * special.stdtr(self._n_cells - 2, -np.abs(steps.t)[..., None] / spread) @ _LENGTH_CHANCES
        p_values = (special.softmax(steps.log_likelihood, axis=0) * at_each_h).sum(axis=0)
        return np.asarray(np.minimum(self.n_branches * p_values, 1))
