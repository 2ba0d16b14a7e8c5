"""Tests each gene for inheritance, and gives those that pass their heritability and their strongest confounder."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from phylovision_cli.analysis.inheritance.copy_number.outputs import COPY_NUMBER
from phylovision_cli.analysis.inheritance.copy_number.rival import Dosage
from phylovision_cli.analysis.inheritance.genes.claims import gene_claims
from phylovision_cli.analysis.inheritance.genes.compare import COMPARISON
from phylovision_cli.analysis.inheritance.genes.outputs import GENES, MODEL
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import EXPRESSION, NEIGHBOURS, Analysis, Interest
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.names import hash_ranks
from phylovision_cli.model.results import Results
from phylovision_cli.stats.gene_test import across_scales, on_each_graph
from phylovision_cli.stats.kinship import heritability_table
from phylovision_cli.stats.residuals import Residuals, counting_variance, default_model, residuals_within, tested_genes
from phylovision_cli.stats.rivals import rival_table
from phylovision_cli.stats.significance import combined_p, false_discovery_rate
from phylovision_cli.stats.workers import row_blocks

_MOST_COUNTING_NOISE = 0.5


def find_heritable_genes(study: Study) -> None:
    """Test the genes for autocorrelation among neighbours, and add their table and the name of the null model used.

    Only the genes that `tested_genes` picks have a row. One that passes also gets its heritability and its strongest
    confounder, and the change of copy number that explains it, if any does.
    """
    model = study.settings.model or default_model(study.expression)
    tested, residuals = (
        tested_genes(study.expression, model),
        residuals_within(study.labels.within, model, study.expression),
    )
    study.add(MODEL, model)
    study.add(GENES, _gene_table(study, model, residuals, tested).assign(module=None))


def _gene_table(study: Study, model: str, residuals: Residuals, tested: Array) -> pd.DataFrame:
    """Return the test, confounder and heritability of each tested gene, in falling order of z."""

    def rows(places: Array) -> Array:
        return residuals(tested[places])

    dosage = Dosage.of(study)
    table, p_corrected = _tests(study, residuals, tested, dosage)
    table = table.assign(gene=study.expression.genes[tested], copy_number=None)
    heritable = (table["fdr"] <= study.settings.gene_fdr).to_numpy()
    rivals = rival_table(rows, heritable, study.rivals(), study.graph, study.kinship)
    if dosage is not None:
        rivals = dosage.as_rival_of_genes(rivals, rows, heritable, tested)
        is_mostly_dosage = (rivals["rival"] == dosage.name) & rivals["confounded"]
        is_explained = heritable & (is_mostly_dosage | (p_corrected > table["p_value"][heritable].max()))
        table["copy_number"] = _explaining_changes(study, dosage, tested, is_explained.to_numpy())
    shares = heritability_table(rows, heritable, study.kinship, as_ranks=False)
    table["h_biological"] = np.nan
    if model == "danb" and (measured := shares["heritability"].notna().to_numpy()).any():
        biological = _biological_share(study, residuals, tested[measured])
        table.loc[measured, "h_biological"] = np.minimum(shares["heritability"][measured] / biological, 1)
    return table.join([rivals, shares]).sort_values("z", ascending=False, kind="stable")


def _explaining_changes(study: Study, dosage: Dosage, genes: Array, is_explained: Array) -> pd.Series:
    """Return the name of the change that explains each gene of the mask, and fill in how many genes each explains."""
    change = np.where(is_explained, dosage.leading_change(genes), -1)
    study.fill(COPY_NUMBER, "n_genes_explained", np.bincount(change[change >= 0], minlength=len(dosage.changes)))
    return dosage.changes["name"].reindex(change).reset_index(drop=True)


def _biological_share(study: Study, residuals: Residuals, genes: Array) -> Array:
    """Return the share of each gene's variance that is not counting noise.

    It is NaN where noise is half or more, since a heritability divided by a small share would be mostly error.
    """

    def noise_share(block: slice) -> Array:
        variance = np.maximum(residuals(genes[block]).var(axis=1), 1e-30)
        return np.asarray(counting_variance(study.expression, genes[block]) / variance)

    noise = np.concatenate(study.workers.map(noise_share, row_blocks(len(genes), study.n_cells, fewest=16)))
    return np.where(noise < _MOST_COUNTING_NOISE, 1 - noise, np.nan)


def _tests(study: Study, residuals: Residuals, tested: Array, dosage: Dosage | None) -> tuple[pd.DataFrame, Array]:
    """Return a table that tests each gene's autocorrelation among neighbours and, given positions, in the tissue.

    The p-values from several numbers of neighbours are combined, except under Hotspot's published test, which has one.
    The columns that end in `_spatial` are NaN without positions.

    Also return each gene's p-value once changes of copy number are taken out of it, which is NaN if none moves it.
    Those genes are tested a second time in the same pass, since a pass must first sum over all the graphs' triangles.
    """
    test, tissue = study.settings.gene_test, study.tissue
    scales = [study.graph] if test == "hotspot" else study.scales
    in_space = [] if tissue is None else [tissue.graph(study.k, hash_ranks(study.dataset.cells), study.workers)]
    moved = tested[:0] if dosage is None else np.flatnonzero(dosage.leading_change(tested) >= 0)
    genes = np.append(tested, tested[moved])

    def rows(places: Array) -> Array:
        values, is_second = residuals(genes[places]), places >= len(tested)
        if dosage is not None and is_second.any():
            values[is_second] = dosage.out_of_genes(values[is_second], genes[places[is_second]])
        return values

    both = on_each_graph(rows, np.arange(len(genes)), scales + in_space, study.labels.within, test, study.workers)
    tests = [one[: len(tested)].assign(fdr=lambda rows: false_discovery_rate(rows["p_value"])) for one in both]
    p_corrected = np.full(len(tested), np.nan)
    p_corrected[moved] = combined_p(np.array([one["p_value"][len(tested) :] for one in both[: len(scales)]]))
    spatial = {f"{name}_spatial": tests[-1][name] if in_space else np.nan for name in ("c", "z", "fdr")}
    return across_scales(tests[: len(scales)]).assign(**spatial), p_corrected


def _genes_of_interest(results: Results) -> Iterator[tuple[Interest, pd.Series]]:
    genes = results.findings[GENES]
    yield Interest.NAMED, genes["gene"][genes["fdr"] <= results.record.options["gene_fdr"]]
    yield Interest.RANKED, genes["gene"]


ANALYSIS = Analysis(
    "genes",
    find_heritable_genes,
    needs=(EXPRESSION, NEIGHBOURS),
    makes=(MODEL, GENES),
    fills=((COPY_NUMBER, "n_genes_explained"),),
    claims=gene_claims,
    comparison=COMPARISON,
    genes_of_interest=_genes_of_interest,
)
