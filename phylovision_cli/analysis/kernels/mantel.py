"""Variance of sum(A_ij B_ij) over all orders of the cells (Mantel 1967). A and B are symmetric, with no diagonal."""

from typing import NamedTuple

from phylovision_cli.model.arrays import Array

FEWEST_CELLS = 4


class Sums(NamedTuple):
    """Of a matrix: its entries, its squared row totals, and its squared entries."""

    total: Array | float
    row_squares: Array | float
    squares: Array | float


def shuffled_variance(first: Sums, second: Sums, n: int) -> Array | float:
    (first_rows, first_rest), (second_rows, second_rest) = _variation(first, n), _variation(second, n)
    return 4 * first_rows * second_rows / ((n - 2) ** 2 * (n - 1)) + 2 * first_rest * second_rest / (n * (n - 3))


def _variation(sums: Sums, n: int) -> tuple[Array | float, Array | float]:
    """Between rows, and what is left when the rows' means are taken out."""
    total, row_squares, squares = sums
    return row_squares - total**2 / n, squares - 2 * row_squares / (n - 2) + total**2 / ((n - 1) * (n - 2))
