"""What became of each early cell's relatives, and the genes that go with that."""

from phylovision_cli.analysis.columns import TEST
from phylovision_cli.model.declarations import COUNT, GENE, NUMBER, TEXT, VARIABLE, CellValues, Table

_GENES_SHOWN = 300

LATER_SHARE = CellValues("later_share", made_from="tree", unit="share of later relatives")
FATE_GENES = Table(
    "fate_genes",
    {
        "variable": VARIABLE,
        "state": TEXT,
        "gene": GENE,
        "n_clones": COUNT,
        "r": NUMBER,
        **TEST,
        "r_beyond_state": NUMBER,
        "fdr_beyond_state": NUMBER,
    },
    in_report=lambda table: table.groupby("variable", observed=True).head(_GENES_SHOWN),
)
"""The most significant first. `variable` holds each early cell's share of later relatives in that state.

The columns `beyond_state` are of the same test, once the states that the early cells already have are allowed for.
"""
