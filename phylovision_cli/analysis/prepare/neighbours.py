"""Finds the neighbours that later analyses share as `study.graph`."""

from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import NEIGHBOURS, Analysis
from phylovision_cli.model.declarations import Fact

N_NEIGHBOURS = Fact("neighbors", int)


def find_neighbours(study: Study) -> None:
    """Build the neighbour graph that later analyses share, and record the number of neighbours."""
    if study.dataset.tree is None:
        study.notes.add("There is no tree, so autocorrelation is measured between neighbours in expression space.")
    _ = study.graph  # made here, so that its time is counted here
    study.add(N_NEIGHBOURS, study.k)


ANALYSIS = Analysis("neighbours", find_neighbours, needs=(NEIGHBOURS,), makes=(N_NEIGHBOURS,))
