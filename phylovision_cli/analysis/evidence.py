"""The rules of evidence that the claims of several analyses share."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import pandas as pd

from phylovision_cli.model.claim import About, Claim, Doubt, Subject
from phylovision_cli.model.dataset import GIVEN, SPATIAL
from phylovision_cli.model.declarations import Fact, Use
from phylovision_cli.model.names import FAMILIES, in_family
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import CLEAR_FDR, SIGNIFICANT_FDR
from phylovision_cli.stats.significance import false_discovery_rate

POSITION_NAME = Fact("position_name", str)
"""What it is called as a rival."""
LARGE_TREES = Fact("large_trees", int)
"""The number of trees that were each taken as a sample."""

_LEAST_R_KIN = 0.1
_WIDEST_STATED, _FARTHEST_ABOVE = 0.3, 0.17
_LEAST_STATED = 0.025
"""A heritability under this would be rounded to 0%."""
_LEADING_GENES = 10
_CELL_TYPE = re.compile(r"cell.?(type|state|identity)|annotation", re.IGNORECASE)
_TECHNICAL = re.compile(
    r"(log(1p|10|2)?_)?(n|num|total|pct|percent|frac|fraction)_?"
    r"(counts?|umis?|reads|genes?|features?|intbcs?|mt|mito|ribo|rb|hb)(_.*)?|.*(doublet|size_factor).*"
)


@dataclass(frozen=True)
class NamedRival:
    """A column that accounts for half or more of the likeness of relatives in something, and beats drift."""

    column: str
    nature: Literal["cell type", "label", "number", "depth", "position", "hidden"]
    is_shown: bool = True

    @classmethod
    def named(cls, column: str, results: Results) -> Self:
        variable = next((one for one in results.findings.variables if one.name == column), None)
        if variable is None:
            if column == results.findings.values.get(POSITION_NAME):
                return cls(column, "position", is_shown=shows_tissue(results))
            return cls(column, "hidden", is_shown=False)
        if variable.kind == "numeric":
            return cls(column, "depth" if results.findings.family_of(variable).use is Use.DEPTH else "number")
        return cls(column, "cell type" if _CELL_TYPE.search(column) else "label")

    @classmethod
    def of_row(cls, row: Any, results: Results) -> Self | None:
        """Return the rival in a row of a table that has the rival columns, if it passes its test."""
        return cls.named(row.rival, results) if row.rival_fdr < CLEAR_FDR else None


def shows_tissue(results: Results) -> bool:
    return SPATIAL + GIVEN in results.findings.embeddings


def about_rival(subject: str, rival: NamedRival | None) -> Iterator[About]:
    if rival is not None:
        yield About("rival", subject, rival.column)


def stated_share(row: Any) -> float | None:
    """Return the heritability in a row of a table, if its range is narrow enough for "at least about".

    It is stated as a lower bound because the noise of counting, and errors in the tree, can only lower it. A range
    that reaches far above it comes of a model at odds with the cells, and then neither is to be trusted.
    """
    is_firm = row.h_high - row.h_low <= _WIDEST_STATED and row.h_high - row.heritability <= _FARTHEST_ABOVE
    return float(row.heritability) if is_firm and row.heritability >= _LEAST_STATED else None


def about_share(subject: str, share: float | None) -> Iterator[About]:
    if share is not None:
        yield About("heritability", subject, f"{share:.2f}")


@dataclass(frozen=True)
class LedByFamily(Claim):
    """Half or more of a finding's leading genes are of a family that can seem inherited for a reason of its own."""

    kind = "gene_family"
    elaborates = True
    after: Subject
    """The rank of that finding."""
    subject: str
    name: str
    """What the summary calls the subject."""
    family: str
    count: int
    leading: int

    @classmethod
    def among(cls, genes: Sequence[str], finding: Claim, subject: str, name: str = "") -> Iterator[Self]:
        """Yield a claim for each family that leads `genes`. It follows `finding`, and has its grade."""
        leading = list(genes[:_LEADING_GENES])
        for family in FAMILIES:
            if leading and (count := int(in_family(leading, family).sum())) >= len(leading) / 2:
                yield cls(finding.told_with, subject, name or subject, family, count, len(leading), doubt=finding.doubt)

    @property
    def told_with(self) -> Subject:
        return self.after

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.subject, self.family)

    def advice(self) -> Iterator[str]:
        yield f"To see what is inherited apart from {self.family} genes, use --exclude-genes {self.family}."


def significant(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that pass the FDR, which the report shows in bold."""
    return table[table["fdr"] < SIGNIFICANT_FDR]


def doubt_of(rows: pd.DataFrame) -> Doubt | None:
    """Return `MARGINAL` if even the best of these significant rows misses the stricter level."""
    return None if (rows["fdr"] < CLEAR_FDR).any() else Doubt.MARGINAL


def doubt_of_samples(results: Results) -> Doubt | None:
    """Return `RIVAL` for a forest that an earlier version analysed, which did not test genes within samples."""
    findings = results.findings
    return Doubt.RIVAL if findings.ran_for(LARGE_TREES) and not findings.computed(LARGE_TREES) else None


def clearly_significant(table: pd.DataFrame) -> pd.DataFrame:
    """Return the significant rows, or none if even the best is marginal."""
    return table[:0] if doubt_of(table) else significant(table)


def significant_among_themselves(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that pass the FDR in their table, and also among these alone, unhelped by other rows' strength."""
    tested = table.dropna(subset="p_value")
    own_fdr = false_discovery_rate(tested["p_value"])
    return tested[(own_fdr < SIGNIFICANT_FDR) & (tested["fdr"] < SIGNIFICANT_FDR)]


def users_columns(results: Results) -> list[str]:
    """Return the user's columns that a finding may be about.

    Counts of reads, genes and the like can only be rivals. The data cannot tell them from a trait, so the usual
    names do.
    """
    return [
        one.name
        for one in results.findings.variables
        if one.is_users and not (one.kind == "numeric" and _TECHNICAL.fullmatch(re.sub(r"\W", "_", one.name.lower())))
    ]


def strong_correlations(correlations: pd.DataFrame) -> pd.DataFrame:
    """Strongest first. One whose plain correlation has the other sign would be at odds with its own plot."""
    r, r_kin = correlations["r"], correlations["r_kin"]
    strong = correlations[(r_kin.abs() >= _LEAST_R_KIN) & (r * r_kin > 0)]
    return strong.sort_values("r_kin", key=abs, ascending=False)
