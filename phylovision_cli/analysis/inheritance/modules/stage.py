"""Finds the heritable genes, and groups them into modules."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster.hierarchy import leaves_list

from phylovision_cli.analysis.inheritance.modules import outputs
from phylovision_cli.analysis.inheritance.modules.claims import module_claims
from phylovision_cli.analysis.inheritance.modules.compare import COMPARISON
from phylovision_cli.analysis.inheritance.modules.describe import describe_modules
from phylovision_cli.analysis.inheritance.modules.gene_test import across_scales, on_each_graph
from phylovision_cli.analysis.inheritance.modules.pairs import pair_cut, pair_z
from phylovision_cli.analysis.inheritance.modules.partition import NO_MODULE, link_genes, partition
from phylovision_cli.analysis.inheritance.modules.residuals import (
    Residuals,
    counting_variance,
    default_model,
    residuals_under,
    tested_genes,
)
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import EXPRESSION, NEIGHBOURS, Analysis, Interest
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import GeneSets
from phylovision_cli.model.messages import counted
from phylovision_cli.model.names import hash_ranks
from phylovision_cli.model.results import Results
from phylovision_cli.stats.kinship import heritability_table
from phylovision_cli.stats.rivals import rival_table
from phylovision_cli.stats.workers import row_blocks

_MOST_COUNTING_NOISE = 0.5


def find_modules(study: Study) -> None:
    expression, settings = study.expression, study.settings
    model = settings.model or default_model(expression)
    tested, residuals = tested_genes(expression, model), residuals_in(study, model)
    genes = _gene_table(study, model, residuals, tested)
    modules = study.dataset.modules
    eligible = genes["fdr"] <= settings.gene_fdr if modules is None else genes.index.isin(modules.weights.indices)
    paired = genes.index[eligible][: settings.module_genes].to_numpy()
    if eligible.sum() > len(paired):
        study.notes.add(
            f"Of {counted(eligible.sum(), 'gene')}, only the {len(paired):,} of highest z were "
            f"{'grouped into modules' if modules is None else 'paired'}.",
            advice="--module-genes takes more.",
        )
    z = pair_z(residuals, paired, study.graph, study.workers) if len(paired) > 1 else None
    if modules is None:
        modules = _group_genes(study, paired, z, genes["z"].to_numpy()[eligible][: len(paired)])
    genes["module"] = _module_of(modules, genes.index.to_numpy())
    study.add(outputs.MODEL, model)
    study.add(outputs.GENES, genes)
    _add_pairs(study, genes.loc[paired], z, modules.names)
    describe_modules(study, modules, genes.index.to_numpy(), residuals)


def residuals_in(study: Study, model: str) -> Residuals:
    residuals, within = residuals_under(model, study.expression), study.within
    return residuals if len(within) == 1 else lambda genes: within.centre(residuals(genes))


def _gene_table(study: Study, model: str, residuals: Residuals, tested: Array) -> pd.DataFrame:
    """In falling order of z, indexed by each gene's place in the matrix."""

    def rows(places: Array) -> Array:
        return residuals(tested[places])

    table = _tests(study, residuals, tested).assign(gene=study.expression.genes[tested])
    heritable = (table["fdr"] <= study.settings.gene_fdr).to_numpy()
    rivals = rival_table(rows, heritable, study.rivals(), study.graph, study.kinship)
    shares = heritability_table(rows, heritable, study.kinship, as_ranks=False)
    table["h_biological"] = np.nan
    if model == "danb" and (measured := shares["heritability"].notna().to_numpy()).any():
        biological = _biological_share(study, residuals, tested[measured])
        table.loc[measured, "h_biological"] = np.minimum(shares["heritability"][measured] / biological, 1)
    return table.join([rivals, shares]).set_axis(tested).sort_values("z", ascending=False, kind="stable")


def _biological_share(study: Study, residuals: Residuals, genes: Array) -> Array:
    """Return the share of each gene's variance that is not counting noise.

    It is NaN where noise is half or more, since a heritability divided by a small share would be mostly error.
    """

    def noise_share(block: slice) -> Array:
        variance = np.maximum(residuals(genes[block]).var(axis=1), 1e-30)
        return np.asarray(counting_variance(study.expression, genes[block]) / variance)

    noise = np.concatenate(study.workers.map(noise_share, row_blocks(len(genes), study.n_cells, fewest=16)))
    return np.where(noise < _MOST_COUNTING_NOISE, 1 - noise, np.nan)


