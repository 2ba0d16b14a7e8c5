"""Holds the rules of evidence that the claims of several analyses share."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import pandas as pd

from phylovision_cli.model.analysis import Options
from phylovision_cli.model.claim import About, Claim, Doubt, Grade, Subject
from phylovision_cli.model.dataset import GIVEN, SPATIAL
from phylovision_cli.model.declarations import VARIABLE, Fact, Table, Use
from phylovision_cli.model.names import FAMILIES, in_family
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import CLEAR_FDR, SIGNIFICANT_FDR
from phylovision_cli.stats.significance import false_discovery_rate

POSITION_NAME = Fact("position_name", str)
"""This fact is the name by which position in the tissue appears among the confounders."""
LARGE_TREES = Fact("large_trees", int)
"""This fact counts the trees of a forest that were large enough to be taken each as a sample of its own."""
SAMPLE_COLUMNS = Table("sample_columns", {"variable": VARIABLE}, as_file=False)
"""This table names the columns, such as animal, that divide a forest into samples."""

_LEAST_R_KIN = 0.1
_WIDEST_STATED, _FARTHEST_ABOVE = 0.3, 0.17
_LEAST_STATED = 0.025
"""A heritability under this is not stated, since it would be rounded to 0%."""
_LEADING_GENES = 10
_CELL_TYPE = re.compile(r"cell.?(type|state|identity)|annotation", re.IGNORECASE)
_TECHNICAL = re.compile(
    r"(log(1p|10|2)?_)?(n|num|total|pct|percent|frac|fraction)_?"
    r"(counts?|umis?|reads|genes?|features?|intbcs?|mt|mito|ribo|rb|hb)(_.*)?|.*(doublet|size_factor).*"
)


@dataclass(frozen=True)
class NamedRival:
    """Describes a confounder (rival) that a sentence names: its column, its nature, and whether it is shown.

    The column accounts for half or more of the likeness of relatives in some trait, and goes with that trait more
    closely than Brownian motion on the tree would give.
    """

    column: str
    nature: Literal["cell type", "label", "number", "depth", "position", "hidden"]
    is_shown: bool = True

    @classmethod
    def named(cls, column: str, results: Results) -> Self:
        """Describe the confounder with that column name, telling its nature from the column's kind, use and name.

        A name that is no variable of the results is position in the tissue if position goes by it, and otherwise
        hidden.
        """
        variable = next((one for one in results.findings.variables if one.name == column), None)
        if variable is None:
            if column == results.findings.values.get(POSITION_NAME):
                return cls(column, "position", is_shown=shows_tissue(results))
            return cls(column, "hidden", is_shown=False)
        if variable.kind == "numeric":
            return cls(column, "depth" if results.findings.family_of(variable).use is Use.DEPTH else "number")
        return cls(column, "cell type" if is_named_like_cell_types(column) else "label")

    @classmethod
    def of_row(cls, row: Any, results: Results) -> Self | None:
        """Return the confounder that a row of a table names in `rival`, or None unless it passes its test."""
        return cls.named(row.rival, results) if row.rival_fdr < CLEAR_FDR else None


def is_named_like_cell_types(column: str) -> bool:
    """Return whether a column's name, such as `cell_type` or `annotation`, says that it holds the types of cells."""
    return bool(_CELL_TYPE.search(column))


def shows_tissue(results: Results) -> bool:
    """Return whether the report has a view of the cells at their positions in the tissue."""
    return SPATIAL + GIVEN in results.findings.embeddings


def about_rival(subject: str, rival: NamedRival | None) -> Iterator[About]:
    """Yield the row of `findings.tsv` that names a finding's confounder, if it has one."""
    if rival is not None:
        yield About("rival", subject, rival.column)


def stated_share(row: Any) -> float | None:
    """Return the heritability in a row of a table if it can be stated as "at least about", and otherwise None.

    It is None if it is under 0.025, or its range is wider than 0.3 or reaches more than 0.17 above it.

    It is stated as a lower bound because the noise of counting, and errors in the tree, can only lower it. A range that
    reaches far above it comes of a model at odds with the cells, and then neither is to be trusted.
    """
    is_firm = row.h_high - row.h_low <= _WIDEST_STATED and row.h_high - row.heritability <= _FARTHEST_ABOVE
    return float(row.heritability) if is_firm and row.heritability >= _LEAST_STATED else None


def about_share(subject: str, share: float | None) -> Iterator[About]:
    """Yield the row of `findings.tsv` that gives a finding's heritability to two decimals, unless `share` is None."""
    if share is not None:
        yield About("heritability", subject, f"{share:.2f}")


