"""One trait at a time: the tests of shifts, of several scales, of duration, and of position as a rival."""

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.calibration import pairs
from benchmarks.calibration.lineages import of_families, over_tissue, some_clades, trait
from benchmarks.calibration.pairs import DRAWS, some_lineages
from benchmarks.calibration.power import scales_of
from benchmarks.datasets import print_table
from phylovision_cli.stats.branch_shifts import ShiftTest
from phylovision_cli.stats.correlogram import LASTING, SHORT_LIVED, Correlogram, duration_calls, duration_p
from phylovision_cli.stats.gene_test import gene_statistics
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.kinship import Kinship
from phylovision_cli.stats.ranks import normal_scores, standardised
from phylovision_cli.stats.rivals import Rival, rival_table
from phylovision_cli.stats.tissue import Tissue


def drifting(h):
    return lambda lineage, random: trait(lineage.true, h, random, DRAWS)


def families(h):
    return lambda lineage, random: of_families(lineage.true, h, random, DRAWS)


def as_in_pairs(case):
    return lambda lineage, random: case(lineage.true, random)[0]


def deep_split(h):
    def traits(lineage, random):
        split = some_clades(lineage.true, lineage.n_cells / 4, lineage.n_cells / 2, random, DRAWS)
        return np.sqrt(h) * standardised(split.astype(float)) + np.sqrt(1 - h) * random.normal(size=split.shape)

    return traits


def shifts(lineage, random):
    test, tree = ShiftTest(lineage.given), lineage.given
    nulls = {
        "Noise": drifting(0),
        **{f"Drift, h = {h}": drifting(h) for h in (0.05, 0.1, 0.3, 0.8)},
        "Mean-reverting": as_in_pairs(pairs.mean_reverting),
        "Wrong branch lengths": as_in_pairs(pairs.wrong_lengths),
        "A tenth of the cells misplaced": as_in_pairs(pairs.misplaced),
    }
    for name, case in nulls.items():
        yield name, test(normal_scores(case(lineage, random)))[2] < 0.05
    is_right = []
    for least, most, step, h in ((10, 25, 1.5, 0), (30, 90, 1, 0), (30, 90, 2, 0.2)):
        inside = some_clades(tree, least, most, random, DRAWS)
        nodes, _, p_values = test(normal_scores(drifting(h)(lineage, random) + step * inside))
        yield f"Power: {least}-{most} cells, +{step} SD, h = {h}", p_values < 0.05
        cell = np.arange(tree.n_leaves) - tree.first_leaf[nodes, None]
        called = (cell >= 0) & (cell < tree.leaf_count[nodes, None])
        overlap = [(one & inside).sum(axis=1) / (one | inside).sum(axis=1) for one in (called, ~called)]
        is_right += list((np.maximum(*overlap) >= 0.8)[p_values < 0.05])
    yield "Of those found, in the right clade", is_right


def scales(lineage, random):
    graphs, everyone = scales_of(lineage.given), Groups.single(lineage.n_cells)
    cases = {
        "Noise": drifting(0),
        "Families of up to five, h = 0.4": families(0.4),
        "Drift, h = 0.08": drifting(0.08),
        "One deep split, h = 0.025": deep_split(0.025),
    }
    for name, case in cases.items():
        traits = case(lineage, random).astype(np.float32)
        for label, some in (("K alone", graphs[:1]), ("all scales", graphs)):
            tests = gene_statistics(traits.__getitem__, np.arange(DRAWS), some, everyone, "permutation")
            yield f"{name}: {label}", tests["p_value"] < 0.001


def durations(lineage, random):
    correlogram = Correlogram(lineage.given)
    cases = {
        "Drift, h = 0.3": drifting(0.3),
        "Drift, h = 0.8": drifting(0.8),
        "One deep split, h = 0.3": deep_split(0.3),
        "Families of up to five, h = 0.4": families(0.4),
        "Families, as sparse counts": lambda *where: random.poisson(0.1 * np.exp(1.5 * families(0.9)(*where))) * 1.0,
    }
    for name, case in cases.items():
        calls = duration_calls(duration_p(correlogram.curves(case(lineage, random))))["duration"]
        right, wrong = (SHORT_LIVED, LASTING) if name.startswith("Families") else (LASTING, SHORT_LIVED)
        yield f"{name}: {wrong} (false)", calls == wrong
        yield f"{name}: {right}", calls == right


def places(lineage, random):
    """Ten tissues, in each of which relatives sit together by as much as position is inherited."""
    n, graph, count = lineage.n_cells, scales_of(lineage.given)[0], DRAWS // 10
    kinship = Kinship(lineage.given, np.empty((0, n)), Groups.single(n))
    for h in (0.5, 0.9):
        flags = []
        for _ in range(10):
            position = trait(lineage.true, h, random, 2).T
            positional = over_tissue(position, count, random) + random.normal(size=(count, n))
            traits = np.vstack([positional, trait(lineage.true, 0.5, random, count)]).astype(np.float32)
            found = gene_statistics(traits.__getitem__, np.arange(2 * count), [graph], kinship.within, "permutation")
            heritable = (found["fdr"] < 0.05).to_numpy()
            rival = Rival.of_numbers("position", Tissue(position).patterns, must_beat_drift=True)
            flagged = rival_table(traits.__getitem__, heritable, [rival], graph, kinship)["confounded"]
            flags.append(np.where(heritable, flagged, np.nan).reshape(2, count))
        for name, flagged in zip(("positional", "inherited (false)"), np.hstack(flags), strict=True):
            yield f"Position with h = {h}: {name}", flagged[~np.isnan(flagged)]


def print_inheritance(data, seed):
    random = np.random.default_rng(seed)
    lineages = some_lineages(data, (100, 150, 250, 400, 600, 2000), random)
    parts = {"Shifts at p < 0.05": shifts, "At p < 0.001": scales, "Called": durations, "Flagged": places}
    with threadpool_limits(1):
        for title, part in parts.items():
            columns = [dict(part(lineage, random)) for lineage in lineages.values()]
            rows = [[name, *(f"{100 * np.mean(one[name]):.0f}" for one in columns)] for name in columns[0]]
            print_table([f"{title}, %", *lineages], rows)
