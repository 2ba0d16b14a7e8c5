"""Tests whether a module is a program: whether two halves of its genes rise and fall together among relatives.

Two things can imitate a program. Genes that drift independently form modules too, by marking the same clades. And in
real cells almost any two sums of genes are weakly correlated, for reasons that are not inherited. The test among
relatives guards against the first. Against the second, a module must either beat random gene sets, or have halves
whose inherited parts go together. The latter finds a program so faithfully inherited that sisters hardly differ.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.model.arrays import Array, Sparse, sparse_rows
from phylovision_cli.model.settings import CLEAR_FDR
from phylovision_cli.stats.graph import Graph
from phylovision_cli.stats.kinship import Kinship
from phylovision_cli.stats.misplaced import out_of_place
from phylovision_cli.stats.residuals import Residuals
from phylovision_cli.stats.significance import false_discovery_rate
from phylovision_cli.stats.workers import Workers, null_stream, row_blocks

RANDOM_SETS = 32
LEAST_Z, LEAST_INHERITED_T = 4, 3
WEAK_R_KIN, LEAST_T_IF_WEAK = 0.4, 2
"""Genes that drift are likelier to form a module if they are also co-expressed, so a drifting module can beat random
sets. It does so with a weak r_kin, and then its inherited parts must give some support too."""


def coherence(
    signs: Array, bins: Array, is_heritable: Array, residuals: Residuals, graph: Graph, kinship: Kinship, k: int
) -> pd.DataFrame:
    """Test whether the two halves of each module's genes go together among relatives, and return a row per module.

    The columns are `r_kin p_value coherence_z inherited_t coherent`. All are missing where the tree cannot tell.

    `signs` is modules × genes, with +1 or -1 for a member. The genes are in falling order of z, and `bins` (of mean
    expression), `is_heritable` and the argument of `residuals` refer to them in that order.

    `coherence_z` is the module's r_kin, less the mean of random sets of like expression, over their SD. A cell in the
    wrong place on the tree differs from its sisters in both halves at once, so the module's r_kin is first lowered by
    `allowing_for_misplaced`. `inherited_t` is measured within clades of up to `k` cells, the number of neighbours: the
    module's genes were chosen for agreeing between larger ones.
    """
    r_kin, p_values = np.full((2, 2, len(signs)), np.nan)
    z, t = np.full((2, len(signs)), np.nan)
    sample, cells = kinship.thinned
    if sample.can_tell:
        random = null_stream("coherence")
        # The genes of other modules would bring their own programs into the random sets.
        is_free = np.asarray(~signs.any(axis=0))
        sets = [np.array([own, *_sets_like(own, is_free, bins, random)]) for own in signs]
        halves = _summed_halves(sets, residuals, cells, kinship.workers)
        heritable = np.flatnonzero(is_heritable)
        # A module's own genes must not choose the cells on which it is tested.
        misplaced = out_of_place(signs[:, heritable] == 0, heritable, residuals, graph, kinship.workers)[:, cells]

        def test(module: int) -> None:
            first, second = halves[module]
            in_all, p_in_all = sample.paired_association(first, second)
            in_placed, p_in_placed = sample.paired_association(first[:1], second[:1], ~misplaced[module])
            r_kin[:, module], p_values[:, module] = (in_all[0], in_placed[0]), (p_in_all[0], p_in_placed[0])
            by_chance = pd.Series(in_all[1:])
            z[module] = (allowing_for_misplaced(*r_kin[:, module]) - by_chance.mean()) / max(by_chance.std(), 1e-9)
            t[module] = sample.inherited_association(first[0], second[0], k * cells.mean())

        kinship.workers.map(test, range(len(signs)))
    beats_random_sets = (z > LEAST_Z) & ((r_kin[0] > WEAK_R_KIN) | (t > LEAST_T_IF_WEAK))
    passes = (beats_random_sets | (t > LEAST_INHERITED_T)) & (false_discovery_rate(p_values.max(axis=0)) < CLEAR_FDR)
    coherent = pd.Series(passes, dtype="boolean").mask(np.isnan(z))
    return pd.DataFrame(
        {"r_kin": r_kin[0], "p_value": p_values[0], "coherence_z": z, "inherited_t": t, "coherent": coherent}
    )


def allowing_for_misplaced(in_all_cells: float, in_placed_cells: float) -> float:
    """Return the r_kin that a module would keep if no cell were in the wrong place on the tree.

    If removing the cells that are seen to be misplaced lowers r_kin by d, the result is `in_all_cells` less 2d, to
    allow for the misplaced cells that we missed. If it does not lower r_kin, the result is `in_all_cells`.
    """
    return in_all_cells - 2 * max(in_all_cells - in_placed_cells, 0)


def _sets_like(own: Array, is_free: Array, bins: Array, random: np.random.Generator) -> Array:
    """Return the signs of random sets of free genes, with as many from each bin of expression as the module has.

    Where a bin has too few free genes, the next lower bin makes up the number.
    """
    by_bin = [(own[(bins == one) & (own != 0)], np.flatnonzero((bins == one) & is_free)) for one in np.unique(bins)]
    sets = np.zeros((RANDOM_SETS, len(own)), dtype=own.dtype)
    for drawn in sets:
        owed = own[:0]
        for signs, free in by_bin:
            owed = np.append(owed, signs)
            genes = random.permutation(free)[: len(owed)]
            drawn[genes], owed = owed[: len(genes)], owed[len(genes) :]
    return sets


def _summed_halves(sets: list[Array], residuals: Residuals, cells: Array, workers: Workers) -> Array:
    """Return the summed residuals of each half of each set, as modules × 2 × sets × the cells of the mask."""
    weights = sparse.vstack([_half(its, side) for its in sets for side in (0, 1)], format="csc")
    genes = np.flatnonzero(np.diff(weights.indptr))
    sums = np.zeros((weights.shape[0], cells.sum()))
    blocks = [genes[block] for block in row_blocks(len(genes), len(cells))]
    for block, values in zip(
        blocks, workers.each(lambda block: residuals(block).compress(cells, axis=1), blocks), strict=True
    ):
        sums += weights[:, block] @ values
    return sums.reshape(len(sets), 2, -1, sums.shape[1])


def _half(signs: Array, side: int) -> Sparse:
    """Return every second gene of each set (sets × genes), beginning with its first (side 0) or second (side 1)."""
    is_taken = np.logical_xor.accumulate(signs != 0, axis=1) != side
    return sparse_rows(signs * is_taken).astype(np.float32)
