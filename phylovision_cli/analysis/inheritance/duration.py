"""Measures how long inherited traits last down the tree."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from phylovision_cli.analysis.columns import TEST
from phylovision_cli.analysis.evidence import NamedRival, clearly_significant
from phylovision_cli.analysis.inheritance.genes.claims import heritable_genes
from phylovision_cli.analysis.inheritance.genes.outputs import GENES, MODEL
from phylovision_cli.analysis.inheritance.metadata import METADATA, shared_columns
from phylovision_cli.analysis.inheritance.modules.claims import HeritableModule, programs
from phylovision_cli.analysis.inheritance.modules.outputs import MODULE_SCORE
from phylovision_cli.analysis.inheritance.signatures.claims import named_signatures
from phylovision_cli.analysis.inheritance.signatures.outputs import SIGNATURE_SCORES, SIGNATURES
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import NEIGHBOURS, ONE_TREE, TREE, Analysis
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.claim import About, Claim
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.declarations import COUNT, NUMBER, TEXT, VARIABLE, Table
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import CLEAR_FDR, SIGNIFICANT_FDR
from phylovision_cli.stats.correlogram import SHORT_LIVED, Correlogram, duration_calls, duration_p
from phylovision_cli.stats.residuals import residuals_within
from phylovision_cli.stats.workers import row_blocks

_CURVES_SHOWN = 1000

_MOST_NAMED = 2
_LEAST_GENES = 3


def _leading_curves(table: pd.DataFrame) -> pd.DataFrame:
    is_first = ~table.duplicated(["kind", "name"])
    return table[is_first.groupby(table["kind"], observed=True).cumsum() <= _CURVES_SHOWN]


LIKENESS = Table(
    "likeness",
    {"kind": TEXT, "name": VARIABLE, "clade_size": COUNT, "n_pairs": COUNT, "likeness": NUMBER},
    in_report=_leading_curves,
)
"""This table gives the likeness of two cells in each trait, by the size of the clade in which they part.

The kinds of trait are gene, signature, module and column. A row pools the clades from just over a quarter of its
`clade_size` up to that size.
"""
DURATIONS = Table("durations", {"kind": TEXT, "name": VARIABLE, "duration": TEXT, **TEST})


class _Traits(NamedTuple):
    kind: str
    names: list[str]
    values: Callable[[list[str]], Array]


def measure_duration(study: Study) -> None:
    """Add tables of the heritable traits' likeness by clade size, and their calls as short-lived, lasting or neither.

    The traits are the heritable genes, signatures and numeric columns, and all modules.
    """
    correlogram = Correlogram(study.tree)
    measured = [_measure(study, correlogram, traits) for traits in _heritable(study) if traits.names]
    study.add(LIKENESS, LIKENESS.joined(curves for curves, _ in measured))
    study.add(DURATIONS, DURATIONS.joined(calls for _, calls in measured))


def _inherited_columns(study: Study) -> list[Variable]:
    table = study.findings[METADATA]
    return [study.findings.variable(name) for name in table["variable"][table["fdr"] < SIGNIFICANT_FDR]]


def _heritable(study: Study) -> Iterator[_Traits]:
    """Yield one group of traits for each kind: heritable genes, heritable signatures, all modules, heritable numbers.

    A group has its kind, its names, and a function from names to values, which are adjusted as in their own test.
    """
    findings = study.findings

    def columns(names: list[str]) -> Array:
        return np.array([findings.variable(name).values for name in names])

    if findings.ran_for(GENES):
        genes, residuals = (
            findings[GENES],
            residuals_within(study.labels.within, str(findings[MODEL]), study.expression),
        )
        heritable = list(genes["gene"][genes["fdr"] <= study.settings.gene_fdr])
        yield _Traits("gene", heritable, lambda names: residuals(study.expression.genes.get_indexer(names)))
    if findings.ran_for(SIGNATURES):
        sets, scores = findings[SIGNATURES], findings[SIGNATURE_SCORES]
        heritable = list(sets["signature"][sets["fdr"] < SIGNIFICANT_FDR])
        yield _Traits("signature", heritable, lambda names: study.adjustment(scores[names].to_numpy().T))
    modules = [one.name for one in findings.of_family(MODULE_SCORE)]
    yield _Traits("module", modules, lambda names: study.adjustment(columns(names)))
    yield _Traits("column", [one.name for one in _inherited_columns(study) if one.kind == "numeric"], columns)


def _measure(study: Study, correlogram: Correlogram, traits: _Traits) -> tuple[pd.DataFrame, pd.DataFrame]:
    kind, names, values = traits

    def of_block(block: slice) -> tuple[Array, Array, Array]:
        curves = correlogram.curves(values(names[block]))
        return curves.likeness, curves.pairs.sum(axis=1) / 2, duration_p(curves)

    parts = study.workers.map(of_block, row_blocks(len(names), study.n_cells, fewest=8))
    likeness, n_pairs, p_values = (np.hstack(part) for part in zip(*parts, strict=True))
    curves = pd.DataFrame(
        {
            "kind": kind,
            "name": np.repeat(np.array(names, dtype=object), len(likeness)),
            "clade_size": np.tile(4 ** np.arange(1, len(likeness) + 1), len(names)),
            "n_pairs": n_pairs.T.ravel().astype(np.int64),
            "likeness": likeness.T.ravel(),
        }
    )
    return curves[curves["n_pairs"] > 0], duration_calls(p_values).assign(kind=kind, name=names)


@dataclass(frozen=True)
class ShortLived(Claim):
    """Names heritable traits in which close relatives are alike but distant ones hardly are."""

    kind = "short_lived"
    programs: list[HeritableModule]
    signatures: list[str]
    columns: list[str]
    genes: list[str]
    """These are the first few of the `n_genes` short-lived genes."""
    n_genes: int

    def about(self) -> Iterator[About]:
        names = [*(one.column for one in self.programs), *self.signatures, *self.columns, *self.genes]
        return (About(self.kind, name) for name in names)


def _short_lived(results: Results) -> Iterator[Claim]:
    """Yield one claim that names traits which the report calls heritable, with no rival, and whose likeness fades.

    It names up to two each of programs, signatures, columns and genes, and genes only if three or more qualify. If no
    trait qualifies there is no claim. Nothing is said of what is lasting, since whatever only drifts is that.
    """
    table = results.findings[DURATIONS]
    calls = table[table["duration"] == SHORT_LIVED]

    def called(kind: str, names: list[str]) -> list[str]:
        found = set(clearly_significant(calls[calls["kind"] == kind])["name"])
        return [name for name in names if name in found]

    heritable = heritable_genes(results)
    genes = [] if heritable is None else called("gene", list(_without_rivals(clearly_significant(heritable))["gene"]))
    genes = genes if len(genes) >= _LEAST_GENES else []
    named = (
        [
            one
            for one in programs(results)
            if called("module", [one.column]) and not NamedRival.of_row(one.row, results)
        ][:_MOST_NAMED],
        called("signature", list(_without_rivals(named_signatures(results))["signature"]))[:_MOST_NAMED],
        called("column", shared_columns(results))[:_MOST_NAMED],
        genes[:_MOST_NAMED],
    )
    if any(named):
        yield ShortLived(*named, len(genes))


def _without_rivals(table: pd.DataFrame) -> pd.DataFrame:
    return table[~(table["rival_fdr"] < CLEAR_FDR)]


ANALYSIS = Analysis(
    "duration",
    measure_duration,
    needs=(TREE, NEIGHBOURS, ONE_TREE),
    makes=(LIKENESS, DURATIONS),
    claims=_short_lived,
)
