"""Puts per-cell values in packs, most useful first, so that a report at its size limit gives up the least."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from phylovision_cli.model.analysis import Interest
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

N_FIRST = 500
_BYTES_OF_THE_FIRST = 6_000_000
_BYTES_OF_A_SMALL_GENE = 5000


def genes_by_interest(results: Results, expression: Expression) -> tuple[Array, Array, Array]:
    """Genes that a finding names; informative genes; and the rest, as they are ranked or else by detection."""
    lists: dict[Interest, list[Array]] = {interest: [] for interest in Interest}
    for analysis in results.findings.ran:
        for interest, genes in analysis.genes_of_interest(results):
            lists[interest].append(pd.unique(expression.genes.get_indexer(list(genes))))
    named, informative, ranked = (_in_turns(lists[interest]) for interest in Interest)
    informative = informative[~np.isin(informative, named)]
    rest = pd.unique(np.concatenate([ranked, np.argsort(-expression.detected, kind="stable")]))
    return named, informative, rest[~np.isin(rest, [*named, *informative])]


def _in_turns(lists: list[Array]) -> Array:
    """One list without repeats: the first of each list, then the second of each, and so on."""
    lists = [np.empty(0, dtype=np.int64), *lists]
    ranks = np.concatenate([np.arange(len(one)) for one in lists])
    return np.asarray(pd.unique(np.concatenate(lists)[np.argsort(ranks, kind="stable")]))


def first_genes(expression: Expression, ranked: Array) -> Array:
    """The best `N_FIRST`. Where those would take too much of a page, the best small genes stand in for the last.

    In 100,000 cells, a gene that is seen in most of them takes the room of ten that mark a few thousand.
    """
    sizes = _estimated_bytes(expression)[ranked]
    n_best = np.arange(1, len(sizes[:N_FIRST]) + 1)
    with_stand_ins = np.cumsum(sizes[:N_FIRST]) + (N_FIRST - n_best) * _BYTES_OF_A_SMALL_GENE
    count = n_best[with_stand_ins <= _BYTES_OF_THE_FIRST].max(initial=0)
    small = ranked[count:][sizes[count:] <= _BYTES_OF_A_SMALL_GENE]
    return np.concatenate([ranked[:count], small[: N_FIRST - count]])


def _estimated_bytes(expression: Expression) -> Array:
    """Each non-zero value needs bits for its place and for itself, and base64 has six in a byte."""
    seen = np.maximum(expression.detected, 1)
    bits_of_a_value = 1.5 if expression.values.dtype.kind in "iu" else 27
    return np.asarray(seen * (np.log2(np.e * expression.n_cells / seen) + bits_of_a_value) / 6)


SCALING = "scaling"
"""The family of what the browser needs to turn stored values into L, and L into Z."""
SCALING_NAMES = ["totals", "means and SDs"]

_PACK_VALUES = 150_000
_PACK_SCORES = 16
_LEADING_VALUES = 250_000
_GENES_SORTED_TOGETHER = 1500
_VALUES_SORTED_TOGETHER = 6 * _PACK_VALUES

Name = tuple[str, str]
"""A family of per-cell values, and a name in it."""


class Use(IntEnum):
    REQUIRED = 0
    """The categories and the first embedding, without which no report is written."""
    LEADING = 1
    """The first few of every family, so that each panel has something to show."""
    COLUMNS = 2
    FIRST_GENES = 3
    SIGNIFICANT = 4
    INFORMATIVE = 5
    REST = 6


class Form(Enum):
    EXACT = auto()
    ROUNDED = auto()
    """Numeric columns and scores are only good enough to draw. Expression is exact in every form."""
    QUICK = auto()
    """Exact, and compressed for speed: for side files."""


@dataclass(frozen=True)
class Pack:
    """Values that are compressed, and read back, together."""

    family: str
    members: list[int]
    """Places in the family's list of names."""
    parts: dict[str, Blob]
    is_rounded: bool = False
    """It stands in for exact values, which belong in a side file."""

    def described(self, store: BlobStore) -> dict[str, Any]:
        """For the browser. Its blobs are added to the store."""
        parts = {name: store.add(blob) for name, blob in self.parts.items()}
        return {"family": self.family, "size": len(self.members), "parts": parts, "rounded": self.is_rounded}


@dataclass(frozen=True, eq=False)
class Candidate:
    """Some of a family, not yet encoded. Where not all fit, any number of the first can go in."""

    use: Use
    family: str
    members: list[int]
    """The most useful first."""
    encode: Callable[[list[int], Form], list[Pack]]
    turn: float = 0.0
    """Among candidates of one use, families take turns by how many values each has had."""
    can_be_rounded: bool = False


def all_candidates(results: Results, withheld: Container[Name], *, with_expression: bool) -> list[Candidate]:
    """The most useful first. Within a family of genes or scores, that is the order of their rank."""
    candidates = [*_columns(results, withheld), *_embeddings(results), *_matrices(results)]
    for family in results.findings.every(Scores):
        candidates += _scores(results, family, withheld)
    if with_expression and results.expression is not None:
        candidates += [*_scaling(results.expression), *_genes(results, results.expression)]
    return sorted(candidates, key=lambda candidate: (candidate.use, candidate.turn))


