"""Finds runs of neighbouring genes that are all higher or lower in one clade, as a change of copy number makes them.

A clade may differ from the other cells in any number of genes, for any reason. The null hypothesis is only that where a
gene lies is unrelated to how the clade differs in it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.clade_levels import CladeLevels, relative_levels
from phylovision_cli.stats.ranks import normal_scores
from phylovision_cli.stats.significance import CLEAR_P

BIN_GENES = 10
LEAST_BINS = 4
LEAST_LOG2_FOLD = 0.1
LEAST_SHARE_OF_GENOME = 1 / 300
"""A change spans at least this share of the genome, or about 10 Mb. Clusters of related genes are shorter."""
_STRATA_OF_SD, _STRATA_OF_SPACING = 10, 4
_CLIP = 3
_MAD_TO_SD = 1.48
_MOST_ROUNDS = 20
_LOWEST_LEVEL = 0.01


@dataclass(frozen=True)
class Change:
    """Describes a run of genes whose level differs between one clade and the other cells."""

    node: int
    run: slice
    """These are the run's places among the searched genes, which are in genome order."""
    step: float
    """This is how much higher the genes' relative level is in the clade, net of the genome as a whole."""
    log2_fold: float
    p_value: float
    """The p-value has Bonferroni's correction for every clade and run that was searched."""


def even_bins(parts: Array, size: float) -> Array:
    """Cut each stretch of equal `parts` into even bins of about `size` items, and return the edges of all the bins."""
    starts = np.flatnonzero(np.append(True, parts[1:] != parts[:-1]))
    edges = [
        np.linspace(start, stop, max(round((stop - start) / size), 1), endpoint=False).astype(np.int64)
        for start, stop in zip(starts, [*starts[1:], len(parts)], strict=True)
    ]
    return np.append(np.concatenate(edges), len(parts))


def strata_of(sd: Array, spacing: Array) -> list[Array]:
    """Divide the genes into tenths of SD, and each of those into quarters of spacing, and return the genes of each.

    Abundant genes differ together between kinds of cell, and so do those of crowded regions, which are short and rich
    in GC. Both are unevenly spread, so that without these strata healthy cells seem to gain or lose chromosome 19.
    """
    strata = []
    for genes in np.array_split(np.argsort(sd, kind="stable"), _STRATA_OF_SD):
        cuts = np.quantile(spacing[genes], np.arange(1, _STRATA_OF_SPACING) / _STRATA_OF_SPACING)
        quarter = np.searchsorted(cuts, spacing[genes])
        strata += [genes[quarter == one] for one in np.unique(quarter)]
    return strata


def bin_scores(sums: Array, strata: list[Array], weights: Array, edges: Array) -> Array:
    """Return a score for each clade in each bin of genes, which is about standard normal if position is irrelevant.

    `sums` is clades × genes, in SDs. Each is ranked among the genes of its stratum. The scores are clipped, so that a
    few related genes cannot make a run.
    """
    weighted = np.empty_like(sums)
    for genes in strata:
        weighted[:, genes] = normal_scores(sums[:, genes]) * weights[genes]
    scores = np.add.reduceat(weighted, edges[:-1], axis=1) / np.sqrt(np.add.reduceat(np.square(weights), edges[:-1]))
    scores -= np.median(scores, axis=1, keepdims=True)
    scores /= np.maximum(_MAD_TO_SD * np.median(np.abs(scores), axis=1, keepdims=True), 1)
    return np.asarray(np.clip(scores, -_CLIP, _CLIP))


def best_run(scores: Array) -> slice:
    """Return the run of four bins or more that has the greatest |sum| / √bins in any row of `scores`."""
    running = np.cumsum(np.pad(scores, ((0, 0), (1, 0))), axis=1)
    best, run = -1.0, slice(0)
    for length in range(LEAST_BINS, scores.shape[1] + 1):
        sizes = np.abs(running[:, length:] - running[:, :-length]).max(axis=0) / np.sqrt(length)
        if sizes[start := int(sizes.argmax())] > best:
            best, run = sizes[start], slice(start, start + length)
    return run


def find_changes(levels: CladeLevels, loci: pd.DataFrame) -> list[Change]:
    """Return the changes of copy number, the most significant first.

    `loci` has the `chromosome`, `arm`, `start` and `spacing` of each gene of `levels`, which must be in genome order.
    """
    return sorted(_Search(levels, loci).changes(), key=lambda change: change.p_value)


