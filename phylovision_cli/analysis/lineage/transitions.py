"""Traces each label's changes on the tree, and measures which states are close kin and what is inherited together.

Transitions are counted by parsimony, and `routes.py` claims routes. Co-inheritance is the phylogenetic correlation of
PATH (Schiffman et al. 2024).
"""

from itertools import product

import numpy as np
import pandas as pd

from phylovision_cli.analysis.columns import TEST
from phylovision_cli.analysis.inheritance.association import scores_with_numbers
from phylovision_cli.analysis.inheritance.modules.outputs import MODULE_SCORE
from phylovision_cli.analysis.inheritance.signatures.outputs import SIGNATURE_SCORES, SIGNATURES
from phylovision_cli.analysis.lineage.fitness import AT_NODES
from phylovision_cli.analysis.lineage.recurring_routes import COMPARISON
from phylovision_cli.analysis.lineage.routes import TRANSITIONS, moves_card, route_claims
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import NEIGHBOURS, TREE, Analysis
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import MOST_STATES
from phylovision_cli.model.declarations import NUMBER, TEXT, VARIABLE, Table
from phylovision_cli.stats.coupling import coupling, kin_together
from phylovision_cli.stats.graph import Graph
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.parsimony import parsimony
from phylovision_cli.stats.quasi_independence import route_tests
from phylovision_cli.stats.significance import symmetric_fdr

_MOST_OF_A_KIND = 10

COINHERITANCE = Table(
    "phylogenetic_correlation",
    {
        "kind": TEXT,
        "variable": VARIABLE,
        "other_kind": TEXT,
        "other_variable": VARIABLE,
        "correlation": NUMBER,
        "r_kin": NUMBER,
        **TEST,
    },
)
COUPLING = Table("coupling", {"variable": VARIABLE, "first": TEXT, "second": TEXT, "distance": NUMBER, "z": NUMBER})
ROOT_STATES = Table("root_states", {"variable": VARIABLE, "state": TEXT}, as_file=False)
"""This table lists the labels whose state at the root the user fixed, with that state."""


def trace_transitions(study: Study) -> None:
    """Add the co-inheritance of leading numeric traits, and the transitions, coupling and ancestral states of labels.

    Only the state labels in which relatives can differ are traced.
    """
    study.add(COINHERITANCE, coinheritance(study))
    study.add(AT_NODES, _trace_labels(study))


def _trace_labels(study: Study) -> dict[str, Array]:
    """Add each state label's transitions, coupling and fixed root state, and return its ancestral states by its name.

    The ancestral states are a code for each node. A label of over `MOST_STATES` levels is left out, with a note. In a
    forest, transitions are counted but not tested, and there is no coupling.
    """
    ancestral_states, transitions, couplings, roots = {}, [], [], []
    origins = {str(choice.column): choice.cells for choice in study.dataset.trajectory.root_states}
    states = study.labels.states_within_clones()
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
        if study.tree.is_forest:
            # Two states that are common in one animal would pass for a route, and clones are at no known distance.
            measures[..., 1:] = np.nan
        else:
            distance, z = coupling(study.tree, groups)
            for a, b in product(kin_together(z), repeat=2):
                couplings.append((variable.name, names[a], names[b], distance[a, b], z[a, b]))
        for a, b in product(range(len(names)), repeat=2):
            transitions.append((variable.name, names[a], names[b], *measures[a, b]))
    study.add(TRANSITIONS, pd.DataFrame(transitions, columns=list(TRANSITIONS.columns)))
    study.add(COUPLING, pd.DataFrame(couplings, columns=list(COUPLING.columns)))
    study.add(ROOT_STATES, pd.DataFrame(roots, columns=list(ROOT_STATES.columns)))
    return ancestral_states


def coinheritance(study: Study) -> pd.DataFrame:
    """Return a table of the phylogenetic correlation and r_kin of each ordered pair of leading numeric traits.

    The traits are the first ten modules, twenty numeric columns of the user's and ten signatures. Each is also paired
    with itself, where it has no r_kin or test.
    """
    findings = study.findings
    numeric = [one for one in findings.variables if one.is_users and one.kind == "numeric" and one.values.nunique() > 1]
    columns = [*findings.of_family(MODULE_SCORE)[:_MOST_OF_A_KIND], *numeric[: 2 * _MOST_OF_A_KIND]]
    rows = {("column", one.name): one.values for one in columns}
    if findings.ran_for(SIGNATURES):
        top = findings[SIGNATURES]["signature"][:_MOST_OF_A_KIND]
        rows |= {("signature", name): findings[SIGNATURE_SCORES][name] for name in top}
    values = np.array(list(rows.values()), dtype=np.float64).reshape(len(rows), study.n_cells)
    values[:, ~study.labels.with_relatives()] = np.nan
    r_kin, p_values = scores_with_numbers(study, values, values, study.kinship)
    # Each trait of a pair is regressed on the other, and both ways must pass.
    r_kin, p_values = (r_kin + r_kin.T) / 2, np.maximum(p_values, p_values.T)
    np.fill_diagonal(r_kin, np.nan)
    np.fill_diagonal(p_values, np.nan)
    table = pd.DataFrame(
        [(*first, *second) for first, second in product(rows, repeat=2)],
        columns=["kind", "variable", "other_kind", "other_variable"],
    )
    return table.assign(
        correlation=phylogenetic_correlation(values, study.graph).ravel(),
        r_kin=r_kin.ravel(),
        p_value=p_values.ravel(),
        fdr=symmetric_fdr(p_values).ravel(),
    )


def phylogenetic_correlation(values: Array, graph: Graph) -> Array:
    """Return the correlation of each trait in a cell with each trait in its neighbours, traits × traits.

    It is Z'WZ for the standardised traits Z, with the pair weights W scaled to sum to 1 over the cells that have
    values. The diagonal is Moran's I.
    """
    frame = pd.DataFrame(values.T)
    scaled = ((frame - frame.mean()) / frame.std(ddof=0)).fillna(0).to_numpy()
    present = frame.notna().to_numpy().astype(np.float64)
    weight = present.T @ graph.around(present)
    return np.asarray(scaled.T @ graph.around(scaled) / np.where(weight > 0, weight, np.nan))


ANALYSIS = Analysis(
    "transitions",
    trace_transitions,
    needs=(TREE, NEIGHBOURS),
    makes=(COINHERITANCE, TRANSITIONS, COUPLING, AT_NODES, ROOT_STATES),
    claims=route_claims,
    card=moves_card,
    comparison=COMPARISON,
)
