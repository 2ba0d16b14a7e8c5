"""Tests each gene for inheritance, and finds the genes that are heritable in many clones of a batch."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phylovision_cli.analysis.columns import HERITABILITY, RIVALS, TEST
from phylovision_cli.analysis.evidence import (
    LedByFamily,
    NamedRival,
    about_rival,
    about_share,
    doubt_of,
    doubt_of_samples,
    stated_share,
)
from phylovision_cli.analysis.inheritance.copy_number.outputs import CARRIERS, CHANGE_IF_ANY, COPY_NUMBER
from phylovision_cli.analysis.inheritance.copy_number.rival import Dosage
from phylovision_cli.analysis.inheritance.modules.outputs import MODULE_IF_ANY
from phylovision_cli.analysis.recurrence import (
    Recurrence,
    Recurs,
    count_rivals,
    recurrence,
    recurrence_columns,
    recurring,
    rivals_of,
    with_rivals,
)
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import (
    EXPRESSION,
    NEIGHBOURS,
    Analysis,
    Cohort,
    Comparison,
    Interest,
    Options,
    Tables,
)
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.card import Bar
from phylovision_cli.model.claim import About, Claim, Doubt, NoSign, Place
from phylovision_cli.model.declarations import (
    COUNT,
    GENE,
    NUMBER,
    TEXT,
    Column,
    Fact,
    Table,
)
from phylovision_cli.model.names import hash_ranks
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import CLEAR_FDR
from phylovision_cli.stats.gene_test import across_scales, on_each_graph
from phylovision_cli.stats.kinship import heritability_table
from phylovision_cli.stats.residuals import (
    Residuals,
    counting_variance,
    default_model,
    residuals_within,
    tested_genes,
)
from phylovision_cli.stats.rivals import rival_table
from phylovision_cli.stats.significance import combined_p, false_discovery_rate
from phylovision_cli.stats.workers import row_blocks

_MOST_COUNTING_NOISE = 0.5
_LEAST_RIVALLED_GENES = 5
_VISIBLY_MORE = 0.05
_MOST_ROWS_BY_CLONE = 300_000
_GENES_NAMED = 5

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
RECURRING_GENES = Table(
    "genes",
    {"gene": GENE, **recurrence_columns("z")},
    in_report=lambda rows: rows[rows["n_heritable"].cumsum() <= _MOST_ROWS_BY_CLONE],
)
GENES_BY_CLONE = Table(
    "genes_by_clone",
    {
        "sample": TEXT,
        "gene": Column(str, refers_to=(RECURRING_GENES, "gene")),
        "z": NUMBER,
        "fdr": NUMBER,
        **HERITABILITY,
        "module": TEXT,
    },
    in_report=lambda rows: rows[["sample", "gene", "z"]].round(1),
)
"""This table of a batch has a row for each gene in each clone where it is heritable, with its module there."""
GENE_RIVALS = rivals_of(RECURRING_GENES, "gene")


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


@dataclass(frozen=True)
class HeritableGenes(Claim):
    """Says how many of the tested genes are heritable, and names the strongest."""

    kind = "genes"
    count: int
    tested: int
    leaders: dict[str, float | None]
    """This maps each of the strongest genes to its heritability, or to None if that is too uncertain."""
    biological: tuple[str, float] | None
    """This is the first leader that is visibly more heritable without counting noise, with that value, or None."""

    def about(self) -> Iterator[About]:
        yield About(self.kind)
        for gene, share in self.leaders.items():
            yield from about_share(gene, share)
        if self.biological is not None:
            yield About("biological_heritability", self.biological[0], f"{self.biological[1]:.2f}")


@dataclass(frozen=True)
class NoHeritableGene(NoSign):
    """Says that none of the tested genes shows inheritance."""

    kind = "genes"
    tested: int


@dataclass(frozen=True)
class NothingToShuffle(Claim):
    """Warns that genes could not be tested, since each group that cells are shuffled within holds one clone."""

    place = Place.CAUTION


@dataclass(frozen=True)
class UntrustedGeneTest(Claim):
    """Warns that genes got Hotspot's own p-values, which are too small on a tree."""

    place = Place.CAUTION


@dataclass(frozen=True)
class RivalledGenes(Claim):
    """Says how many of the heritable genes each confounder accounts for."""

    kind = "rival"
    counts: dict[NamedRival, int]

    def about(self) -> Iterator[About]:
        for rival in self.counts:
            yield from about_rival("genes", rival)

    def advice(self) -> Iterator[str]:
        for rival in self.counts:
            if rival.nature in ("cell type", "label", "position"):
                parts = "small regions" if rival.nature == "position" else "each of its levels"
                yield f"Some genes are alike in relatives through {rival.column!r}. --within tests inside {parts}."


def heritable_genes(results: Results) -> pd.DataFrame | None:
    """Return the rows of the genes that pass the test of inheritance, or None if no trustworthy test was made.

    It is None if genes were not tested, if there is no tree, which makes the test circular, or under Hotspot's own
    test, whose p-values are too small.
    """
    findings, options = results.findings, results.record.options
    if not findings.ran_for(GENES) or results.tree is None or options["gene_test"] == "hotspot":
        return None
    return findings[GENES][findings[GENES]["fdr"] <= options["gene_fdr"]]


