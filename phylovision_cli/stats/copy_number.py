"""Finds runs of neighbouring genes that are all higher or lower in one clade, as a change of copy number makes them.

A clade may differ from the other cells in any number of genes, for any reason. The null hypothesis is only that where a
gene lies is unrelated to how the clade differs in it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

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
"""A change spans at least this share of the genome, or about 10 Mb. Clusters of related genes are shorter.

The bin at each end is not counted, since a run often takes in one too many.
"""
_STRATA_OF_SD, _STRATA_OF_SPACING = 10, 4
_CLIP = 3
_MAD_TO_SD = 1.48
_MOST_ROUNDS = 20
_LOWEST_LEVEL = 0.01
_TO_BREAK_TIES = 1e-4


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


class _Candidate(NamedTuple):
    """Holds a run that was placed on a branch, whose step is yet to be fitted."""

    node: int
    run: slice
    p_value: float
    inside: Array
    """This is the clade's indicator over the cells, net of depth and of the groups' means."""
    total: float
    """This is the product of `inside` with the cells' scores in the run."""


class _Fit:
    """Fits the steps of one chromosome's candidates together, by weighted least squares over their genes and cells.

    Fitted one at a time, two gains of one arm would each seem too small, and leave the other cells seeming to lose it.
    """

    def __init__(self, levels: CladeLevels, candidates: Sequence[_Candidate] = ()) -> None:
        self._levels, self.candidates = levels, candidates
        self._insides = np.reshape([one.inside for one in candidates], (-1, levels.expression.n_cells))
        self.steps = np.zeros(0)
        if candidates:
            products = np.array([self._shares_of(one.run) for one in candidates]) * (self._insides @ self._insides.T)
            self.steps = np.linalg.lstsq(products, [one.total for one in candidates])[0]

    def _shares_of(self, run: slice) -> Array:
        """Return the share of a run's squared weights that lies within each candidate."""
        running = np.append(0, np.cumsum(np.square(self._levels.weights[run])))
        ends = np.array([(one.run.start, one.run.stop) for one in self.candidates], dtype=np.int64).reshape(-1, 2)
        return np.asarray(np.diff(running[np.clip(ends - run.start, 0, len(running) - 1)])[:, 0] / running[-1])

    def scores(self, run: slice) -> Array:
        """Return the part of each cell's score in a run that the candidates account for."""
        return np.asarray(self._shares_of(run) * self.steps @ self._insides)

    def changes(self) -> Iterator[Change]:
        """Yield each candidate with its step, and its fold over the level that its cells would have had without it."""
        for one, step in zip(self.candidates, self.steps.tolist(), strict=True):
            level = 1 + self.scores(one.run)[self._levels.clades.cells_of(one.node)].mean()
            fold = max(level, _LOWEST_LEVEL) / max(level - step, _LOWEST_LEVEL)
            yield Change(one.node, one.run, step, float(np.log2(fold)), one.p_value)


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
        """Search every chromosome, and yield the changes that overlap no earlier one in both genes and cells."""
        is_spent = np.zeros((len(self.nodes), len(self.edges) - 1), dtype=bool)
        fits = [_Fit(self.levels) for _ in self.chromosomes]
        for _ in range(_MOST_ROUNDS):
            scores = bin_scores(self.sums, self.strata, self.levels.weights, self.edges)
            scores[is_spent] = 0
            if not (passing := list(self._passing_runs(scores))):
                break
            for chromosome, bins, z in passing:
                run, before = slice(self.edges[bins.start], self.edges[bins.stop]), fits[chromosome]
                if (after := self._with_run(before, run, z)) is None:
                    is_spent[self._p_values(z) < CLEAR_P, bins] = True
                else:
                    self._add_to_sums(before, 1)
                    self._add_to_sums(after, -1)
                    fits[chromosome] = after
        for fit in fits:
            changes = _Fit(self.levels, self._apart(fit.candidates)).changes()
            yield from (one for one in changes if abs(one.log2_fold) >= LEAST_LOG2_FOLD)

    def _p_values(self, z: Array) -> Array:
        return np.asarray(2 * special.ndtr(-np.abs(z)) * self.n_tests)

    def _passing_runs(self, scores: Array) -> Iterator[tuple[int, slice, Array]]:
        """Yield each chromosome whose best run passes in any clade, with that run's bins and its z in every clade.

        A strong change passes in many clades, and chance lengthens its run in one of them. So the run's ends are found
        again in the one clade where its genes' sums are greatest.
        """

        def best_in(clades: slice, bins: slice) -> tuple[slice, Array]:
            run = best_run(scores[clades, bins])
            run = slice(bins.start + run.start, bins.start + run.stop)
            return run, scores[:, run].sum(axis=1, dtype=np.float64) / np.sqrt(run.stop - run.start)

        for chromosome, bins in enumerate(self.chromosomes):
            run, z = best_in(slice(None), bins)
            if (passes := self._p_values(z) < CLEAR_P).any():
                genes = slice(self.edges[run.start], self.edges[run.stop])
                sums = self.sums[:, genes] @ self.levels.weights[genes] / np.sqrt(self.clades.information[self.nodes])
                clade = int(np.where(passes, sums * np.sign(z), -np.inf).argmax())
                yield chromosome, *best_in(slice(clade, clade + 1), bins)

    def _with_run(self, fit: _Fit, run: slice, z: Array) -> _Fit | None:
        """Return the fit with a run added on its best branch, or None if it is too short, small or rare to count."""
        if np.ptp(self.starts[run][BIN_GENES:-BIN_GENES]) < self.least_span:
            return None
        scores = self.levels.cell_scores(run) - self.levels.baseline
        unexplained = scores - fit.scores(run)
        clade, node = self._placed(unexplained, z)
        inside, sign = self.levels.indicator(node), np.sign(z[clade])
        candidate = _Candidate(node, run, self._p_values(z)[clade], inside, inside @ scores)
        *_, change = (fit := _Fit(self.levels, [*fit.candidates, candidate])).changes()
        return fit if sign * change.log2_fold >= LEAST_LOG2_FOLD and self._is_shared(node, sign * unexplained) else None

    def _placed(self, scores: Array, z: Array) -> tuple[int, int]:
        """Return the searched clade that shows a run best, and the node of the best branch above or below it.

        The clip gives a strong change the same z in many clades, and the opposite z in the rest of the tree. So the
        cells' own `scores` choose among the clades that pass. Of two that divide all the cells, the smaller is taken.
        """
        information = self.clades.information
        strength = self.tree.clade_sums(scores) / np.sqrt(np.maximum(information, 1))
        strength *= 1 - _TO_BREAK_TIES * self.tree.leaf_count / self.tree.n_leaves
        clade = int(np.where(self._p_values(z) < CLEAR_P, strength[self.nodes] * np.sign(z), -np.inf).argmax())
        is_candidate = self.clades.nested_with(self.nodes[clade]) & (information > 0)
        return clade, int(np.where(is_candidate, strength * np.sign(z[clade]), -np.inf).argmax())

    def _is_shared(self, node: int, scores: Array) -> bool:
        """Return whether a clade's cells rank higher in `scores` than shuffled cells would in any searched clade.

        A few cells with changes of their own can move a small clade's sums, but not its ranks.
        """
        ranks = self.clades.within.centre(normal_scores(scores[None]))[0]
        z = ranks[self.clades.cells_of(node)].sum() / np.sqrt(self.clades.information[node])
        return bool(2 * special.ndtr(-z) * len(self.nodes) < CLEAR_P)

    def _add_to_sums(self, fit: _Fit, sign: int) -> None:
        """Add the steps of a fit to the sums of every searched clade or, with a `sign` of -1, take them out."""
        for one, step in zip(fit.candidates, fit.steps, strict=True):
            in_clades = self.tree.clade_sums(one.inside)[self.nodes]
            self.sums[:, one.run] += np.outer(in_clades, sign * step / self.levels.sd[one.run])

    def _apart(self, candidates: Sequence[_Candidate]) -> list[_Candidate]:
        """Return the candidates without any that overlaps an earlier one in both genes and cells.

        Those are mostly the ragged edges of a change whose ends or branch are not quite right.
        """
        kept: list[_Candidate] = []
        for one in candidates:
            nested = (other.run for other in kept if self.clades.nested_with(one.node)[other.node])
            if not any(run.start < one.run.stop and one.run.start < run.stop for run in nested):
                kept.append(one)
        return kept


def shares_due_to(change: Change, levels: CladeLevels, genes: Array) -> Array:
    """Return, for some genes within a change, the share of each one's step in the clade that the change accounts for.

    It is 1 for a gene that steps the same way by no more than the change does, and 0 for one that steps the other way.
    """
    expression, contrast = levels.expression, levels.contrast(change.node)
    steps = np.concatenate([relative_levels(expression, block) @ contrast for block in expression.blocks(genes)])
    multiples = steps / change.step
    return np.where(multiples > 0, 1 / np.maximum(multiples, 1), 0)
