"""Scores modules, and relates them to groups, metadata and signatures."""

import numpy as np
import pandas as pd

from phylovision_cli.analysis.by_group import auc_table
from phylovision_cli.analysis.correlation import correlation_with_range
from phylovision_cli.analysis.graph.graph import Graph
from phylovision_cli.analysis.modules.enrichment import enrichment, overlap_sets
from phylovision_cli.analysis.rivals import rival_table
from phylovision_cli.analysis.signatures.scores import score_sets
from phylovision_cli.analysis.signatures.stage import c_prime_within, member_table
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import GeneSets
from phylovision_cli.model.results import Findings
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.model.variable import Variable

ENRICHMENT_COLUMNS = ["module", "signature", "overlap", "ratio", "p_value", "fdr"]


def describe_modules(study: Study, graph: Graph, modules: GeneSets, tested: Array) -> Study:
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
        }
    ).join(rival_table(lambda rows: within.centre(scores[rows]), every, study.rival_columns(), graph, study.workers))
    tables = {
        "modules": table,
        "module_genes": member_table("module", modules, study.expression.genes, importance),
        "module_groups": auc_table("module", modules.names, scores, study.groupings(), study.workers),
        "module_correlations": _correlations(study, modules.names, scores),
    }
    return study.adding(Findings(tables=tables) | _explain(study, modules, tested))


def _correlations(study: Study, names: pd.Index, scores: Array) -> pd.DataFrame:
    numeric = [
        one for one in study.findings.variables if one.kind == "numeric" and (one.is_users or one.family == "quality")
    ]
    parts = [
        correlation_with_range(scores, one.values.to_numpy(), study.clades).assign(module=names, variable=one.name)
        for one in numeric
    ]
    columns = ["module", "variable", "r", "low", "high"]
    return pd.concat(parts, ignore_index=True)[columns].dropna(subset="r") if parts else pd.DataFrame(columns=columns)


def _explain(study: Study, modules: GeneSets, tested: Array) -> Findings:
    signatures = study.dataset.signatures
    if signatures is None or not len(tested):
        return Findings()
    table = enrichment(modules, signatures, tested)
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
