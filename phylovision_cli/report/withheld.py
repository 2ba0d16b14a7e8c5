"""Chooses the scores that a report without expression must leave out, so that the rest cannot be solved for genes.

A score is a weighted sum of its set's genes, and the report lists the weights. So enough scores are a system of
equations for expression, and so are two sets that differ by one gene.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.declarations import Scores
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.results import Results
from phylovision_cli.report.packs import Name

MOST_SCORES = 500
MOST_EXPLAINED = 0.5
"""The kept scores may explain at most this share of any gene's variance, if genes were independent."""
_GENES_FOR_A_SCORE = 10
_SEEN_GENES_FOR_A_SCORE = 3
"""Each kept score needs this many genes detected in a cell.

Zeros are easy to guess, so a sparse solver needs only about twice as many scores as a cell has detected genes.
"""
_MOST_TRIED = 4 * MOST_SCORES


def withheld_scores(results: Results) -> set[Name]:
    """Return the (family, name) of each score that a report without expression must leave out.

    The scores that remain cannot be solved for any gene.

    The most useful are admitted first: the variables in their order, and then each family of scores by rank.
    """
    if results.expression is None:
        return set()
    equations = _Equations(results.expression)
    sums = list(_sums_of_genes(results, results.expression))
    kept = {name for name, genes, weights in islice(sums, _MOST_TRIED) if equations.admit(genes, weights)}
    return {name for name, _, _ in sums} - kept


class _Equations:
    """_Equations tracks the scores kept so far, as an orthonormal basis of their weights on the standardised genes."""

    def __init__(self, expression: Expression) -> None:
        self._sd, n_cells = np.sqrt(np.maximum(expression.gene_variance, 1e-12)), expression.n_cells
        self._allowance = np.minimum(expression.detected / n_cells / _SEEN_GENES_FOR_A_SCORE, 1 / _GENES_FOR_A_SCORE)
        self._basis = np.zeros((MOST_SCORES, len(expression.genes)))
        self._explained = np.zeros(len(expression.genes))
        self._covered = np.zeros(len(expression.genes), dtype=bool)
        self._count = 0

    def admit(self, genes: Array, weights: Array) -> bool:
        """Keep the score with these genes and weights if that is safe, and return whether it was kept.

        It is refused if there would be too many scores for their genes, or some gene would be too well explained.
        """
        covered = self._covered.copy()
        covered[genes] = True
        if self._count >= MOST_SCORES or self._count > self._allowance[covered].sum():
            return False
        basis, row = self._basis[: self._count], np.zeros(len(covered))
        row[genes] = weights * self._sd[genes]
        row /= np.linalg.norm(row)
        new = row - (basis[:, genes] @ row[genes]) @ basis
        # A sum of kept scores adds nothing. Anything more counts in full, since scores are exact to seven digits.
        length = np.linalg.norm(new)
        new = new / length if length > 1e-10 else np.zeros_like(new)
        if (self._explained + new**2).max() > MOST_EXPLAINED:
            return False
        self._basis[self._count], self._covered = new, covered
        self._explained += new**2
        self._count += 1
        return True


def _sums_of_genes(results: Results, expression: Expression) -> Iterator[tuple[Name, Array, Array]]:
    """Yield the name, the gene indices and the weights of every score that is a weighted sum of genes, best first."""
    findings, places = results.findings, expression.genes.get_indexer
    for variable in findings.variables:
        if members_of := findings.family_of(variable).members:
            members = members_of(results, variable)
            yield ("column", variable.name), places(members["gene"]), members["weight"].to_numpy()
    for family in findings.every(Scores):
        if family.members:
            members = findings[family.members]
            genes, weights = places(members["gene"]), members["weight"].to_numpy()
            rows = members.groupby(family.name, observed=True).indices
            for name in family.ranking(findings)[0]:
                yield (family.name, name), genes[rows[name]], weights[rows[name]]