def _alone(use: Use, family: str, place: int, encode: Callable[[], Blob], turn: float) -> Candidate:
    """One array, which has only one form."""
    return Candidate(use, family, [place], lambda members, _: [Pack(family, members, {"values": encode()})], turn)


def _colour_blob(rows: Array, dtype: str, form: Form) -> Blob:
    if form is Form.ROUNDED:
        return rounded_blob(rows, dtype, COLOUR_STEPS)
    return array_blob(rows, dtype, quick=form is Form.QUICK)


def _columns(results: Results, withheld: Container[Name]) -> Iterator[Candidate]:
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
    for place, points in enumerate(results.findings.embeddings.values()):
        use = Use.COLUMNS if place else Use.REQUIRED
        yield _alone(use, "embedding", place, partial(_position_blob, points), place - 1)


def _position_blob(points: Array) -> Blob:
    """Positions are only ever drawn, so rounded ones need no exact copy."""
    return (
        rounded_blob(points.T, "float32", POSITION_STEPS) if is_worth_rounding(len(points)) else number_blob(points.T)
    )


def shown_matrices(results: Results) -> list[Matrix]:
    return [matrix for matrix in results.findings.every(Matrix) if matrix.in_report]


def _matrices(results: Results) -> Iterator[Candidate]:
    for place, matrix in enumerate(shown_matrices(results)):
        assert matrix.in_report
        values = matrix.in_report(results.findings[matrix])
        yield _alone(Use.LEADING, "matrix", place, partial(number_blob, values), values.size / _LEADING_VALUES)


def _scores(results: Results, family: Scores, withheld: Container[Name]) -> Iterator[Candidate]:
    scores = results.findings[family]
    ranked, n_significant = family.ranking(results.findings)
    order = scores.columns.get_indexer([name for name in ranked if (family.name, name) not in withheld]).tolist()
    by_name, names = scores.to_numpy().T, list(scores.columns)
    genes = results.findings[family.members] if family.members else None
    rows = {} if genes is None else genes.groupby(family.name, observed=True).indices
    fields = {} if genes is None else {str(name): column.to_numpy() for name, column in genes.iloc[:, 1:].items()}

    def genes_of(place: int) -> list[tuple[str, list[Any]]]:
        return [(field, json_values(values[rows[names[place]]])) for field, values in fields.items()]

    def encode(members: list[int], form: Form) -> list[Pack]:
        parts = {"values": _colour_blob(by_name[members], "float32", form)}
        if fields:
            parts["members"] = json_blob([genes_of(place) for place in members], quick=form is Form.QUICK)
        return [Pack(family.name, members, parts, is_rounded=bool(parts["values"].grids))]

    size = min(max(_PACK_VALUES // 4 // len(scores), 1), _PACK_SCORES)
    for start in range(0, len(order), size):
        spent = start * len(scores) / _LEADING_VALUES
        use = Use.SIGNIFICANT if start < n_significant else Use.REST
        if spent < 1 and family.leads:
            use = Use.LEADING
        yield Candidate(use, family.name, order[start : start + size], encode, 4 * spent, can_be_rounded=True)


def _scaling(expression: Expression) -> Iterator[Candidate]:
    """Every gene needs the totals, so they come before any. Only the score of a pasted list needs the rest."""
    if expression.has_counts:
        yield _alone(Use.LEADING, SCALING, 0, partial(array_blob, expression.depth, "float64"), -1)
    moments = np.stack([expression.cell_mean, expression.cell_sd])
    yield _alone(Use.LEADING, SCALING, 1, partial(number_blob, moments), 4 * moments.size / _LEADING_VALUES)


def _genes(results: Results, expression: Expression) -> Iterator[Candidate]:
    encode = partial(_gene_packs, expression)
    for use, genes in _genes_by_use(results, expression).items():
        most_values, spent = _PACK_VALUES if use <= Use.SIGNIFICANT else _VALUES_SORTED_TOGETHER, 0.0
        for start in range(0, len(genes), _GENES_SORTED_TOGETHER):
            for members in in_runs(expression, genes[start : start + _GENES_SORTED_TOGETHER], most_values):
                spent += expression.detected[members].sum() / _LEADING_VALUES
                yield Candidate(use, "gene", members.tolist(), encode, spent / 2)


def _genes_by_use(results: Results, expression: Expression) -> dict[Use, Array]:
    """Each gene under the first use that has it."""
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


def in_runs(expression: Expression, genes: Array, n_values: int) -> list[Array]:
    """The genes in their order, cut into runs of about so many non-zero values."""
    return [genes[run] for run in gene_blocks(expression.detected[genes], n_values)]


def _gene_packs(expression: Expression, members: list[int], form: Form) -> list[Pack]:
    """Genes of like detection compress better together."""
    genes = np.array(members)[np.argsort(expression.detected[members], kind="stable")]
    return [gene_pack(expression, run, form) for run in in_runs(expression, genes, _PACK_VALUES)]


def gene_pack(expression: Expression, genes: Array, form: Form) -> Pack:
    """Counts go as they are and are scaled in the browser, since floats would cost three times as much."""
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


def _are_whole(counts: Array) -> bool:
    return bool((counts.dtype.kind in "iu" or (counts == np.floor(counts)).all()) and counts.max() < 2**31)