@dataclass(frozen=True)
class LedByFamily(Claim):
    """Says that half or more of a finding's leading genes are of one family, such as the ribosomal genes.

    Such a family can seem inherited for a reason of its own.
    """

    kind = "gene_family"
    after: Subject
    """This is the finding that the claim follows in the report."""
    subject: str
    name: str
    """This is what the report calls the subject."""
    family: str
    count: int
    leading: int

    @classmethod
    def among(cls, genes: Sequence[str], finding: Claim, subject: str, name: str = "") -> Iterator[Self]:
        """Yield a claim for each gene family that makes up half or more of the first ten `genes`.

        The claim follows `finding` in the report, and has its grade.
        """
        leading = list(genes[:_LEADING_GENES])
        for family in FAMILIES:
            if leading and (count := int(in_family(leading, family).sum())) >= len(leading) / 2:
                yield cls(finding.told_with, subject, name or subject, family, count, len(leading), doubt=finding.doubt)

    @property
    def told_with(self) -> Subject:
        """Return the finding whose leading genes this claim is about."""
        return self.after

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.subject, self.family)

    def advice(self) -> Iterator[str]:
        yield f"To see what is inherited apart from {self.family} genes, use --exclude-genes {self.family}."


def significant(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of a table whose `fdr` is significant, which the report shows in bold."""
    return table[table["fdr"] < SIGNIFICANT_FDR]


def doubt_of(rows: pd.DataFrame) -> Doubt | None:
    """Return None if any row's `fdr` is under `CLEAR_FDR`, as a supported claim needs, and otherwise `MARGINAL`."""
    return None if (rows["fdr"] < CLEAR_FDR).any() else Doubt.MARGINAL


def passes_alone(p_values: pd.Series, n_tests: int, fdr: float = CLEAR_FDR) -> bool:
    """Return whether any of these p-values would pass `fdr` even if all the rest of `n_tests` tests had failed.

    The rows of one sentence must pass alone, or true rows elsewhere in their table would carry a false sentence in.
    """
    return bool((false_discovery_rate(p_values, n_failed=n_tests - len(p_values)) < fdr).any())


def grade_of_check(*, calls_for_caution: bool) -> Grade:
    """Return the grade of a check, which says whether there is a sign of an artefact, and so is never `SUPPORTED`."""
    return Grade.SUGGESTIVE if calls_for_caution else Grade.NO_SIGN


def doubt_of_samples(results: Results) -> Doubt | None:
    """Return `RIVAL` for a forest whose stored results did not test genes within samples, and otherwise None.

    Only results from an earlier version are like that.
    """
    findings = results.findings
    return Doubt.RIVAL if findings.ran_for(LARGE_TREES) and not findings.computed(LARGE_TREES) else None


def is_shuffled_within_samples(results: Results, label: str) -> bool:
    """Return whether the test of a label shuffled cells only within the samples of a forest, as `Labels` sets them."""
    if results.tree is None or not results.tree.is_forest:
        return False
    options, values = results.record.options, results.findings.values
    is_asked = bool(options.get("time")) or options.get("within") not in (None, label)
    return is_asked or len(values.get(SAMPLE_COLUMNS, ())) > 0 or bool(values.get(LARGE_TREES))


def clearly_significant(table: pd.DataFrame) -> pd.DataFrame:
    """Return the significant rows of a table, or no rows if even the best misses the stricter FDR of a claim."""
    return table[:0] if doubt_of(table) else significant(table)


def significant_among_themselves(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that pass both their stored FDR and an FDR computed over the given rows alone.

    The second test keeps strong rows elsewhere in the original table from carrying weak ones in.
    """
    tested = table.dropna(subset="p_value")
    own_fdr = false_discovery_rate(tested["p_value"])
    return tested[(own_fdr < SIGNIFICANT_FDR) & (tested["fdr"] < SIGNIFICANT_FDR)]


def users_columns(results: Results) -> list[str]:
    """Return the names of the user's columns that a finding may be about: all but the technical numbers.

    Counts of reads, genes and the like can only be rivals. The data cannot tell them from a trait, so a numeric column
    is left out if it has one of the usual names, such as `n_counts` or `pct_mito`.
    """
    return [
        one.name
        for one in results.findings.variables
        if one.is_users and not (one.kind == "numeric" and _TECHNICAL.fullmatch(re.sub(r"\W", "_", one.name.lower())))
    ]


def asked_first(labels: Iterable[str], options: Options) -> list[str]:
    """Return the labels that a card could show in the order given, but with that of --group-by first."""
    return sorted(labels, key=lambda name: name != options.get("group_by"))


def strong_correlations(correlations: pd.DataFrame) -> pd.DataFrame:
    """Return the rows whose correlation among relatives (r_kin) is at least 0.1 in size, the strongest first.

    A row whose plain correlation has the other sign is left out, since it would be at odds with its own plot.
    """
    r, r_kin = correlations["r"], correlations["r_kin"]
    strong = correlations[(r_kin.abs() >= _LEAST_R_KIN) & (r * r_kin > 0)]
    return strong.sort_values("r_kin", key=abs, ascending=False)
