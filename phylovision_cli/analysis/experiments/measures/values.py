"""Puts the clones' measures side by side."""

from collections.abc import Iterator

import pandas as pd

from phylovision_cli.analysis.experiments.measures.outputs import MEASURES
from phylovision_cli.analysis.experiments.measures.pseudobulk import gene_means, signature_means
from phylovision_cli.analysis.inheritance.signatures.outputs import SIGNATURE_GENES
from phylovision_cli.model.analysis import Conditions, Options

INDEX = ["kind", "name", "measure", "variable"]


def side_by_side(conditions: Conditions, options: Options) -> pd.DataFrame:
    """A column for each clone, and a row for each thing measured. Its `variable` is "" unless it is of a column."""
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
    """A clone that has the column, but not the state, has 0."""
    for variable, states in rows.groupby("variable"):
        usual = states["name"].map(conditions.usual_spellings(states["name"].value_counts().to_dict()))
        shares = states["value"].groupby([f"{variable}=" + usual, states["sample"]]).sum().unstack(fill_value=0)
        yield _named(shares, "state", "share", variable)
