"""Puts the clones' measures side by side, and turns their genes' totals into pseudobulk means.

Means come from totals because a mean of logged values would move with depth, and so with the library.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.analysis.experiments.measures.outputs import MEASURES
from phylovision_cli.analysis.inheritance.signatures.outputs import SIGNATURE_GENES
from phylovision_cli.model.analysis import Conditions, Options
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.names import usual_spellings

LEAST_EXPECTED = 5
_LEAST_MEMBERS = 3
_GENES_FOR_SIZES = 2000
_ROUNDS = 5

INDEX = ["kind", "name", "measure", "variable"]


def totals_in_counts(expression: Expression) -> Array:
    """Return each gene's total over the cells, in counts.

    In normalised data, one count is taken to be the least value that a typical cell has.
    """
    if expression.has_counts:
        return expression.gene_totals
    least = np.full(expression.n_cells, np.inf)
    for block in map(expression.stored, expression.blocks()):
        np.minimum.at(least, block.indices, np.where(block.data > 0, block.data, np.inf))
    return np.asarray(expression.gene_totals / (np.exp2(np.median(least[np.isfinite(least)])) - 1))


def size_factors(totals: pd.DataFrame) -> pd.Series:
    """Return each clone's library size in millions of counts, by the median of ratios (Anders and Huber 2010).

    `totals` is genes × clones. Clones may have different genes, so the reference and the sizes are found in turn.
    """
    library = np.log2(totals.sum())
    leading = totals.loc[_expected(totals, totals.sum()).sum(axis=1).nlargest(_GENES_FOR_SIZES).index]
    is_telling = _expected(leading, totals.sum()) >= LEAST_EXPECTED
    logs, sizes = np.log2(leading + 0.5).where(is_telling)[is_telling.sum(axis=1) > 1], library
    for _ in range(_ROUNDS if len(logs) else 0):
        sizes = logs.sub((logs - sizes).mean(axis=1), axis=0).median().fillna(library)
    return np.exp2(sizes - sizes.mean() + library.mean()) / 1e6


def _expected(totals: pd.DataFrame, sizes: pd.Series) -> pd.DataFrame:
    """Return each gene's expected count in each clone, if every clone that measured the gene had it at one rate."""
    exposure = totals.notna() * sizes
    return exposure.mul(totals.sum(axis=1) / exposure.sum(axis=1), axis=0)


def gene_means(totals: pd.DataFrame) -> pd.DataFrame:
    """Return each gene's log2 counts per million in each clone, from totals that are genes × clones.

    A clone too small to show a gene has NaN, whatever its condition or its count.
    """
    sizes = size_factors(totals)
    return np.log2((totals + 0.5) / sizes).where(_expected(totals, sizes) >= LEAST_EXPECTED)


def signature_means(means: pd.DataFrame, members: pd.DataFrame) -> pd.DataFrame:
    """Return each signature's weighted mean of its genes in each clone, after centring each gene over the clones.

    `means` is genes × clones, and `members` has the columns `signature`, `gene` and `weight`.
    """
    members = members[members["gene"].isin(means.index)]
    rows, names = pd.factorize(members["signature"])
    places = (rows, means.index.get_indexer(members["gene"]))
    weights = sparse.csr_array((members["weight"].to_numpy(np.float64), places), shape=(len(names), len(means)))
    centred, is_known = means.sub(means.mean(axis=1), axis=0), means.notna().to_numpy(np.float64)
    is_member = (weights != 0).astype(np.float64)
    has_enough = is_member @ is_known >= np.clip(is_member.sum(axis=1), 1, _LEAST_MEMBERS)[:, None]
    total_weight = np.where(has_enough, abs(weights) @ is_known, np.nan)
    return pd.DataFrame(weights @ centred.fillna(0).to_numpy() / total_weight, names, means.columns)


def side_by_side(conditions: Conditions, options: Options) -> pd.DataFrame:
    """Return the clones' measures as one table, with a column for each clone and a row for each item and measure.

    The index has the levels in `INDEX`. Its `variable` is empty unless the item comes from a metadata column.
    """
    own = {
        clone: tables[MEASURES].astype(dict.fromkeys(INDEX, object)).fillna({"variable": ""})
        for clone, tables in conditions.clones.items()
    }
    rows = pd.concat(own, names=["sample", None]).reset_index("sample")
    states = rows[rows["kind"] == "state"]
    varying = states["variable"][states.duplicated(["sample", "variable"])]
    # A column with one label in each clone describes the clones, and time is no state.
    rows = rows[rows["variable"].isin({"", *varying} - {options.get("time")})]
    parts: list[pd.DataFrame] = []
    for (kind, measure), some in rows.groupby(["kind", "measure"]):
        if measure == "total":
            parts += _means(_wide(some), conditions)
        elif measure == "share":
            parts += _shares(some, conditions)
        else:
            values = _wide(some)
            parts.append(_named(values, kind, measure, values.index if kind == "column" else ""))
    return pd.concat(parts).reindex(columns=list(own)).dropna(how="all")


def _wide(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.pivot(index="name", columns="sample", values="value")


def _named(values: pd.DataFrame, kind: str, measure: str, variable: str | pd.Index = "") -> pd.DataFrame:
    names = pd.DataFrame({"kind": kind, "name": values.index, "measure": measure, "variable": variable}, dtype=object)
    return values.set_axis(pd.MultiIndex.from_frame(names))


def _means(totals: pd.DataFrame, conditions: Conditions) -> Iterator[pd.DataFrame]:
    means = gene_means(totals)
    yield _named(means, "gene", "mean")
    sets = [tables[SIGNATURE_GENES] for tables in conditions.clones.values() if SIGNATURE_GENES in tables]
    if sets:
        members = sets[0][:0]
        for some in sets:  # a clone lists only the members that it expresses
            members = pd.concat([members, some]).drop_duplicates(["signature", "gene"])
        yield _named(signature_means(means, members.astype({"signature": object, "gene": object})), "signature", "mean")


def _shares(rows: pd.DataFrame, conditions: Conditions) -> Iterator[pd.DataFrame]:
    """Yield, for each label, a table of its states' shares by clone. A clone with the label but not the state has 0."""
    for variable, states in rows.groupby("variable"):
        usual = states["name"].map(usual_spellings(states["name"].value_counts().to_dict()))
        shares = states["value"].groupby([f"{variable}=" + usual, states["sample"]]).sum().unstack(fill_value=0)
        yield _named(shares, "state", "share", variable)
