"""The payload: the one contract between Python and the browser. `templates/js/core/payload.js` reads it."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from phylovision_cli.model.expression import Expression
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import SIGNIFICANT_FDR, ReportOptions
from phylovision_cli.model.variable import Variable
from phylovision_cli.outputs.report.blobs import Blob, BlobStore, array_blob, json_blob, varint_blob
from phylovision_cli.outputs.report.packs import all_packs, as_columns, shown_matrices

_NOT_SHOWN = {"signature_genes", "signature_groups", "overlap_genes", "module_groups"}
"""Sets' genes travel with their scores, and the browser finds AUC itself, for any grouping."""
_ENRICHED_SHOWN = 100
_EXPANSIONS_SHOWN = 10
_CORRELATES_SHOWN = 300
_MISFITS_BEFORE_STOPPING = 30
_DESCRIPTION_BYTES = 30
_MEMBER_BYTES = 4


@dataclass(frozen=True)
class Payload:
    blobs: list[Blob]
    """The last is the manifest, which describes the others."""
    held: Counter[str]
    """For each family of per-cell values, how many are in the report."""
    wanted: Counter[str]

    @property
    def missing(self) -> Counter[str]:
        return self.wanted - self.held


def build_payload(results: Results, options: ReportOptions, title: str, budget: int) -> Payload:
    """Every cell and every table, and as many packs as fit in `budget` bytes."""
    store = BlobStore()
    manifest = _manifest(results, options, title, store)
    candidates = all_packs(results, with_expression=options.report_expression)
    room = budget - store.size - json_blob(manifest).size
    packs, members, held, wanted, misfits = [], [], Counter[str](), Counter[str](), 0
    for pack in candidates:
        wanted[pack.family] += len(pack.members)
        if misfits >= _MISFITS_BEFORE_STOPPING:
            continue
        blobs = pack.encode()
        size = sum(blob.size + _DESCRIPTION_BYTES for blob in blobs.values()) + _MEMBER_BYTES * len(pack.members)
        if size > room:
            misfits += 1
            continue
        room -= size
        held[pack.family] += len(pack.members)
        members += pack.members
        parts = {name: store.add(blob) for name, blob in blobs.items()}
        packs.append({"family": pack.family, "size": len(pack.members), "parts": parts})
    store.add(json_blob(manifest | {"packs": packs, "members": store.add(varint_blob(np.array(members)))}))
    return Payload(store.blobs, held, wanted)


def _manifest(results: Results, options: ReportOptions, title: str, store: BlobStore) -> dict[str, Any]:
    findings, tree, expression, settings = results.findings, results.tree, results.expression, results.record.options
    names = {family: list(scores.columns) for family, scores in findings.scores.items()}
    names |= {
        "column": [variable.name for variable in findings.variables],
        "gene": [] if expression is None else list(expression.genes),
        "embedding": list(findings.embeddings),
        "matrix": shown_matrices(results),
    }
    return {
        "title": title,
        "cells": list(results.cells),
        "tree": tree
        and {
            "stepsToParent": store.add(varint_blob(np.arange(tree.n_nodes) - tree.parent)),
            "length": store.add(array_blob(tree.length, "float64")),
        },
        "names": list(names.items()),
        "columns": [_column(variable) for variable in findings.variables],
        "expression": _scaling(expression, store) if expression and options.report_expression else None,
        "tables": [
            (name, as_columns(_shown_rows(name, table)))
            for name, table in findings.tables.items()
            if name not in _NOT_SHOWN
        ],
        "facts": findings.facts
        | {
            "fdr": SIGNIFICANT_FDR,
            "gene_fdr": settings["gene_fdr"],
            "group_by": settings["group_by"],
            "within": settings["within"],
        },
    }


def _column(variable: Variable) -> dict[str, Any]:
    levels = list(variable.values.cat.categories) if variable.kind == "categorical" else []
    return {"kind": variable.kind, "family": variable.family, "circular": variable.circular, "levels": levels}


def _scaling(expression: Expression, store: BlobStore) -> dict[str, Any]:
    """What the browser needs to turn stored values into L, and L into Z."""
    counts = expression.counts is not None
    return {
        "centred": expression.centred,
        "totals": store.add(array_blob(expression.depth, "float64")) if counts else None,
        "detected": store.add(varint_blob(expression.detected)),
        "medianTotal": float(np.median(expression.depth)),
        "cellMean": store.add(array_blob(expression.cell_mean, "float32")),
        "cellSd": store.add(array_blob(expression.cell_sd, "float32")),
    }


def _shown_rows(name: str, table: pd.DataFrame) -> pd.DataFrame:
    if name == "enrichment" and len(table):
        rank = table.groupby("module", observed=True).cumcount()
        return table[(table["overlap"] > 0) & ((rank < _ENRICHED_SHOWN) | (table["fdr"] < SIGNIFICANT_FDR))]
    if name == "change_scores":
        return table[["gene", "all"]]
    if name == "expansions":
        return table.head(_EXPANSIONS_SHOWN)
    if name == "fitness_correlations":
        return table.groupby("kind", observed=True).head(_CORRELATES_SHOWN)
    return table
