"""The cells of which worlds are made. They are dealt to the leaves at random, so nothing in them is inherited.

Real cells have uneven depth and much co-expression, which simulated ones lack, and a claim must hold despite both.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from phylovision_cli.analysis.study import Study
from phylovision_cli.inputs.reader import read_dataset
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.messages import Notes
from phylovision_cli.model.settings import Settings, Sources
from phylovision_cli.stats.workers import SERIAL

N_GENES = 400
PUBLIC_COUNTS = {"CP007": "cp007/expression.tsv.gz", "LARRY": "larry/larry.h5ad", "paul15": "paul15/counts.tsv.gz"}
_MOST_REAL_GENES = 1200
_WEAK_AXES, _WEAK_LOADING = 5, 0.06
_UNTHINNED_QUANTILE = 0.99


@dataclass(frozen=True)
class SimulatedCells:
    """Draws Poisson counts, with uneven depth and a few weak axes of co-expression."""

    name: str = "simulated"
    kept_when_planted = 1

    def gene_means(self, genome):
        return genome.lognormal(0, 1.3, N_GENES)

    def counts(self, means, log_rates, genome, own):
        """Return genes × cells, with each rate multiplied by exp(`log_rates`)."""
        n_cells = log_rates.shape[1]
        axes = _WEAK_LOADING * genome.normal(1, 1, (N_GENES, _WEAK_AXES)) @ own.normal(size=(_WEAK_AXES, n_cells))
        noise = 0.3 * own.normal(size=log_rates.shape) + 0.3 * own.normal(size=n_cells)
        return own.poisson(means[:, None] * np.exp(log_rates + axes + noise))


@dataclass(frozen=True)
class RealCells:
    """Deals the counts of a public data set. On a tree with more leaves than it has cells, cells are dealt again."""

    name: str
    file: Path
    kept_when_planted = 0.25
    """This is about the share of a gene's counts that is left once a trait with an SD of 0.7 is planted in it."""

    def gene_means(self, _genome):
        return _real_counts(self.file).mean(axis=1)

    def counts(self, _means, log_rates, _genome, own):
        """Return genes × cells, with `log_rates` planted by binomial thinning: each count is kept by chance."""
        real, n_cells = _real_counts(self.file), log_rates.shape[1]
        dealt = own.permutation(np.resize(own.permutation(real.shape[1]), n_cells))
        highest = np.quantile(log_rates, _UNTHINNED_QUANTILE, axis=1, keepdims=True)
        return own.binomial(real[:, dealt], np.minimum(np.exp(log_rates - highest), 1))


@cache
def _real_counts(file):
    """Return the counts of the most abundant genes, as genes × cells."""
    expression = read_dataset(
        Sources(expression=file, cells_in=None if file.suffix == ".h5ad" else "columns"), Notes()
    ).expression
    values = expression.stored().toarray().T
    if not expression.has_counts:  # they were scaled cell by cell, so a cell's least value is one count
        values = np.exp2(values) - 1
        values /= np.where(values > 0, values, np.inf).min(axis=0)
    abundant = np.argsort(-values.sum(axis=1), kind="stable")[:_MOST_REAL_GENES]
    return np.round(values[abundant]).astype(np.int64)


def real_cells(data):
    """Return the public counts that the folder `data` holds. It may be None."""
    return [RealCells(name, data / file) for name, file in PUBLIC_COUNTS.items() if data and (data / file).exists()]


def as_logs(expression):
    """Return the expression as a user would give it who had normalised the counts and taken their logs."""
    return Expression(expression.genes, expression.logs(), "logged")


def serial_study(dataset):
    """Return a study of the dataset, with the default settings, that works on one thread."""
    return Study(dataset, Settings(threads=1), SERIAL, Notes())
