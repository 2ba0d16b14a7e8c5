"""Groups the heritable genes into modules, scores them, and relates them to groups, metadata and signatures."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster.hierarchy import leaves_list

from phylovision_cli.analysis.inheritance.association import scores_with_numbers, sets_with_numbers
from phylovision_cli.analysis.inheritance.copy_number.rival import Dosage
from phylovision_cli.analysis.inheritance.genes.outputs import GENES, MODEL
from phylovision_cli.analysis.inheritance.modules.card import inherited_card
from phylovision_cli.analysis.inheritance.modules.claims import module_claims
from phylovision_cli.analysis.inheritance.modules.coherence import coherence
from phylovision_cli.analysis.inheritance.modules.compare import COMPARISON
from phylovision_cli.analysis.inheritance.modules.enrichment import enrichment, overlap_sets
from phylovision_cli.analysis.inheritance.modules.outputs import (
    ENRICHMENT,
    MODULE_CORRELATIONS,
    MODULE_GENES,
    MODULE_GROUPS,
    MODULE_SCORE,
    MODULES,
    OVERLAP_GENES,
    OVERLAP_SCORES,
    PAIR_Z,
    PAIRED_GENES,
)
from phylovision_cli.analysis.prepare.latent_space import DEPTH, QUALITY
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import EXPRESSION, NEIGHBOURS, Analysis, Interest
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import GeneSets
from phylovision_cli.model.messages import counted
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.stats.correlation import correlation_with_range
from phylovision_cli.stats.gene_pairs import NO_MODULE, link_genes, pair_cut, pair_z, partition
from phylovision_cli.stats.gene_sets import expression_bins, member_table, score_sets
from phylovision_cli.stats.groups import auc_table
from phylovision_cli.stats.kinship import heritability_table
from phylovision_cli.stats.projection import share_explained
from phylovision_cli.stats.residuals import (
    Residuals,
    residuals_within,
)
from phylovision_cli.stats.rivals import rival_table
from phylovision_cli.stats.significance import false_discovery_rate


def find_modules(study: Study) -> None:
    """Group the heritable genes into modules, or take the user's modules, and then score and describe each."""
    expression, settings, modules = study.expression, study.settings, study.dataset.modules
    tested = expression.genes.get_indexer(study.findings[GENES]["gene"])
    genes = study.findings[GENES].set_axis(tested)
    residuals = residuals_within(study.labels.within, str(study.findings[MODEL]), expression)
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
    module_of_gene = _module_of(modules, tested)
    study.fill(GENES, "module", module_of_gene)
    _add_pairs(study, genes.assign(module=module_of_gene).loc[paired], z, modules.names)
    _describe_modules(study, modules, tested, residuals)


def _group_genes(study: Study, genes: Array, z: Array | None, gene_z: Array) -> GeneSets:
    """Cluster genes into modules by their pair z, and return them as gene sets, numbered from 1 by falling total z.

    A gene need not be in any module. If there is no module, a note says why.
    """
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
    """Return the name of each gene's module, or a missing value if it has none. A gene in several gets the first."""
    codes = np.full(modules.weights.shape[1], NO_MODULE)
    for module in reversed(range(len(modules))):
        codes[modules.weights[[module]].indices] = module
    return pd.Categorical.from_codes(codes[genes], modules.names)


def _add_pairs(study: Study, genes: pd.DataFrame, z: Array | None, modules: pd.Index) -> None:
    """Add the matrix of pair z and its genes, ordered so that each module's genes are together and the rest last.

    If `z` is None, add only an empty table of genes.
    """
    if z is None:
        study.add(PAIRED_GENES, PAIRED_GENES.empty())
        return
    order = leaves_list(link_genes(z))
    codes = genes["module"].cat.codes.to_numpy()
    order = order[np.argsort(np.where(codes < 0, len(modules), codes)[order], kind="stable")]
    study.add(PAIR_Z, z[np.ix_(order, order)].astype(np.float32))
    study.add(PAIRED_GENES, genes.iloc[order][["gene", "module"]])


