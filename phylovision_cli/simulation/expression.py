"""Simulates gene expression: the program that each gene belongs to, its counts, and gene sets to test."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import optimize, sparse

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.settings import Simulation
from phylovision_cli.model.system import allotted_cores
from phylovision_cli.stats.workers import SERIAL, Workers, random_stream, slices

_CELLS_DRAWN_TOGETHER = 256
_RUNS_IN_A_BLOCK = 32
_GAMMA_SHAPE = 8.0
_DEPTH_SD = 0.3
_PLANTED_MEANS = (0.5, 2.0)


PROGRAM_GENES = 30


def expression_of(
    programs: pd.DataFrame, simulation: Simulation, gain: tuple[Array, Array] | None = None
) -> tuple[Iterator[Sparse], dict[str, list[str]], pd.DataFrame]:
    """Simulate expression from the activity of each gene program in each cell (cells × programs).

    Return the blocks of counts, the gene sets, and a table of each gene's program. `gain` has a mask of cells and one
    of genes: those cells have three copies of those genes, in place of two.
    """
    genes = _gene_truth(simulation.genes, list(programs))
    member = (genes["program"].to_numpy() == programs.columns.to_numpy()[:, None]).astype(np.float64)
    fixed = random_stream(0, "genes")
    means = gene_means(member.any(axis=0), simulation.detected or min(2200, int(0.4 * simulation.genes)), fixed)
    loadings = member * fixed.uniform(0.8, 1.2, size=simulation.genes)
    activity = programs.to_numpy()
    if gain is not None:
        activity, loadings = np.column_stack([activity, np.log(3 / 2) * gain[0]]), np.vstack([loadings, gain[1]])
    counts = draw_counts(means, activity, loadings, simulation.seed, Workers(allotted_cores()))
    return counts, _gene_sets(genes, simulation.sets, fixed), genes


def gene_means(planted: Array, detected: int, random: np.random.Generator) -> Array:
    """Draw log-normal mean counts for the genes, scaled so that about `detected` genes are seen in a cell.

    The genes in the mask `planted` are all well expressed.
    """
    spread = np.minimum(random.lognormal(sigma=1.5, size=len(planted)), 150)
    fixed = random.uniform(*_PLANTED_MEANS, size=len(planted))
    wanted = np.clip(detected + np.expm1(-fixed[planted]).sum(), 0.05 * (~planted).sum(), 0.9 * (~planted).sum())
    scale = optimize.brentq(lambda scale: -np.expm1(-scale * spread[~planted]).sum() - wanted, 1e-6, 1e3)
    return np.where(planted, fixed, scale * spread)


def draw_counts(
    means: Array, activity: Array, loadings: Array, seed: int, workers: Workers = SERIAL
) -> Iterator[Sparse]:
    """Yield gamma-Poisson (negative binomial) counts in blocks of cells × genes, with a random depth for each cell.

    A gene's rate is its mean times the exponential of `activity` (cells × programs) @ `loadings` (programs × genes).
    """
    planted = np.flatnonzero(loadings.any(axis=0))

    def draw(cells: slice) -> Sparse:
        random = random_stream(seed, "counts", cells.start)
        rates = np.tile(means, (cells.stop - cells.start, 1))
        rates[:, planted] *= np.exp(activity[cells] @ loadings[:, planted])
        rates *= random.lognormal(sigma=_DEPTH_SD, size=(len(rates), 1))
        rates *= random.standard_gamma(_GAMMA_SHAPE, size=rates.shape, dtype=np.float32) / _GAMMA_SHAPE
        return sparse.csr_array(random.poisson(rates).astype(np.int32))

    runs = slices(len(activity), _CELLS_DRAWN_TOGETHER)
    for block in slices(len(runs), _RUNS_IN_A_BLOCK):
        yield sparse.vstack(workers.map(draw, runs[block]), format="csr")


def _gene_truth(n_genes: int, programs: list[str]) -> pd.DataFrame:
    """Return a table of each `gene` and its `program`, with 30 genes in each program and "" for all others.

    The assignment does not depend on the seed, so that clones can share gene sets.
    """
    program = np.full(n_genes, "", dtype=object)
    program[random_stream(0, "programs").permutation(n_genes)[: PROGRAM_GENES * len(programs)]] = np.repeat(
        programs, PROGRAM_GENES
    )
    return pd.DataFrame(
        {"gene": [f"SIM{number + 1:0{len(str(n_genes))}d}" for number in range(n_genes)], "program": program}
    )


def _gene_sets(genes: pd.DataFrame, n_random: int, random: np.random.Generator) -> dict[str, list[str]]:
    """Return a gene set for each program, which is imperfect as real sets are, and `n_random` sets of random genes.

    A program's set has 25 of its 30 genes, and 10 that belong to no program.
    """
    names, unplanted = genes["gene"].to_numpy(), genes["gene"][genes["program"] == ""].to_numpy()
    sets = {
        f"PLANTED_{program.upper()}": [*members[:-5], *random.choice(unplanted, 10, replace=False)]
        for program, members in genes[genes["program"] != ""].groupby("program")["gene"]
    }
    sizes = np.round(np.exp(random.uniform(np.log(15), np.log(min(300, len(names) // 10)), n_random))).astype(int)
    return sets | {
        f"RANDOM_{number + 1}": sorted(random.choice(names, size, replace=False)) for number, size in enumerate(sizes)
    }
