"""Claims in words, for a page and for `findings.tsv`."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd
from markupsafe import Markup

from phylovision_cli.outputs.report.assets import environment
from phylovision_cli.outputs.summary.claim import About, Claim


@dataclass(frozen=True)
class Sentence:
    claim: Claim
    html: Markup


def worded(claims: Iterable[Claim], template: str, **context: object) -> list[Sentence]:
    """`template` has a macro for each class of claim, under the class's name."""
    macros = environment().get_template(template).make_module(context)
    return [Sentence(claim, getattr(macros, type(claim).__name__)(claim).strip()) for claim in claims]


def findings_table(sentences: Iterable[Sentence]) -> pd.DataFrame:
    """A sentence that names several things has a row for each."""
    rows = [(*about, one.html.striptags()) for one in sentences for about in one.claim.about()]
    return pd.DataFrame(rows, columns=[*About._fields, "sentence"])
