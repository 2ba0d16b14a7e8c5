"""Puts a character matrix in a standard form, so that the tree depends on no order and on no allele's name."""

from collections.abc import Sequence

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import UNEDITED
from phylovision_cli.model.names import hash_ranks

_REFINEMENTS = 3


def distinct_genotypes(codes: Array, cells: Sequence[str]) -> tuple[Array, Array]:
    """Return the distinct genotypes (genotypes × sites) of a sites × cells matrix, and each cell's genotype.

    Cells are ordered by `_fingerprints`, and by a hash of their names only where those tie. Each site's alleles are
    then numbered as they first appear, and the sites sorted by what they hold.
    """
    order = np.lexsort([hash_ranks(cells), _fingerprints(codes)])
    sites = sorted((_numbered_as_met(site[order]) for site in codes), key=lambda site: site.astype(">i4").tobytes())
    genotypes, in_order = np.unique(np.stack(sites, axis=1), axis=0, return_inverse=True)
    genotype_of_cell = np.empty(len(cells), dtype=np.int64)
    genotype_of_cell[order] = in_order.ravel()
    return genotypes, genotype_of_cell


def _fingerprints(codes: Array) -> Array:
    """Return a number for each cell that depends only on which cells share which readings.

    This is colour refinement. A reading's number is made from those of its cells and its site, and a cell's from those
    of its readings. Sums combine them, since a sum has no order.
    """
    of_cells = np.ones(codes.shape[1], dtype=np.uint64)
    for _ in range(_REFINEMENTS):
        refined = of_cells.copy()
        for site in codes:
            readings, reading_of_cell = np.unique(site, return_inverse=True)
            of_readings = (np.sign(readings) + 1).astype(np.uint64) << np.uint64(32)
            np.add.at(of_readings, reading_of_cell, of_cells)
            of_readings = _scrambled(of_readings)
            refined += _scrambled(of_readings + _scrambled(of_readings).sum())[reading_of_cell]
        of_cells = _scrambled(refined)
    return of_cells


def _scrambled(numbers: Array) -> Array:
    """Mix the bits of 64-bit numbers, as SplitMix64 does, so that different sets of them have different sums."""
    numbers = (numbers ^ (numbers >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ (numbers >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(numbers ^ (numbers >> np.uint64(31)))


def _numbered_as_met(site: Array) -> Array:
    """Return one site's codes with its alleles numbered from 1, in the order of their first cells."""
    is_edited, numbered = site > UNEDITED, site.astype(np.int32)
    _, first_cell, allele_of_cell = np.unique(site[is_edited], return_index=True, return_inverse=True)
    numbered[is_edited] = 1 + np.argsort(np.argsort(first_cell))[allele_of_cell]
    return numbered
