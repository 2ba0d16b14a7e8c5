"""The payload: the one contract between Python and the browser. `templates/js/core/payload.js` reads it."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from phylovision_cli.model.declarations import CellValues, Scores, Table
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import SIGNIFICANT_FDR, ReportOptions
from phylovision_cli.model.tree import Tree
from phylovision_cli.model.variable import Variable
from phylovision_cli.outputs.report.assets import browser_modules
from phylovision_cli.outputs.report.blobs import Blob, BlobStore, array_blob, json_blob, varint_blob
from phylovision_cli.outputs.report.packs import Candidate, Name, Pack, Use, all_candidates, as_columns, shown_matrices
from phylovision_cli.outputs.report.visible import for_the_page
from phylovision_cli.outputs.report.withheld import withheld_scores

_DESCRIPTION_BYTES = 30
_MEMBER_BYTES = 4
_SPARE_BYTES = 8000


@dataclass(frozen=True)
class Payload:
    blobs: list[Blob]
    """The last is the manifest, which describes the others."""
    held: dict[str, list[str]]
    """For each family of per-cell values, the names that are in the report."""
    cut: dict[str, list[str]]
    """Those that did not fit."""
    withheld: dict[str, list[str]]
    """Those that would give away expression, in a report without it."""


class PayloadPlan:
    """What every payload of these results holds, and what else one may hold if there is room."""

    def __init__(self, results: Results, options: ReportOptions, title: str, fingerprint: int | None = None) -> None:
        """`fingerprint` is that of the cells' own names, if they have neutral ones here."""
        self._fixed = BlobStore()
        self._manifest = _manifest(results, options, title, self._fixed)
        self._manifest["fingerprint"] = fingerprint
        self._withheld = set() if options.report_expression else withheld_scores(results)
        candidates = all_candidates(results, self._withheld, with_expression=options.report_expression)
        self._required = [pack for one in candidates if one.use == Use.REQUIRED for pack in one.encode(one.members)]
        self._optional = [one for one in candidates if one.use != Use.REQUIRED]

    def least(self) -> Payload:
        """Every cell and every table, the categories and the first embedding."""
        return self._payload(self._required)

    def filled(self, room: int) -> Payload:
        """The least, and the most useful of the rest, up to the first that does not fit in `room` more bytes."""
        packs = list(self._required)
        for candidate in self._optional:
            whole = candidate.encode(candidate.members)
            if _size(whole) > room:
                return self._payload(packs + _best_that_fit(candidate, _size(whole), room))
            room -= _size(whole)
            packs += whole
        return self._payload(packs)

    def _payload(self, packs: list[Pack]) -> Payload:
        names = dict(self._manifest["names"])
        held = [(pack.family, names[pack.family][member]) for pack in packs for member in pack.members]
        optional = ((one.family, names[one.family][member]) for one in self._optional for member in one.members)
        kept = set(held)
        cut = [name for name in optional if name not in kept]
        store = BlobStore(self._fixed.blobs)
        described = [
            {
                "family": pack.family,
                "size": len(pack.members),
                "parts": {name: store.add(blob) for name, blob in pack.parts.items()},
            }
            for pack in packs
        ]
        members = store.add(varint_blob(np.array([member for pack in packs for member in pack.members])))
        causes = {"cut": list(_by_family(cut)), "withheld": list(_by_family(sorted(self._withheld)))}
        store.add(json_blob(self._manifest | {"packs": described, "members": members} | causes))
        return Payload(store.blobs, _by_family(held), _by_family(cut), _by_family(sorted(self._withheld)))


def _size(packs: list[Pack]) -> int:
    blobs = sum(blob.size + _DESCRIPTION_BYTES for pack in packs for blob in pack.parts.values())
    return blobs + _MEMBER_BYTES * sum(len(pack.members) for pack in packs)


def _best_that_fit(candidate: Candidate, whole_size: int, room: int) -> list[Pack]:
    """Size grows about evenly with the number of members, so a few guesses in proportion find it."""
    packs: list[Pack] = []
    (fits, its_size), (too_many, their_size) = (0, 0), (len(candidate.members), whole_size)
    while too_many - fits > 1 and room - its_size > _SPARE_BYTES:
        share = (room - _SPARE_BYTES / 2 - its_size) / (their_size - its_size)
        count = min(max(fits + int(share * (too_many - fits)), fits + 1), too_many - 1)
        tried = candidate.encode(candidate.members[:count])
        if _size(tried) <= room:
            packs, fits, its_size = tried, count, _size(tried)
        else:
            too_many, their_size = count, _size(tried)
    return packs


def _by_family(names: list[Name]) -> dict[str, list[str]]:
    families = defaultdict(list)
    for family, name in names:
        families[family].append(name)
    return dict(families)


def tree_blobs(tree: Tree) -> dict[str, Blob]:
    return {
        "stepsToParent": varint_blob(np.arange(tree.n_nodes) - tree.parent),
        "length": array_blob(tree.length, "float64"),
    }


def _manifest(results: Results, options: ReportOptions, title: str, store: BlobStore) -> dict[str, Any]:
    findings, tree, expression, settings = results.findings, results.tree, results.expression, results.record.options
    names = {family: list(scores.columns) for family, scores in findings.scores.items()}
    names |= {
        "column": [variable.name for variable in findings.variables],
        "gene": [] if expression is None else list(expression.genes),
        "embedding": list(findings.embeddings),
        "matrix": [matrix.name for matrix in shown_matrices(results)],
    }
    return {
        "title": title,
        "cells": list(results.cells),
        "tree": tree and {name: store.add(blob) for name, blob in tree_blobs(tree).items()},
        "names": list(names.items()),
        "columns": [_column(variable, findings.family_of(variable)) for variable in findings.variables],
        "scores": [
            (one.name, {"noun": one.noun, "unit": one.unit, "leads": one.leads}) for one in findings.every(Scores)
        ],
        "panels": browser_modules(findings.ran, "panel.js"),
        "expression": _scaling(expression, store) if expression and options.report_expression else None,
        "tables": [(table.name, as_columns(rows)) for table, rows in for_the_page(findings.every(Table)).items()],
        "tableSizes": {table.name: len(rows) for table, rows in findings.every(Table).items() if table.in_report},
        "facts": findings.facts,
        "settings": {"fdr": SIGNIFICANT_FDR} | {name: settings[name] for name in ("gene_fdr", "group_by")},
    }


def _column(variable: Variable, family: CellValues) -> dict[str, Any]:
    levels = list(variable.values.cat.categories) if variable.kind == "categorical" else []
    return {
        "kind": variable.kind,
        "family": family.name,
        "unit": family.unit,
        "circular": variable.circular,
        "levels": levels,
        "colours": variable.colours,
        "palettePlaces": variable.palette_places,
    }


def _scaling(expression: Expression, store: BlobStore) -> dict[str, Any]:
    """What the browser needs to turn stored values into L, and L into Z."""
    counts = expression.has_counts
    return {
        "centred": expression.centred,
        "totals": store.add(array_blob(expression.depth, "float64")) if counts else None,
        "detected": store.add(varint_blob(expression.detected)),
        "medianTotal": float(np.median(expression.depth)),
        "cellMean": store.add(array_blob(expression.cell_mean, "float32")),
        "cellSd": store.add(array_blob(expression.cell_sd, "float32")),
    }
