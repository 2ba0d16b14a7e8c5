"""The neighbours stage."""

from dataclasses import replace

from phylovision_cli.analysis.kernels.graph.neighbours import default_k
from phylovision_cli.analysis.kernels.graph.space_neighbours import space_graph
from phylovision_cli.analysis.kernels.graph.tree_neighbours import tree_graph
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.names import hash_ranks
from phylovision_cli.model.results import Findings


def find_neighbours(study: Study) -> Study:
    k = study.settings.neighbors or default_k(study.n_cells)
    if study.dataset.tree is None:
        study.notes.add("There is no tree, so autocorrelation is measured between neighbours in expression space.")
        graph = space_graph(study.latent, k, hash_ranks(study.dataset.cells), study.workers)
    else:
        graph = tree_graph(study.tree, k, study.workers)
    return replace(study, graph=graph).adding(Findings(facts={"neighbors": k}))
