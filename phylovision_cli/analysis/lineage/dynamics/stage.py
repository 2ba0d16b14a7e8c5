"""Measures local branching, ranks expansions, and traces each label's changes on the tree."""

from itertools import product

import numpy as np
import pandas as pd

from phylovision_cli.analysis.lineage.dynamics import outputs
from phylovision_cli.analysis.lineage.dynamics.claims import dynamics_claims
from phylovision_cli.analysis.lineage.dynamics.correlates import coinheritance, fitness_correlations
from phylovision_cli.analysis.lineage.dynamics.coupling import coupling, kin_together
from phylovision_cli.analysis.lineage.dynamics.expansions import candidate_expansions
from phylovision_cli.analysis.lineage.dynamics.fitness import TAU_SHARE, local_branching, mean_leaf_distance
from phylovision_cli.analysis.lineage.dynamics.routes import route_tests
from phylovision_cli.analysis.lineage.dynamics.transitions import parsimony
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import NEIGHBOURS, TREE, Analysis
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import MOST_STATES
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.ranks import spearman

_UNRESOLVED = 0.5
"""Above this correlation with the size of a cell's polytomy, the index says little about growth."""


def trace_dynamics(study: Study) -> None:
    fitness = _leave_out_branching(study) if study.is_forest else _measure_branching(study)
    study.add(outputs.COINHERITANCE, coinheritance(study))
    study.add(outputs.AT_NODES, fitness | _trace_labels(study))


def _leave_out_branching(study: Study) -> dict[str, Array]:
    """Branch lengths cannot be compared between clones, and barcodes have none."""
    study.add(outputs.TAU, None)
    study.add(outputs.POLYTOMY_CORRELATION, None)
    study.add(outputs.UNRESOLVED, None)
    for table in (outputs.EXPANSIONS, outputs.FITNESS_CORRELATIONS):
        study.add(table, table.empty())
    return {}


def _measure_branching(study: Study) -> dict[str, Array]:
    """Adds fitness and expansions, and returns the fitness at each node."""
    tree = study.tree
    tau = TAU_SHARE * mean_leaf_distance(tree)
    index = local_branching(tree, tau)
    # Cells of one polytomy have the same fitness but for rounding, which ranks would magnify.
    rounded = np.round(index[tree.leaves], 9)
    with_polytomy = float(np.nan_to_num(spearman(rounded, tree.n_children[tree.parent[tree.leaves]])))
    fitness = study.add_variable(outputs.FITNESS, "fitness", index[tree.leaves])
    study.add(outputs.TAU, tau)
    study.add(outputs.POLYTOMY_CORRELATION, with_polytomy)
    study.add(outputs.UNRESOLVED, with_polytomy > _UNRESOLVED)
    study.add(outputs.EXPANSIONS, candidate_expansions(tree, index))
    study.add(outputs.FITNESS_CORRELATIONS, fitness_correlations(study, rounded))
    return {fitness.name: index}


def _trace_labels(study: Study) -> dict[str, Array]:
    """Adds transitions and coupling, and returns each label's state at each node."""
    ancestral_states, transitions, couplings, roots = {}, [], [], []
    origins = {str(choice.column): choice.cells for choice in study.dataset.trajectory.root_states}
    states = study.states_within_clones()
    for name in sorted(origins.keys() - {one.name for one in states}):
        study.notes.add(f"Column {name!r} is not traced as a state, so its root state is not used.", column=name)
    for variable in states:
        groups = Groups.of(variable.values)
        if len(groups) > MOST_STATES:
            study.notes.add(
                f"Column {variable.name!r} has over {MOST_STATES} levels, so it gets no transitions or coupling.",
                column=variable.name,
            )
            continue
        root = int(groups.codes[origins[variable.name]][0]) if variable.name in origins else None
        found = parsimony(study.tree, groups.codes, len(groups), root)
        if root is not None:
            roots.append((variable.name, groups.names[root]))
        ancestral_states[variable.name] = found.ancestors
        names = groups.names
        measures = np.stack([found.transitions, *route_tests(found.transitions)], axis=2)
        if study.is_forest:  # where two states that are common in one animal would pass for a route
            measures[..., 1:] = np.nan
        for a, b in product(range(len(names)), repeat=2):
            transitions.append((variable.name, names[a], names[b], *measures[a, b]))
        if not study.is_forest:  # where the distance between clones is unknown
            distance, z = coupling(study.tree, groups)
            for a, b in product(kin_together(z), repeat=2):
                couplings.append((variable.name, names[a], names[b], distance[a, b], z[a, b]))
    study.add(outputs.TRANSITIONS, pd.DataFrame(transitions, columns=list(outputs.TRANSITIONS.columns)))
    study.add(outputs.COUPLING, pd.DataFrame(couplings, columns=list(outputs.COUPLING.columns)))
    study.add(outputs.ROOT_STATES, pd.DataFrame(roots, columns=list(outputs.ROOT_STATES.columns)))
    return ancestral_states


ANALYSIS = Analysis(
    "dynamics",
    trace_dynamics,
    needs=(TREE, NEIGHBOURS),
    makes=(
        *(outputs.FITNESS, outputs.TAU, outputs.POLYTOMY_CORRELATION, outputs.UNRESOLVED, outputs.EXPANSIONS),
        *(outputs.FITNESS_CORRELATIONS, outputs.COINHERITANCE, outputs.TRANSITIONS, outputs.COUPLING, outputs.AT_NODES),
        outputs.ROOT_STATES,
    ),
    claims=dynamics_claims,
)
