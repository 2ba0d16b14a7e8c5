"""Position in the tissue as a rival, and testing within regions or bins."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.calibration.lineages import over_tissue
from benchmarks.calibration.reports import Trial, make_world
from phylovision_cli.model.dataset import Variable
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.tissue import Tissue
from phylovision_cli.stats.workers import SERIAL
from tests.support import analysed_dataset, sentences


def place_and_lineage(world):
    world.position = world.trait(0.8, 2).T
    world.add_program("of the place", 0.8 * over_tissue(world.position, 30, world.random))
    world.add_program("inherited", 0.8 * world.trait(0.7, 30))
    world.position[::50] = np.nan


@pytest.fixture(scope="module")
def world():
    return make_world(Trial(place_and_lineage, 600, "", 0))


def genes_of(world, results):
    genes = results.findings.tables["genes"].set_index("gene")
    return (genes.loc[sorted(world.programs[name])] for name in ("of the place", "inherited"))


def test_positional_genes_are_flagged_and_inherited_ones_are_not(world):
    results = analysed_dataset(replace(world.dataset(), signatures=None))
    positional, inherited = (genes[genes["fdr"] < 0.05] for genes in genes_of(world, results))
    assert len(positional) >= 15 and len(inherited) >= 27
    assert (positional["confounded"] & (positional["rival"] == "position")).mean() >= 0.9
    assert not inherited["confounded"].any()
    assert (positional["c_spatial"] > positional["c"]).all() and (inherited["c_spatial"] < inherited["c"]).all()
    assert "mostly through position in the tissue" in sentences(results, "rival")
    assert "Relatives tend to sit close together" in sentences(results, "position")


def test_within_position_leaves_the_inherited_genes(world):
    results = analysed_dataset(replace(world.dataset(), signatures=None), within="position")
    positional, inherited = (int((genes["fdr"] < 0.05).sum()) for genes in genes_of(world, results))
    assert positional <= 2 and inherited >= 25


def test_within_a_number_leaves_out_the_genes_that_follow_it():
    def through_a_number(world):
        world.columns["score"] = world.trait(0.8)[0]
        world.add_program("of the place", 0.8 * world.columns["score"])
        world.add_program("inherited", 0.8 * world.trait(0.7, 30))

    world = make_world(Trial(through_a_number, 400, "", 0))
    results = analysed_dataset(replace(world.dataset(), signatures=None), within="score")
    following, inherited = (int((genes["fdr"] < 0.05).sum()) for genes in genes_of(world, results))
    assert following <= 2 and inherited >= 25


def test_a_column_called_position_keeps_its_name(world):
    column = Variable("position", pd.Series(np.arange(600.0)))
    dataset = replace(world.dataset(), variables=(column,))
    assert dataset.position_name != "position" and not dataset.means_position("position")
    assert dataset.means_position("spatial")


def test_neighbours_in_the_tissue_are_the_nearest_placed_cells():
    position = np.random.default_rng(0).normal(size=(80, 3)) * [1000, 10, 1]
    position[:7] = np.nan
    distances = np.linalg.norm(position[:, None] - position, axis=2) + np.diag([np.inf] * 80)
    expected = distances <= np.sort(distances, axis=1)[:, 4:5]
    np.testing.assert_array_equal(Tissue(position).graph(5, np.arange(80), SERIAL).share.toarray(), expected)


def test_bins_keep_equal_values_together():
    numbers = pd.Series([0.0] * 100 + list(range(1, 101)) + [np.nan])
    bins = Groups.of_quantiles(numbers)
    assert len(set(bins.codes[:100])) == 1 and bins.codes[-1] == -1 and (np.diff(bins.codes[:-1]) >= 0).all()
    assert list(bins.sizes) == [100, 20, 20, 20, 20, 20]
    assert list(Groups.of_quantiles(pd.Series([1.0] * 98 + [2, 3])).sizes) == [98, 1, 1]
