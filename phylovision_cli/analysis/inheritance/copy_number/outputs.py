"""Declares the outputs on copy number: the changes, their genes and cells, and what the card's picture is made from."""

from phylovision_cli.analysis.columns import CLADE
from phylovision_cli.model.declarations import COUNT, GENE, NUMBER, TEXT, CellValues, Column, Fact, Table

CARRIERS_COLUMN = "copy_number_change"
CARRIERS = CellValues("carriers", made_from="tree", column_pattern=CARRIERS_COLUMN, title=lambda *_: "copy number")
"""This label names the changes that each cell carries, and is made only if there is a change.

Where a change accounts for a gene or a set of genes, this is the rival that is named.
"""

COPY_NUMBER = Table(
    "copy_number",
    {
        "chromosome": TEXT,
        "start": COUNT,
        "end": COUNT,
        **CLADE,
        "log2_fold": NUMBER,
        "p_value": NUMBER,
        "n_genes_explained": COUNT,
        "n_genes": COUNT,
        "region": TEXT,
        "kind": TEXT,
        "name": TEXT,
    },
    about=CARRIERS,
)
"""This table has a row for each change, the most significant first. The test of genes fills in `n_genes_explained`.

`kind` is "gain" or "loss" or, where a gain in the clade cannot be told from a loss in the others, "higher" or "lower".
"""
CHANGE_IF_ANY = Column(str, refers_to=(COPY_NUMBER, "name"), outlives_referent=True)
"""This kind of column names the change that explains a gene or a module. If changes are hidden, it is emptied."""
CHANGED_GENES = Table(
    "changed_genes",
    {"change": COUNT, "gene": GENE, "share": NUMBER, "score_step": NUMBER},
    in_report=None,
    as_file=False,
    about=CARRIERS,
)
"""This table has a row for each gene of each change, which is known by its row in `COPY_NUMBER`.

`share` is how much of the gene's step in the clade the change accounts for, and `score_step` is that part of the step
in the units of a gene set's score.
"""

CHROMOSOMES = Table("chromosomes", {"chromosome": TEXT, "n_genes": COUNT}, in_report=None, as_file=False)
"""This table counts the searched genes of each chromosome, in genome order."""
_RECTANGLE = {"top": COUNT, "bottom": COUNT, "left": COUNT, "right": COUNT}
"""These columns bound a part of the picture. Cells are counted from the top, and searched genes from the left."""
TILES = Table("genome_tiles", {**_RECTANGLE, "log2_fold": NUMBER}, in_report=None, as_file=False)
BOXES = Table("genome_boxes", _RECTANGLE, in_report=None, as_file=False)
"""This table has a row for each row of `COPY_NUMBER`."""

GENOME = Fact("genome", str)
"""This fact is the species whose table placed the genes, or "given" if the input did."""
SMALLEST_SEARCHED = Fact("smallest_searched_clade", int)
