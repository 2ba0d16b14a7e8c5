"""Takes some cells of a matrix a block at a time, so that a large one is never in memory whole."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

import numpy as np
from scipy import sparse

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.system import allotted_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_BLOCK_CELLS = 8192
_LEAST_SHARE_READ_AS_A_RUN = 0.2


class ByCell(Protocol):
    """Cells × features, in memory or on disk. Indexing by a slice or by rising rows gives a sparse matrix."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: Any) -> Any: ...


def cell_blocks(values: ByCell, rows: Array, work: Callable[[Array, Sparse], Result]) -> Iterator[Result]:
    """`work` is given some places in `rows`, and those rows as CSR. If one block holds all, they keep their order."""
    values = sparse.csr_array(values) if sparse.issparse(values) else values
    order = np.argsort(rows, kind="stable") if len(rows) > _BLOCK_CELLS else np.arange(len(rows))
    blocks = (order[start : start + _BLOCK_CELLS] for start in range(0, len(rows), _BLOCK_CELLS))
    return in_order(lambda places: work(places, _some_rows(values, rows[places])), blocks)


def _some_rows(values: ByCell, rows: Array) -> Sparse:
    if sparse.issparse(values):
        return values[rows]
    first, last = rows.min(), rows.max()
    is_run = len(rows) >= _LEAST_SHARE_READ_AS_A_RUN * (last + 1 - first)
    read = np.arange(first, last + 1) if is_run else np.unique(rows)
    block = sparse.csr_array(values[first : last + 1] if is_run else values[read])
    return block if np.array_equal(read, rows) else block[np.searchsorted(read, rows)]


def in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, with two items under way at once. More would cost memory, and wait on the disk."""
    with ThreadPoolExecutor(min(allotted_cores(), 2)) as pool:
        under_way: deque[Future[Result]] = deque()
        for item in items:
            under_way.append(pool.submit(work, item))
            if len(under_way) > 1:
                yield under_way.popleft().result()
        yield from (last.result() for last in under_way)


def for_each_cell(values: ByCell, rows: Array, measure: Callable[[Sparse], Array]) -> Array:
    """`measure` takes some rows to an array with a row for each."""
    places, parts = zip(*cell_blocks(values, rows, lambda places, block: (places, measure(block))), strict=True)
    return np.asarray(np.concatenate(parts)[np.argsort(np.concatenate(places))])
