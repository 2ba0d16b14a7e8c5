"""Sets each clone's early expression against the states of its later cells. Clones are the replicates."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.analysis.embeddings.outputs import STATE_CLUSTER
from phylovision_cli.analysis.kernels.groups import Groups
from phylovision_cli.analysis.kernels.projection import Adjustment
from phylovision_cli.analysis.kernels.significance import false_discovery_rate
from phylovision_cli.analysis.kernels.workers import row_blocks
from phylovision_cli.analysis.later_fate.claims import fate_claims
from phylovision_cli.analysis.later_fate.clone_test import correlation_tests
from phylovision_cli.analysis.later_fate.outputs import FATE_GENES, LATER_SHARE
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import EXPRESSION, FOREST, Analysis, Interest, Need
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.errors import NotApplicable
from phylovision_cli.model.results import Results
from phylovision_cli.model.variable import Variable

LEAST_CLONES = 15
_LEAST_WITH_IT = 5
"""Clones in which a gene is seen, or a state; and a state must also be no majority in so many."""
_MOST_FATES = 20
_GENES_OF_A_STATE = 30
_NAMED_LIKE_A_FATE = re.compile(r"type|state|fate|annot|ident", re.IGNORECASE)


def find_fate_genes(study: Study) -> None:
    label, clone = _fate_column(study), study.tree.clone_of_cell
    states, samples = Groups.of(label.values), study.samples(but=label)
    is_early, is_later = _early_and_later(clone, np.asarray(study.dataset.design.times), states.present)
    # A clone's early cells must be of one sample, so that what sets samples apart can be taken out.
    sample_of_clone = pd.Series(samples.codes[is_early]).groupby(clone[is_early]).first()
    is_early[is_early] = samples.codes[is_early] == sample_of_clone[clone[is_early]].to_numpy()
    early, later = (Groups.of_codes(clone[cells]) for cells in (is_early, is_later))
    shares = later.sums(states.one_hot[is_later].T) / later.sizes
    depth = early.sums(study.depth[:, is_early]) / early.sizes
    adjustment = Adjustment(depth, Groups.of_codes(sample_of_clone.to_numpy()))
    if (freedom := len(early) - len(adjustment.within) - len(depth)) < LEAST_CLONES // 2:
        raise NotApplicable("too few clones of any one sample were seen both early and later")
    varies = np.minimum((shares > 0).sum(axis=1), (shares < 1).sum(axis=1)) >= _LEAST_WITH_IT
    fates = [state for state in np.argsort(-shares.sum(axis=1), kind="stable") if varies[state]][:_MOST_FATES]
    if not fates:
        raise NotApplicable("the clones hardly differ in their later states")

    genes, r, p_values = _test_genes(study, is_early, early, adjustment, adjustment(shares[fates]), freedom)
    parts = []
    for place, state in enumerate(fates):
        values = np.full(study.n_cells, np.nan)
        values[is_early] = shares[state, early.codes]
        name, sources = states.names[state], {"source": label.name, "second_source": study.dataset.design.time}
        variable = study.add_variable(LATER_SHARE, f"later_{name}", values, **sources)
        columns = {"gene": genes, "n_clones": len(early), "r": r[:, place], "p_value": p_values[:, place]}
        parts.append(pd.DataFrame({"variable": variable.name, "state": name, **columns}).dropna(subset="r"))
    table = pd.concat(parts).sort_values("p_value", kind="stable")
    study.add(FATE_GENES, table.assign(fdr=false_discovery_rate(table["p_value"])))


def _fate_column(study: Study) -> Variable:
    """That of --group-by; or one that is named like a state; or the user's first; or the state clusters."""
    own = [one for one in study.states() if one.is_users]
    asked = [one for one in own if one.name == study.settings.group_by]
    of_cells = [one for one in study.states_within_clones() if one.is_users]
    named = [
        one for one in (*of_cells, *own) if _NAMED_LIKE_A_FATE.search(one.name) and "genotype" not in one.name.lower()
    ]
    if not (columns := [*asked, *named, *of_cells, *study.findings.of_family(STATE_CLUSTER)]):
        raise NotApplicable("no column holds the cells' states")
    return columns[0]


def _early_and_later(clone: Array, times: Array, has_state: Array) -> tuple[Array, Array]:
    """The cells of the clones that are seen on both sides of a time: the first time that has the most such clones."""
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


def _test_genes(
    study: Study, is_early: Array, early: Groups, adjustment: Adjustment, fates: Array, freedom: int
) -> tuple[pd.Index, Array, Array]:
    """The genes, with r and p for each fate: NaN for one that too few clones show."""
    expression, cells = study.expression, np.flatnonzero(is_early)
    averaging = sparse.csc_array(
        (1 / early.sizes[early.codes], (early.codes, cells)), shape=(len(early), study.n_cells)
    )

    def test(genes: slice) -> Array:
        means = (averaging @ expression.logs(genes)).T.toarray()
        is_seen = (means > means.min(axis=1, keepdims=True)).sum(axis=1) >= _LEAST_WITH_IT
        return np.where(is_seen[:, None], correlation_tests(adjustment(means), fates, freedom), np.nan)

    r, p_values = np.concatenate(study.workers.map(test, row_blocks(len(expression.genes), len(early))), axis=1)
    return expression.genes, r, p_values


def _genes_of_interest(results: Results) -> Iterator[tuple[Interest, pd.Series]]:
    yield (
        Interest.NAMED,
        results.findings[FATE_GENES].groupby("variable", observed=True).head(_GENES_OF_A_STATE)["gene"],
    )


ANALYSIS = Analysis(
    "later fate",
    find_fate_genes,
    needs=(Need("times", lambda data: data.design.times is not None, is_usual=False), FOREST, EXPRESSION),
    makes=(LATER_SHARE, FATE_GENES),
    claims=fate_claims,
    genes_of_interest=_genes_of_interest,
)
