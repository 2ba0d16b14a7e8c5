"""Finds the genes of a clone's early cells that go with the states of its later cells. Clones are the replicates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.analysis.columns import TEST
from phylovision_cli.analysis.evidence import clearly_significant, doubt_of, is_named_like_cell_types, significant
from phylovision_cli.analysis.prepare.embeddings import STATE_CLUSTER
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import EXPRESSION, FOREST, Analysis, Interest, Need
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.card import MOST_BARS, Bar, Card
from phylovision_cli.model.claim import About, Claim, Doubt, Grade, NoSign, Question
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.declarations import COUNT, GENE, NUMBER, TEXT, VARIABLE, CellValues, Table
from phylovision_cli.model.messages import NotApplicable
from phylovision_cli.model.results import Results
from phylovision_cli.stats.correlation import correlation_tests
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.projection import Adjustment
from phylovision_cli.stats.significance import false_discovery_rate
from phylovision_cli.stats.workers import row_blocks

_GENES_SHOWN = 300

LATER_SHARE = CellValues("later_share", made_from="tree", column_pattern="later_.+", unit="share of later relatives")
FATE_GENES = Table(
    "fate_genes",
    {
        "variable": VARIABLE,
        "state": TEXT,
        "gene": GENE,
        "n_clones": COUNT,
        "r": NUMBER,
        **TEST,
        "r_beyond_state": NUMBER,
        "fdr_beyond_state": NUMBER,
    },
    in_report=lambda table: table.groupby("variable", observed=True).head(_GENES_SHOWN),
)
"""This table correlates each gene in early cells with each later fate of their clones, the most significant first.