def _tests(study: Study, residuals: Residuals, tested: Array) -> pd.DataFrame:
    """On the tree, and in the tissue if the cells' positions are known. The published test has one scale."""
    test, tissue = study.settings.gene_test, study.tissue
    scales = [study.graph] if test == "hotspot" else study.scales
    in_space = [] if tissue is None else [tissue.graph(study.k, hash_ranks(study.dataset.cells), study.workers)]
    tests = on_each_graph(residuals, tested, scales + in_space, study.within, test, study.workers)
    spatial = {f"{name}_spatial": tests[-1][name] if in_space else np.nan for name in ("c", "z", "fdr")}
    return across_scales(tests[: len(scales)]).assign(**spatial)


def _group_genes(study: Study, genes: Array, z: Array | None, gene_z: Array) -> GeneSets:
    """Modules are numbered from 1, in falling order of their genes' total z."""
    settings = study.settings
    labels = np.full(len(genes), NO_MODULE)
    if z is not None:
        labels = partition(z, pair_cut(z, settings.pair_fdr), settings.min_module_size)
    found = sorted(set(labels) - {NO_MODULE}, key=lambda label: -gene_z[labels == label].sum())
    if not found:
        passing = f"{counted(len(genes), 'gene')} passed" if len(genes) else "no gene passed"
        study.notes.add(
            f"No modules: {passing} FDR {settings.gene_fdr:g}, "
            f"and a module needs {settings.min_module_size} that go together.",
            advice="--min-module-size lowers that.",
        )
    module, gene = np.nonzero(labels == np.array(found)[:, None])
    weights = sparse.csr_array(
        (np.ones(len(gene)), (module, genes[gene])), shape=(len(found), len(study.expression.genes))
    )
    return GeneSets(pd.Index([str(number + 1) for number in range(len(found))], dtype=object), weights)


def _module_of(modules: GeneSets, genes: Array) -> pd.Categorical:
    """A gene that the user put in several modules shows the first."""
    codes = np.full(modules.weights.shape[1], NO_MODULE)
    for module in reversed(range(len(modules))):
        codes[modules.weights[[module]].indices] = module
    return pd.Categorical.from_codes(codes[genes], modules.names)


def _add_pairs(study: Study, genes: pd.DataFrame, z: Array | None, modules: pd.Index) -> None:
    """Pair z with each module's genes together, and the unassigned last."""
    if z is None:
        study.add(outputs.PAIRED_GENES, outputs.PAIRED_GENES.empty())
        return
    order = leaves_list(link_genes(z))
    codes = genes["module"].cat.codes.to_numpy()
    order = order[np.argsort(np.where(codes < 0, len(modules), codes)[order], kind="stable")]
    study.add(outputs.PAIR_Z, z[np.ix_(order, order)].astype(np.float32))
    study.add(outputs.PAIRED_GENES, genes.iloc[order][["gene", "module"]])


def _genes_of_interest(results: Results) -> Iterator[tuple[Interest, pd.Series]]:
    genes = results.findings[outputs.GENES]
    yield Interest.NAMED, genes["gene"][genes["fdr"] <= results.record.options["gene_fdr"]]
    yield Interest.NAMED, results.findings[outputs.MODULE_GENES]["gene"]
    yield Interest.RANKED, genes["gene"]


ANALYSIS = Analysis(
    "modules",
    find_modules,
    needs=(EXPRESSION, NEIGHBOURS),
    makes=(
        *(outputs.MODEL, outputs.GENES, outputs.PAIR_Z, outputs.PAIRED_GENES),
        *(outputs.MODULE_SCORE, outputs.MODULES, outputs.MODULE_GENES, outputs.MODULE_GROUPS),
        *(outputs.MODULE_CORRELATIONS, outputs.ENRICHMENT, outputs.OVERLAP_GENES, outputs.OVERLAP_SCORES),
    ),
    claims=module_claims,
    comparison=COMPARISON,
    genes_of_interest=_genes_of_interest,
)