def count_rivalled(genes: pd.DataFrame, results: Results) -> pd.Series:
    """Count the genes that each confounder accounts for, the most first. Copy number has a card of its own."""
    is_other = ~genes["rival"].isin([one.name for one in results.findings.of_family(CARRIERS)])
    return genes["rival"][is_other & (genes["rival_fdr"] < CLEAR_FDR)].astype(object).value_counts()


def _gene_claims(results: Results) -> Iterator[Claim]:
    if results.record.options["gene_test"] == "hotspot":
        yield UntrustedGeneTest()
    genes, every_gene = heritable_genes(results), results.findings[GENES]
    if genes is None or every_gene.empty:
        return
    n_tested = int(every_gene["p_value"].count())
    if genes.empty:
        yield NoHeritableGene(n_tested) if n_tested else NothingToShuffle()
        return
    counts = count_rivalled(genes, results)
    counts = counts[counts >= min(_LEAST_RIVALLED_GENES, len(genes) / 2)]
    doubt = doubt_of(genes) or (None if _stand_without_rivals(genes, n_tested) else Doubt.RIVAL)
    doubt = doubt or doubt_of_samples(results)
    leaders = {row.gene: stated_share(row) for row in genes[:3].itertuples()}
    biological = next(_without_counting_noise(genes[:3]), None)
    yield (claim := HeritableGenes(len(genes), n_tested, leaders, biological, doubt=doubt))
    yield from LedByFamily.among(list(genes["gene"]), claim, "genes", "those")
    if len(counts):
        yield RivalledGenes({NamedRival.named(name, results): n for name, n in counts.items()}, doubt=doubt)


def _without_counting_noise(genes: pd.DataFrame) -> Iterator[tuple[str, float]]:
    """Yield each gene that is visibly more heritable without the noise of counting, with that heritability.

    Dividing by the biological share magnifies the error too, so it is the low end of the range that is scaled.
    """
    for row in genes.itertuples():
        if (share := stated_share(row)) and (least := row.h_biological * row.h_low / share) >= share + _VISIBLY_MORE:
            yield row.gene, least


def _stand_without_rivals(genes: pd.DataFrame, n_tested: int) -> bool:
    """Return whether any gene would still pass the stricter FDR if every gene that a column accounts for had failed.

    Here a column counts even if drift could have made it coincide with the gene: it still cannot be ruled out.
    """
    free = genes["p_value"][~genes["confounded"].fillna(False).astype(bool)]
    return bool((false_discovery_rate(free, n_failed=n_tested - len(free)) < CLEAR_FDR).any())


def _genes_of_interest(results: Results) -> Iterator[tuple[Interest, pd.Series]]:
    genes = results.findings[GENES]
    yield Interest.NAMED, genes["gene"][genes["fdr"] <= results.record.options["gene_fdr"]]
    yield Interest.RANKED, genes["gene"]


def _compare(cohort: Cohort) -> Tables:
    genes = with_rivals(cohort, GENES, ["gene", "z", "fdr", *HERITABILITY, "module", "confounded", "rival"])
    return {
        RECURRING_GENES: recurrence(genes, "gene", cohort.options["gene_fdr"], "z").query("n_heritable > 0"),
        GENES_BY_CLONE: genes[genes["fdr"] <= cohort.options["gene_fdr"]][list(GENES_BY_CLONE.columns)],
        GENE_RIVALS: count_rivals(genes, "gene"),
    }


def _overview(tables: Tables, options: Options) -> tuple[int]:
    return ((tables[GENES]["fdr"] <= options["gene_fdr"]).sum(),)


@dataclass(frozen=True)
class RecurringGenes(Recurs):
    """Names the genes that are heritable in the most clones of a batch."""

    kind = "genes"
    genes: list[Recurrence]

    def about(self) -> Iterator[About]:
        return (About(self.kind, gene.name) for gene in self.genes)

    def bars(self) -> list[Bar]:
        return [
            Bar(about, self.grade, gene.n_heritable, variable=f"gene:{gene.name}", detail=gene)
            for about, gene in zip(self.about(), self.genes, strict=True)
        ]


def _cohort_claims(tables: Tables, options: Options) -> Iterator[Claim]:
    if options["gene_test"] == "hotspot":  # its p-values are too small, and the same genes pass them in every clone
        return
    genes = recurring(tables[RECURRING_GENES], tables[GENE_RIVALS], tables[GENES_BY_CLONE], "gene", _GENES_NAMED)
    for doubt in dict.fromkeys(gene.doubt for gene in genes):
        yield RecurringGenes([gene for gene in genes if gene.doubt is doubt], doubt=doubt)


ANALYSIS = Analysis(
    "genes",
    find_heritable_genes,
    needs=(EXPRESSION, NEIGHBOURS),
    makes=(MODEL, GENES),
    fills=((COPY_NUMBER, "n_genes_explained"),),
    claims=_gene_claims,
    comparison=Comparison(
        reads=(GENES,),
        makes=(RECURRING_GENES, GENES_BY_CLONE, GENE_RIVALS),
        run=_compare,
        claims=_cohort_claims,
        overview_columns={"n_heritable_genes": COUNT},
        overview=_overview,
    ),
    genes_of_interest=_genes_of_interest,
)
