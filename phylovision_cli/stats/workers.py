"""Splits work into blocks for threads, and gives it reproducible random streams and subsamples.

Blocks never depend on the number of threads, so neither do results.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from phylovision_cli.model.arrays import Array

Item = TypeVar("Item")
Result = TypeVar("Result")

_BLOCK_VALUES = 2**20
_FEWEST_ROWS = 48
"""A block has at least this many rows by default, since smaller matrix products wait on memory."""
_MOST_ROWS = 256
_CACHED_VALUES = 2**17
_STRETCH_CELLS = 256
MOST_SAMPLED_CELLS = 2**14


@dataclass(frozen=True)
class Workers:
    """Workers runs a function over a list of items on a pool of threads, and reports progress as (done, total)."""

    threads: int = 1
    on_progress: Callable[[int, int], None] | None = None

    def each(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Apply `work` to each item on the threads, and yield the results in the order of the items.

        A result is freed once it has been used, so a sum of many large ones takes little memory. Progress is reported
        after each result, unless there is only one item.
        """
        if len(items) == 1:
            yield work(items[0])
            return
        pool = ThreadPoolExecutor(self.threads)
        try:
            # Handing small blocks to a single other thread would take as long as doing them.
            results = pool.map(work, items) if self.threads > 1 else map(work, items)
            for done, result in enumerate(results, start=1):
                yield result
                if self.on_progress:
                    self.on_progress(done, len(items))
        finally:
            pool.shutdown(cancel_futures=True)

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Apply `work` to each item on the threads, and return a list of the results in the order of the items."""
        return list(self.each(work, items))


SERIAL = Workers()


def slices(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into consecutive slices of `size` items. The last may be shorter."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def row_blocks(n_rows: int, n_cells: int, fewest: int = _FEWEST_ROWS) -> list[slice]:
    """Cut `n_rows` variables into slices that are small enough to hold as dense arrays over all cells.

    A block has at most 256 rows. All but the last have at least `fewest` however many cells there are, so work that
    makes many copies should lower that.
    """
    return slices(n_rows, min(max(_BLOCK_VALUES // n_cells, fewest), _MOST_ROWS))


def random_stream(seed: int, purpose: str, block: int = 0) -> np.random.Generator:
    """Return a random generator of its own for this seed, purpose and block, so that no draw depends on other work."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), block])


def null_stream(purpose: str, block: int = 0) -> np.random.Generator:
    """Return a generator for the draws of a null distribution, which is the same whatever the user's seed.

    A p-value that is estimated from draws is a little uncertain. If the draws moved with the seed, the rows near a
    threshold would come and go, and a user could try seeds until a claim appeared.
    """
    return random_stream(0, purpose, block)


def cached_rows(values: Array) -> list[Array]:
    """Split `values` into views of a few rows each, small enough to stay in the processor's cache over many passes."""
    return [values[rows] for rows in slices(len(values), max(_CACHED_VALUES // values.shape[1], 1))]


def spread_sample(count: int, most: int) -> Array:
    """Return at most `most` evenly spaced indices from `range(count)`.

    Cells are in leaf order or hash order, so the sample is spread fairly over them.
    """
    return np.arange(min(count, most)) * count // min(count, most)


def spread_stretches(n_cells: int, most: int = MOST_SAMPLED_CELLS) -> Array:
    """Return the indices of all cells or, if there are over `most`, of evenly spaced runs of 256 cells.

    Runs of consecutive leaves keep close relatives together. The runs hold up to `most` cells in all.
    """
    if n_cells <= most:
        return np.arange(n_cells)
    return np.add.outer(spread_sample(n_cells, most // _STRETCH_CELLS), np.arange(_STRETCH_CELLS)).ravel()
