"""Computes each gene's standardised residuals, (value - mu) / sqrt(var), under a model of sequencing depth alone."""

from collections.abc import Callable

import numpy as np
from scipy import special

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.expression import Expression
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.ranks import standardised
from phylovision_cli.stats.workers import cached_rows

Residuals = Callable[[Array], Array]
"""Such a function takes the positions of some genes to their residuals, as genes × cells."""

LEAST_DETECTED = 10
LEAST_DETECTED_SHARE = 1 / 200
_DEPTH_BINS = 30


def default_model(expression: Expression) -> str:
    """Return the model of expression to use by default: the negative binomial `danb` for counts, or else `normal`."""
    return "danb" if expression.has_counts else "normal"


def tested_genes(expression: Expression, model: str) -> Array:
    """Return the positions of the genes that can be tested: those seen in enough cells, and not the same in all.

    Enough is 10 cells, or one in 200 if that is more. Under the model `bernoulli`, a gene that is detected in every
    cell counts as the same in all.
    """
    enough = expression.detected >= max(LEAST_DETECTED, LEAST_DETECTED_SHARE * expression.n_cells)
    everywhere = np.flatnonzero(expression.detected == expression.n_cells)
    for genes in expression.blocks(everywhere):
        values = _modelled(expression, model, genes).toarray()
        enough[genes] = (model != "bernoulli") & (values.max(axis=0) > values.min(axis=0))
    return np.flatnonzero(enough)


def _modelled(expression: Expression, model: str, genes: Array) -> Sparse:
    return (expression.stored if model == "danb" else expression.logs)(genes, np.float32)


def residuals_under(model: str, expression: Expression) -> Residuals:
    """Return the function that gives genes' standardised residuals under the named model of expression.

    `danb` fits a negative binomial to the counts, `normal` regresses log expression on depth, and `bernoulli` fits
    detection to depth. `none` gives the log expression unchanged.
    """
    models = {"danb": _negative_binomial, "normal": _normal, "bernoulli": _bernoulli, "none": _unchanged}
    fit = models[model](expression.depth)

    def residuals(genes: Array) -> Array:
        values = _modelled(expression, model, genes).T.toarray()
        for rows in cached_rows(values):
            rows[:] = fit(rows)
        return np.asarray(values)

    return residuals


def residuals_within(groups: Groups, model: str, expression: Expression) -> Residuals:
    """Return the function that gives genes' residuals under `model`, centred within each group of cells."""
    residuals = residuals_under(model, expression)
    return residuals if len(groups) == 1 else lambda genes: groups.centre(residuals(genes))


def linear_values(expression: Expression, cells: Array | None = None) -> Residuals:
    """Return the function that gives genes' values in the cells of a mask, scaled to mean 0 and variance 1.

    They are `danb` residuals of counts, or else unlogged expression. Unlike that of a log or a rank, the mean of either
    does not change with sequencing depth. Centred values are taken as they are, and a constant gene gives zeros.
    """
    cells = None if cells is None or cells.all() else np.flatnonzero(cells)
    fit = _negative_binomial(expression.depth if cells is None else expression.depth[cells])

    def values(genes: Array) -> Array:
        stored = expression.stored(genes, np.float32)
        found = (stored if cells is None else stored[cells]).T.toarray()
        for rows in cached_rows(found):
            is_seen = rows.any(axis=1)
            if expression.has_counts:
                rows[is_seen] = fit(rows[is_seen])
            rows[:] = standardised(np.exp2(rows) if expression.kind == "logged" else rows)
        return np.asarray(found)

    return values


def _negative_binomial(depth: Array) -> Residuals:
    share, concentration = (depth / depth.sum()).astype(np.float32), np.square(depth / depth.sum()).sum()

    def residuals(counts: Array) -> Array:
        mu, variance = _fit_negative_binomial(counts, share, concentration)
        variance *= mu
        counts /= np.sqrt(variance, out=variance)
        return counts

    return residuals


def _fit_negative_binomial(counts: Array, share: Array, concentration: float) -> tuple[Array, Array]:
    """Return mu and var / mu for each count (genes × cells), and subtract mu from the counts in place.

    `share` is each cell's share of the total depth, and `concentration` the sum of its squares.
    """
    total = counts.sum(axis=1, keepdims=True).astype(np.float64)
    mu = total.astype(np.float32) * share
    counts -= mu
    excess = np.vecdot(counts, counts)[:, None] - total
    inverse_size = np.where(excess < 0, 1e-9, np.minimum(excess / (total**2 * concentration), 1e10))
    dispersion = mu * inverse_size.astype(np.float32)
    dispersion += 1
    return mu, dispersion


def counting_variance(expression: Expression, genes: Array) -> Array:
    """Return, for each gene, the variance that Poisson counting alone gives its `danb` residuals: mean(mu / var)."""
    share = expression.depth / expression.depth.sum()
    counts = expression.stored(genes, np.float32).T.toarray()
    _, dispersion = _fit_negative_binomial(counts, share.astype(np.float32), np.square(share).sum())
    return np.asarray((1 / dispersion).mean(axis=1))


def _normal(depth: Array) -> Residuals:
    spread = np.linalg.norm(depth - depth.mean())
    direction = ((depth - depth.mean()) / spread if spread > 1e-12 * depth.max() else 0 * depth).astype(np.float32)

    def residuals(values: Array) -> Array:
        values -= values.mean(axis=1, keepdims=True)
        values -= (values * direction).sum(axis=1, keepdims=True) * direction
        sd = np.sqrt(np.square(values).mean(axis=1, keepdims=True))
        return np.asarray(values / np.where(sd > 0, sd, 1))

    return residuals


def _bernoulli(depth: Array) -> Residuals:
    log_depth = np.log10(depth)
    edges = np.unique(np.quantile(log_depth, np.linspace(0, 1, _DEPTH_BINS + 1)))
    edges = edges if len(edges) > 1 else np.repeat(edges, 2)
    in_bin = np.maximum(np.searchsorted(edges, log_depth) - 1, 0)[:, None] == np.arange(len(edges) - 1)
    midpoints = (edges[:-1] + edges[1:]) / 2
    fit_line = np.linalg.pinv(np.stack([np.ones_like(midpoints), midpoints - midpoints.mean()]))
    members, cells = in_bin.astype(np.float32), np.stack([np.ones_like(depth), log_depth - midpoints.mean()])

    def residuals(values: Array) -> Array:
        seen = (values > 0).astype(np.float32)
        odds = special.logit((seen @ members + 1) / (in_bin.sum(axis=0) + 2)) @ fit_line @ cells
        # (seen - mu) / sqrt(mu (1 - mu)), in a form that stays exact as mu nears 0 or 1.
        sign = 2 * seen - 1
        return np.asarray(sign * np.exp(-sign * odds.astype(np.float32) / 2))

    return residuals


def _unchanged(_depth: Array) -> Residuals:
    return lambda values: values
