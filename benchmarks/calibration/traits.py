"""Measures how often something is falsely said to go with a --trait, and how often a gene that does is found.

A world has several unrelated traits, half of them numbers and half labels, and each gives one table. A quarter of its
genes drift, each by itself. Its sets are sums of 40 of those.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.calibration.cells import SimulatedCells, as_logs, real_cells, serial_study
from benchmarks.calibration.forests import of_sizes
from benchmarks.calibration.lineages import Rebuilt, brownian, misplacing, simulated_lineage, some_clades, trait
from benchmarks.datasets import print_table
from phylovision_cli.analysis.experiments.trait.claims import standings
from phylovision_cli.analysis.experiments.trait.effects import effect_rows
from phylovision_cli.analysis.inheritance.association import cells_in_place
from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.stats.association import AssociationTest
from phylovision_cli.stats.correlation import correlation_tests
from phylovision_cli.stats.ranks import normal_scores, standardised
from phylovision_cli.stats.residuals import linear_values

N_CELLS, N_SETS, GENES_IN_A_SET, PLANTED_GENES = 600, 20, 40, 20


def tree(random):
    return simulated_lineage(N_CELLS, random)


def stars(n_clones):
    return lambda random: of_sizes(1 + random.multinomial(N_CELLS - n_clones, np.full(n_clones, 1 / n_clones)))


@dataclass(frozen=True)
class Case:
    """Describes one kind of world."""

    lineage: Callable = tree
    n_worlds: int = 16
    n_traits: int = 12
    jumps: bool = False
    misplaced: float = 0
    depth: float = 1
    """A cell's depth is multiplied by this for each label whose level it has."""
    is_logged: bool = False
    log_fold: float = 0
    """Twenty genes rise by this for each SD of a trait."""


NULLS = {
    "Drift": Case(),
    "Jumps in clades": Case(jumps=True),
    "A tenth of the cells misplaced": Case(misplaced=0.1),
    "Tree rebuilt from 30 sites": Case(Rebuilt(30)),
    "Tree rebuilt from 12 sites": Case(Rebuilt(12)),
    "150 stars": Case(stars(150)),
    "20 stars": Case(stars(20)),
    "A level has 0.6 of the depth": Case(n_worlds=32, n_traits=3, depth=0.6),
    "The same, with logged values": Case(n_worlds=32, n_traits=3, depth=0.6, is_logged=True),
}
EFFECTS = {
    "A tree": Case(n_worlds=6, n_traits=4, log_fold=0.3),
    "150 stars": Case(stars(150), n_worlds=6, n_traits=4, log_fold=0.3),
}


def inherited(true, count, case, random):
    """Return count × cells of values that drift or, with jumps, that each also step up in one clade."""
    if not case.jumps:
        return brownian(true, count, random)
    steps = 2.5 * some_clades(true, 20, 200, random, count)
    return standardised(steps + 0.5 * brownian(true, count, random))


def world(case, cells, random):
    """Return a study, its traits, the genes that drift, and the genes planted for each trait."""
    lineage, means = case.lineage(random), cells.gene_means(random)
    true, n_genes = lineage.true, len(means)
    traits = 0.9 * inherited(true, case.n_traits, case, random) + 0.44 * trait(true, 0, random, case.n_traits)
    is_label = (np.arange(case.n_traits) % 2 == 1) | (case.depth < 1)
    cuts = np.array([np.quantile(one, random.uniform(0.5, 0.9)) for one in traits])
    traits[is_label] = (traits > cuts[:, None])[is_label]
    log_rates, drifting = np.zeros((n_genes, N_CELLS)), random.permutation(n_genes)[: n_genes // 4]
    log_rates[drifting] = 0.5 * inherited(true, len(drifting), case, random)
    log_rates += np.log(case.depth) * traits.sum(axis=0)
    planted = random.permutation(n_genes)[: case.n_traits * PLANTED_GENES].reshape(case.n_traits, -1)
    log_rates[planted] += case.log_fold * standardised(traits)[:, None]
    order = lineage.order[misplacing(N_CELLS, case.misplaced, random)]
    counts = sparse.csc_array(cells.counts(means, log_rates, random, random)[:, order].T)
    expression = Expression(pd.Index(np.arange(n_genes).astype(str)), counts)
    if case.is_logged:
        expression = as_logs(expression)
    dataset = Dataset(pd.Index(lineage.given.leaf_names), lineage.given, expression)
    traits = np.where(is_label[:, None], traits, normal_scores(traits))[:, order]
    return serial_study(dataset), traits, drifting, planted


def tables(case, cells, random):
    """Yield each trait's graded rows of genes and of sets, and its planted genes. All traits are tested in one pass."""
    study, traits, drifting, planted = world(case, cells, random)
    genes = linear_values(study.expression)(np.arange(len(study.expression.genes)))
    sums = [genes[random.choice(drifting, GENES_IN_A_SET, replace=False)].sum(axis=0) for _ in range(N_SETS)]
    values = np.vstack([genes, standardised(np.array(sums))])
    plain = correlation_tests(values, standardised(traits), N_CELLS - 1)
    kinship, related = study.kinship.without_depth.thinned
    test = AssociationTest(kinship, traits[:, related], cells_in_place(study)[related])
    found = np.concatenate([plain, test(values[:, related])])
    for place in range(len(traits)):
        parts = np.split(found[:, :, [place]], [len(genes)], axis=1)
        rows = [effect_rows(part, pd.RangeIndex(part.shape[1]), [None]) for part in parts]
        yield *(one.assign(standing=standings(one)) for one in rows), planted[place]


def outcomes(case, cells, seed):
    """Return a row for each table of a case, which says what it found."""
    random, found = np.random.default_rng(seed), []
    for _ in range(case.n_worlds):
        for genes, sets, planted in tables(case, cells, random):
            both, passing = pd.concat([genes, sets]), genes["name"][genes["fdr"] < SIGNIFICANT_FDR]
            found.append(
                {
                    "gene": len(passing) > 0,
                    "set": (sets["fdr"] < SIGNIFICANT_FDR).any(),
                    "supported": (both["standing"] == "clear").any(),
                    "suggestive": (both["standing"] != "").any(),
                    "association": ((sets["p_value"] < 0.01) & (sets["r_kin"].abs() >= 0.1)).mean(),
                    "power": np.isin(planted, passing).mean(),
                }
            )
    return pd.DataFrame(found)


def print_traits(data, seed):
    cells = next(iter(real_cells(data)), SimulatedCells())
    with threadpool_limits(1):
        rows = []
        for name, case in NULLS.items():
            found = outcomes(case, cells, seed)
            counts = found[["gene", "set", "supported", "suggestive"]].sum()
            rows.append([name, len(found), *counts, f"{found['association'].mean():.1%}"])
        headings = ["A gene passes", "A set passes", "Supported", "Suggestive or better", "Sets at p < 0.01"]
        print_table([f"False, in {cells.name} cells", "Tables", *headings], rows)
        powers = {name: outcomes(case, cells, seed) for name, case in EFFECTS.items()}
        rows = [[name, len(one), f"{one['power'].mean():.0%}", one["supported"].sum()] for name, one in powers.items()]
        print_table(["Log fold 0.3", "Tables", "Genes found", "Supported"], rows)
