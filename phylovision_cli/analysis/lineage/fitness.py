"""Measures fitness from the shape of the tree, and finds what goes with fitness.

Fitness is the local branching index of Neher, Russell and Shraiman (2014).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.analysis.columns import CORRELATION
from phylovision_cli.analysis.evidence import NamedRival, strong_correlations
from phylovision_cli.analysis.inheritance.association import gene_sets_by_kind, sets_with_numbers
from phylovision_cli.analysis.inheritance.modules.claims import ProgramRelation, programs
from phylovision_cli.analysis.inheritance.signatures.outputs import SIGNATURE_SCORES, SIGNATURES
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import NEIGHBOURS, TREE, Analysis
from phylovision_cli.model.arrays import Array, Sparse, gene_blocks
from phylovision_cli.model.claim import Claim, Doubt
from phylovision_cli.model.dataset import GeneSets
from phylovision_cli.model.declarations import TEXT, VARIABLE, AtNodes, CellValues, Fact, Table
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.correlation import correlation_with_range
from phylovision_cli.stats.ranks import spearman
from phylovision_cli.stats.significance import false_discovery_rate
from phylovision_cli.stats.workers import row_blocks

TAU_SHARE = 1 / 16
_UNRESOLVED = 0.5
"""Above this correlation with the size of a cell's polytomy, the local branching index says little about growth."""
_TESTED_VALUES, _FEWEST_TESTED, _MOST_TESTED = 200_000, 10, 300
_LEAST_BLOCK_VALUES = 2**18
_CORRELATES_SHOWN = 300

FITNESS = CellValues("fitness", made_from="tree")
AT_NODES = AtNodes("nodes")
"""This output holds values at the tree's nodes, by variable: here fitness, and later each label's ancestral states."""
TAU = Fact("tau", float)
POLYTOMY_CORRELATION = Fact("polytomy_correlation", float)
UNRESOLVED = Fact("unresolved", bool)
"""This fact is true if fitness mostly measures the size of a cell's polytomy, and so says little about growth."""
FITNESS_CORRELATIONS = Table(
    "fitness_correlations",
    {"kind": TEXT, "name": VARIABLE, **CORRELATION},
    in_report=lambda table: table.groupby("kind", observed=True).head(_CORRELATES_SHOWN),
    about=FITNESS,
)


def measure_fitness(study: Study) -> None:
    """Add the local branching index of each cell and node, and the index's correlates.

    Also add its scale tau, and whether it mostly measures the size of polytomies. A forest gets only empty outputs.
    """
    tree = study.tree
    if tree.is_forest:
        _leave_empty(study)
        return
    tau = TAU_SHARE * mean_leaf_distance(tree)
    index = local_branching(tree, tau)
    # Cells of one polytomy have the same fitness but for rounding, which ranks would magnify.
    rounded = np.round(index[tree.leaves], 9)
    with_polytomy = float(np.nan_to_num(spearman(rounded, tree.n_children[tree.parent[tree.leaves]])))
    fitness = study.add_variable(FITNESS, "fitness", index[tree.leaves])
    study.add(TAU, tau)
    study.add(POLYTOMY_CORRELATION, with_polytomy)
    study.add(UNRESOLVED, with_polytomy > _UNRESOLVED)
    study.add(FITNESS_CORRELATIONS, fitness_correlations(study, rounded))
    study.add(AT_NODES, {fitness.name: index})


def _leave_empty(study: Study) -> None:
    """Add empty outputs for a forest, where branch lengths cannot be compared between clones or do not exist."""
    study.add(TAU, None)
    study.add(POLYTOMY_CORRELATION, None)
    study.add(UNRESOLVED, None)
    study.add(FITNESS_CORRELATIONS, FITNESS_CORRELATIONS.empty())


def mean_leaf_distance(tree: Tree) -> float:
    """Return the mean distance along the tree between two different leaves."""
    n_leaves = tree.n_leaves
    return float(2 * tree.length @ (tree.leaf_count * (n_leaves - tree.leaf_count)) / (n_leaves * (n_leaves - 1)))


