"""Counts the clones of a batch in which a gene, module or signature is heritable, and its confounders there."""

from dataclasses import dataclass

import pandas as pd
from scipy import special

from phylovision_cli.analysis.columns import RIVAL, TEST
from phylovision_cli.analysis.evidence import doubt_of, grade_of_check, significant
from phylovision_cli.model.analysis import Cohort
from phylovision_cli.model.card import Bar
from phylovision_cli.model.claim import About, Claim, Doubt
from phylovision_cli.model.declarations import COUNT, NUMBER, Column, Table
from phylovision_cli.model.settings import CLEAR_FDR
from phylovision_cli.stats.significance import false_discovery_rate

RivalCounts = dict[str, int]
"""This maps a confounder to the number of clones in which it accounts for half or more of the inheritance."""

_MOST_RIVALS = 3


def recurrence_columns(statistic: str) -> dict[str, Column]:
    """Declare the columns of the table that `recurrence` makes, for a statistic with that name."""
    return {"n_heritable": COUNT, "n_tested": COUNT, "n_confounded": COUNT, f"median_{statistic}": NUMBER, **TEST}


def with_rivals(cohort: Cohort, table: Table, columns: list[str], *, with_repeats: bool = False) -> pd.DataFrame:
    """Stack some columns of every clone's table, marking a row `confounded` only if its confounder passes its test."""
    rows = cohort.stacked(table, [*columns, "rival_fdr"], with_repeats=with_repeats)
    return rows.assign(confounded=rows["rival_fdr"] < CLEAR_FDR).drop(columns="rival_fdr")


def chance_of_so_many(found: pd.Series, expected: pd.Series) -> pd.Series:
    """Return the Poisson probability of a count of at least `found`, where the mean is `expected`."""
    return special.gammainc(found.astype(float), expected.astype(float)).where(found > 0, 1.0)


def count_passing_clones(table: pd.DataFrame, what: str, fdr: float, statistic: str) -> pd.DataFrame:
    """Count the clones in which each item, such as a gene or a route, passes `fdr`, and test that count.

    `table` has a row for each clone and item, and `what` names its column of items. The result has a row for each item,
    the commonest first, with its count in `n_clones` and the median of `statistic` over those clones.

    Among many clones a few false findings coincide, so the count gets a p-value. In each clone, the chance of a false
    finding is at most the FDR times the share that passed.
    """
    passes, by_clone = table["fdr"] <= fdr, table["sample"]
    n_passed, n_tested = passes.groupby(by_clone).transform("sum"), table["fdr"].groupby(by_clone).transform("count")
    chance = fdr * n_passed.clip(lower=1) / n_tested.clip(lower=1)
    flags = table.assign(passes=passes, strength=table[statistic].where(passes), chance=chance)
    summary = flags.groupby(what).agg(
        n_clones=("passes", "sum"),
        n_tested=("fdr", "count"),
        **{f"median_{statistic}": ("strength", "median")},
        overall=(statistic, "median"),
        by_chance=("chance", "sum"),
    )
    summary["p_value"] = chance_of_so_many(summary["n_clones"], summary.pop("by_chance"))
    summary["fdr"] = false_discovery_rate(summary["p_value"])
    order = ["n_clones", f"median_{statistic}", "overall"]
    return summary.sort_values(order, ascending=False, kind="stable").drop(columns="overall").reset_index()


def recurrence(table: pd.DataFrame, what: str, fdr: float, statistic: str) -> pd.DataFrame:
    """Count the clones in which each gene or signature is heritable, and those in which a confounder explains it."""
    counts = count_passing_clones(table, what, fdr, statistic).rename(columns={"n_clones": "n_heritable"})
    counts["n_confounded"] = counts[what].map(table.groupby(what)["confounded"].sum())
    return counts[[what, *recurrence_columns(statistic)]]


def rivals_of(recurring: Table, what: str) -> Table:
    """Declare the table that `count_rivals` makes, for the items in the column `what` of the table `recurring`."""
    subject = Column(recurring.columns[what].type, refers_to=(recurring, what))
    return Table(f"{what}_rivals", {what: subject, "rival": RIVAL, "n_clones": COUNT})


def count_rivals(table: pd.DataFrame, what: str) -> pd.DataFrame:
    """Count the clones in which each confounder explains each item of the column `what`, the commonest first."""
    confounded = table[table["confounded"].astype(bool)].drop_duplicates(["sample", what, "rival"])
    counts = confounded.groupby([what, "rival"]).size().rename("n_clones").reset_index()
    return counts.sort_values("n_clones", ascending=False, kind="stable")


def leading_rivals(rivals: pd.DataFrame, what: str, name: object) -> RivalCounts:
    """Return a dictionary from each of an item's three leading confounders to its number of clones.

    The item is `name` in the column `what`, and `rivals` has the commonest first. Hidden columns all have one name, so
    their counts are added.
    """
    counts = rivals[rivals[what] == name].groupby("rival", sort=False)["n_clones"].sum()
    return dict(counts.nlargest(_MOST_RIVALS))


@dataclass(frozen=True)
class Recurrence:
    """Describes a gene, signature or program that is heritable in several clones, with its rivals and any doubt."""

    name: str
    n_heritable: int
    n_tested: int | None
    """This counts the clones in which it was tested. A program has no such count, since it is found and not tested."""
    rivals: RivalCounts
    doubt: Doubt | None
    clones: frozenset[str]
    """These are the clones in which it is heritable."""


@dataclass(frozen=True)
class Recurs(Claim):
    """Serves as the base of the claims that something is inherited in several clones of a batch."""

    def bars(self) -> list[Bar]:
        """Return a bar for each thing that the claim names, with its number of clones and its `Recurrence`."""
        raise NotImplementedError


def check_of_rivals(variable: str, rivals: RivalCounts) -> Bar:
    """Return the bar of a check that counts the clones in which a variable's commonest confounder explains it.

    Its detail is that confounder, and it then calls for caution. With none, its value is 0.
    """
    rival, n_rivalled = max(rivals.items(), key=lambda entry: entry[1], default=(None, 0))
    grade = grade_of_check(calls_for_caution=bool(rivals))
    return Bar(About("check", variable, "rival"), grade, n_rivalled, variable=variable, detail=rival)


def doubt_of_rivals(rivals: RivalCounts, n_clones: int) -> Doubt | None:
    """Return `RIVAL` if the rivals' counts add up to half or more of `n_clones`, and otherwise None."""
    return Doubt.RIVAL if sum(rivals.values()) >= n_clones / 2 else None


def recurring(
    table: pd.DataFrame, rivals: pd.DataFrame, heritable: pd.DataFrame, what: str, most: int
) -> list[Recurrence]:
    """Return a `Recurrence` for up to `most` rows of `table` that are heritable in several clones, beyond chance.

    `heritable` has a row for each item of the column `what` in each clone where it is heritable.
    """
    found, named = significant(table[table["n_heritable"] > 1]), []
    for row in found[:most].to_dict("records"):
        counts = leading_rivals(rivals, what, row[what])
        doubt = doubt_of(found) or doubt_of_rivals(counts, row["n_heritable"])
        clones = frozenset(heritable["sample"][heritable[what] == row[what]])
        named.append(Recurrence(row[what], row["n_heritable"], row["n_tested"], counts, doubt, clones))
    return named
