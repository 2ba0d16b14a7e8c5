"""Finds the signatures that are heritable in many clones of a batch."""

from collections.abc import Iterator
from dataclasses import dataclass

from phylovision_cli.analysis.columns import RIVAL, TEST
from phylovision_cli.analysis.inheritance.signatures.outputs import LIKE_EXPRESSION_P, SIGNATURES
from phylovision_cli.analysis.recurrence import (
    Recurrence,
    Recurs,
    chance_of_so_many,
    count_rivals,
    recurrence,
    recurrence_columns,
    recurring,
    rivals_of,
    with_rivals,
)
from phylovision_cli.model.analysis import Cohort, Comparison, Options, Tables
from phylovision_cli.model.card import Bar
from phylovision_cli.model.claim import About, Claim, Doubt, Question
from phylovision_cli.model.declarations import COUNT, FLAG, NUMBER, TEXT, Column, Table
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.stats.significance import false_discovery_rate

_MOST_ROWS_BY_CLONE = 100_000
_MOST_NAMED = 3

RECURRING = Table(
    "signatures",
    {"signature": TEXT, **recurrence_columns("c_prime"), "n_beyond_expression": COUNT},
    in_report=lambda rows: rows[rows["n_tested"].clip(lower=1).cumsum() <= _MOST_ROWS_BY_CLONE],
)
BY_CLONE = Table(
    "signatures_by_clone",
    {
        "sample": TEXT,
        "signature": Column(str, refers_to=(RECURRING, "signature")),
        "c_prime": NUMBER,
        "c_prime_adjusted": NUMBER,
        **TEST,
        "p_like_expression": NUMBER,
        "confounded": FLAG,
        "rival": RIVAL,
        "heritability": NUMBER,
    },
)
RIVALS = rivals_of(RECURRING, "signature")


def _compare(cohort: Cohort) -> Tables:
    columns = list(BY_CLONE.columns)[1:]
    counted = with_rivals(cohort, SIGNATURES, columns)
    n_beyond = (counted["p_like_expression"] < LIKE_EXPRESSION_P).groupby(counted["signature"]).sum()
    counts = recurrence(counted, "signature", SIGNIFICANT_FDR, "c_prime")
    return {
        RECURRING: counts.join(n_beyond.rename("n_beyond_expression"), on="signature"),
        BY_CLONE: with_rivals(cohort, SIGNATURES, columns, with_repeats=True),
        RIVALS: count_rivals(counted, "signature"),
    }


def _overview(tables: Tables, _options: Options) -> tuple[int, str | None]:
    significant = tables[SIGNATURES]["signature"][tables[SIGNATURES]["fdr"] < SIGNIFICANT_FDR]
    return len(significant), next(iter(significant), None)


@dataclass(frozen=True)
class RecurringSignature(Recurs):
    """Says that a signature is heritable in more clones of a batch than chance would give."""

    kind = "signature"
    signature: Recurrence

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.signature.name)

    def bars(self) -> list[Bar]:
        one = self.signature
        return [Bar(next(self.about()), self.grade, one.n_heritable, variable=f"signature:{one.name}", detail=one)]


def _claims(tables: Tables, _options: Options) -> Iterator[Claim]:
    """Return claims on the first few signatures that are heritable in many clones.

    Well-expressed sets beat random ones in every clone whose genes drift. So a claim is only suggestive unless the
    signature also beats sets of like expression in several clones.
    """
    table, heritable = tables[RECURRING], tables[BY_CLONE][tables[BY_CLONE]["fdr"] <= SIGNIFICANT_FDR]
    p_values = chance_of_so_many(table["n_beyond_expression"], LIKE_EXPRESSION_P * table["n_tested"])
    beyond_expression = table[(table["n_beyond_expression"] > 1) & (false_discovery_rate(p_values) < SIGNIFICANT_FDR)]
    if named := recurring(beyond_expression, tables[RIVALS], heritable, "signature", _MOST_NAMED):
        return (RecurringSignature(one, doubt=one.doubt) for one in named)
    named = recurring(table, tables[RIVALS], heritable, "signature", _MOST_NAMED)
    return (RecurringSignature(one, doubt=Doubt.DRIFT) for one in named)


COMPARISON = Comparison(
    reads=(SIGNATURES,),
    makes=(RECURRING, BY_CLONE, RIVALS),
    run=_compare,
    question=Question.RECURRING,
    claims=_claims,
    overview_columns={"n_signatures": COUNT, "top_signature": TEXT},
    overview=_overview,
)
