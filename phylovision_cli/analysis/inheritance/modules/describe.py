"""Scores modules, and relates them to groups, metadata and signatures."""

import numpy as np
import pandas as pd

from phylovision_cli.analysis.inheritance.modules.coherence import coherence
from phylovision_cli.analysis.inheritance.modules.enrichment import enrichment, overlap_sets
from phylovision_cli.analysis.inheritance.modules.outputs import (
    ENRICHMENT,
    GENES,
    MODULE_CORRELATIONS,
    MODULE_GENES,
    MODULE_GROUPS,
    MODULE_SCORE,
    MODULES,
    OVERLAP_GENES,
    OVERLAP_SCORES,
)
from phylovision_cli.analysis.inheritance.modules.residuals import Residuals
from phylovision_cli.analysis.prepare.latent_space.outputs import DEPTH, QUALITY
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import GeneSets
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.stats.correlation import correlation_with_range
from phylovision_cli.stats.gene_sets import expression_bins, member_table, score_sets
from phylovision_cli.stats.groups import auc_table
from phylovision_cli.stats.kinship import heritability_table
from phylovision_cli.stats.projection import share_explained
from phylovision_cli.stats.rivals import rival_table
from phylovision_cli.stats.significance import false_discovery_rate


def describe_modules(study: Study, modules: GeneSets, tested: Array, residuals: Residuals) -> None:
    """`tested` holds the places in the matrix of the rows of the table of genes, which is in falling order of z."""
    if not len(modules):
        for table in (MODULES, MODULE_GENES, MODULE_GROUPS, MODULE_CORRELATIONS, ENRICHMENT, OVERLAP_GENES):
            study.add(table, table.empty())
        return
    scores, importance = score_sets(modules.weights, study.expression, study.workers)
    study.add(MODULES, _module_table(study, modules, scores, tested, residuals))
    study.add(MODULE_GENES, member_table("module", modules, study.expression.genes, importance))
    study.add(MODULE_GROUPS, auc_table("module", modules.names, scores, study.groupings(), study.workers))
    study.add(MODULE_CORRELATIONS, _correlations(study, modules.names, scores))
    _add_enrichment(study, modules, tested)


def _module_table(study: Study, modules: GeneSets, scores: Array, tested: Array, residuals: Residuals) -> pd.DataFrame:
    graph, within, kinship = study.graph, study.within, study.kinship
    variables = [
        study.add_variable(MODULE_SCORE, f"module_{name}", score.astype(np.float64))
        for name, score in zip(modules.names, scores, strict=True)
    ]
    table = pd.DataFrame(
        {
            "module": modules.names,
            "variable": [variable.name for variable in variables],
            "n_genes": np.diff(modules.weights.indptr),
            "depth_r2": share_explained(scores, study.depth),
        }
    )
    every = np.ones(len(modules), dtype=bool)
    rivals = rival_table(lambda rows: within.centre(scores[rows]), every, study.rivals(), graph, kinship)
    shares = heritability_table(scores.__getitem__, every, kinship)
    table["c_prime"] = graph.c_prime_within(scores, within)
    return table.join([_coherence(study, modules, tested, residuals), rivals, shares])


def _coherence(study: Study, modules: GeneSets, tested: Array, residuals: Residuals) -> pd.DataFrame:
    is_heritable = (study.findings[GENES]["fdr"] < SIGNIFICANT_FDR).to_numpy()
    return coherence(
        modules.weights[:, tested].sign().astype(np.int8).toarray(),
        expression_bins(study.expression, tested),
        is_heritable & (np.cumsum(is_heritable) <= study.settings.module_genes),
        lambda places: residuals(tested[places]),
        study.graph,
        study.kinship,
        study.k,
    )


def _correlations(study: Study, names: pd.Index, scores: Array) -> pd.DataFrame:
    numeric = [one for one in study.dataset.variables if one.kind == "numeric"]
    numeric += study.findings.of_family(DEPTH, QUALITY)
    if not numeric:
        return MODULE_CORRELATIONS.empty()
    r_kin, p_values = study.association(scores, numeric)
    parts = [
        correlation_with_range(scores, one.values.to_numpy(), study.clades).assign(
            module=names, variable=one.name, r_kin=r_kin[:, place], p_value=p_values[:, place]
        )
        for place, one in enumerate(numeric)
    ]
    table = pd.concat(parts, ignore_index=True).dropna(subset="r")
    return table.assign(fdr=false_discovery_rate(table["p_value"]))


def _add_enrichment(study: Study, modules: GeneSets, tested: Array) -> None:
    """Each significant overlap is scored as a signature of its own."""
    signatures, table = study.dataset.signatures, ENRICHMENT.empty()
    if signatures is not None and len(tested):
        table = enrichment(modules, signatures, tested, expression_bins(study.expression, tested))
    significant = table[table["fdr"] < SIGNIFICANT_FDR]
    if signatures is None or significant.empty:
        study.add(ENRICHMENT, table.assign(overlap_signature=None))
        study.add(OVERLAP_GENES, OVERLAP_GENES.empty())
        return
    overlaps = overlap_sets(significant, modules, signatures)
    scores, importance = score_sets(overlaps.weights, study.expression, study.workers)
    study.add(ENRICHMENT, table.assign(overlap_signature=pd.Series(overlaps.names, significant.index, "category")))
    study.add(OVERLAP_GENES, member_table("overlap", overlaps, study.expression.genes, importance))
    study.add(OVERLAP_SCORES, pd.DataFrame(scores.T, columns=overlaps.names, copy=False))
