"""A simulated barcode experiment: many small clones, in six animals, sampled on two days."""

import numpy as np
import pandas as pd

from phylovision_cli.analysis.kernels.workers import random_stream
from phylovision_cli.model.errors import UserError
from phylovision_cli.model.settings import Simulation
from phylovision_cli.model.simulated import SimulatedClones
from phylovision_cli.simulation.genes import expression_of

INHERITED_SHARE = 0.6
_ANIMALS = 6
_EARLY_SHARE, _UNREAD_SHARE = 0.3, 0.1
_FATES = np.array(["fate A", "fate B", "fate C", "fate D"])
_CHANCES_OF_FATES = np.array([[0.45, 0.45, 0.05, 0.05], [0.03, 0.03, 0.89, 0.05], [0.03, 0.03, 0.05, 0.89]])
"""For each kind of clone. The first makes both A and B."""


def simulate_barcodes(simulation: Simulation) -> SimulatedClones:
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
