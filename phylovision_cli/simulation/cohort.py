"""Several simulated clones that share their genes, as one experiment would."""

from dataclasses import replace
from itertools import chain

import pandas as pd

from phylovision_cli.model.errors import UserError
from phylovision_cli.model.settings import Simulation
from phylovision_cli.model.simulated import SimulatedClones
from phylovision_cli.simulation.barcodes import simulate_barcodes
from phylovision_cli.simulation.clone import simulate_clone
from phylovision_cli.simulation.conditions import TRUTH, sample_table, treatment_of

INHERITED_IN_EVERY = {"heritable_a": 2, "heritable_b": 4, "heritable_c": 8, "liver": 10}
"""`heritable_a` is inherited in every second clone, and so on. In the other clones it is shuffled."""
_LEAST_ON_A_TREE, _MOST_CELLS = 30, 10_000_000


def simulate_clones(simulation: Simulation) -> SimulatedClones:
    if simulation.conditions and simulation.clones == 1:
        raise UserError("--conditions needs two clones or more. Add --clones 12, which gives six in each.")
    if simulation.clones * simulation.cells > _MOST_CELLS:
        raise UserError(f"--clones and --cells: over {_MOST_CELLS:,} cells in all, which is the limit.")
    if simulation.barcodes:
        return simulate_barcodes(simulation)
    if simulation.cells < _LEAST_ON_A_TREE:
        raise UserError(f"--cells: a tree needs {_LEAST_ON_A_TREE}. For smaller clones, give --barcodes.")
    if simulation.clones == 1:
        return simulate_clone(simulation)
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
