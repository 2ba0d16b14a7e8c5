"""Measures how often fate bias and closer fates are claimed, on experiments made of LARRY's cells and clones.

Each clone of a world has the days and sizes of a real one. Its places are filled with real cells of the same day, each
drawn with a weight for its state, by which samples differ and clones lean.
"""

import zlib
from dataclasses import dataclass
from functools import cache

import anndata
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.calibration.cells import PUBLIC_COUNTS
from benchmarks.calibration.forests import drawn_states
from benchmarks.datasets import print_table
from phylovision_cli.analysis.evidence import clearly_significant, significant
from phylovision_cli.analysis.experiments.clones import clear_pairs
from phylovision_cli.analysis.experiments.fate_bias import clone_tests
from phylovision_cli.stats.closer_fates import closer_fates
from phylovision_cli.stats.fate_bias import state_bias
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.significance import false_discovery_rate

LARRYS_CLONES = 185
_SD_OF_SAMPLES = 0.6
_PULL = 3
"""A clone that favours a state has about this many cells in it for each cell in all the others."""


@dataclass(frozen=True)
class Design:
    """Describes one kind of experiment."""

    leaning: str
    """This is "none", "one state", "two states", which are drawn at their frequencies, or "Dirichlet"."""
    n_clones: int = 3 * LARRYS_CLONES
    n_samples: int = 3
    is_uneven: bool = False
    """If true, each clone's size is multiplied by a log-normal number, so that the largest have hundreds of cells."""
    is_by_day: bool = False
    """If true, each state is 20 times as common on one of the days as it would be."""
    subtypes: int = 1
    """Each state is split at random into this many, of falling frequency."""
    pair: tuple[str, ...] = ()
    share_of_pair: float = 0
    """This share of the clones favour both states of `pair`."""
    runs: int = 100


UNBIASED = {
    "LARRY's size, one sample": Design("none", LARRYS_CLONES, 1),
    "Three samples": Design("none"),
    "Twelve samples, uneven clones": Design("none", n_samples=12, is_uneven=True),
    "States that go with days, uneven clones": Design("none", is_uneven=True, is_by_day=True),
    "5,000 uneven clones, 33 states": Design("none", 5000, is_uneven=True, subtypes=3, runs=20),
}
BIASED = {
    "LARRY's size, one sample": Design("Dirichlet", LARRYS_CLONES, 1),
    "Three samples": Design("Dirichlet"),
    "Each clone favours one state": Design("one state"),
    "Each favours two at random, uneven clones": Design("two states", is_uneven=True),
    "Twelve samples, uneven clones": Design("Dirichlet", n_samples=12, is_uneven=True),
    "States that go with days, uneven clones": Design("one state", is_uneven=True, is_by_day=True),
    "5,000 clones": Design("one state", 5000, runs=60),
    "5,000 uneven clones, 33 states": Design("Dirichlet", 5000, is_uneven=True, subtypes=3, runs=20),
}
_COMMON, _RARE = ("Baso", "Neutrophil"), ("Baso", "Mast")
PAIRED = {
    "Baso and Neutrophil in 25% of 185 clones": Design("Dirichlet", LARRYS_CLONES, 1, pair=_COMMON, share_of_pair=0.25),
    "In 15% of 555": Design("Dirichlet", pair=_COMMON, share_of_pair=0.15),
    "In 25% of 555": Design("Dirichlet", pair=_COMMON, share_of_pair=0.25),
    "In 15% of 1,110": Design("Dirichlet", 6 * LARRYS_CLONES, pair=_COMMON, share_of_pair=0.15),
    "Baso and Mast in 15% of 555": Design("Dirichlet", pair=_RARE, share_of_pair=0.15),
}


@cache
def _larry(file):
    """Return the cells of each state on each day, as days × states, and each clone's on each day, as clones × days."""
    larry = anndata.read_h5ad(file)
    cell, clone = larry.obsm["X_clone"].nonzero()
    cells = larry.obs.iloc[cell].assign(clone=clone)
    cells = cells[cells.duplicated("clone", keep=False)]
    return pd.crosstab(cells["time_info"], cells["state_info"]), pd.crosstab(cells["clone"], cells["time_info"])


