"""Declares the table of genes, and the name of the null model under which they were tested."""

from phylovision_cli.analysis.columns import HERITABILITY, RIVALS, TEST
from phylovision_cli.analysis.inheritance.copy_number.outputs import CHANGE_IF_ANY
from phylovision_cli.analysis.inheritance.modules.outputs import MODULE_IF_ANY
from phylovision_cli.model.declarations import GENE, NUMBER, Fact, Table

MODEL = Fact("model", str)
GENES = Table(
    "genes",
    {
        "gene": GENE,
        "c": NUMBER,
        "z": NUMBER,
        **TEST,
        "module": MODULE_IF_ANY,
        **RIVALS,
        **HERITABILITY,
        "c_spatial": NUMBER,
        "z_spatial": NUMBER,
        "fdr_spatial": NUMBER,
        "h_biological": NUMBER,
        "copy_number": CHANGE_IF_ANY,
    },
    per_gene=True,
)
"""This table has a row for each tested gene, in falling order of z. The analysis of modules fills in `module`."""
