"""Builds the payload, which is all the data that Python passes to the browser, within the page's size limit.

The payload has a manifest, with the tree, the tables and the names of all variables, and as many packs of per-cell
values as fit. The packs that do not fit are written to side files.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.declarations import CellValues, Scores, Table
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import DESIGN_OPTIONS, SIGNIFICANT_FDR, ReportOptions
from phylovision_cli.model.system import allotted_cores
from phylovision_cli.model.tree import Tree
from phylovision_cli.outputs.side_files import SideFolder
from phylovision_cli.report.assets import browser_modules
from phylovision_cli.report.encoding import (
    Blob,
    BlobStore,
    array_blob,
    as_columns,
    is_worth_rounding,
    json_blob,
    length_blob,
    whole_blob,
)
from phylovision_cli.report.names import shown_names
from phylovision_cli.report.packs import (
    SCALING,
    SCALING_NAMES,
    Candidate,
    Form,
    Name,
    Pack,
    Use,
    all_candidates,
    gene_pack,
    in_runs,
    shown_matrices,
)
from phylovision_cli.report.visible import for_the_page
from phylovision_cli.report.withheld import withheld_scores

_VALUES_IN_A_FILE = 2**18
"""A side file holds about this many counts, or 300 kB, all of which is loaded to show one gene."""
_MOST_GENE_FILES = 2000

_Job = Callable[[], list[Pack]]


_DESCRIPTION_BYTES = 30
_MEMBER_BYTES = 4
_SPARE_BYTES = 8000
_MOST_ENCODED_AHEAD = 4


@dataclass(frozen=True)
class Payload:
    """A Payload holds the encoded data of one page, and says which per-cell values are in it and which are not."""

    blobs: list[Blob]
    """The last blob lists the packs and points to the manifest, which describes everything else."""
    held: dict[str, list[str]]
    """This lists, for each family of per-cell values, the names that are in the page."""
    cut: dict[str, list[str]]
    """This lists, for each family, the names that did not fit in the page."""
    withheld: dict[str, list[str]]
    """This lists, for each family, the scores left out because they would give away expression that is not shown."""
    is_rounded: bool
    """If true, some values in the page are rounded to what drawing needs."""
    has_side_files: bool


class PayloadPlan:
    """A PayloadPlan ranks the data that a report could hold, and builds payloads of it to fit a given size."""

    def __init__(self, results: Results, options: ReportOptions, title: str, fingerprint: int | None = None) -> None:
        """Encode the required data, and rank the rest.

        If the cells have neutral names in `results`, `fingerprint` is the hash of their own names.
        """
        self._results, self._fixed, self._names = results, BlobStore(), _names(results)
        self._threads = min(results.record.options.get("threads", 1), allotted_cores())
        self.withheld = set() if options.report_expression else withheld_scores(results)
        manifest = _manifest(results, options, title, self._fixed) | {
            "names": list(self._names.items()),
            "withheld": list(_by_family(sorted(self.withheld)).items()),
            "fingerprint": fingerprint,
        }
        self._manifest = self._fixed.add(json_blob(manifest))
        candidates = all_candidates(results, self.withheld, with_expression=options.report_expression)
        required = (one for one in candidates if one.use == Use.REQUIRED)
        self._required = [pack for one in required for pack in one.encode(one.members, Form.EXACT)]
        self._optional = [one for one in candidates if one.use != Use.REQUIRED]
        self._encoded: dict[tuple[Candidate, Form], Future[list[Pack]]] = {}

    def least(self) -> Payload:
        """Return the smallest payload: the cells, the tree, the tables, the categorical columns and one embedding."""
        return self._payload(self._required)

    def filled(self, room: int, side: SideFolder | None = None) -> Payload:
        """Return the smallest payload plus the most useful other values that fit in `room` more bytes.

        If `side` is given, what does not fit is written there. If not everything fits in a report of 20,000 cells or
        more, numeric columns and scores are rounded first.
        """
        with ThreadPoolExecutor(self._threads) as pool:
            packs, is_all = self._most_useful(room, Form.EXACT, pool)
            if not is_all and is_worth_rounding(len(self._results.cells)):
                packs, _ = self._most_useful(room, Form.ROUNDED, pool)
            if is_all or side is None:
                return self._payload(packs)
            index = write_overflow(self._optional, packs, self._results.expression, side, pool)
        return self._payload(packs, {"folder": side.name, "index": index})

    def _most_useful(self, room: int, form: Form, pool: Executor) -> tuple[list[Pack], bool]:
        """Return the required packs and then the others, in order, until `room` is used up, and whether all fitted."""
        packs = list(self._required)
        for place, candidate in enumerate(self._optional):
            coming = self._optional[place : place + min(self._threads, _MOST_ENCODED_AHEAD) + 1]
            encodings = [self._encoding(one, form, pool) for one in coming]
            whole = encodings[0].result()
            if _size(whole) > room:
                return packs + _best_that_fit(candidate, form, _size(whole), room), False
            room -= _size(whole)
            packs += whole
        return packs, True

    def _encoding(self, candidate: Candidate, form: Form, pool: Executor) -> Future[list[Pack]]:
        """Start encoding a candidate on the pool, unless that has been started already, and return its future."""
        form = form if candidate.can_be_rounded else Form.EXACT
        if (candidate, form) not in self._encoded:
            self._encoded[candidate, form] = pool.submit(candidate.encode, candidate.members, form)
        return self._encoded[candidate, form]

    def _payload(self, packs: list[Pack], side: dict[str, str] | None = None) -> Payload:
        """Assemble a payload from the manifest and these packs. `side` names the side files' folder and index."""
        held = self._named(packs)
        kept = {family: set(held.get(family, ())) for family in self._names}
        cut = {
            family: lacking
            for family, names in self._named(self._optional).items()
            if (lacking := [name for name in names if name not in kept[family]])
        }
        store = BlobStore(self._fixed.blobs)
        described = [pack.described(store) for pack in packs]
        members = store.add(whole_blob(np.array([member for pack in packs for member in pack.members])))
        listing = {"manifest": self._manifest, "packs": described, "members": members, "cut": list(cut), "side": side}
        store.add(json_blob(listing))
        withheld, is_rounded = _by_family(sorted(self.withheld)), any(pack.is_rounded for pack in packs)
        return Payload(store.blobs, held, cut, withheld, is_rounded, has_side_files=side is not None)

    def _named(self, groups: Iterable[Pack | Candidate]) -> dict[str, list[str]]:
        """Return the names of the members of these packs or candidates, by family."""
        families: dict[str, list[str]] = {}
        for group in groups:
            names = self._names[group.family]
            families.setdefault(group.family, []).extend([names[member] for member in group.members])
        return families


