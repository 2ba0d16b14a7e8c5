"""Writes what a page has no room for as side files: one for each pack, and an index that lists them."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from phylovision_cli.model.expression import Expression
from phylovision_cli.outputs.report.blobs import BlobStore, json_blob
from phylovision_cli.outputs.report.packs import Candidate, Form, Pack, gene_pack, in_runs
from phylovision_cli.outputs.side_files import SideFolder

_VALUES_IN_A_FILE = 2**18
"""About 300 kB of counts, all of which is loaded for one gene."""
_MOST_GENE_FILES = 2000

_Job = Callable[[], list[Pack]]


def write_overflow(
    candidates: list[Candidate], in_page: list[Pack], expression: Expression | None, side: SideFolder, pool: Executor
) -> str:
    """Writes all that the page does not hold exactly, and returns the name of the index."""

    def write(job: _Job) -> list[dict[str, Any]]:
        return [_written(pack, side) for pack in job()]

    written = pool.map(write, _jobs(candidates, in_page, expression))
    return side.write([json_blob([pack for packs in written for pack in packs]).text])


def _jobs(candidates: list[Candidate], in_page: list[Pack], expression: Expression | None) -> Iterator[_Job]:
    exact = {(pack.family, member) for pack in in_page if not pack.is_rounded for member in pack.members}
    genes = []
    for candidate in candidates:
        members = [member for member in candidate.members if (candidate.family, member) not in exact]
        if candidate.family == "gene":
            genes += members
        elif members:
            yield partial(candidate.encode, members, Form.QUICK)
    if expression and genes:
        # In the order in which they are stored, so that a file's genes are read in one piece.
        size = max(_VALUES_IN_A_FILE, int(expression.detected.sum()) // _MOST_GENE_FILES)
        for run in in_runs(expression, np.sort(genes), size):
            yield partial(lambda own: [gene_pack(expression, own, Form.QUICK)], run)


def _written(pack: Pack, side: SideFolder) -> dict[str, Any]:
    store = BlobStore()
    described = pack.described(store)
    return described | {"members": pack.members, "file": side.write(blob.text for blob in store.blobs)}
