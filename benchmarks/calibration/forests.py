"""Whole reports on many small clones, from six animals of two conditions, sampled at two times."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from benchmarks.calibration import worlds
from benchmarks.calibration.lineages import STATE_FREQUENCIES, Lineage, simulated_lineage
from benchmarks.calibration.reports import judge_all, print_outcomes, trials_on
from phylovision_cli.inputs.matching.tree import joined_trees, prepare_tree, stars
from phylovision_cli.inputs.parts import WrittenTree
from phylovision_cli.model.dataset import Design
from phylovision_cli.model.messages import Notes

ANIMALS = 6
FATE_BIAS = {("metadata", "state"), ("shared_state", "state"), ("clone_bias", "state")}
"""These claims are true wherever clones differ in their chances of the states."""


def prepared(written):
    forest = prepare_tree(written, pd.Index(written.leaf_names), Notes())
    return Lineage.known(forest)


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
    return of_trees(random.integers(6, 35, 40), random)


def four_tumours(random):
    return of_trees(random.integers(110, 250, 4), random)


def of_trees(sizes, random):
    trees = [simulated_lineage(size, random).given for size in sizes]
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
        if ("metadata", "state") in world.true:
            world.true |= FATE_BIAS

    world_function.__name__ = world_function.__qualname__ = plain_world.__name__
    return world_function


dealt, depth = map(_in_experiment, (worlds.dealt, worlds.depth))
drift, misplaced = map(_in_experiment, (worlds.drift, worlds.misplaced))
unrelated_programs, programs = map(_in_experiment, (worlds.unrelated_programs, worlds.programs))


def animals(world):
    """Animals and days differ in their genes and in the shares of their states. Nothing else is inherited."""
    sample = 2 * as_experiment(world) + world.columns["day"]
    chances = STATE_FREQUENCIES * world.random.lognormal(0, 0.6, (2 * ANIMALS, 6))
    world.columns["state"] = drawn_states(chances[sample], world.own)
    world.log_rates += 0.3 * world.random.normal(size=(len(world.genes), 2 * ANIMALS))[:, sample]
    world.log_depth = 0.3 * world.random.normal(size=2 * ANIMALS)[sample]


def pooled(world):
    """Each tree is a tumour with its own expression and states. No column says so, and nothing is inherited."""
    tumour = world.lineage.given.clone_of_cell
    chances = STATE_FREQUENCIES * world.random.lognormal(0, 0.6, (4, 6))
    world.columns["state"] = drawn_states(chances[tumour], world.own)
    world.log_rates += 0.4 * world.random.normal(size=(len(world.genes), 4))[:, tumour]


def head_start(world):
    """Later cells follow the state that their early relatives already have, and its genes foretell nothing more."""
    as_experiment(world)
    clone = world.lineage.given.clone_of_cell
    # The early cells and their states are part of the clones' history, which twin worlds share.
    is_early, state = world.random.random(len(clone)) < 0.4, world.random.choice(6, len(clone), p=STATE_FREQUENCIES)
    world.columns |= {"state": state, "day": (~is_early).astype(int)}
    world.design = replace(world.design, times=world.columns["day"])
    early_counts = np.zeros((clone.max() + 1, 6))
    np.add.at(early_counts, (clone[is_early], state[is_early]), 1)
    early_shares = early_counts / np.maximum(early_counts.sum(axis=1, keepdims=True), 1)
    state[~is_early] = drawn_states(STATE_FREQUENCIES + 3 * early_shares[clone], world.own)[~is_early]
    for place, name in enumerate("ABC"):
        world.add_program(f"of {name}", 1.4 * (state == place))
    # The state is truly inherited, and through it so is much else.
    world.true |= FATE_BIAS | {("rival",), ("depth",), ("genes",), ("signature",)}


def leaning_clones(world):
    """Clones that are high in one program lean to state A, and a quarter of the clones make both C and D."""
    as_experiment(world)
    clone = world.lineage.given.clone_of_cell
    leaning, bipotent = world.random.normal(size=clone.max() + 1), world.random.random(clone.max() + 1) < 0.25
    chances = np.tile(STATE_FREQUENCIES, (len(clone), 1))
    chances[:, 0] *= np.exp(1.5 * leaning[clone])
    chances[:, 2:4] *= np.where(bipotent[clone], 5, 0.3)[:, None]
    world.columns["state"] = drawn_states(chances, world.own)
    world.add_program("foretelling", 0.7 * (0.8 * leaning[clone] + 0.6 * world.trait(0)[0]))
    world.plant(("sharing", "state", "C and D"))
    # The other clones make little of C and D, so the remaining states keep to one another as well.
    world.true |= FATE_BIAS | {("sharing", "state", " and ".join(pair)) for pair in combinations("ABEF", 2)}


def fates(world):
    """The clones lean as above, but their early cells are all progenitors, so the program foretells their fate."""
    leaning_clones(world)
    world.columns["state"][world.design.times == 0] = 6
    world.plant(("fate_genes", "foretelling"))


def commoner_state(world):
    """With six animals a side, state B has 35% of the cells in one condition and 15% in the other."""
    animal = as_experiment(world, animals=12)
    chances = STATE_FREQUENCIES * world.random.lognormal(0, 0.1, (12, 6))[animal]
    chances[:, 1] *= np.where(animal % 2, 0.35 / 0.65, 0.15 / 0.85) * 3
    world.columns["state"] = drawn_states(chances, world.own)
    world.plant(("abundance", "state", "B"))


NULL_WORLDS = (dealt, depth, drift, misplaced, unrelated_programs, animals, head_start)
FORESTS = {"small stars": small_stars, "uneven stars": uneven_stars, "small trees": small_trees}


def print_forests(data, runs, seed):
    null = trials_on(NULL_WORLDS, FORESTS, data, 2 * runs, seed)
    null += trials_on([pooled], {"four tumours": four_tumours}, data, 6 * runs, seed)
    planted = trials_on((programs, fates, commoner_state), FORESTS, data, runs, seed, with_simulated=True)
    print_outcomes(null, planted, judge_all(null + planted))