def write_overflow(
    candidates: list[Candidate], in_page: list[Pack], expression: Expression | None, side: SideFolder, pool: Executor
) -> str:
    """Write to side files the values that the page lacks or has rounded, and return the name of their index."""

    def write(job: _Job) -> list[dict[str, Any]]:
        return [_written(pack, side) for pack in job()]

    written = pool.map(write, _jobs(candidates, in_page, expression))
    return side.write([json_blob([pack for packs in written for pack in packs]).text])


def _jobs(candidates: list[Candidate], in_page: list[Pack], expression: Expression | None) -> Iterator[_Job]:
    """Yield functions that each encode some of the values which the page does not hold exactly."""
    exact = {(pack.family, member) for pack in in_page if not pack.is_rounded for member in pack.members}
    genes = []
    for candidate in candidates:
        members = [member for member in candidate.members if (candidate.family, member) not in exact]
        if candidate.family == "gene":
            genes += members
        elif members:
            yield partial(candidate.encode, members, Form.QUICK)
    if expression and genes:
        # Genes go in the order in which they are stored, so that each file's genes are read in one piece.
        size = max(_VALUES_IN_A_FILE, int(expression.detected.sum()) // _MOST_GENE_FILES)
        for run in in_runs(expression, np.sort(genes), size):
            yield partial(lambda own: [gene_pack(expression, own, Form.QUICK)], run)


def _written(pack: Pack, side: SideFolder) -> dict[str, Any]:
    """Write one pack as a side file, and return its entry for the index."""
    store = BlobStore()
    described = pack.described(store)
    return described | {"members": pack.members, "file": side.write(blob.text for blob in store.blobs)}


def _size(packs: list[Pack]) -> int:
    """Return about how many bytes these packs take in the page, with their descriptions."""
    blobs = sum(blob.size + _DESCRIPTION_BYTES for pack in packs for blob in pack.parts.values())
    return blobs + _MEMBER_BYTES * sum(len(pack.members) for pack in packs)


def _best_that_fit(candidate: Candidate, form: Form, whole_size: int, room: int) -> list[Pack]:
    """Encode about as many of a candidate's first members as fit in `room` bytes.

    Size grows about evenly with their number, so a few steps of linear interpolation find it.
    """
    packs: list[Pack] = []
    (fits, its_size), (too_many, their_size) = (0, 0), (len(candidate.members), whole_size)
    while too_many - fits > 1 and room - its_size > _SPARE_BYTES:
        share = (room - _SPARE_BYTES / 2 - its_size) / (their_size - its_size)
        count = min(max(fits + int(share * (too_many - fits)), fits + 1), too_many - 1)
        tried = candidate.encode(candidate.members[:count], form)
        if _size(tried) <= room:
            packs, fits, its_size = tried, count, _size(tried)
        else:
            too_many, their_size = count, _size(tried)
    return packs


def _by_family(names: list[Name]) -> dict[str, list[str]]:
    """Group (family, name) pairs into a list of names for each family."""
    families = defaultdict(list)
    for family, name in names:
        families[family].append(name)
    return dict(families)


def tree_blobs(tree: Tree) -> dict[str, Blob]:
    """Encode a tree for the browser as two blobs, each with a value for every node.

    `stepsToParent` is the node's number less its parent's. `length` is the length of its branch, which may be rounded
    in a tree of 20,000 cells or more.
    """
    is_large = is_worth_rounding(len(tree.leaf_names))
    return {
        "stepsToParent": whole_blob(np.arange(tree.n_nodes) - tree.parent),
        "length": length_blob(tree.length) if is_large else array_blob(tree.length, "float64"),
    }


def _names(results: Results) -> dict[str, list[str]]:
    """Return the list of names in each family of per-cell values, to which the packs' members are indices."""
    findings, expression = results.findings, results.expression
    return {family: list(scores.columns) for family, scores in findings.scores.items()} | {
        "column": [variable.name for variable in findings.variables],
        "gene": [] if expression is None else expression.genes.tolist(),
        "embedding": list(findings.embeddings),
        "matrix": [matrix.name for matrix in shown_matrices(results)],
        SCALING: SCALING_NAMES,
    }


def _manifest(results: Results, options: ReportOptions, title: str, store: BlobStore) -> dict[str, Any]:
    """Return the manifest, which holds the cells' names, the tables and the settings, and describes all the variables.

    The tree's and the genes' blobs are added to `store`.
    """
    findings, tree, expression, settings = results.findings, results.tree, results.expression, results.record.options
    return {
        "title": title,
        "cells": results.cells.tolist(),
        "tree": tree and {name: store.add(blob) for name, blob in tree_blobs(tree).items()},
        "isForest": tree is not None and tree.is_forest,
        "columns": [_column(variable, findings.family_of(variable)) for variable in findings.variables],
        "scores": [
            (one.name, {"noun": one.noun, "unit": one.unit, "leads": one.leads}) for one in findings.every(Scores)
        ],
        "panels": browser_modules(findings.ran, "panel.js"),
        "expression": _expression(expression, store) if expression and options.report_expression else None,
        "tables": [(table.name, as_columns(rows)) for table, rows in for_the_page(findings.every(Table)).items()],
        "tableSizes": {table.name: len(rows) for table, rows in findings.every(Table).items() if table.in_report},
        "facts": findings.facts,
        "shownNames": list(shown_names(results, options.label).items()),
        "settings": {"fdr": SIGNIFICANT_FDR} | {name: settings[name] for name in ("gene_fdr", "group_by")},
        "design": [settings.get(name) for name in DESIGN_OPTIONS],
    }


def _column(variable: Variable, family: CellValues) -> dict[str, Any]:
    """Describe one per-cell column for the browser: its kind, family, unit, levels and colours."""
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


def _expression(expression: Expression, store: BlobStore) -> dict[str, Any]:
    """Describe the expression matrix for the browser, and add the genes' detection counts to `store`."""
    return {
        "centred": expression.centred,
        "hasCounts": expression.has_counts,
        "detected": store.add(whole_blob(expression.detected)),
        "medianTotal": float(np.median(expression.depth)),
    }
