"""Encodes per-cell values in packs, most useful first, so that a report at its size limit gives up the least."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from phylovision_cli.model.arrays import Array, gene_blocks
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.declarations import Matrix, Scores
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.results import Results
from phylovision_cli.report.encoding import (
    COLOUR_STEPS,
    POSITION_STEPS,
    Blob,
    BlobStore,
    array_blob,
    is_worth_rounding,
    json_blob,
    json_values,
    number_blob,
    rounded_blob,
    whole_blob,
)
from phylovision_cli.report.gene_ranking import first_genes, genes_by_interest
from phylovision_cli.stats.workers import slices

SCALING = "scaling"
"""This family holds what the browser needs to turn stored values into log expression, and to standardise that."""
SCALING_NAMES = ["totals", "means and SDs"]

_PACK_VALUES = 150_000
_PACK_SCORES = 16
MOST_STORED_SETS = 500
"""Only the best sets of a family, this many, have their scores stored. The browser scores others from their genes."""
_PACK_GENE_LISTS = 128
_LEADING_VALUES = 250_000
_GENES_SORTED_TOGETHER = 1500
_VALUES_SORTED_TOGETHER = 6 * _PACK_VALUES

Name = tuple[str, str]
"""A Name identifies one per-cell variable by its family and its name there, such as ("gene", "TFF3")."""


class Use(IntEnum):
    """Use is the priority of some per-cell values for a place in the page. Lower values go in first."""

    REQUIRED = 0
    """The categorical columns and the first embedding are required: no report is written without them."""
    LEADING = 1
    """The first few of every family come next, so that each panel has something to show."""
    COLUMNS = 2
    FIRST_GENES = 3
    SIGNIFICANT = 4
    INFORMATIVE = 5
    REST = 6
    GENE_LISTS = 7
    """Sets without stored scores come after every gene, so a page that has one can score it."""


class Form(Enum):
    """Form says how a pack's values are encoded: exactly, rounded to save room, or exactly but compressed quickly."""

    EXACT = auto()
    ROUNDED = auto()
    """Numeric columns and scores are rounded to what drawing needs. Expression is never rounded."""
    QUICK = auto()
    """Values are exact, and are compressed for speed and not for size. Side files use this form."""


@dataclass(frozen=True)
class Pack:
    """A Pack holds the encoded per-cell values of a few variables of one family, which are loaded together."""

    family: str
    members: list[int]
    """The members are the pack's variables, as indices into the family's list of names."""
    parts: dict[str, Blob]
    is_rounded: bool = False
    """If true, the pack holds rounded values, and the exact ones belong in a side file."""

    def described(self, store: BlobStore) -> dict[str, Any]:
        """Add the pack's blobs to `store`, and return the description by which the browser reads them."""
        parts = {name: store.add(blob) for name, blob in self.parts.items()}
        return {"family": self.family, "size": len(self.members), "parts": parts, "rounded": self.is_rounded}


@dataclass(frozen=True, eq=False)
class Candidate:
    """A Candidate is a group of variables of one family that may go into the page, and is not yet encoded.

    If they do not all fit, any number of the first ones can go in.
    """

    use: Use
    family: str
    members: list[int]
    """The members are indices into the family's list of names, with the most useful first."""
    encode: Callable[[list[int], Form], list[Pack]]
    turn: float = 0.0
    """Candidates of equal `use` are sorted by this, so that families take turns by how many values each has had."""
    can_be_rounded: bool = False


def all_candidates(results: Results, withheld: Container[Name], *, with_expression: bool) -> list[Candidate]:
    """List all per-cell values that the report could hold, except the `withheld`, with the most useful first.

    Within a family of genes or scores, that is the order of their rank.
    """
    candidates = [*_columns(results, withheld), *_embeddings(results), *_matrices(results)]
    for family in results.findings.every(Scores):
        candidates += _scores(results, family, withheld, with_expression=with_expression)
    if with_expression and results.expression is not None:
        candidates += [*_scaling(results.expression), *_genes(results, results.expression)]
    return sorted(candidates, key=lambda candidate: (candidate.use, candidate.turn))


def shown_matrices(results: Results) -> list[Matrix]:
    """Return the declarations of the result matrices that go into the report."""
    return [matrix for matrix in results.findings.every(Matrix) if matrix.in_report]


