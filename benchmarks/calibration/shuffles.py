"""How often the tests find something when the cells are shuffled on the tree, so that nothing is heritable."""

from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.datasets import print_table, real, simulated
from phylovision_cli.analysis.inheritance import metadata
from phylovision_cli.analysis.inheritance.signatures import stage as signatures
from phylovision_cli.analysis.prepare import latent_space
from phylovision_cli.analysis.prepare.latent_space import principal_components, variable_genes
from phylovision_cli.analysis.study import Study
from phylovision_cli.inputs.reader import read_dataset
from phylovision_cli.model.messages import Notes
from phylovision_cli.model.settings import SIGNIFICANT_FDR, Settings, Sources
from phylovision_cli.stats.gene_test import gene_statistics
from phylovision_cli.stats.graph import Graph
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.residuals import default_model, residuals_under, tested_genes
from phylovision_cli.stats.workers import Workers


def study_of(files):
    sources = Sources(files.expression, files.tree, signatures=(files.signatures,), metadata=(files.metadata,))
    dataset = read_dataset(sources, Notes())
    return Study(dataset, Settings(), Workers(Settings().threads), Notes())


def shuffled(graphs, groups, random):
    """The graphs with their cells dealt out again, all in one way, within each group."""
    order = np.arange(len(groups.codes))
    for group in range(len(groups)):
        members = np.flatnonzero(groups.codes == group)
        order[members] = random.permutation(members)
    return [Graph(graph.share[order][:, order], graph.weights[order][:, order]) for graph in graphs]


def passing_genes(study, scales, model, test, within):
    residuals, genes = residuals_under(model, study.expression), tested_genes(study.expression, model)
    scales = scales[:1] if test == "hotspot" else scales
    return (gene_statistics(residuals, genes, scales, within, test, study.workers)["fdr"] <= SIGNIFICANT_FDR).sum()


def gene_rows(name, study, shuffles):
    everyone, model = Groups.single(study.n_cells), default_model(study.expression)
    column, scales = study.labels.grouping_column(), study.scales
    cases = [
        (f"`{model}` (default)", model, "permutation", everyone),
        ("`--model bernoulli`", "bernoulli", "permutation", everyone),
        ("`--gene-test hotspot`", model, "hotspot", everyone),
        (f"`--within {column.name}`", model, "permutation", Groups.of(column.values).with_missing_as_a_group()),
    ]
    for label, *case in cases:
        random = np.random.default_rng(0)
        counts = [passing_genes(study, shuffled(scales, case[-1], random), *case) for _ in range(shuffles)]
        real_count = passing_genes(study, scales, *case)
        yield [name, label, real_count, f"{np.mean(counts):.2f}", f"{np.mean(np.array(counts) > 0):.0%}"]


def run_shuffled(study, latent, analysis, seed, random):
    again = Study(replace(study.dataset, latent=latent), Settings(seed=seed), study.workers, Notes())
    again.scales = shuffled(study.scales, Groups.single(study.n_cells), random)
    again.graph = again.scales[0]
    again.run(latent_space.ANALYSIS)
    again.run(analysis)
    table = again.findings.tables[analysis.name]
    return (
        table[table["variable"].isin([one.name for one in study.dataset.variables])] if "variable" in table else table
    )


def other_rows(name, study, shuffles):
    random, latent = (
        np.random.default_rng(0),
        principal_components(study.expression, variable_genes(study.expression), 0),
    )
    for analysis in (signatures.ANALYSIS, metadata.ANALYSIS):
        tests = pd.concat(
            [run_shuffled(study, latent, analysis, seed, random)[["p_value", "fdr"]] for seed in range(shuffles)]
        )
        shares = (f"{(tests['p_value'] < level).mean():.3f}" for level in (0.05, 0.01))
        yield [name, analysis.name, len(tests), *shares, f"{(tests['fdr'] < SIGNIFICANT_FDR).sum() / shuffles:.2f}"]


def print_shuffles(data, shuffles):
    genes, others = [], []
    for files in (real(data) if data else []) or [simulated(600, genes=4000)]:
        with threadpool_limits(1):
            study = study_of(files)
            genes += gene_rows(files.name, study, shuffles)
            others += other_rows(files.name, study, shuffles)
    print_table(["Data", "Test", "Genes on the real tree", "Genes a shuffle", "Shuffles with any"], genes)
    print_table(["Data", "Table", "Tests", "p < 0.05", "p < 0.01", "At FDR 0.05, a shuffle"], others)
