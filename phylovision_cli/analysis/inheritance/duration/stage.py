"""Gives each heritable variable its curve of likeness against clade size, and tests how fast that falls."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from phylovision_cli.analysis.inheritance.duration.calls import duration_calls, duration_p
from phylovision_cli.analysis.inheritance.duration.claims import duration_claims
from phylovision_cli.analysis.inheritance.duration.correlogram import Correlogram
from phylovision_cli.analysis.inheritance.duration.outputs import DURATIONS, LIKENESS, STATES
from phylovision_cli.analysis.inheritance.duration.states import state_table
from phylovision_cli.analysis.inheritance.genes import GENES, MODEL
from phylovision_cli.analysis.inheritance.metadata.outputs import METADATA
from phylovision_cli.analysis.inheritance.modules.outputs import MODULE_SCORE
from phylovision_cli.analysis.inheritance.signatures.outputs import SIGNATURE_SCORES, SIGNATURES
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import NEIGHBOURS, ONE_TREE, TREE, Analysis
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.residuals import residuals_within
from phylovision_cli.stats.workers import row_blocks


class _Traits(NamedTuple):
    kind: str
    names: list[str]
    values: Callable[[list[str]], Array]


def measure_duration(study: Study) -> None:
    correlogram = Correlogram(study.tree)
    measured = [_measure(study, correlogram, traits) for traits in _heritable(study) if traits.names]
    states = [
        state_table(study.tree, Groups.of(column.values), study.plain_kinship).assign(variable=column.name)
        for column in _inherited_columns(study)
        if column.kind == "categorical"
    ]
    study.add(LIKENESS, LIKENESS.joined(curves for curves, _ in measured))
    study.add(DURATIONS, DURATIONS.joined(calls for _, calls in measured))
    study.add(STATES, STATES.joined(states))


def _inherited_columns(study: Study) -> list[Variable]:
    table = study.findings[METADATA]
    return [study.findings.variable(name) for name in table["variable"][table["fdr"] < SIGNIFICANT_FDR]]


def _heritable(study: Study) -> Iterator[_Traits]:
    """Each is taken as its own test took it."""
    findings = study.findings

    def columns(names: list[str]) -> Array:
        return np.array([findings.variable(name).values for name in names])

    if findings.ran_for(GENES):
        genes, residuals = findings[GENES], residuals_within(study.within, str(findings[MODEL]), study.expression)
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


ANALYSIS = Analysis(
    "duration",
    measure_duration,
    needs=(TREE, NEIGHBOURS, ONE_TREE),
    makes=(LIKENESS, DURATIONS, STATES),
    claims=duration_claims,
)
