"""Trees built from edits, against Cassiopeia's trees of stored simulations and the published trees of two tumours."""

import pytest

from benchmarks.recorders import n_origins, triplets_of, triplets_right
from benchmarks.trees import PUBLISHED, built, published, stored_case
from tests.support import DATA, SHARED


@pytest.mark.parametrize("name", ["cas9", "poor"])
def test_more_triplets_are_right_than_in_cassiopeias_trees(shared, name):
    case = stored_case(SHARED / "reference" / "edits", name)
    triplets = triplets_of(case.true)
    assert triplets_right(case.true, triplets) == 1
    theirs = max(triplets_right(tree, triplets) for tree in case.trees.values())
    assert triplets_right(built(case.characters)[0], triplets) > theirs


@pytest.mark.parametrize("name", PUBLISHED)
def test_no_more_origins_are_needed_than_on_the_published_tree(shared, name):
    characters, theirs = published(DATA, name)
    assert n_origins(built(characters)[0], characters) <= n_origins(theirs, characters)
