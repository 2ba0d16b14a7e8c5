"""Per-cell values in packs, most useful first, so that a report at its size limit gives up the least useful."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.model.variable import Variable
from phylovision_cli.outputs.report.blobs import Blob, array_blob, json_blob, varint_blob

_PACK_VALUES = 150_000
_PACK_SCORES = 16
_LEADING_VALUES = 250_000
_GENES_SORTED_TOGETHER = 1500
_ALWAYS_OF_USE = {"signature": 10, "variability": 3}
"""So many of the first count as significant."""
_NAMING_GENES = ("module_genes", "change_genes")


class Use(IntEnum):
    CATEGORIES = 0
    LEADING = 1
    """The first few of every family, so that each panel has something to show."""
    COLUMNS = 2
    SIGNIFICANT = 3
    INFORMATIVE = 4
    REST = 5


@dataclass(frozen=True)
class Pack:
    use: Use
    family: str
    members: list[int]
    """Places in the family's list of names."""
    encode: Callable[[], dict[str, Blob]]
    turn: float = 0.0
    """Among packs of one use, families take turns."""


def all_packs(results: Results, *, with_expression: bool) -> list[Pack]:
    packs = [*_column_packs(results.findings.variables), *_embedding_packs(results), *_matrix_packs(results)]
    for family in results.findings.scores:
        packs += _score_packs(results, family)
    if with_expression and results.expression is not None:
        packs += _gene_packs(results, results.expression)
    return sorted(packs, key=lambda pack: (pack.use, pack.turn))


def _column_packs(variables: tuple[Variable, ...]) -> Iterator[Pack]:
    for place, variable in enumerate(variables):
        rank = sum(other.family == variable.family and other.kind == variable.kind for other in variables[:place])
        use = Use.CATEGORIES if variable.kind == "categorical" else Use.LEADING if rank < 2 else Use.COLUMNS
        yield Pack(use, "column", [place], partial(_encode_column, variable), rank)


def _encode_column(variable: Variable) -> dict[str, Blob]:
    if variable.kind == "categorical":
        return {"values": array_blob(variable.values.cat.codes.to_numpy(), "int16")}
    if variable.kind == "text":
        return {"values": json_blob(variable.values.fillna("").tolist())}
    return {"values": array_blob(variable.values.to_numpy(), "float64" if variable.is_users else "float32")}


def _encode_array(values: Array) -> dict[str, Blob]:
    return {"values": array_blob(values, "int16" if values.dtype.kind == "i" else "float32")}


def _embedding_packs(results: Results) -> Iterator[Pack]:
    for place, points in enumerate(results.findings.embeddings.values()):
        yield Pack(
            Use.COLUMNS if place else Use.CATEGORIES, "embedding", [place], partial(_encode_array, points.T), place - 1
        )


def shown_matrices(results: Results) -> list[str]:
    return [name for name in results.findings.matrices if name == "pair_z" or ":" in name]


def _matrix_packs(results: Results) -> Iterator[Pack]:
    for place, name in enumerate(shown_matrices(results)):
        matrix = results.findings.matrices[name]
        if name == "pair_z":  # in tenths, as the heatmap says
            matrix = np.clip(np.round(10 * matrix[np.triu_indices(len(matrix), 1)]), -32000, 32000).astype(np.int16)
        yield Pack(Use.LEADING, "matrix", [place], partial(_encode_array, matrix), place)


