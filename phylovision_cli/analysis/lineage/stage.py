"""The dynamics stage."""

from itertools import product

import numpy as np
import pandas as pd

from phylovision_cli.analysis.correlation import correlation_with_range
from phylovision_cli.analysis.graph.graph import Graph
from phylovision_cli.analysis.groups import Groups
from phylovision_cli.analysis.lineage.coinheritance import phylogenetic_correlation
from phylovision_cli.analysis.lineage.coupling import coupling, kin_together
from phylovision_cli.analysis.lineage.expansions import candidate_expansions
from phylovision_cli.analysis.lineage.fitness import TAU_SHARE, local_branching, mean_leaf_distance
from phylovision_cli.analysis.lineage.plastic import in_expression_space
from phylovision_cli.analysis.lineage.transitions import parsimony
from phylovision_cli.analysis.ranks import spearman
from phylovision_cli.analysis.study import Study
from phylovision_cli.analysis.workers import slices
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.results import Findings
from phylovision_cli.model.variable import Variable

MOST_STATES = 100
_UNRESOLVED = 0.5
"""Above this correlation with the size of a cell's polytomy, the index says little about growth."""
_MOST_OF_A_KIND = 10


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
        "fitness_correlations": _fitness_correlations(study, fitness),
        "phylogenetic_correlation": _coinheritance(study, graph),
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
        for a, b in product(range(len(names)), repeat=2):
            transitions.append((variable.name, names[a], names[b], found.transitions[a, b]))
        for a, b in product(kin_together(z), repeat=2):
            couplings.append((variable.name, names[a], names[b], distance[a, b], z[a, b]))
    tables = {
        "transitions": pd.DataFrame(transitions, columns=["variable", "from", "to", "count"]),
        "coupling": pd.DataFrame(couplings, columns=["variable", "first", "second", "distance", "z"]),
    }
    return Findings(matrices=matrices, tables=tables)


def _fitness_correlations(study: Study, fitness: Array) -> pd.DataFrame:
    findings, clades, parts = study.findings, study.clades, []

    def correlate(kind: str, names: pd.Index | list[str], rows: Array | Sparse) -> None:
        tables = study.workers.map(
            lambda block: correlation_with_range(rows[block], fitness, clades), slices(len(names), 256)
        )
        table = pd.concat(tables, ignore_index=True).assign(kind=kind, name=names).dropna(subset="r")
        parts.append(table.sort_values("r", key=np.abs, ascending=False, kind="stable"))

    if modules := findings.of_family("module"):
        correlate("module", [one.name for one in modules], np.array([one.values for one in modules]))
    if (scores := findings.scores.get("signature")) is not None:
        correlate("signature", scores.columns, scores.to_numpy().T)
    if (expression := study.dataset.expression) is not None:
        correlate("gene", expression.genes, expression.logged.T)
    columns = ["kind", "name", "r", "low", "high"]
    return pd.concat(parts, ignore_index=True)[columns] if parts else pd.DataFrame(columns=columns)


def _coinheritance(study: Study, graph: Graph) -> pd.DataFrame:
    findings = study.findings
    numeric = [one for one in findings.variables if one.is_users and one.kind == "numeric" and one.values.nunique() > 1]
    columns = [*findings.of_family("module")[:_MOST_OF_A_KIND], *numeric[: 2 * _MOST_OF_A_KIND]]
    rows = {("column", one.name): one.values for one in columns}
    if "signatures" in findings.tables:
        top = findings.tables["signatures"]["signature"][:_MOST_OF_A_KIND]
        rows |= {("signature", name): findings.scores["signature"][name] for name in top}
    values = np.array(list(rows.values()), dtype=np.float64).reshape(len(rows), study.n_cells)
    table = pd.DataFrame(
        [(*first, *second) for first, second in product(rows, repeat=2)],
        columns=["kind", "variable", "other_kind", "other_variable"],
    )
    return table.assign(correlation=phylogenetic_correlation(values, graph).ravel())