def gene_pack(expression: Expression, genes: Array, form: Form) -> Pack:
    """Encode some genes' expression as one pack: their non-zero values, and the gaps between the cells that have them.

    Counts are stored as they are and scaled in the browser, since floats would take three times the room.
    """
    block, quick = expression.values[:, genes], form is Form.QUICK
    block.sort_indices()
    cells, starts = block.indices, block.indptr[:-1]
    gaps = np.empty_like(cells)
    np.subtract(cells[1:], cells[:-1], out=gaps[1:])
    gaps -= 1
    gaps[starts] = cells[starts]
    if expression.has_counts and _are_whole(block.data):
        values = whole_blob(block.data, quick=quick)
    else:
        values = array_blob(block.data, "float32", quick=quick)
    parts = {"detected": whole_blob(np.diff(block.indptr)), "gaps": whole_blob(gaps, quick=quick), "values": values}
    return Pack("gene", genes.tolist(), parts)


def in_runs(expression: Expression, genes: Array, n_values: int) -> list[Array]:
    """Cut `genes`, in their order, into runs of about `n_values` non-zero values each."""
    return [genes[run] for run in gene_blocks(expression.detected[genes], n_values)]


def _alone(use: Use, family: str, place: int, encode: Callable[[], Blob], turn: float) -> Candidate:
    """Return a candidate for a single array, which is encoded the same way in every form."""
    return Candidate(use, family, [place], lambda members, _: [Pack(family, members, {"values": encode()})], turn)


def _colour_blob(rows: Array, dtype: str, form: Form) -> Blob:
    """Encode numeric values that colour cells, rounding them if the form asks for that."""
    if form is Form.ROUNDED:
        return rounded_blob(rows, dtype, COLOUR_STEPS)
    return array_blob(rows, dtype, quick=form is Form.QUICK)


def _columns(results: Results, withheld: Container[Name]) -> Iterator[Candidate]:
    """Yield a candidate for each per-cell column that is not withheld."""
    variables, at_nodes = results.findings.variables, results.findings.at_nodes
    for place, variable in enumerate(variables):
        if ("column", variable.name) in withheld:
            continue
        rank = sum(other.family == variable.family and other.kind == variable.kind for other in variables[:place])
        turn = 4 * rank * len(results.cells) / _LEADING_VALUES
        use = Use.REQUIRED if variable.kind == "categorical" else Use.LEADING if rank < 2 or turn < 1 else Use.COLUMNS
        encode = partial(_column_packs, variable, at_nodes.get(variable.name))
        yield Candidate(use, "column", [place], encode, turn, can_be_rounded=variable.kind == "numeric")


def _column_packs(variable: Variable, at_nodes: Array | None, members: list[int], form: Form) -> list[Pack]:
    """Return a list of one pack, which encodes a column and its values at the tree's nodes if it has any."""
    if variable.kind == "categorical":
        values = number_blob(variable.values.cat.codes.to_numpy())
    elif variable.kind == "text":
        values = json_blob(variable.values.fillna("").tolist())
    else:
        values = _colour_blob(variable.values.to_numpy(), "float64" if variable.is_users else "float32", form)
    parts = {"values": values}
    if at_nodes is not None:
        parts["atNodes"] = _colour_blob(at_nodes, "float32", form) if values.grids else number_blob(at_nodes)
    return [Pack("column", members, parts, is_rounded=bool(values.grids))]


def _embeddings(results: Results) -> Iterator[Candidate]:
    """Yield a candidate for each embedding. The first is required."""
    for place, points in enumerate(results.findings.embeddings.values()):
        use = Use.COLUMNS if place else Use.REQUIRED
        yield _alone(use, "embedding", place, partial(_position_blob, points), place - 1)


def _position_blob(points: Array) -> Blob:
    """Encode an embedding's coordinates, rounded if there are many cells.

    They are only drawn, so need no exact copy.
    """
    return (
        rounded_blob(points.T, "float32", POSITION_STEPS) if is_worth_rounding(len(points)) else number_blob(points.T)
    )


def _matrices(results: Results) -> Iterator[Candidate]:
    for place, matrix in enumerate(shown_matrices(results)):
        assert matrix.in_report
        values = matrix.in_report(results.findings[matrix])
        yield _alone(Use.LEADING, "matrix", place, partial(number_blob, values), values.size / _LEADING_VALUES)


