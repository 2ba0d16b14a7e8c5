"""Scores modules, and relates them to groups, metadata and signatures."""

import numpy as np
import pandas as pd

from phylovision_cli.analysis.kernels.by_group import auc_table
from phylovision_cli.analysis.kernels.correlation import COLUMNS as CORRELATION_COLUMNS
from phylovision_cli.analysis.kernels.correlation import correlation_with_range
from phylovision_cli.analysis.kernels.graph.graph import Graph
from phylovision_cli.analysis.kernels.like_expression import expression_bins
from phylovision_cli.analysis.kernels.projection import share_explained
from phylovision_cli.analysis.kernels.rivals import rival_table
from phylovision_cli.analysis.kernels.set_scores import score_sets
from phylovision_cli.analysis.kernels.significance import false_discovery_rate
from phylovision_cli.analysis.modules.coherence import coherence
from phylovision_cli.analysis.modules.enrichment import enrichment, overlap_sets
from phylovision_cli.analysis.modules.residuals import Residuals
from phylovision_cli.analysis.signatures.stage import c_prime_within, member_table
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import GeneSets
from phylovision_cli.model.results import Findings
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.model.variable import Variable


def describe_modules(study: Study, graph: Graph, modules: GeneSets, tested: Array, residuals: Residuals) -> Study:
    """`tested` holds the places in the matrix of the rows of the table of genes, which is in falling order of z."""
    scores, importance = score_sets(modules.weights, study.expression, study.workers)
    columns = (pd.Series(score, dtype=np.float64) for score in scores)
    variables = (
        Variable(f"module_{name}", score, "module", True) for name, score in zip(modules.names, columns, strict=True)
    )
    study = study.adding(Findings(tuple(variables)))
    within, every = study.within, np.ones(len(modules), dtype=bool)
    table = pd.DataFrame(
        {
            "module": modules.names,
            "variable": [variable.name for variable in study.findings.of_family("module")],
            "n_genes": np.diff(modules.weights.indptr),
            "c_prime": c_prime_within(graph, within)(scores),
            "depth_r2": share_explained(scores, study.depth),
        }
    )
    heritable = tested[study.findings.tables["genes"]["fdr"] < SIGNIFICANT_FDR][: study.settings.module_genes]
    table = table.join(coherence(modules, tested, heritable, residuals, graph, study.kinship))
    table = table.join(
        rival_table(lambda rows: within.centre(scores[rows]), every, study.rivals(), graph, study.kinship)
    )
    tables = {
        "modules": table,
        "module_genes": member_table("module", modules, study.expression.genes, importance),
        "module_groups": auc_table("module", modules.names, scores, study.groupings(), study.workers),
        "module_correlations": _correlations(study, modules.names, scores),
    }
    return study.adding(Findings(tables=tables) | _explain(study, modules, tested))


def _correlations(study: Study, names: pd.Index, scores: Array) -> pd.DataFrame:
    numeric = [one for one in study.findings.variables if one.kind == "numeric" and (one.is_users or one.is_technical)]
    if not numeric:
        return pd.DataFrame(columns=["module", "variable", *CORRELATION_COLUMNS])
    r_kin, p_values = study.association(scores, numeric)
    parts = [
        correlation_with_range(scores, one.values.to_numpy(), study.clades).assign(
            module=names, variable=one.name, r_kin=r_kin[:, place], p_value=p_values[:, place]
        )
        for place, one in enumerate(numeric)
    ]
    table = pd.concat(parts, ignore_index=True).dropna(subset="r")
    return table.assign(fdr=false_discovery_rate(table["p_value"]))[["module", "variable", *CORRELATION_COLUMNS]]


def _explain(study: Study, modules: GeneSets, tested: Array) -> Findings:
    signatures = study.dataset.signatures
    if signatures is None or not len(tested):
        return Findings()
    table = enrichment(modules, signatures, tested, expression_bins(study.expression, tested))
    significant = table[table["fdr"] < SIGNIFICANT_FDR]
    if significant.empty:
        return Findings(tables={"enrichment": table})
    overlaps = overlap_sets(significant, modules, signatures)
    scores, importance = score_sets(overlaps.weights, study.expression, study.workers)
    table["overlap_signature"] = pd.Series(overlaps.names, index=significant.index, dtype="category")
    return Findings(
        scores={"overlap": pd.DataFrame(scores.T, columns=overlaps.names, copy=False)},
        tables={
            "enrichment": table,
            "overlap_genes": member_table("overlap", overlaps, study.expression.genes, importance),
        },
    )
