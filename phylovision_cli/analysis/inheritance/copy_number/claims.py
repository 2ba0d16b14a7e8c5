"""Makes the claims on changes of copy number, and the card that answers "Is it genetic?"."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from phylovision_cli.analysis.inheritance.copy_number.outputs import (
    BOXES,
    CARRIERS,
    CHROMOSOMES,
    COPY_NUMBER,
    SMALLEST_SEARCHED,
    TILES,
)
from phylovision_cli.analysis.inheritance.copy_number.picture import GenomePicture, genome_picture
from phylovision_cli.analysis.inheritance.genes.claims import heritable_genes
from phylovision_cli.analysis.inheritance.modules.claims import InheritedModule
from phylovision_cli.model.card import MOST_BARS, Bar, Card
from phylovision_cli.model.claim import About, Claim, Grade, NoSign, Question
from phylovision_cli.model.results import Results
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.top_clade import top_clade

_MOST_TOLD = 10
_SAME_CLADE = 0.8
"""Two clades are spoken of as one if the smaller lies in the larger, and has this share of its cells."""


@dataclass(frozen=True)
class CopyNumberChange(Claim):
    """Says that a part of a chromosome is higher or lower in one clade."""

    kind = "copy_number"
    row: Any
    """This is the change's row in the table of changes."""
    is_clone: bool
    """If true, the clade is a whole clone of a forest."""

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.row.name, str(self.row.node))


@dataclass(frozen=True)
class ExplainedGenes(Claim):
    """Says how many of the heritable genes the changes explain."""

    kind = "copy_number"
    count: int
    n_heritable: int

    def about(self) -> Iterator[About]:
        yield About("copy_number_genes")


@dataclass(frozen=True)
class NoCopyNumberChange(NoSign):
    """Says that no searched clade has a change."""

    kind = "copy_number"
    n_genes: int
    smallest_clade: int | None


def _changes(results: Results) -> pd.DataFrame | None:
    """Return the changes with their boxes, the largest in cells × genes first, or None if the report hides them."""
    findings = results.findings
    if findings[BOXES].empty:
        return COPY_NUMBER.empty().join(BOXES.empty())
    if COPY_NUMBER not in findings.values:
        return None
    changes = findings[COPY_NUMBER].join(findings[BOXES])
    return changes.loc[(-changes["n_cells"] * changes["n_genes"]).sort_values(kind="stable").index]


def copy_number_claims(results: Results) -> Iterator[Claim]:
    """Yield a claim on each of the first ten changes and one on the genes explained, or one that there is none."""
    changes, tree = _changes(results), results.tree
    if changes is None or tree is None:
        return
    if changes.empty:
        yield NoCopyNumberChange(
            int(results.findings[CHROMOSOMES]["n_genes"].sum()), results.findings[SMALLEST_SEARCHED]
        )
        return
    for row in changes[:_MOST_TOLD].itertuples():
        yield CopyNumberChange(row, bool(tree.is_forest and tree.parent[row.node] == 0))
    if (genes := heritable_genes(results)) is not None and len(genes):
        yield ExplainedGenes(int(genes["copy_number"].count()), len(genes))


class MarkedClade(NamedTuple):
    """Describes a program's top-scoring clade, whose cells are nearly the same as those that carry a change."""

    column: str
    n_cells: int


@dataclass(frozen=True)
class GeneticCard(Card):
    """Holds the picture of the genome beside the tree, its leading changes, and the share of genes explained."""

    question = Question.GENETIC
    picture: GenomePicture
    n_changes: int
    named: list[CopyNumberChange]
    """These are the changes of the picture's first boxes."""
    explained: Bar | None
    """This bar is the share of heritable genes that the changes explain, with the `ExplainedGenes` claim as detail."""
    carriers: str | None
    """This is the id of the label that says which changes each cell carries."""
    marked: MarkedClade | None
    """This is the top-scoring clade of a program that the first named change marks, if it marks one."""

    def bars(self) -> list[Bar]:
        return [self.explained] if self.explained else []

    def colourings(self) -> list[str]:
        return [self.carriers] if self.carriers else []


def genetic_card(results: Results, claims: Sequence[Claim]) -> Card | None:
    """Return the card, or None if copy number was not searched for, or if the report hides what was found."""
    findings = results.findings
    if results.tree is None or not findings.ran_for(BOXES) or (changes := _changes(results)) is None:
        return None
    counts = (one for one in claims if isinstance(one, ExplainedGenes))
    bars = (Bar(next(one.about()), one.grade, one.count / one.n_heritable, detail=one) for one in counts)
    named = [one for one in claims if isinstance(one, CopyNumberChange)][: MOST_BARS - 1]
    return GeneticCard(
        Grade.SUPPORTED if len(changes) else Grade.NO_SIGN,
        genome_picture(results.tree, findings[CHROMOSOMES], findings[TILES], changes),
        len(changes),
        named,
        next(bars, None),
        next((f"column:{one.name}" for one in findings.of_family(CARRIERS)), None),
        _marked_clade(results, results.tree, named[0].row, claims) if named else None,
    )


def _marked_clade(results: Results, tree: Tree, change: Any, claims: Sequence[Claim]) -> MarkedClade | None:
    """Return the top-scoring clade of the first program in which that is the clade of a gain or loss, or else None."""
    if change.kind not in ("gain", "loss"):
        return None
    first = tree.first_leaf[change.node]
    for column in (one.module.column for one in claims if isinstance(one, InheritedModule) and one.module.is_coherent):
        if clade := top_clade(tree, results.findings.variable(column).values.to_numpy()):
            n_shared = min(clade.stop, first + change.n_cells) - max(clade.start, first)
            if n_shared >= _SAME_CLADE * max(len(clade), change.n_cells):
                return MarkedClade(column, len(clade))
    return None
