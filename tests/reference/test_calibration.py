"""A smaller, seeded run of `benchmarks/calibration/shuffles.py`."""

import pytest
from threadpoolctl import threadpool_limits

from benchmarks.calibration.shuffles import gene_rows, other_rows, study_of
from benchmarks.datasets import real
from tests.support import DATA


@pytest.mark.parametrize("place", range(3), ids=["CP007", "3726_NT_T1", "3513_NT_T4"])
def test_shuffled_leaves_give_hardly_any_gene(shared, place):
    with threadpool_limits(1):
        _, _, on_the_real_tree, a_shuffle, _ = next(gene_rows("", study_of(real(DATA)[place]), shuffles=40))
    assert float(a_shuffle) <= 0.25
    assert on_the_real_tree >= (180 if place == 0 else 20)


def test_signature_and_metadata_p_values_are_about_uniform(shared):
    study = study_of(real(DATA)[0])
    with threadpool_limits(1):
        signatures, metadata = other_rows("", study, shuffles=10)
    assert 0.02 < float(signatures[3]) < 0.09 and float(signatures[5]) <= 0.3
    assert float(metadata[3]) <= 0.14
