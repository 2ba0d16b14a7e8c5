"""Finds the principal components of the variable genes, unless the user gave a latent space."""

from collections.abc import Iterator

import pandas as pd

from phylovision_cli.analysis.prepare.latent_space.components import principal_components, variable_genes
from phylovision_cli.analysis.prepare.latent_space.outputs import (
    DEPTH,
    GIVEN_LATENT,
    PRINCIPAL_COMPONENTS,
    QUALITY,
    VARIABLE_GENES,
)
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import LATENT, Analysis, Interest
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.results import Results


def find_latent_space(study: Study) -> None:
    if (expression := study.dataset.expression) is not None and not expression.centred:
        _measure_quality(study, expression)
    if study.dataset.latent is not None:
        study.add(GIVEN_LATENT, study.dataset.latent)
        return
    genes = variable_genes(study.expression)
    study.add(PRINCIPAL_COMPONENTS, principal_components(study.expression, genes, study.settings.seed, study.workers))
    study.add(VARIABLE_GENES, genes)


def _measure_quality(study: Study, expression: Expression) -> None:
    study.add_variable(DEPTH, "total_expression", expression.depth)
    if len(expression.mitochondrial):
        share = expression.stored(expression.mitochondrial).sum(axis=1) / expression.depth
        study.add_variable(QUALITY, "mitochondrial_share", share)


def _genes_of_interest(results: Results) -> Iterator[tuple[Interest, pd.Index]]:
    if results.expression is not None and VARIABLE_GENES in results.findings.values:
        yield Interest.INFORMATIVE, results.expression.genes[results.findings[VARIABLE_GENES]]


ANALYSIS = Analysis(
    "latent space",
    find_latent_space,
    needs=(LATENT,),
    makes=(DEPTH, QUALITY, PRINCIPAL_COMPONENTS, GIVEN_LATENT, VARIABLE_GENES),
    genes_of_interest=_genes_of_interest,
)