`variable` names the column that holds each early cell's share of later relatives in that state. The columns that end in
`beyond_state` are of the same test, once the states that the early cells already have are allowed for.
"""


LEAST_CLONES = 15
_LEAST_WITH_IT = 5
"""A gene or a fate must be seen in this many clones to be tested, and so many must also have another fate."""
_MOST_FATES = 20
_GENES_OF_A_STATE = 30
_MOST_GENES_NAMED = 3


@dataclass(frozen=True, eq=False)
class _Comparison:
    """Holds the clones whose early expression is set against their later states, and the covariates among them."""

    is_early: Array
    """This is the mask of the early cells, whose expression is taken."""
    early: Groups
    """This groups the early cells by clone."""
    shares: Array
    """This holds each state's share of each clone's later cells, as states × clones."""
    adjustment: Adjustment

    @classmethod
    def of(cls, study: Study, label: Variable, is_early: Array, is_later: Array, *, beyond_state: bool) -> Self:
        """Set up the comparison of the clones that have early cells. `beyond_state` makes their states covariates."""
        clone, states = study.tree.clone_of_cell, Groups.of(label.values)
        is_later = is_later & np.isin(clone, clone[is_early])
        early, later = (Groups.of_codes(clone[cells]) for cells in (is_early, is_later))
        covariates = study.depth[:, is_early]
        if beyond_state:
            covariates = np.vstack([covariates, states.one_hot[is_early].T.toarray()])
        sample_of_clone = pd.Series(study.labels.samples(but=label).codes[is_early]).groupby(early.codes).first()
        adjustment = Adjustment(early.sums(covariates) / early.sizes, Groups.of_codes(sample_of_clone.to_numpy()))
        return cls(is_early, early, later.sums(states.one_hot[is_later].T) / later.sizes, adjustment)

    @property
    def has_enough_clones(self) -> bool:
        """Return whether enough degrees of freedom are left for a test, after samples and covariates."""
        return self.adjustment.freedom >= LEAST_CLONES // 2


def find_fate_genes(study: Study) -> None:
    """Correlate each gene's mean in a clone's early cells with each state's share of the clone's later cells.

    Add the table of tests, and for each fate a column of the early cells' shares. Raises `NotApplicable` if too few
    clones were seen at both times, or if their fates hardly differ.
    """
    label, clone = _fate_column(study), study.tree.clone_of_cell
    states, samples = Groups.of(label.values), study.labels.samples(but=label)
    is_early, is_later = _early_and_later(clone, np.asarray(study.dataset.design.times), states.present)
    # A clone's early cells must be of one sample, so that what sets samples apart can be taken out.
    sample_of_clone = pd.Series(samples.codes[is_early]).groupby(clone[is_early]).first()
    is_early[is_early] = samples.codes[is_early] == sample_of_clone[clone[is_early]].to_numpy()
    plain = _Comparison.of(study, label, is_early, is_later, beyond_state=False)
    if not plain.has_enough_clones:
        raise NotApplicable("too few clones of any one sample were seen both early and later")
    shares = plain.shares
    varies = np.minimum((shares > 0).sum(axis=1), (shares < 1).sum(axis=1)) >= _LEAST_WITH_IT
    fates = [state for state in np.argsort(-shares.sum(axis=1), kind="stable") if varies[state]][:_MOST_FATES]
    if not fates:
        raise NotApplicable("the clones hardly differ in their later states")

    names = [states.names[state] for state in fates]
    values = np.full((len(fates), study.n_cells), np.nan)
    values[:, is_early] = shares[fates][:, plain.early.codes]
    time = study.dataset.design.time
    variables = [
        study.add_variable(LATER_SHARE, f"later_{name}", own, source=label.name, second_source=time).name
        for name, own in zip(names, values, strict=True)
    ]
    genes = study.expression.genes
    r, p_values = _test_genes(study, plain, fates)
    r_beyond, p_beyond = _test_beyond_state(study, label, is_early, is_later, fates)
    table = pd.DataFrame(
        {
            "variable": np.repeat(np.array(variables, dtype=object), len(genes)),
            "state": np.repeat(np.array(names, dtype=object), len(genes)),
            "gene": np.tile(genes, len(fates)),
            "n_clones": len(plain.early),
            "r": r.T.ravel(),
            "p_value": p_values.T.ravel(),
            "fdr": false_discovery_rate(p_values.T.ravel()),
            "r_beyond_state": r_beyond.T.ravel(),
            "fdr_beyond_state": false_discovery_rate(p_beyond.T.ravel()),
        }
    )
    study.add(FATE_GENES, table.dropna(subset="r").sort_values("p_value", kind="stable"))


def _test_beyond_state(study: Study, label: Variable, is_early: Array, is_later: Array, fates: list[int]) -> Array:
    """Return each gene's r and p with each fate, free of the states that the early cells already have.

    The result is 2 × genes × fates, and is all NaN if too few clones are left.

    An early cell that is already a basophil has basophil genes and basophil relatives, and foretells nothing. So the
    test is among the progenitors alone if --root-state names them, and the early states are covariates.
    """
    for root in study.dataset.trajectory.root_states:
        if root.column == label.name:
            is_early = is_early & root.cells
    if is_early.any():
        comparison = _Comparison.of(study, label, is_early, is_later, beyond_state=True)
        if comparison.has_enough_clones:
            return _test_genes(study, comparison, fates)
    return np.full((2, len(study.expression.genes), len(fates)), np.nan)


def _fate_column(study: Study) -> Variable:
    """Return the label whose levels are the fates, or raise `NotApplicable` if there is none.

    It is the column of --group-by, or else the user's first label that varies within clones, or else the clusters of
    expression. Among the user's labels, one that is named like cell types comes first.
    """
    asked = [one for one in study.labels.states() if one.is_users and one.name == study.settings.group_by]
    of_cells = [one for one in study.labels.states_within_clones() if one.is_users]
    of_cells.sort(key=lambda one: not is_named_like_cell_types(one.name))
    if not (columns := [*asked, *of_cells, *study.findings.of_family(STATE_CLUSTER)]):
        raise NotApplicable("no column holds the cells' states")
    return columns[0]


def _early_and_later(clone: Array, times: Array, has_state: Array) -> tuple[Array, Array]:
    """Return the masks of the early cells and of the later cells that have a state, in the clones that have both.

    The two are divided at the first time that leaves the most clones with cells on each side. Raises `NotApplicable` if
    those clones are fewer than `LEAST_CLONES`.
    """
    first = pd.Series(np.where(times >= 0, times, np.nan)).groupby(clone).min().to_numpy()
    last = pd.Series(np.where((times >= 0) & has_state, times, np.nan)).groupby(clone).max().to_numpy()
    spanning = first < last
    began, ended = (np.bincount(ends[spanning].astype(int), minlength=times.max() + 2) for ends in (first, last))
    n_seen = np.cumsum(began - ended)
    if n_seen.max() < LEAST_CLONES:
        raise NotApplicable(f"{n_seen.max()} clones were seen both early and later, and {LEAST_CLONES} are needed")
    cut = n_seen.argmax()
    is_seen = ((first <= cut) & (last > cut))[clone]
    return is_seen & (times >= 0) & (times <= cut), is_seen & (times > cut) & has_state


def _test_genes(study: Study, comparison: _Comparison, fates: list[int]) -> Array:
    """Correlate the clones' early mean of each gene with each fate, and return r and p as 2 × genes × fates.

    They are NaN for a gene that too few clones show.
    """
    expression, early, adjustment = study.expression, comparison.early, comparison.adjustment
    averaging = sparse.csc_array(
        (1 / early.sizes[early.codes], (early.codes, np.flatnonzero(comparison.is_early))),
        shape=(len(early), study.n_cells),
    )
    shares = adjustment(comparison.shares[fates])

    def test(genes: slice) -> Array:
        means = (averaging @ expression.logs(genes)).T.toarray()
        is_seen = (means > means.min(axis=1, keepdims=True)).sum(axis=1) >= _LEAST_WITH_IT
        return np.where(is_seen[:, None], correlation_tests(adjustment(means), shares, adjustment.freedom), np.nan)

    return np.concatenate(study.workers.map(test, row_blocks(len(expression.genes), len(early))), axis=1)


def _genes_of_interest(results: Results) -> Iterator[tuple[Interest, pd.Series]]:
    yield (
        Interest.NAMED,
        results.findings[FATE_GENES].groupby("variable", observed=True).head(_GENES_OF_A_STATE)["gene"],
    )


@dataclass(frozen=True)
class FateGenes(Claim):
    """Names the genes that are higher, or lower, in the early cells of clones that later take one state."""

    kind = "fate_genes"
    variable: str
    column: str | None
    state: str
    genes: list[str]
    are_higher: bool
    n_clones: int
    early: list[str]
    """These are the times of the early cells, if times are labels. Otherwise the list is empty."""

    def about(self) -> Iterator[About]:
        return (About(self.kind, gene, self.state) for gene in self.genes)


@dataclass(frozen=True)
class NoFateGene(NoSign):
    """Says that no gene of the early cells goes with the later states of their clones."""

    kind = "fate_genes"
    n_clones: int


def fate_claims(results: Results) -> Iterator[Claim]:
    """Yield a `FateGenes` claim for each of the first few fates that have significant early genes.

    If genes were tested and none is significant, yield `NoFateGene` instead.
    """
    table = results.findings[FATE_GENES]
    if significant(table).empty and len(table):
        yield NoFateGene(int(table["n_clones"].iloc[0]))
    yield from _fates_with_genes(results)


def _fates_with_genes(results: Results) -> list[FateGenes]:
    """Return a claim for each of the first few fates that have significant genes, the supported ones first.

    A claim names up to three genes that are higher in the fate's early cells. Lower genes are named only if no fate has
    a higher one. A claim is supported only if it holds beyond the states that the early cells already have.
    """
    found = significant(results.findings[FATE_GENES])
    # Each fate must be clear by itself, or one that is truly foretold would carry the others in.
    beyond = found[found["r"] * found["r_beyond_state"] > 0].assign(fdr=lambda rows: rows["fdr_beyond_state"])
    # Genes that fall mostly mirror the rise of another fate's, so they are told only if none rises.
    rises = bool((found["r"] > 0).any())
    by_state = found[(found["r"] > 0) == rises].groupby("variable", observed=True, sort=False)
    claims = []
    for name, rows in by_state:
        supported = clearly_significant(beyond[beyond.index.isin(rows.index)])
        doubt = doubt_of(rows) or (Doubt.EARLY_STATE if supported.empty else None)
        genes, variable = (rows if doubt else supported)["gene"][:_MOST_GENES_NAMED], results.findings.variable(name)
        early, best = _early_times(results, variable.values, variable.second_source), rows.iloc[0]
        claims.append(
            FateGenes(
                name, variable.source, best["state"], list(genes), rises, int(best["n_clones"]), early, doubt=doubt
            )
        )
    return sorted(claims, key=lambda claim: claim.doubt is not None)[:MOST_BARS]


def _early_times(results: Results, shares: pd.Series, column: str | None) -> list[str]:
    time = results.findings.variable(str(column))
    return list(time.values[shares.notna()].sort_values().unique()) if time.kind == "categorical" else []


class Foretold(NamedTuple):
    """Holds the claim on one fate and the number of its significant genes, as the detail of its bar."""

    claim: FateGenes
    n_genes: int


@dataclass(frozen=True)
class EarlyGenesCard(Card):
    """Holds, for the leading fates, the early gene that goes best with each. A fate without a gene has no detail."""

    question = Question.EARLY_GENES
    n_clones: int

    def colourings(self) -> list[str]:
        return [f"gene:{bar.about.subject}" for bar in self.rows if bar.detail]


def _early_genes_card(results: Results, claims: Sequence[Claim]) -> Card | None:
    """Return the card of each leading fate's best early gene, or None if no fate was tested.

    Fates with no significant gene come last, with no value.
    """
    if not results.findings.ran_for(FATE_GENES) or (table := results.findings[FATE_GENES]).empty:
        return None
    found, bars = significant(table), []
    for claim in (one for one in claims if isinstance(one, FateGenes)):
        own = found[(found["variable"] == claim.variable) & ((found["r"] > 0) == claim.are_higher)].set_index("gene")
        about, r = About(claim.kind, claim.genes[0], claim.state), own.at[claim.genes[0], "r"]
        variable, detail = claim.column and f"column:{claim.column}", Foretold(claim, len(own))
        bars.append(Bar(about, claim.grade, r, variable=variable, levels=(claim.state,), detail=detail))
    for name, state in (
        table[~table["variable"].isin(found["variable"])][["variable", "state"]].drop_duplicates().to_numpy()
    ):
        variable = (source := results.findings.variable(name).source) and f"column:{source}"
        bars.append(Bar(About(FateGenes.kind, "", state), Grade.NO_SIGN, None, variable=variable, levels=(state,)))
    return EarlyGenesCard(bars[0].grade, int(table["n_clones"].iloc[0]), rows=bars[:MOST_BARS])


ANALYSIS = Analysis(
    "later fate",
    find_fate_genes,
    needs=(Need("times", lambda data: data.design.times is not None, is_usual=False), FOREST, EXPRESSION),
    makes=(LATER_SHARE, FATE_GENES),
    claims=fate_claims,
    genes_of_interest=_genes_of_interest,
    card=_early_genes_card,
)