def _scores(
    results: Results, family: Scores, withheld: Container[Name], *, with_expression: bool
) -> Iterator[Candidate]:
    """Yield candidates for one family of scores, a few at a time in order of rank, each with its member genes."""
    scores = results.findings[family]
    ranked, n_significant = family.ranking(results.findings)
    order = scores.columns.get_indexer([name for name in ranked if (family.name, name) not in withheld]).tolist()
    by_name, names = scores.to_numpy().T, list(scores.columns)
    genes = results.findings[family.members] if family.members else None
    rows = {} if genes is None else genes.groupby(family.name, observed=True).indices
    fields = {} if genes is None else {str(name): column.to_numpy() for name, column in genes.iloc[:, 1:].items()}

    def gene_lists(members: list[int], form: Form) -> dict[str, Blob]:
        if not fields:
            return {}
        own = [rows[names[place]] for place in members]
        ends = list(pairwise(np.cumsum([0, *map(len, own)]).tolist()))
        columns = {field: json_values(values[np.concatenate(own)]) for field, values in fields.items()}
        lists = [[(field, values[start:stop]) for field, values in columns.items()] for start, stop in ends]
        return {"members": json_blob(lists, quick=form is Form.QUICK)}

    def encode(members: list[int], form: Form) -> list[Pack]:
        values = _colour_blob(by_name[members], "float32", form)
        return [Pack(family.name, members, {"values": values, **gene_lists(members, form)}, bool(values.grids))]

    def encode_without_scores(members: list[int], form: Form) -> list[Pack]:
        return [Pack(family.name, members, gene_lists(members, form))]

    if fields and with_expression:
        order, unstored = order[:MOST_STORED_SETS], order[MOST_STORED_SETS:]
        for some in slices(len(unstored), _PACK_GENE_LISTS):
            yield Candidate(Use.GENE_LISTS, family.name, unstored[some], encode_without_scores)
    size = min(max(_PACK_VALUES // 4 // len(scores), 1), _PACK_SCORES)
    for start in range(0, len(order), size):
        spent = start * len(scores) / _LEADING_VALUES
        use = Use.SIGNIFICANT if start < n_significant else Use.REST
        if spent < 1 and family.leads:
            use = Use.LEADING
        yield Candidate(use, family.name, order[start : start + size], encode, 4 * spent, can_be_rounded=True)


def _scaling(expression: Expression) -> Iterator[Candidate]:
    """Yield candidates for the cells' total counts, and for their means and standard deviations of log expression.

    Every gene needs the totals, so they come before any gene. Only scoring a pasted gene list needs the others. The
    totals are left out if the expression has no counts.
    """
    if expression.has_counts:
        yield _alone(Use.LEADING, SCALING, 0, partial(array_blob, expression.depth, "float64"), -1)
    moments = np.stack([expression.cell_mean, expression.cell_sd])
    yield _alone(Use.LEADING, SCALING, 1, partial(number_blob, moments), 4 * moments.size / _LEADING_VALUES)


def _genes(results: Results, expression: Expression) -> Iterator[Candidate]:
    """Yield candidates for the expression of all genes, in groups, with the most useful first."""
    encode = partial(_gene_packs, expression)
    for use, genes in _genes_by_use(results, expression).items():
        most_values, spent = _PACK_VALUES if use <= Use.SIGNIFICANT else _VALUES_SORTED_TOGETHER, 0.0
        for start in range(0, len(genes), _GENES_SORTED_TOGETHER):
            for members in in_runs(expression, genes[start : start + _GENES_SORTED_TOGETHER], most_values):
                spent += expression.detected[members].sum() / _LEADING_VALUES
                yield Candidate(use, "gene", members.tolist(), encode, spent / 2)


def _genes_by_use(results: Results, expression: Expression) -> dict[Use, Array]:
    """Assign each gene to the highest priority for which it qualifies, and return the genes of each priority."""
    named, informative, rest = genes_by_interest(results, expression)
    seen = expression.detected[named]
    wanted = {
        Use.LEADING: named[np.cumsum(seen) - seen < 8 * _LEADING_VALUES],
        Use.FIRST_GENES: first_genes(expression, np.concatenate([named, informative, rest])),
        Use.SIGNIFICANT: named,
        Use.INFORMATIVE: informative,
        Use.REST: rest,
    }
    by_use, is_taken = {}, np.zeros(len(expression.genes), dtype=bool)
    for use, genes in wanted.items():
        by_use[use] = genes[~is_taken[genes]]
        is_taken[genes] = True
    return by_use


def _gene_packs(expression: Expression, members: list[int], form: Form) -> list[Pack]:
    """Encode some genes as packs, sorted by detection, since genes that are detected alike compress better together."""
    genes = np.array(members)[np.argsort(expression.detected[members], kind="stable")]
    return [gene_pack(expression, run, form) for run in in_runs(expression, genes, _PACK_VALUES)]


def _are_whole(counts: Array) -> bool:
    """Return whether all counts are integers below 2³¹."""
    return bool((counts.dtype.kind in "iu" or (counts == np.floor(counts)).all()) and counts.max() < 2**31)
