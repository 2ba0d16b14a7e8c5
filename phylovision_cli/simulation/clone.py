"""A simulated clone with something for every analysis to find."""

from collections.abc import Callable, Container
from dataclasses import replace

import numpy as np
import pandas as pd

from phylovision_cli.analysis.kernels.ranks import average_ranks, standardised
from phylovision_cli.analysis.kernels.workers import random_stream
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.settings import Simulation
from phylovision_cli.model.simulated import SimulatedClones
from phylovision_cli.model.tree import Tree
from phylovision_cli.simulation.genes import expression_of
from phylovision_cli.simulation.trees import (
    collapse_edges,
    grow_tree,
    inherited_trait,
    spread_from_first_state,
)

HERITABLE = ("heritable_a", "heritable_b", "heritable_c")
TISSUES = ("primary", "liver", "lymph node")
_COLLAPSED_SHARE = 0.45
_IN_TRANSIT = 0.1


def simulate_clone(
    simulation: Simulation,
    name: str = "cell",
    shuffled: Container[str] = (),
    treatment: Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame] = lambda programs, _: programs,
) -> SimulatedClones:
    """Cells are called after `name`. The programs in `shuffled` vary as much as ever, but are not inherited.

    `treatment` is what the clone's condition does to its programs.
    """
    random = random_stream(simulation.seed, "clone")
    tree, is_fast = grow_tree(simulation.cells, random, fast_clade=True)
    in_small_clade = tree.leaf_count[tree.parent] < max(simulation.cells / 20, 12)
    tree = collapse_edges(tree, in_small_clade & (random.random(tree.n_nodes) < _COLLAPSED_SHARE))
    names = [f"{name}-{number:0{len(str(simulation.cells))}d}" for number in random.permutation(simulation.cells) + 1]
    tree = replace(tree, length=np.round(tree.length, 8), leaf_names=tuple(names))

    tissue = spread_from_first_state(tree, len(TISSUES), random)
    tissue = random.permutation(tissue) if "liver" in shuffled else tissue
    stage, fate = _differentiation(simulation.cells, random)
    programs = _programs(tree, tissue, stage, fate, random)
    programs = programs.assign(**{one: random.permutation(programs[one]) for one in HERITABLE if one in shuffled})
    is_stressed = programs["plastic"] > 0
    programs = treatment(programs, random)
    order = np.argsort(names)
    counts, sets, genes = expression_of(programs.iloc[order], simulation)

    cell_type = np.select([stage < 0.2, stage < 0.8, fate == 0], ["progenitor", "intermediate", "fate A"], "fate B")
    metadata = {
        "cell": names,
        "tissue": np.array(TISSUES)[tissue],
        "cell_type": cell_type,
        "stress": np.where(is_stressed, "high", "low"),
        "invasiveness": np.round(programs[HERITABLE[0]] + random.normal(scale=0.5, size=simulation.cells), 3),
    }
    truth = programs.round(4).assign(stage=np.round(stage, 4), fate=np.array(["A", "B"])[fate], fast_clade=is_fast)
    return SimulatedClones(
        {name: tree},
        counts,
        pd.DataFrame(metadata).iloc[order],
        sets,
        pd.concat([pd.Series(names, name="cell"), truth], axis=1).iloc[order],
        genes,
    )


def _differentiation(n_cells: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Each cell's stage, from 0 to 1, and fate. Few cells are caught midway, and neither follows the tree."""
    phase = random.choice(3, size=n_cells, p=[0.3, _IN_TRANSIT, 0.7 - _IN_TRANSIT])
    within = np.where(phase == 1, random.random(n_cells), random.beta(2, 2, size=n_cells))
    return np.array([0, 0.2, 0.8])[phase] + np.array([0.2, 0.6, 0.2])[phase] * within, random.integers(2, size=n_cells)


def _programs(tree: Tree, tissue: Array, stage: Array, fate: Array, random: np.random.Generator) -> pd.DataFrame:
    """Each program's effect on its genes' log rate, in each cell."""
    in_liver = tissue == 1
    traits = average_ranks(np.stack([inherited_trait(tree, random) for _ in HERITABLE]))
    # Independent traits on one tree correlate by chance, which would leave the true modules in doubt.
    independent = np.linalg.qr(np.column_stack([np.ones(len(stage)), in_liver, traits.T]))[0][:, 2:]
    programs = dict(zip(HERITABLE, 0.55 * standardised(independent.T), strict=True))
    switched = np.clip((stage - 0.2) / 0.6, 0, 1)
    return pd.DataFrame(
        programs
        | {
            "liver": 1.2 * in_liver - 0.4,
            "plastic": 0.45 * random.normal(size=len(stage)),
            "progenitor": 1.2 - 2.6 * (0.8 * switched + 0.2 * stage),
            "fate_a": 2.8 * (0.8 * switched + 0.2 * stage) * (fate == 0) - 1.4,
            "fate_b": 2.8 * (0.8 * switched + 0.2 * stage) * (fate == 1) - 1.4,
        }
    )
