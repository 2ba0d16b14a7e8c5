"""Declares the outputs on signatures: their scores, their tests and their genes."""

import pandas as pd

from phylovision_cli.analysis.columns import BY_GROUP, HERITABILITY, MEMBERS, RIVALS, TEST
from phylovision_cli.model.declarations import COUNT, FLAG, NUMBER, TEXT, Outputs, Scores, Table
from phylovision_cli.model.settings import SIGNIFICANT_FDR

LIKE_EXPRESSION_P = 0.001
"""A batch counts the clones in which a signature beats sets of like expression at this level."""
_ALWAYS_OF_USE = 10

SIGNATURES = Table(
    "signatures",
    {
        "signature": TEXT,
        "n_genes": COUNT,
        "c_prime": NUMBER,
        "c_prime_adjusted": NUMBER,
        **TEST,
        "p_like_expression": NUMBER,
        "cluster": COUNT,
        "depth_correlation": NUMBER,
        **RIVALS,
        "c_prime_expression": NUMBER,
        "fdr_expression": NUMBER,
        "plastic": FLAG,
        **HERITABILITY,
    },
)
"""This table has each signature's tests, confounder and heritability, the most significant first."""
SIGNATURE_GENES = Table("signature_genes", {"signature": TEXT, **MEMBERS}, in_report=None)
SIGNATURE_GROUPS = Table("signature_groups", {"signature": TEXT, **BY_GROUP}, in_report=None)
"""This table says how well each signature marks each group of cells, by AUC.

It stays out of the report, since the browser computes AUC itself for any grouping.
"""


def _ranking(findings: Outputs) -> tuple[pd.Series, int]:
    table = findings[SIGNATURES]
    return table["signature"], max(_ALWAYS_OF_USE, (table["fdr"] < SIGNIFICANT_FDR).sum())


SIGNATURE_SCORES = Scores(
    "signature", noun="pathway", unit="pathway score", members=SIGNATURE_GENES, ranking=_ranking, leads=True
)
