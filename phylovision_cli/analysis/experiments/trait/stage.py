"""Runs the test of each `--trait` on the genes, modules and signatures."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from phylovision_cli.analysis.experiments.trait.card import trait_card
from phylovision_cli.analysis.experiments.trait.claims import trait_claims, with_grades
from phylovision_cli.analysis.experiments.trait.effects import TraitTest, effects_table
from phylovision_cli.analysis.experiments.trait.outputs import TRAIT_EFFECTS, leading_rows
from phylovision_cli.analysis.inheritance.association import cells_in_place, gene_sets_by_kind, testable_genes
from phylovision_cli.analysis.study import Study
from phylovision_cli.analysis.trait_check import why_unusable
from phylovision_cli.model.analysis import EXPRESSION, Analysis, Interest
from phylovision_cli.model.results import Results
from phylovision_cli.stats.gene_sets import summed_sets
from phylovision_cli.stats.residuals import linear_values

_NAMED_GENES = 10


def rank_by_traits(study: Study) -> None:
    """Add the table of each module's, signature's and gene's association with each trait that can be tested."""
    tests, genes = dict(_tests(study)), study.once(testable_genes)
    if not tests or not len(genes):
        study.add(TRAIT_EFFECTS, TRAIT_EFFECTS.empty())
        return
    values = linear_values(study.expression)
    variables = {"gene": (study.expression.genes[genes], lambda block: values(genes[block]))}
    for kind, sets in gene_sets_by_kind(study).items():
        sums = summed_sets(sets.weights, genes, values, study.workers)
        variables[kind] = (sets.names, sums.__getitem__)
    study.add(TRAIT_EFFECTS, with_grades(effects_table(tests, variables, study.workers, study.n_cells)))


def _tests(study: Study) -> Iterator[tuple[str, TraitTest]]:
    """Yield each trait's name and test. One that proves unusable in this clone gets a note instead."""
    columns = {one.name: one for one in study.findings.variables}
    for name in dict.fromkeys(study.settings.trait):
        variable = columns.get(name)
        if variable is None or not (variable.is_users or variable.circular):
            study.notes.add(f"The trait {name!r} was not tested: these cells have no such column.", column=name)
        elif why := why_unusable(variable, study.labels, study.settings):
            study.notes.add(f"The trait {name!r} was not tested: {why}", column=name)
        else:
            kinship = replace(study.kinship.without_depth, within=study.labels.within_for(variable))
            yield name, TraitTest(variable.values, kinship, study.once(cells_in_place))


def _genes_of_interest(results: Results) -> Iterator[tuple[Interest, pd.Series]]:
    rows = leading_rows(results.findings[TRAIT_EFFECTS]).query("kind == 'gene'")
    for _, genes in rows.groupby("trait", observed=True, sort=False):
        for ranked in (genes.sort_values("p_value", kind="stable"), genes.sort_values("r", key=abs, ascending=False)):
            yield Interest.NAMED, ranked["name"][:_NAMED_GENES]
            yield Interest.INFORMATIVE, ranked["name"]


ANALYSIS = Analysis(
    "trait",
    rank_by_traits,
    needs=(EXPRESSION,),
    asked_by="trait",
    makes=(TRAIT_EFFECTS,),
    claims=trait_claims,
    genes_of_interest=_genes_of_interest,
    card=trait_card,
)