class _Search:
    """Takes the best run on each chromosome, places it on a branch, subtracts it, and repeats until none passes."""

    def __init__(self, levels: CladeLevels, loci: pd.DataFrame) -> None:
        self.levels, self.clades, self.tree = levels, levels.clades, levels.clades.tree
        self.nodes, self.starts = self.clades.searched, loci["start"].to_numpy()
        self.least_span = LEAST_SHARE_OF_GENOME * loci.groupby("chromosome")["start"].agg(np.ptp).sum()
        self.strata = strata_of(levels.sd, loci["spacing"].to_numpy())
        self.edges = even_bins(loci.groupby(["chromosome", "arm"]).ngroup().to_numpy(), BIN_GENES)
        of_bin = loci["chromosome"].to_numpy()[self.edges[:-1]]
        bins_of = (np.flatnonzero(of_bin == one) for one in dict.fromkeys(of_bin))
        self.chromosomes = [slice(bins[0], bins[-1] + 1) for bins in bins_of if len(bins) >= LEAST_BINS]
        n_runs = sum(special.comb(bins.stop - bins.start - LEAST_BINS + 2, 2) for bins in self.chromosomes)
        self.n_tests = n_runs * len(self.nodes)
        first = self.tree.first_leaf[self.nodes]
        self.sums = levels.between(first, first + self.tree.leaf_count[self.nodes])
        self.sums /= levels.sd

    def changes(self) -> Iterator[Change]:
        """Yield each change that is firm, and that overlaps no earlier one in both genes and cells."""
        is_spent = np.zeros((len(self.nodes), len(self.edges) - 1), dtype=bool)
        reported: list[Change] = []
        for _ in range(_MOST_ROUNDS):
            scores = bin_scores(self.sums, self.strata, self.levels.weights, self.edges)
            scores[is_spent] = 0
            if not (passing := list(self._passing_runs(scores))):
                return
            for bins, z in passing:
                run = slice(self.edges[bins.start], self.edges[bins.stop])
                cell_scores = self.levels.cell_scores(run)
                clade, change = self._placed(run, cell_scores, z)
                nested = self.clades.nested_with(change.node)
                overlaps = any(nested[one.node] and _overlap(one.run, change.run) for one in reported)
                is_spent[clade, bins] = True
                if self._is_firm(change, cell_scores, np.sign(z[clade])) and not overlaps:
                    is_spent[nested[self.nodes], bins] = True
                    reported.append(change)
                    yield change
                self._subtract(change)

    def _p_values(self, z: Array) -> Array:
        return np.asarray(2 * special.ndtr(-np.abs(z)) * self.n_tests)

    def _passing_runs(self, scores: Array) -> Iterator[tuple[slice, Array]]:
        """Yield the best run of each chromosome if it passes in any clade, with its z in every clade."""
        for bins in self.chromosomes:
            run = best_run(scores[:, bins])
            z = scores[:, bins][:, run].sum(axis=1, dtype=np.float64) / np.sqrt(run.stop - run.start)
            if self._p_values(z).min() < CLEAR_P:
                yield slice(bins.start + run.start, bins.start + run.stop), z

    def _placed(self, run: slice, scores: Array, z: Array) -> tuple[int, Change]:
        """Return the searched clade that shows a run best, and the change on the best branch above or below it.

        The clip gives a strong change the same z in many clades, and the opposite z in the rest of the tree. So the
        cells' own scores choose among the clades that pass. Of two that divide all the cells, the smaller is taken.
        """
        levels, information, p_values = self.levels, self.clades.information, self._p_values(z)
        strength = self.tree.clade_sums(scores - levels.baseline) / np.sqrt(np.maximum(information, 1))
        strength *= 1 - 1e-6 * self.tree.leaf_count / self.tree.n_leaves
        clade = int(np.where(p_values < CLEAR_P, strength[self.nodes] * np.sign(z), -np.inf).argmax())
        is_candidate = self.clades.nested_with(self.nodes[clade]) & (information > 0)
        node = int(np.where(is_candidate, strength * np.sign(z[clade]), -np.inf).argmax())
        steps = np.stack([scores, levels.baseline]) @ levels.contrast(node)
        # Levels average 1 over the clade and the cells that it is compared with, which are this share of them.
        outside = information[node] / self.tree.leaf_count[node]
        in_clade, in_others = np.maximum(1 + np.outer([outside, outside - 1], steps), _LOWEST_LEVEL)
        of_run, of_genome = np.log2(in_clade / in_others)
        return clade, Change(node, run, steps[0] - steps[1], of_run - of_genome, p_values[clade])

    def _is_firm(self, change: Change, scores: Array, sign: float) -> bool:
        """Return whether a change is large and long enough, and is in the clade's cells at large.

        A few cells with changes of their own can move a small clade's sums, but not its ranks among the cells' scores.
        """
        ranks = self.clades.within.centre(normal_scores((scores - self.levels.baseline)[None]))[0]
        z = ranks[self.clades.cells_of(change.node)].sum() / np.sqrt(self.clades.information[change.node])
        is_shared = 2 * special.ndtr(-sign * z) * len(self.nodes) < CLEAR_P
        is_long = np.ptp(self.starts[change.run]) >= self.least_span
        return bool(is_shared and is_long and sign * change.log2_fold >= LEAST_LOG2_FOLD)

    def _subtract(self, change: Change) -> None:
        """Take a change out of the sums of every clade, so that the clades around it no longer show it."""
        inside = self.levels.adjustment(self.clades.cells_of(change.node)[None].astype(np.float64))[0]
        in_clades = self.tree.clade_sums(inside)[self.nodes]
        self.sums[:, change.run] -= np.outer(in_clades, change.step / self.levels.sd[change.run])


def _overlap(first: slice, second: slice) -> bool:
    return bool(first.start < second.stop and second.start < first.stop)


def shares_due_to(change: Change, levels: CladeLevels, genes: Array) -> Array:
    """Return, for some genes within a change, the share of each one's step in the clade that the change accounts for.

    It is 1 for a gene that steps the same way by no more than the change does, and 0 for one that steps the other way.
    """
    expression, contrast = levels.expression, levels.contrast(change.node)
    steps = np.concatenate([relative_levels(expression, block) @ contrast for block in expression.blocks(genes)])
    multiples = steps / change.step
    return np.where(multiples > 0, 1 / np.maximum(multiples, 1), 0)
