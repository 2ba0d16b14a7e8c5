"""Declares the outputs on modules: their genes, scores, tests and overlaps with signatures."""

import numpy as np
import pandas as pd

from phylovision_cli.analysis.columns import BY_GROUP, CORRELATION, HERITABILITY, MEMBERS, RIVALS, TEST
from phylovision_cli.analysis.inheritance.copy_number.outputs import CHANGE_IF_ANY, COPY_NUMBER
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.declarations import (
    COUNT,
    FLAG,
    GENE,
    NUMBER,
    TEXT,
    VARIABLE,
    Analysed,
    CellValues,
    Column,
    Matrix,
    Outputs,
    Scores,
    Table,
)
from phylovision_cli.model.settings import SIGNIFICANT_FDR

_ENRICHED_SHOWN = 100
_PLOTTED_BY_RATIO = 50

MODULES = Table(
    "modules",
    {
        "module": TEXT,
        "variable": VARIABLE,
        "n_genes": COUNT,
        "c_prime": NUMBER,
        "depth_r2": NUMBER,
        "r_kin": NUMBER,
        "p_value": NUMBER,
        "coherent": FLAG,
        **RIVALS,
        **HERITABILITY,
        "coherence_z": NUMBER,
        "inherited_t": NUMBER,
        "copy_number": CHANGE_IF_ANY,
        "n_changes": COUNT,
    },
)
"""This table describes each module.

If changes of copy number explain half or more of its genes, it is not `coherent`, whatever its tests say. `copy_number`
then names the change that explains most, and `n_changes` counts the changes that it takes to explain half.
"""
_MODULE = Column(str, refers_to=(MODULES, "module"))
MODULE_IF_ANY = Column(str, refers_to=(MODULES, "module"), outlives_referent=True)
"""This kind of column names a gene's module. If the module is hidden, the value is emptied and the row stays."""
MODULE_GENES = Table("module_genes", {"module": _MODULE, **MEMBERS}, as_gene_sets="modules.gmt")
MODULE_GROUPS = Table("module_groups", {"module": _MODULE, **BY_GROUP}, in_report=None)
MODULE_CORRELATIONS = Table("module_correlations", {"module": _MODULE, "variable": VARIABLE, **CORRELATION})


def _genes_of_module(results: Analysed, score: Variable) -> pd.DataFrame:
    modules, members = results.findings[MODULES], results.findings[MODULE_GENES]
    return members[members["module"].isin(modules["module"][modules["variable"] == score.name])]


def _title(results: Analysed, score: Variable) -> str:
    """Name a module by its two leading genes or, if it is mostly a change of copy number, by where that lies.

    The genes follow in brackets if that would give two modules one name.
    """
    genes = "/".join(_genes_of_module(results, score)["gene"][:2])
    modules = results.findings[MODULES].dropna(subset="copy_number").set_index("variable")
    if score.name not in modules.index:
        return genes
    regions = dict(results.findings[COPY_NUMBER][["name", "region"]].to_numpy())
    places = modules["copy_number"].astype(object).map(regions) + np.where(modules["n_changes"] > 1, " and others", "")
    return f"Copy number of {places[score.name]}" + (f" ({genes})" if places.duplicated(False)[score.name] else "")


MODULE_SCORE = CellValues(
    "module",
    made_from="neighbours",
    column_pattern="module_.+",
    unit="score of its genes",
    members=_genes_of_module,
    title=_title,
)


def _upper_triangle_in_tenths(z: Array) -> Array:
    return np.asarray(np.round(10 * z[np.triu_indices(len(z), 1)]), dtype=np.int64)


PAIR_Z = Matrix("pair_z", in_report=_upper_triangle_in_tenths)
PAIRED_GENES = Table("paired_genes", {"gene": GENE, "module": MODULE_IF_ANY}, as_file=False)
"""This table names the genes of the rows and columns of `PAIR_Z`, in order."""


def _leading_overlaps(table: pd.DataFrame) -> pd.DataFrame:
    rank = table.groupby("module", observed=True).cumcount()
    by_ratio = table.groupby("module", observed=True)["ratio"].rank(method="first", ascending=False)
    leads = (rank < _ENRICHED_SHOWN) | (by_ratio <= _PLOTTED_BY_RATIO) | (table["fdr"] < SIGNIFICANT_FDR)
    return table[(table["overlap"] > 0) & leads]


ENRICHMENT = Table(
    "enrichment",
    {
        "module": _MODULE,
        "signature": TEXT,
        "overlap": COUNT,
        "expected": NUMBER,
        "ratio": NUMBER,
        **TEST,
        "overlap_signature": TEXT,
    },
    in_report=_leading_overlaps,
)
OVERLAP_GENES = Table(
    "overlap_genes", {"overlap": Column(str, refers_to=(ENRICHMENT, "overlap_signature")), **MEMBERS}, in_report=None
)


def _overlaps_by_p_value(findings: Outputs) -> tuple[pd.Series, int]:
    names = findings[ENRICHMENT].sort_values("p_value", kind="stable")["overlap_signature"].dropna()
    return names, len(names)


OVERLAP_SCORES = Scores(
    "overlap", noun="pathway overlap", unit="pathway score", members=OVERLAP_GENES, ranking=_overlaps_by_p_value
)