def _score_packs(results: Results, family: str) -> Iterator[Pack]:
    scores, tables = results.findings.scores[family], results.findings.tables
    order, n_significant = np.arange(scores.shape[1]), _ALWAYS_OF_USE.get(family, scores.shape[1])
    if family == "signature":
        order = scores.columns.get_indexer(tables["signatures"]["signature"])
        n_significant = max(n_significant, (tables["signatures"]["fdr"] < SIGNIFICANT_FDR).sum())
    genes = tables.get(f"{family}_genes")
    rows = None if genes is None else genes.groupby(family, observed=True).indices

    def encode(members: Array) -> dict[str, Blob]:
        blobs = {"values": array_blob(scores.iloc[:, members].to_numpy().T, "float32")}
        if genes is not None and rows is not None:
            blobs["genes"] = json_blob([as_columns(genes.iloc[rows[name], 1:]) for name in scores.columns[members]])
        return blobs

    size = min(max(_PACK_VALUES // 4 // len(scores), 1), _PACK_SCORES)
    for start in range(0, len(order), size):
        spent = start * len(scores) / _LEADING_VALUES
        use = (
            Use.LEADING
            if spent < 1 and family == "signature"
            else Use.SIGNIFICANT
            if start < n_significant
            else Use.REST
        )
        members = order[start : start + size]
        yield Pack(use, family, members.tolist(), partial(encode, members), 4 * spent)


def _gene_packs(results: Results, expression: Expression) -> Iterator[Pack]:
    spent = 0.0
    for use, genes in _genes_by_use(results, expression):
        for start in range(0, len(genes), _GENES_SORTED_TOGETHER):
            batch = genes[start : start + _GENES_SORTED_TOGETHER]
            if use > Use.SIGNIFICANT:  # genes of like detection compress better together
                batch = batch[np.argsort(expression.detected[batch], kind="stable")]
            pack_of = np.cumsum(expression.detected[batch]) // _PACK_VALUES
            for members in np.split(batch, np.flatnonzero(np.diff(pack_of)) + 1):
                leading = use == Use.SIGNIFICANT and spent < 8
                yield Pack(
                    Use.LEADING if leading else use,
                    "gene",
                    members.tolist(),
                    partial(_encode_genes, expression, members),
                    spent / 2,
                )
                spent += expression.detected[members].sum() / _LEADING_VALUES


def _genes_by_use(results: Results, expression: Expression) -> list[tuple[Use, Array]]:
    """Genes that a finding names; then variable genes; then the rest, by autocorrelation or else detection."""
    findings, places = results.findings, expression.genes.get_indexer
    tested = findings.tables.get("genes", pd.DataFrame(columns=["gene", "fdr"]))
    lists = [tested["gene"][tested["fdr"] <= results.record.options["gene_fdr"]]]
    lists += [findings.tables[name]["gene"].drop_duplicates() for name in _NAMING_GENES if name in findings.tables]
    ranked = pd.concat([pd.Series(places(genes), index=np.linspace(0, 1, len(genes))) for genes in lists]).sort_index(
        kind="stable"
    )
    named = pd.unique(ranked.to_numpy())
    variable = np.setdiff1d(findings.matrices.get("variable_genes", np.empty(0, dtype=int)), named)
    rest = pd.unique(np.concatenate([places(tested["gene"]), np.argsort(-expression.detected, kind="stable")]))
    return [
        (Use.SIGNIFICANT, named),
        (Use.INFORMATIVE, variable),
        (Use.REST, rest[~np.isin(rest, [*named, *variable])]),
    ]


def _encode_genes(expression: Expression, genes: Array) -> dict[str, Blob]:
    """Counts go as they are and are scaled in the browser, since floats would cost three times as much."""
    block = (expression.logged if expression.counts is None else expression.counts)[:, genes].sorted_indices()
    gaps = np.diff(block.indices, prepend=-1) - 1
    gaps[block.indptr[:-1]] = block.indices[block.indptr[:-1]]
    whole = expression.counts is not None and (block.data % 1 == 0).all() and block.data.max() < 2**31
    values = varint_blob(block.data) if whole else array_blob(block.data, "float32")
    return {"detected": varint_blob(np.diff(block.indptr)), "gaps": varint_blob(gaps), "values": values}


def as_columns(table: pd.DataFrame) -> list[tuple[str, list[Any]]]:
    """A table for JSON: numbers to six digits, and null for what is missing."""

    def values(column: pd.Series) -> list[Any]:
        if pd.api.types.is_float_dtype(column):
            return [float(f"{value:.6g}") if math.isfinite(value) else None for value in column.tolist()]
        return list(column.astype(object).where(column.notna(), None).tolist())

    return [(str(name), values(column)) for name, column in table.items()]
