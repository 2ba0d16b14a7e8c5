"""A batch tests conditions only when it is told which clones are independent."""

import shutil

import pandas as pd
import pytest

from phylovision_cli.batch.conditions import read_batch_design
from phylovision_cli.batch.task import run_task
from phylovision_cli.inputs.sheet import Clone
from phylovision_cli.model.settings import Sources
from tests.batch.batches import cohort_table
from tests.support import FAST, succeed


def batch(folder, *options):
    """Run a batch in this process, and return its log, its index and its tests of conditions."""
    arguments = ["batch", folder / "in/samples.tsv", "-o", folder / "out", *FAST, "--skip", "modules", "--jobs", 1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("phylovision_cli.batch.process.run_in_own_process", run_task)
        log = succeed(*arguments, "--compare", "genotype", *options).err
    index = " ".join((folder / "out/site/index.html").read_text().split())
    return log, index, cohort_table(folder / "out", "comparisons")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Eight clones, four of each genotype."""
    folder = tmp_path_factory.mktemp("replicates")
    succeed("simulate", "-o", folder / "in", "--clones", 8, "--cells", 40, "--genes", 500, "--sets", 2, "--conditions")
    return folder


def test_without_replicate_there_is_no_p_value_and_the_log_and_the_index_say_so(study):
    log, index, tests = batch(study)
    assert tests["difference"].notna().any() and tests[["p_value", "fdr"]].isna().all(axis=None)
    assert "The conditions were not tested" in log and "--replicate sample" in log
    assert "There is no test" in index and "which clones come from the same animal" in index


def test_replicate_sample_takes_each_clone_as_independent(study):
    log, index, tests = batch(study, "--replicate", "sample")
    assert tests["p_value"].notna().any() and "not tested" not in log
    assert index.count("4 clones in 4 replicates") == 2 and "Each clone is a replicate" in index


def test_a_column_of_the_cells_called_sample_is_used_instead(study, tmp_path):
    shutil.copytree(study / "in", tmp_path / "in")
    sheet, cells = (pd.read_csv(study / "in" / name, sep="\t") for name in ("samples.tsv", "metadata.tsv"))
    two_mice_a_side = sheet["genotype"] + (sheet.groupby("genotype").cumcount() // 2).astype(str)
    cells["sample"] = cells["cell"].str[:6].map(dict(zip(sheet["sample"], two_mice_a_side, strict=True)))
    cells.to_csv(tmp_path / "in/metadata.tsv", sep="\t", index=False)
    for is_resumed in (False, True):  # a resumed batch takes the column from the stored results
        log, index, tests = batch(tmp_path, "--replicate", "sample")
        assert ("8 clones up to date" in log) == is_resumed
        assert index.count("4 clones in 2 replicates") == 2 and "Each clone is a replicate" not in index
        assert len(tests) and tests["p_value"].isna().all()


@pytest.mark.parametrize(
    ("column", "values", "animals"),
    [
        ("Sample", [["m1"], ["m1"], ["m2"]], ["m1", "m1", "m2"]),
        ("sample", [["liver", "lung"], ["lung"], ["lung"]], ["a", "b", "c"]),
    ],
)
def test_the_cells_column_counts_in_any_case_but_only_if_each_clone_has_one_value(column, values, animals):
    clones = [Clone(name, Sources(), {"diet": diet}) for name, diet in {"a": "fat", "b": "fat", "c": "lean"}.items()]
    of_cells = {clone.name: {column: own} for clone, own in zip(clones, values, strict=True)}
    design = read_batch_design(Sources(compare="diet", replicate="sample"), clones, of_cells)
    assert list(design.replicate.labels.values()) == animals