def experiment(design, file, random):
    """Return the cells grouped by state, by clone, and by sample and day."""
    by_day, real_sizes = _larry(file)
    sizes = real_sizes.to_numpy()[random.integers(len(real_sizes), size=design.n_clones)]
    if design.is_uneven:
        sizes = sizes * np.ceil(random.lognormal(0.5, 1.2, (design.n_clones, 1))).astype(int)
    n_days, sample_of = len(by_day), np.arange(design.n_clones) % design.n_samples
    clone, day = np.divmod(np.repeat(np.arange(sizes.size), sizes.ravel()), n_days)
    counts = np.kron(by_day.to_numpy(), 0.5 ** np.arange(design.subtypes))
    names = [f"{name}{number or ''}" for name in by_day for number in range(design.subtypes)]
    if design.is_by_day:
        counts = counts * np.where(random.integers(n_days, size=len(names)) == np.arange(n_days)[:, None], 20, 1)
    of_samples = random.lognormal(0, _SD_OF_SAMPLES, (design.n_samples, len(names)))[sample_of]
    frequencies = counts.sum(axis=0) * of_samples
    leanings = _leanings(design, frequencies / frequencies.sum(axis=1, keepdims=True), names, random)
    state = drawn_states(counts[day] * (of_samples * leanings)[clone], random)
    states = Groups.of(pd.Series(pd.Categorical.from_codes(state, names)))
    return states, Groups.of_codes(clone), Groups.of_codes(sample_of[clone] * n_days + day)


def _leanings(design, frequencies, names, random):
    """Return the factor by which each clone draws each state more often than its sample does, as clones × states."""
    if design.leaning == "Dirichlet":
        leanings = random.gamma(1.5 * frequencies) / frequencies + 1e-9
    else:
        leanings = np.ones_like(frequencies)
        for _ in range({"none": 0, "one state": 1, "two states": 2}[design.leaning]):
            leanings += _PULL / frequencies * (drawn_states(frequencies, random)[:, None] == np.arange(len(names)))
    has_pair = random.random((len(leanings), 1)) < design.share_of_pair
    return np.where(has_pair, 1 + _PULL / frequencies * np.isin(names, design.pair), leanings)


def _outcomes(design, groups):
    """Return whether each kind of claim is supported, and whether any of its rows passes the FDR."""
    pairs = closer_fates(*groups)
    if design.pair:
        is_planted = pairs["first"].isin(design.pair) & pairs["second"].isin(design.pair)
        clear = clear_pairs(pairs).index
        return [is_planted[clear].any(), is_planted[significant(pairs).index].any(), not is_planted[clear].all()]
    tables = clone_tests(*groups), pd.DataFrame({"fdr": false_discovery_rate(state_bias(*groups))})
    found = [*(rule(table) for table in tables for rule in (clearly_significant, significant)), clear_pairs(pairs)]
    return [len(rows) > 0 for rows in (*found, significant(pairs))]


def _rows(designs, file, seed):
    for name, design in designs.items():
        random = np.random.default_rng([seed, zlib.crc32(repr(design).encode())])
        outcomes = [_outcomes(design, experiment(design, file, random)) for _ in range(design.runs)]
        yield [name, design.runs, *np.sum(outcomes, axis=0)]


def print_fates(data, seed):
    """Print the number of experiments with each kind of claim. It needs the public data, and else prints nothing."""
    if not data or not (file := data / PUBLIC_COUNTS["LARRY"]).exists():
        return
    kinds = [title for kind in ("clone_bias", "shared_state", "sharing") for title in (f"`{kind}`", "at FDR 0.05")]
    with threadpool_limits(1):
        print_table(["No bias", "Runs", *kinds], list(_rows(UNBIASED, file, seed)))
        print_table(["Bias, but no closer fates", "Runs", *kinds], list(_rows(BIASED, file, seed)))
        print_table(["Closer fates", "Runs", "Found", "at FDR 0.05", "Another pair"], list(_rows(PAIRED, file, seed)))
