"""Per-cell values in packs, most useful first, so that a report at its size limit gives up the least useful."""

import math
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from phylovision_cli.model.analysis import Interest
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.declarations import Matrix, Scores
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.results import Results
from phylovision_cli.model.variable import Variable
from phylovision_cli.outputs.report.blobs import Blob, array_blob, json_blob, number_blob, varint_blob

_PACK_VALUES = 150_000
_PACK_SCORES = 16
_LEADING_VALUES = 250_000
_GENES_SORTED_TOGETHER = 1500
_VALUES_SORTED_TOGETHER = 20 * _PACK_VALUES

Name = tuple[str, str]
"""A family of per-cell values, and a name in it."""


class Use(IntEnum):
    REQUIRED = 0
    """The categories and the first embedding, without which no report is written."""
    LEADING = 1
    """The first few of every family, so that each panel has something to show."""
    COLUMNS = 2
    SIGNIFICANT = 3
    INFORMATIVE = 4
    REST = 5


@dataclass(frozen=True)
class Pack:
    """Values that are compressed, and read back, together."""

    family: str
    members: list[int]
    """Places in the family's list of names."""
    parts: dict[str, Blob]


@dataclass(frozen=True)
class Candidate:
    """Some of a family, not yet encoded. Where not all fit, any number of the first can go in."""

    use: Use
    family: str
    members: list[int]
    """The most useful first."""
    encode: Callable[[list[int]], list[Pack]]
    turn: float = 0.0
    """Among candidates of one use, families take turns by how many values each has had."""


def all_candidates(results: Results, withheld: Container[Name], *, with_expression: bool) -> list[Candidate]:
    """The most useful first. Within a family of genes or scores, that is the order of their rank."""
    candidates = [*_columns(results, withheld), *_embeddings(results), *_matrices(results)]
    for family in results.findings.every(Scores):
        candidates += _scores(results, family, withheld)
    if with_expression and results.expression is not None:
        candidates += _genes(results, results.expression)
    return sorted(candidates, key=lambda candidate: (candidate.use, candidate.turn))


def _alone(use: Use, family: str, place: int, encode: Callable[[], dict[str, Blob]], turn: float) -> Candidate:
    return Candidate(use, family, [place], lambda members: [Pack(family, members, encode())], turn)


def _columns(results: Results, withheld: Container[Name]) -> Iterator[Candidate]:
    variables, at_nodes = results.findings.variables, results.findings.at_nodes
    for place, variable in enumerate(variables):
        if ("column", variable.name) in withheld:
            continue
        rank = sum(other.family == variable.family and other.kind == variable.kind for other in variables[:place])
        turn = 4 * rank * len(results.cells) / _LEADING_VALUES
        use = Use.REQUIRED if variable.kind == "categorical" else Use.LEADING if rank < 2 or turn < 1 else Use.COLUMNS
        yield _alone(use, "column", place, partial(_encode_column, variable, at_nodes.get(variable.name)), turn)


def _encode_column(variable: Variable, at_nodes: Array | None) -> dict[str, Blob]:
    if variable.kind == "categorical":
        values = number_blob(variable.values.cat.codes.to_numpy())
    elif variable.kind == "text":
        values = json_blob(variable.values.fillna("").tolist())
    else:
        values = array_blob(variable.values.to_numpy(), "float64" if variable.is_users else "float32")
    return {"values": values} if at_nodes is None else {"values": values, "atNodes": number_blob(at_nodes)}


def _encode_array(values: Array) -> dict[str, Blob]:
    return {"values": number_blob(values)}


def _embeddings(results: Results) -> Iterator[Candidate]:
    for place, points in enumerate(results.findings.embeddings.values()):
        use = Use.COLUMNS if place else Use.REQUIRED
        yield _alone(use, "embedding", place, partial(_encode_array, points.T), place - 1)


def shown_matrices(results: Results) -> list[Matrix]:
    return [matrix for matrix in results.findings.every(Matrix) if matrix.in_report]


def _matrices(results: Results) -> Iterator[Candidate]:
    for place, matrix in enumerate(shown_matrices(results)):
        assert matrix.in_report
        values = matrix.in_report(results.findings[matrix])
        yield _alone(Use.LEADING, "matrix", place, partial(_encode_array, values), values.size / _LEADING_VALUES)


