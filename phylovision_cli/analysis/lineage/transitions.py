"""Traces each label's changes on the tree, and measures which states are close kin and what is inherited together.

Transitions are counted by parsimony. A route is a pair of states with more changes between them than their own numbers
of changes would give: the commonest change only names the two commonest states, and its direction follows their
abundance, so neither is claimed. Co-inheritance is the phylogenetic correlation of PATH (Schiffman et al. 2024).
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy import special

from phylovision_cli.analysis.association import scores_with_numbers
from phylovision_cli.analysis.columns import TEST
from phylovision_cli.analysis.evidence import users_columns
from phylovision_cli.analysis.inheritance.modules.outputs import MODULE_SCORE
from phylovision_cli.analysis.inheritance.signatures.outputs import SIGNATURE_SCORES, SIGNATURES
from phylovision_cli.analysis.lineage.fitness import AT_NODES
from phylovision_cli.analysis.lineage.plasticity import PLASTICITY
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import NEIGHBOURS, TREE, Analysis
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.card import MOST_BARS, Bar, Card
from phylovision_cli.model.claim import About, Claim, Grade, Question
from phylovision_cli.model.dataset import MOST_STATES
from phylovision_cli.model.declarations import NUMBER, TEXT, VARIABLE, Table
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.stats.coupling import coupling, kin_together
from phylovision_cli.stats.graph import Graph
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.parsimony import parsimony
from phylovision_cli.stats.significance import symmetric_fdr

_MOST_PASSES = 2000
_MOST_OF_A_KIND = 10
_MOST_ROUTES = 3
LEAST_CHANGES = 5
LEAST_EXCESS = 1.5
_LEAST_STATES_FOR_A_ROUTE = 4
"""A route needs this many states. With fewer, the expected changes fit exactly, so no pair can stand out."""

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
TRANSITIONS = Table(
    "transitions", {"variable": VARIABLE, "from": TEXT, "to": TEXT, "count": NUMBER, "expected": NUMBER, **TEST}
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


def route_tests(transitions: Array) -> tuple[Array, Array, Array]:
    """Test each pair of states for more changes between them than expected under quasi-independence.

    `transitions` counts the changes, from × to. The results are the number expected in both directions together, the
    Poisson p-value and the FDR. Each is states × states, with NaN on the diagonal.
    """
    observed = transitions + transitions.T
    np.fill_diagonal(observed, 0)
    expected = expected_changes(observed)
    # The gamma distribution function is Poisson's upper tail, for counts that may be fractions.
    p_values = np.where(observed > 1e-9, special.gammainc(np.maximum(observed, 1e-9), expected), 1.0)
    np.fill_diagonal(expected, np.nan)
    np.fill_diagonal(p_values, np.nan)
    return expected, p_values, symmetric_fdr(p_values)


def expected_changes(observed: Array) -> Array:
    """Return the changes expected between each two states if each kept its total but had no favoured partner.

    `observed` and the result are symmetric, states × states, with 0 on the diagonal. This is the model of
    quasi-independence: the entries off the diagonal are products a_i a_j, fitted by iteration.
    """
    totals = observed.sum(axis=1)
    activity = np.sqrt(totals)
    for _ in range(_MOST_PASSES):
        others = np.maximum(activity.sum() - activity, 1e-300)
        if (np.abs(activity * others - totals) <= 1e-8 + 1e-9 * totals).all():
            break
        activity = np.sqrt(activity * totals / others)
    return np.asarray(np.outer(activity, activity) * (1 - np.eye(len(totals))))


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


@dataclass(frozen=True)
class Route(Claim):
    """Says that changes between two states of a label, in either direction, are commoner than expected."""

    kind = "route"
    column: str
    states: tuple[str, str]
    count: float
    expected: float

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.column, " and ".join(self.states))


def _tested_pairs(results: Results) -> pd.DataFrame:
    """Return a row for each two states of the user's labels, with their changes both ways, the least p first.

    `is_route` marks the pairs that pass the FDR with enough changes, and a large enough excess, to be claimed.
    """
    table = results.findings[TRANSITIONS].dropna(subset="p_value")
    table = table[table["variable"].isin(users_columns(results))].astype({"variable": object})
    states = [tuple(sorted(pair)) for pair in zip(table["from"], table["to"], strict=True)]
    both_ways = table.assign(states=pd.Series(states, table.index, object)).groupby(["variable", "states"])
    pairs = both_ways.agg({"count": "sum", "expected": "first", "p_value": "first", "fdr": "first"})
    pairs = pairs.rename(columns={"count": "changes"}).reset_index().sort_values("p_value", kind="stable")
    is_large = pairs["changes"] >= (LEAST_EXCESS * pairs["expected"]).clip(lower=LEAST_CHANGES)
    return pairs.assign(is_route=is_large & (pairs["fdr"] < SIGNIFICANT_FDR))


def _claims(results: Results) -> Iterator[Claim]:
    for route in _tested_pairs(results).query("is_route")[:_MOST_ROUTES].itertuples():
        yield Route(route.variable, route.states, route.changes, route.expected)


@dataclass(frozen=True)
class MovesCard(Card):
    """Holds the changes of one label on the tree: all of them, and those between its leading pairs of states."""

    question = Question.MOVES
    total: Bar | None
    """This sets the fewest changes that explain the tree against those for shuffled labels."""
    pairs: list[Bar]
    n_pairs: int
    n_routes: int

    def bars(self) -> list[Bar]:
        return [*filter(None, [self.total]), *self.pairs]


def _moves_card(results: Results, claims: Sequence[Claim]) -> Card | None:
    """Return the card of one label's changes between pairs of states, or None if no label suits.

    It needs a label of the user's with tested pairs and four states or more. It takes that of --group-by, or else the
    one with the best route, or else the best graded of those whose sharing by relatives was tested.
    """
    findings = results.findings
    if not findings.ran_for(TRANSITIONS):
        return None
    grades = {about.subject: one.grade for one in claims if one.kind == "metadata" for about in one.about()}
    pairs = _tested_pairs(results)
    n_states = {name: findings.variable(name).values.nunique() for name in pairs["variable"].unique()}
    wanted = [results.record.options["group_by"], *pairs["variable"][pairs["is_route"]], *grades]
    if (column := next((one for one in wanted if n_states.get(one, 0) >= _LEAST_STATES_FOR_A_ROUTE), None)) is None:
        return None
    pairs, variable = pairs[pairs["variable"] == column], f"column:{column}"
    pairs = pairs.assign(passes=pairs["fdr"] < SIGNIFICANT_FDR).sort_values(
        ["is_route", "passes", "changes"], ascending=False
    )
    bars = [
        Bar(
            About(Route.kind, column, " and ".join(row.states)),
            Grade.SUPPORTED if row.is_route else Grade.SUGGESTIVE if row.passes else Grade.NO_SIGN,
            row.changes,
            variable=variable,
            levels=row.states,
            tick=row.expected,
        )
        for row in pairs[: MOST_BARS - 1].itertuples()
    ]
    total = None
    if column in grades and findings.ran_for(PLASTICITY):
        row = findings[PLASTICITY].set_index("variable").loc[column]
        total = Bar(
            About("metadata", column), grades[column], row["changes"], variable=variable, tick=row["shuffled_changes"]
        )
    return MovesCard(bars[0].grade, total, bars, math.comb(n_states[column], 2), int(pairs["is_route"].sum()))


ANALYSIS = Analysis(
    "transitions",
    trace_transitions,
    needs=(TREE, NEIGHBOURS),
    makes=(COINHERITANCE, TRANSITIONS, COUPLING, AT_NODES, ROOT_STATES),
    claims=_claims,
    card=_moves_card,
)
