"""Whole reports on many small clones, from six animals of two conditions, sampled at two times."""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

from benchmarks.calibration import worlds
from benchmarks.calibration.reports import Trial, judge, print_outcomes
from benchmarks.calibration.worlds import STATE_FREQUENCIES, Lineage, simulated_lineage
from phylovision_cli.inputs.matching.forest import joined_trees, stars
from phylovision_cli.inputs.matching.tree import prepare_tree
from phylovision_cli.inputs.parts import WrittenTree
from phylovision_cli.model.cores import allotted_cores
from phylovision_cli.model.dataset import Design
from phylovision_cli.model.notes import Notes

ANIMALS = 6


def prepared(written):
    forest = prepare_tree(written, pd.Index(written.leaf_names), Notes())
    return Lineage(forest, forest)


def of_sizes(sizes):
    clones = np.repeat(np.arange(len(sizes)), sizes).astype(str)
    return prepared(stars(pd.Series(clones, [f"c{cell}" for cell in range(len(clones))]), "clone"))


def small_stars(random):
    """Some 900 cells, of which a ninth have no relative."""
    return of_sizes(random.geometric(1 / 3, 300))


def uneven_stars(random):
    """Some 800 cells, of which the largest clone has about a seventh."""
    return of_sizes(np.ceil(random.lognormal(2, 1.1, 60)).astype(int))


def small_trees(random):
    trees = [simulated_lineage(size, random).given for size in random.integers(6, 35, 40)]
    written = {
        str(number): WrittenTree(tree.parent, tree.length, tuple(f"{number}.{cell}" for cell in range(tree.n_leaves)))
        for number, tree in enumerate(trees)
    }
    return prepared(joined_trees(written, "the simulation"))


def as_experiment(world, animals=ANIMALS):
    """Each clone is of one animal, and two in five of its cells are early. Returns each cell's animal."""
    clone = world.lineage.given.clone_of_cell
    animal = (world.random.permutation(clone.max() + 1) % animals)[clone]
    times = (world.own.random(len(clone)) > 0.4).astype(int)
    world.columns |= {"animal": animal, "condition": animal % 2, "day": times}
    world.design = Design(time="day", compare="condition", replicate="animal", times=times)
    return animal


def drawn_states(chances, random):
    """A state for each row of weights."""
    thresholds = np.cumsum(chances / chances.sum(axis=1, keepdims=True), axis=1)
    return (random.random((len(chances), 1)) > thresholds[:, :-1]).sum(axis=1)


def _in_experiment(plain_world):
    def world_function(world):
        plain_world(world)
        as_experiment(world)
        world.planted.discard(("lasting",))  # it is never claimed of a forest

    world_function.__name__ = world_function.__qualname__ = plain_world.__name__
    return world_function


noise, labels, depth = map(_in_experiment, (worlds.noise, worlds.labels, worlds.depth))
drift, misplaced = map(_in_experiment, (worlds.drift, worlds.misplaced))
unrelated_programs, programs = map(_in_experiment, (worlds.unrelated_programs, worlds.programs))


def animals(world):
    """Animals and days differ in their genes and in the shares of their states. Nothing else is inherited."""
    sample = 2 * as_experiment(world) + world.columns["day"]
    chances = STATE_FREQUENCIES * world.random.lognormal(0, 0.6, (2 * ANIMALS, 6))
    world.columns["state"] = drawn_states(chances[sample], world.own)
    world.log_rates += 0.3 * world.random.normal(size=(worlds.N_GENES, 2 * ANIMALS))[:, sample]
    # Relatives are alike in all that sets animals apart, and the report must say that it is the animal.
    world.true |= {("genes",), ("module",), ("signature",), ("depth",), ("rival",), ("module_depth",), ("plastic",)}
    world.true |= {("rare_genes",)}
    world.plant(("rival", "genes", "animal"))


def fates(world):
    """A program of early cells foretells state A, and a quarter of the clones make both C and D."""
    as_experiment(world)
    clone = world.lineage.given.clone_of_cell
    leaning, bipotent = world.random.normal(size=clone.max() + 1), world.random.random(clone.max() + 1) < 0.25
    chances = np.tile(STATE_FREQUENCIES, (len(clone), 1))
    chances[:, 0] *= np.exp(1.5 * leaning[clone])
    chances[:, 2:4] *= np.where(bipotent[clone], 5, 0.3)[:, None]
    world.columns["state"] = drawn_states(chances, world.own)
    world.add_program("foretelling", 0.7 * (0.8 * leaning[clone] + 0.6 * world.trait(0)[0]))
    world.plant(("fate_genes", "foretelling"), ("sharing", "state", "C and D"))


def commoner_state(world):
    """With six animals a side, state B has 35% of the cells in one condition and 15% in the other."""
    animal = as_experiment(world, animals=12)
    chances = STATE_FREQUENCIES * world.random.lognormal(0, 0.1, (12, 6))[animal]
    chances[:, 1] *= np.where(animal % 2, 0.35 / 0.65, 0.15 / 0.85) * 3
    world.columns["state"] = drawn_states(chances, world.own)
    world.plant(("abundance", "state", "B"))


NULL_WORLDS = (noise, labels, depth, drift, misplaced, unrelated_programs, animals)
FORESTS = {"small stars": small_stars, "uneven stars": uneven_stars, "small trees": small_trees}


def print_forests(runs, seed):
    null, planted = (
        [
            Trial(world, forest, name, 1000 * seed + run)
            for world in some_worlds
            for name, forest in FORESTS.items()
            for run in range(runs)
        ]
        for some_worlds in (NULL_WORLDS, (programs, fates, commoner_state))
    )
    with ProcessPoolExecutor(allotted_cores()) as pool:
        print_outcomes(null, planted, list(pool.map(judge, null + planted)))