def _scores(results: Results, family: Scores, withheld: Container[Name]) -> Iterator[Candidate]:
    scores = results.findings[family]
    ranked, n_significant = family.ranking(results.findings)
    order = scores.columns.get_indexer([name for name in ranked if (family.name, name) not in withheld]).tolist()
    genes = results.findings[family.members] if family.members else None
    rows = None if genes is None else genes.groupby(family.name, observed=True).indices

    def encode(members: list[int]) -> list[Pack]:
        parts = {"values": array_blob(scores.iloc[:, members].to_numpy().T, "float32")}
        if genes is not None and rows is not None:
            parts["members"] = json_blob([as_columns(genes.iloc[rows[name], 1:]) for name in scores.columns[members]])
        return [Pack(family.name, members, parts)]

    size = min(max(_PACK_VALUES // 4 // len(scores), 1), _PACK_SCORES)
    for start in range(0, len(order), size):
        spent = start * len(scores) / _LEADING_VALUES
        use = Use.SIGNIFICANT if start < n_significant else Use.REST
        if spent < 1 and family.leads:
            use = Use.LEADING
        yield Candidate(use, family.name, order[start : start + size], encode, 4 * spent)


def _genes(results: Results, expression: Expression) -> Iterator[Candidate]:
    spent = 0.0
    for use, genes in _genes_by_use(results, expression):
        most_values = _PACK_VALUES if use == Use.SIGNIFICANT else _VALUES_SORTED_TOGETHER
        for start in range(0, len(genes), _GENES_SORTED_TOGETHER):
            for members in _in_runs(expression, genes[start : start + _GENES_SORTED_TOGETHER], most_values):
                leading = use == Use.SIGNIFICANT and spent < 8
                spent += expression.detected[members].sum() / _LEADING_VALUES
                encode = partial(_gene_packs, expression)
                yield Candidate(Use.LEADING if leading else use, "gene", members.tolist(), encode, spent / 2)


def _in_runs(expression: Expression, genes: Array, n_values: int) -> list[Array]:
    """The genes in their order, cut into runs of about so many non-zero values."""
    run_of_gene = np.cumsum(expression.detected[genes]) // n_values
    return np.split(genes, np.flatnonzero(np.diff(run_of_gene)) + 1)


def _gene_packs(expression: Expression, members: list[int]) -> list[Pack]:
    """Genes of like detection compress better together."""
    genes = np.array(members)[np.argsort(expression.detected[members], kind="stable")]
    runs = _in_runs(expression, genes, _PACK_VALUES)
    return [Pack("gene", run.tolist(), _encode_genes(expression, run)) for run in runs]


def _genes_by_use(results: Results, expression: Expression) -> list[tuple[Use, Array]]:
    """Genes that a finding names; then informative genes; then the rest, as they are ranked or else by detection."""
    lists: dict[Interest, list[Array]] = {interest: [] for interest in Interest}
    for analysis in results.findings.ran:
        for interest, genes in analysis.genes_of_interest(results):
            lists[interest].append(pd.unique(expression.genes.get_indexer(list(genes))))
    named, informative, ranked = (_in_turns(lists[interest]) for interest in Interest)
    informative = informative[~np.isin(informative, named)]
    rest = pd.unique(np.concatenate([ranked, np.argsort(-expression.detected, kind="stable")]))
    rest = rest[~np.isin(rest, [*named, *informative])]
    return [(Use.SIGNIFICANT, named), (Use.INFORMATIVE, informative), (Use.REST, rest)]


def _in_turns(lists: list[Array]) -> Array:
    """One list without repeats, in which each of the lists advances by equal shares."""
    lists = [np.empty(0, dtype=np.int64), *lists]
    progress = np.concatenate([np.linspace(0, 1, len(one)) for one in lists])
    return np.asarray(pd.unique(np.concatenate(lists)[np.argsort(progress, kind="stable")]))


def _encode_genes(expression: Expression, genes: Array) -> dict[str, Blob]:
    """Counts go as they are and are scaled in the browser, since floats would cost three times as much."""
    block = expression.stored(genes).sorted_indices()
    gaps = np.diff(block.indices, prepend=-1) - 1
    gaps[block.indptr[:-1]] = block.indices[block.indptr[:-1]]
    whole = expression.has_counts and (block.data % 1 == 0).all() and block.data.max() < 2**31
    values = varint_blob(block.data) if whole else array_blob(block.data, "float32")
    return {"detected": varint_blob(np.diff(block.indptr)), "gaps": varint_blob(gaps), "values": values}


def as_columns(table: pd.DataFrame) -> list[tuple[str, list[Any]]]:
    """A table for JSON: numbers to six digits, and null for what is missing."""

    def values(column: pd.Series) -> list[Any]:
        if pd.api.types.is_float_dtype(column):
            return [float(f"{value:.6g}") if math.isfinite(value) else None for value in column.tolist()]
        return list(column.astype(object).where(column.notna(), None).tolist())

    return [(str(name), values(column)) for name, column in table.items()]