def local_branching(tree: Tree, tau: float) -> Array:
    """Return each node's local branching index (Neher et al. 2014).

    It is the length of tree around the node, discounted by exp(-distance / tau), in units of tau.
    """
    parents, kept = tree.parent.tolist(), np.exp(-tree.length / tau).tolist()
    up, below, down = ([0.0] * tree.n_nodes for _ in range(3))
    for node in range(tree.n_nodes - 1, 0, -1):
        up[node] = 1 - kept[node] + kept[node] * below[node]
        below[parents[node]] += up[node]
    for node in range(1, tree.n_nodes):
        parent = parents[node]
        down[node] = 1 - kept[node] + kept[node] * (down[parent] + below[parent] - up[node])
    return np.asarray(np.add(down, below))


def fitness_correlations(study: Study, fitness: Array) -> pd.DataFrame:
    """Return a table of the correlation of each module, signature and gene with the cells' fitness.

    Within each kind the strongest come first, and only those get the test among relatives.
    """
    findings, sets, parts = study.findings, gene_sets_by_kind(study), []
    if "module" in sets:
        scores = np.array([findings.variable(name).values for name in sets["module"].names])
        parts.append(_with_fitness(study, fitness, "module", sets["module"], scores.__getitem__))
    if findings.ran_for(SIGNATURES):
        scores = findings[SIGNATURE_SCORES].to_numpy().T
        parts.append(_with_fitness(study, fitness, "signature", sets["signature"], scores.__getitem__))
    if (expression := study.dataset.expression) is not None:
        alone = GeneSets(expression.genes, sparse.eye_array(len(expression.genes), format="csr"))
        parts.append(_with_fitness(study, fitness, "gene", alone, lambda genes: expression.logs(genes).T))
    return pd.concat(parts, ignore_index=True) if parts else FITNESS_CORRELATIONS.empty()


def _with_fitness(
    study: Study, fitness: Array, kind: str, sets: GeneSets, rows: Callable[[Array], Array | Sparse]
) -> pd.DataFrame:
    """Correlate traits of one kind with fitness, and return their rows, the strongest first.

    `rows` gives the scores of some of the `sets`. Only the first rows get the test among relatives, and the FDR
    counts the others as having failed.
    """
    clades, places = study.clades, np.arange(len(sets))
    blocks = row_blocks(len(sets), study.n_cells, fewest=16)
    if kind == "gene":  # they are sparse, so on a large tree more fit in a block
        blocks = gene_blocks(study.expression.detected, max(_LEAST_BLOCK_VALUES, 8 * study.n_cells))
    plain = study.workers.map(lambda block: correlation_with_range(rows(places[block]), fitness, clades), blocks)
    table = pd.concat(plain, ignore_index=True).assign(kind=kind, name=sets.names).dropna(subset="r")
    table = table.sort_values("r", key=np.abs, ascending=False, kind="stable")
    tested = table.index[: min(max(_TESTED_VALUES // study.n_cells, _FEWEST_TESTED), _MOST_TESTED)]
    r_kin, p_values = sets_with_numbers(study, sets.weights[tested.to_numpy()], fitness[None])
    table = table.join(pd.DataFrame({"r_kin": r_kin[:, 0], "p_value": p_values[:, 0]}, tested))
    return table.assign(fdr=false_discovery_rate(table["p_value"], n_failed=table["p_value"].isna().sum()))


@dataclass(frozen=True)
class Fitness(ProgramRelation):
    """Says that a program is higher, or lower, where the tree branches densely, even among close relatives."""

    kind = "fitness"
    rises: bool


def _claims(results: Results) -> Iterator[Claim]:
    findings = results.findings
    for fitness in () if findings[UNRESOLVED] else findings.of_family(FITNESS):
        table = findings[FITNESS_CORRELATIONS]
        found = strong_correlations(table[(table["kind"] == "module") & (table["fdr"] < SIGNIFICANT_FDR)])
        for program in programs(results):
            for row in found[found["name"] == program.column].itertuples():
                doubt = Doubt.RIVAL if NamedRival.of_row(program.row, results) else None
                yield Fitness(program, fitness.name, row.r_kin > 0, doubt=doubt)


ANALYSIS = Analysis(
    "fitness",
    measure_fitness,
    needs=(TREE, NEIGHBOURS),
    makes=(FITNESS, TAU, POLYTOMY_CORRELATION, UNRESOLVED, FITNESS_CORRELATIONS, AT_NODES),
    claims=_claims,
)
