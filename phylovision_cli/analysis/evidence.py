"""The rules of evidence that the claims of several analyses share."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, Self

import pandas as pd

from phylovision_cli.analysis.kernels.significance import false_discovery_rate
from phylovision_cli.analysis.latent_space.outputs import DEPTH
from phylovision_cli.model.claim import About
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import CLEAR_FDR, SIGNIFICANT_FDR

CLEAR_P = 0.01
_LEAST_R_KIN = 0.1
_CELL_TYPE = re.compile(r"cell.?(type|state|identity)|annotation", re.IGNORECASE)


@dataclass(frozen=True)
class NamedRival:
    """A column that accounts for half or more of the likeness of relatives in something."""

    column: str
    nature: Literal["cell type", "label", "number", "depth", "hidden"]
    beats_drift: bool
    """If not, the two may mark the same clades by chance, and all that can be said is that they are hard to part."""

    @classmethod
    def named(cls, column: str, results: Results, *, beats_drift: bool) -> Self:
        variable = next((one for one in results.findings.variables if one.name == column), None)
        if variable is None:
            return cls(column, "hidden", beats_drift)
        if variable.kind == "numeric":
            return cls(column, "depth" if variable.family == DEPTH.name else "number", beats_drift)
        return cls(column, "cell type" if _CELL_TYPE.search(column) else "label", beats_drift)

    @classmethod
    def of_row(cls, row: Any, results: Results) -> Self | None:
        """From a row of a table with the rival columns."""
        return cls.named(row.rival, results, beats_drift=row.rival_fdr < CLEAR_FDR) if row.confounded else None


def about_rival(subject: str, rival: NamedRival | None) -> Iterator[About]:
    if rival is not None and rival.beats_drift:
        yield About("rival", subject, rival.column)


def clearly_significant(table: pd.DataFrame) -> pd.DataFrame:
    """The significant rows, or none if even the best is marginal."""
    return table[(table["fdr"] < SIGNIFICANT_FDR) & (table["fdr"] < CLEAR_FDR).any()]


def significant_among_themselves(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that pass the FDR in their table, and also among these alone, unhelped by other rows' strength."""
    tested = table.dropna(subset="p_value")
    own_fdr = false_discovery_rate(tested["p_value"])
    return tested[(own_fdr < SIGNIFICANT_FDR) & (tested["fdr"] < SIGNIFICANT_FDR)]


def users_columns(results: Results) -> list[str]:
    return [one.name for one in results.findings.variables if one.is_users]


def strong_correlations(correlations: pd.DataFrame) -> pd.DataFrame:
    """Strongest first. One whose plain correlation has the other sign would be at odds with its own plot."""
    r, r_kin = correlations["r"], correlations["r_kin"]
    strong = correlations[(r_kin.abs() >= _LEAST_R_KIN) & (r * r_kin > 0)]
    return strong.sort_values("r_kin", key=abs, ascending=False)
