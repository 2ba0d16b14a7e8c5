"""The dynamics stage."""

from itertools import product

import numpy as np
import pandas as pd

from phylovision_cli.analysis.dynamics.correlates import coinheritance, fitness_correlations
from phylovision_cli.analysis.dynamics.coupling import coupling, kin_together
from phylovision_cli.analysis.dynamics.expansions import candidate_expansions
from phylovision_cli.analysis.dynamics.fitness import TAU_SHARE, local_branching, mean_leaf_distance
from phylovision_cli.analysis.dynamics.routes import route_tests
from phylovision_cli.analysis.dynamics.transitions import parsimony
from phylovision_cli.analysis.kernels.groups import Groups
from phylovision_cli.analysis.kernels.ranks import spearman
from phylovision_cli.analysis.signatures.plastic import in_expression_space
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.results import Findings
from phylovision_cli.model.variable import Variable

MOST_STATES = 100
_UNRESOLVED = 0.5
"""Above this correlation with the size of a cell's polytomy, the index says little about growth."""


def trace_dynamics(study: Study) -> Study:
    tree, graph = study.tree, study.graph
    assert graph is not None
    tau = TAU_SHARE * mean_leaf_distance(tree)
    index = local_branching(tree, tau)
    fitness = index[tree.leaves]
    with_polytomy = np.nan_to_num(spearman(np.round(fitness, 9), tree.n_children[tree.parent[tree.leaves]]))
    study = study.adding(Findings((Variable("fitness", pd.Series(fitness), "fitness", circular=True),)))
    tables = {
        "expansions": candidate_expansions(tree, index),
        "fitness_correlations": fitness_correlations(study, fitness),
        "phylogenetic_correlation": coinheritance(study, graph),
    }
    facts = {"tau": tau, "polytomy_correlation": float(with_polytomy), "unresolved": bool(with_polytomy > _UNRESOLVED)}
    matrices = {f"nodes:{study.findings.of_family('fitness')[0].name}": index}
    return study.adding(
        Findings(matrices=matrices, tables=tables, facts=facts) | _states(study) | in_expression_space(study)
    )


def _states(study: Study) -> Findings:
    matrices, transitions, couplings = {}, [], []
    for variable in study.categorical():
        if variable.circular or variable.family == "branch":
            continue
        groups = Groups.of(variable.values)
        if len(groups) > MOST_STATES:
            study.notes.add(
                f"Column {variable.name!r} has over {MOST_STATES} levels, so it gets no transitions or coupling.",
                column=variable.name,
            )
            continue
        found = parsimony(study.tree, groups.codes, len(groups))
        matrices[f"nodes:{variable.name}"] = found.ancestors
        distance, z = coupling(study.tree, groups)
        names = groups.names
        measures = np.stack([found.transitions, *route_tests(found.transitions)], axis=2)
        for a, b in product(range(len(names)), repeat=2):
            transitions.append((variable.name, names[a], names[b], *measures[a, b]))
        for a, b in product(kin_together(z), repeat=2):
            couplings.append((variable.name, names[a], names[b], distance[a, b], z[a, b]))
    tables = {
        "transitions": pd.DataFrame(
            transitions, columns=["variable", "from", "to", "count", "expected", "p_value", "fdr"]
        ),
        "coupling": pd.DataFrame(couplings, columns=["variable", "first", "second", "distance", "z"]),
    }
    return Findings(matrices=matrices, tables=tables)
