"""Simulates whole experiments: many clones with trees, clones of two genotypes, or clones known only by barcode."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from phylovision_cli.model.messages import UserError
from phylovision_cli.model.settings import Simulation
from phylovision_cli.simulation.clone import SimulatedClones, simulate_clone
from phylovision_cli.simulation.expression import expression_of
from phylovision_cli.simulation.metastatic import as_metastatic
from phylovision_cli.stats.workers import random_stream

GENOTYPES = ("WT", "KO")
_CLONES_OF_AN_ANIMAL = 2
_INHERITED_SHARE = {"WT": 0.2, "KO": 0.8}
"""This share of the variance of `heritable_a` is inherited in each genotype.

Counting noise lowers the measured share.
"""
_LOG2_RISE = {"WT": 0.0, "KO": 1.0}
"""The program `plastic` rises by this log2 fold change in each genotype, in a gene whose loading is 1."""

TRUTH = pd.DataFrame(
    [
        ("heritable_a", "heritability", "KO", "WT", _INHERITED_SHARE["KO"] - _INHERITED_SHARE["WT"]),
        ("plastic", "mean", "KO", "WT", _LOG2_RISE["KO"] - _LOG2_RISE["WT"]),
    ],
    columns=["program", "measure", "level", "other_level", "difference"],
)
"""This table lists the differences between the genotypes that the simulation plants."""


INHERITED_IN_EVERY = {"heritable_a": 2, "heritable_b": 4, "heritable_c": 8, "liver": 10}
"""Each program is inherited in one clone out of this many, and is shuffled among the cells in the others."""
_LEAST_ON_A_TREE, _MOST_CELLS = 30, 10_000_000


INHERITED_SHARE = 0.6
_ANIMALS = 6
_EARLY_SHARE, _UNREAD_SHARE = 0.3, 0.1
_FATES = np.array(["fate A", "fate B", "fate C", "fate D"])
_CHANCES_OF_FATES = np.array([[0.45, 0.45, 0.05, 0.05], [0.03, 0.03, 0.89, 0.05], [0.03, 0.03, 0.05, 0.89]])
"""Each row gives the probabilities of the four fates in one kind of clone. The first kind makes both A and B."""


def simulate_clones(simulation: Simulation) -> SimulatedClones:
    """Simulate the experiment that the options describe: one clone, several clones with trees, or barcoded clones.

    Raise a UserError if the options conflict, or ask for too many or too few cells.
    """
    if simulation.conditions and simulation.clones == 1:
        raise UserError("--conditions needs two clones or more. Add --clones 12, which gives six in each.")
    if simulation.metastatic and simulation.clones > 1:
        raise UserError("--metastatic simulates one tumour, so it does not go with --clones.")
    if simulation.clones * simulation.cells > _MOST_CELLS:
        raise UserError(f"--clones and --cells: over {_MOST_CELLS:,} cells in all, which is the limit.")
    if simulation.barcodes:
        return simulate_barcodes(simulation)
    if simulation.cells < _LEAST_ON_A_TREE:
        raise UserError(f"--cells: a tree needs {_LEAST_ON_A_TREE}. For smaller clones, give --barcodes.")
    if simulation.clones == 1:
        clone = simulate_clone(simulation)
        return as_metastatic(clone, simulation) if simulation.metastatic else clone
    clones = [
        simulate_clone(
            replace(simulation, seed=simulation.seed * simulation.clones + number),
            f"clone{number + 1:0{len(str(simulation.clones))}d}",
            {one for one, every in INHERITED_IN_EVERY.items() if number % every and not simulation.conditions},
            treatment_of(number) if simulation.conditions else lambda programs, _: programs,
        )
        for number in range(simulation.clones)
    ]
    names = [name for clone in clones for name in clone.trees]
    return replace(
        clones[0],
        samples=sample_table(names) if simulation.conditions else None,
        condition_truth=TRUTH if simulation.conditions else None,
        trees={name: tree for clone in clones for name, tree in clone.trees.items()},
        counts=chain.from_iterable(clone.counts for clone in clones),
        metadata=pd.concat([clone.metadata for clone in clones]),
        cell_truth=pd.concat([clone.cell_truth for clone in clones]),
    )


def simulate_barcodes(simulation: Simulation) -> SimulatedClones:
    """Simulate clones that are marked by static barcodes and have no trees, sampled on two days in six animals.

    Clones differ in their fates and in two inherited programs, and half of the animals are treated.
    """
    if simulation.clones < 2 or simulation.conditions or simulation.sites:
        raise UserError("--barcodes needs several --clones, and goes with neither --conditions nor --sites.")
    random, n_clones = random_stream(simulation.seed, "barcodes"), simulation.clones
    clone = random.permutation(np.repeat(np.arange(n_clones), simulation.cells))
    n_cells, animal = len(clone), clone % _ANIMALS
    is_treated, is_early = animal % 2 == 1, random.random(n_cells) < _EARLY_SHARE
    inherited = random.normal(size=(2, n_clones))
    # The first inherited program foretells fate C, and treatment favours clones of fate D.
    leanings = random.normal(size=(3, n_clones))
    leanings[0] += 0.5
    leanings[1] += 2 * inherited[0]
    leanings[2] += 1.5 * (np.arange(n_clones) % 2)
    thresholds = _CHANCES_OF_FATES.cumsum(axis=1)[leanings.argmax(axis=0)[clone]]
    fate = (random.random((n_cells, 1)) > thresholds[:, :-1]).sum(axis=1)
    cell_type = np.where(is_early, "progenitor", _FATES[fate])

    own = np.sqrt(1 - INHERITED_SHARE) * random.normal(size=(2, n_cells))
    activity = 0.55 * (np.sqrt(INHERITED_SHARE) * inherited[:, clone] + own)
    programs = pd.DataFrame(
        {
            "heritable_a": activity[0],
            "heritable_b": activity[1],
            "animal": np.linspace(-0.7, 0.7, _ANIMALS)[animal],
            "plastic": 0.45 * random.normal(size=n_cells),
            **{name.lower().replace(" ", "_"): 2.0 * (cell_type == name) - 1 for name in _FATES},
        }
    )
    counts, sets, genes = expression_of(programs, simulation)
    names = [f"cell-{number:0{len(str(n_cells))}d}" for number in range(1, n_cells + 1)]
    barcodes = np.char.add("bc", (clone + 1).astype(str))
    metadata = {
        "cell": names,
        "barcode": np.where(random.random(n_cells) < _UNREAD_SHARE, "", barcodes),
        "cell_type": cell_type,
        "day": np.where(is_early, 2, 6),
        "animal": np.char.add("mouse", (animal + 1).astype(str)),
        "treatment": np.where(is_treated, "treated", "control"),
    }
    truth = pd.concat([pd.DataFrame({"cell": names, "clone": barcodes}), programs.round(4)], axis=1)
    return SimulatedClones({}, counts, pd.DataFrame(metadata), sets, truth, genes)


def sample_table(names: list[str]) -> pd.DataFrame:
    """Return a table that gives each named clone a genotype, alternately WT and KO, and an animal.

    Each animal has two clones, and no effect of its own.
    """
    place, genotype = np.divmod(np.arange(len(names)), len(GENOTYPES))
    animals = [f"mouse{number + 1}" for number in place // _CLONES_OF_AN_ANIMAL * len(GENOTYPES) + genotype]
    return pd.DataFrame({"sample": names, "genotype": np.array(GENOTYPES)[genotype], "animal": animals})


def treatment_of(clone: int) -> Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]:
    """Return the function that applies a genotype's effects to the gene programs of the clone with this index.

    Even indices are WT, and odd ones KO. In KO, `heritable_a` is more strongly inherited, and `plastic` is doubled.
    """
    genotype = GENOTYPES[clone % len(GENOTYPES)]

    def treat(programs: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
        share, inherited = _INHERITED_SHARE[genotype], programs["heritable_a"].to_numpy()
        return programs.assign(
            heritable_a=np.sqrt(share) * inherited + np.sqrt(1 - share) * random.permutation(inherited),
            plastic=programs["plastic"] + np.log(2) * _LOG2_RISE[genotype],
        )

    return treat