def _describe_modules(study: Study, modules: GeneSets, tested: Array, residuals: Residuals) -> None:
    """Add each module's score, tests, member genes, marked groups, correlations and enrichment.

    `tested` holds, for each row of the table of genes, the gene's position in the expression matrix.
    """
    if not len(modules):
        for table in (MODULES, MODULE_GENES, MODULE_GROUPS, MODULE_CORRELATIONS, ENRICHMENT, OVERLAP_GENES):
            study.add(table, table.empty())
        return
    scores, importance = score_sets(modules.weights, study.expression, study.workers)
    study.add(MODULES, _module_table(study, modules, scores, tested, residuals))
    study.add(MODULE_GENES, member_table("module", modules, study.expression.genes, importance))
    study.add(MODULE_GROUPS, auc_table("module", modules.names, scores, study.labels.groupings(), study.workers))
    study.add(MODULE_CORRELATIONS, _correlations(study, modules, scores))
    _add_enrichment(study, modules, tested)


def _module_table(study: Study, modules: GeneSets, scores: Array, tested: Array, residuals: Residuals) -> pd.DataFrame:
    graph, within, kinship = study.graph, study.labels.within, study.kinship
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

    def centred(rows: Array) -> Array:
        return within.centre(scores[rows])

    rivals = rival_table(centred, every, study.rivals(), graph, kinship)
    if dosage := Dosage.of(study):
        rivals = dosage.as_rival_of_sets(rivals, centred, every, modules.weights)
    shares = heritability_table(scores.__getitem__, every, kinship)
    table["c_prime"] = graph.c_prime_within(scores, within)
    table = table.join([_coherence(study, modules, tested, residuals), rivals, shares, _changes(study, modules)])
    # The genes of a change do rise and fall together, but that makes no program.
    return table.assign(coherent=table["coherent"].mask(table["copy_number"].notna(), False))


def _changes(study: Study, modules: GeneSets) -> pd.DataFrame:
    """Return the columns `copy_number` and `n_changes`, for the modules of which changes explain half the genes."""
    change_of_gene = study.findings[GENES].set_index("gene")["copy_number"].reindex(study.expression.genes)
    rows = {}
    for module, genes in enumerate(np.split(modules.weights.indices, modules.weights.indptr[1:-1])):
        counts = change_of_gene.iloc[genes].value_counts()
        if counts.sum() >= len(genes) / 2:
            rows[module] = counts.index[0], 1 + int((counts.cumsum() < len(genes) / 2).sum())
    table = pd.DataFrame(list(rows.values()), list(rows), ["copy_number", "n_changes"])
    return table.astype({"n_changes": "Int64"}).reindex(range(len(modules)))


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


def _correlations(study: Study, modules: GeneSets, scores: Array) -> pd.DataFrame:
    """Return a table of each module's correlation with each numeric column, and its test among relatives."""
    numeric = [one for one in study.dataset.variables if one.kind == "numeric"]
    numeric += study.findings.of_family(DEPTH, QUALITY)
    if not numeric:
        return MODULE_CORRELATIONS.empty()
    numbers = np.array([one.values for one in numeric], dtype=np.float64)
    is_depth = np.array([one.family == DEPTH.name for one in numeric])
    r_kin, p_values = found = np.empty((2, len(modules), len(numeric)))
    found[:, :, ~is_depth] = sets_with_numbers(study, modules.weights, numbers[~is_depth])
    # It is the score that depth can distort, and the sum of residuals that the other tests take is free of it.
    found[:, :, is_depth] = scores_with_numbers(study, scores, numbers[is_depth], study.kinship.without_depth)
    parts = [
        correlation_with_range(scores, one.values.to_numpy(), study.clades).assign(
            module=modules.names, variable=one.name, r_kin=r_kin[:, place], p_value=p_values[:, place]
        )
        for place, one in enumerate(numeric)
    ]
    table = pd.concat(parts, ignore_index=True).dropna(subset="r")
    return table.assign(fdr=false_discovery_rate(table["p_value"]))


def _add_enrichment(study: Study, modules: GeneSets, tested: Array) -> None:
    """Add the test of each module against each signature, and score each significant overlap as a gene set."""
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


def _genes_of_interest(results: Results) -> Iterator[tuple[Interest, pd.Series]]:
    yield Interest.NAMED, results.findings[MODULE_GENES]["gene"]


ANALYSIS = Analysis(
    "modules",
    find_modules,
    needs=(EXPRESSION, NEIGHBOURS),
    makes=(
        *(PAIR_Z, PAIRED_GENES, MODULE_SCORE, MODULES, MODULE_GENES, MODULE_GROUPS),
        *(MODULE_CORRELATIONS, ENRICHMENT, OVERLAP_GENES, OVERLAP_SCORES),
    ),
    fills=((GENES, "module"),),
    claims=module_claims,
    comparison=COMPARISON,
    genes_of_interest=_genes_of_interest,
    card=inherited_card,
)
