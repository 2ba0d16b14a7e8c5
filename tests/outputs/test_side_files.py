"""What does not fit in the page goes beside it, and nothing else does."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import phylovision as pv
from phylovision_cli.analysis.plan import ANALYSES
from phylovision_cli.model.settings import ReportOptions
from phylovision_cli.report.assets import page_code
from phylovision_cli.report.encoding import json_values, rounded_blob
from phylovision_cli.report.gene_ranking import first_genes
from phylovision_cli.report.page import size_limit
from tests.cut import Cut, blobs_of
from tests.support import FAST, contents, refusal, simulated_inputs, succeed


def test_each_gene_is_in_one_place_and_only_scripts_beside_the_page_are_allowed(cut):
    in_page = sum(pack["size"] for pack in json.loads(blobs_of(cut.page)[-1])["packs"] if pack["family"] == "gene")
    assert in_page > 100 and in_page + len(cut.genes_beside) == len(cut.genes)
    assert len(list(cut.side.iterdir())) == len(cut.side_packs) + 1
    assert "default-src 'none'; script-src 'self' data: blob: 'sha256-" in cut.page.read_text()


def test_side_files_obey_what_is_hidden_and_earlier_ones_go(cut, example, tmp_path):
    page, side = cut.copied_to(tmp_path), tmp_path / "r_more"
    (side / "notes.js").write_text("mine")
    page.unlink()
    assert "r_more: holds earlier results" in refusal("render", example.folder, "-o", page)

    least = float(refusal("render", example.folder, "-o", page, "--force", "--max-size", 1).split(" is ")[2].split()[0])
    less = example.page.stat().st_size / 1e6 - least
    values = example.results.findings.variable("invasiveness").values.to_numpy()
    planes = values.view(np.uint8).reshape(-1, 8).T.tobytes()

    def everything_held():
        return [blob for file in (page, *side.glob("pv-*")) for blob in blobs_of(file)]

    Cut.of(example, page, "--force", less=less)
    assert planes in everything_held()
    hiding, uncut = ("--hide", "invasiveness", "--no-report-expression"), tmp_path / "uncut.html"
    succeed("render", example.folder, "-o", uncut, *hiding)
    less = (example.page.stat().st_size - uncut.stat().st_size) / 1e6 + 0.02
    private = Cut.of(example, page, "--force", *hiding, less=less)
    assert planes not in everything_held() and not any(b"invasiveness" in blob for blob in everything_held())
    assert not {"gene", "scaling", "variability"} & {pack["family"] for pack in private.side_packs}
    assert len(list(side.glob("pv-*"))) == len({pack["file"] for pack in private.side_packs}) + 1

    succeed("render", example.folder, "-o", page, "--force")
    assert [file.name for file in side.iterdir()] == ["notes.js"]


def test_python_writes_side_files_and_a_report_that_fits_leaves_no_folder(cut, example, tmp_path):
    results = pv.read(example.folder)
    page = results.report(max_size=cut.page.stat().st_size / 1e6).save(tmp_path / "r", quiet=True)
    assert len(Cut(page, example).genes_beside) > 100
    results.report(report_expression=False).save(page, force=True, quiet=True)
    assert list(tmp_path.iterdir()) == [page]


@pytest.mark.parametrize("is_results", [False, True])
def test_side_files_go_neither_over_a_file_nor_among_results(example, tmp_path, is_results):
    if is_results:
        (tmp_path / "r_more").mkdir()
        shutil.copy(example.folder / "run.json", tmp_path / "r_more")
    else:
        (tmp_path / "r_more").write_text("mine")
    before = contents(tmp_path)
    assert "needed for the report's side files" in refusal("render", example.folder, "-o", tmp_path / "r", "--force")
    assert contents(tmp_path) == before


def test_a_batch_publishes_side_files_mends_them_and_unlists_them(tmp_path):
    succeed("simulate", "-o", tmp_path / "in", "--cells", 300, "--genes", 4000, "--sets", 2)
    sheet, site = tmp_path / "samples.tsv", tmp_path / "out/site"
    sheet.write_text("sample\nlung\n")
    arguments = ["batch", sheet, *simulated_inputs(tmp_path / "in"), *FAST, "--skip", "modules", "-o", tmp_path / "out"]
    arguments += ["--max-size", sum(map(len, page_code(ANALYSES).values())) / 1e6 + 0.25]
    assert "Send or publish that folder with the page" in succeed(*arguments).err
    whole = contents(site / "lung_more")
    assert "1 clone up to date" in succeed(*arguments).err
    file = next((site / "lung_more").iterdir())
    file.write_bytes(file.read_bytes()[:-9])
    succeed(*arguments)
    assert contents(site / "lung_more") == whole

    (site / "gone_more").mkdir()
    shutil.copy(file, site / "gone_more")
    succeed(*arguments)
    assert sorted(one.name for one in site.iterdir()) == ["index.html", "lung.html", "lung_more"]
    assert (tmp_path / "out/unlisted/gone_more" / file.name).exists()


def test_small_genes_stand_in_only_where_the_best_500_would_not_fit():
    shares, ranked = np.tile([0.7, 0.7, 0.2, 0.02], 1000), np.arange(4000)

    def first_among(n_cells):
        expression = SimpleNamespace(n_cells=n_cells, detected=shares * n_cells, values=np.ones(1, np.uint8))
        return first_genes(expression, ranked)

    assert list(first_among(10_000)) == list(range(500))
    first = first_among(100_000)
    assert len(set(first)) == 500 and list(first[:100]) == list(range(100)) and set(shares[first[200:]]) == {0.02}


@pytest.mark.parametrize(
    "values",
    [
        np.arange(100.0) % 7,
        np.r_[np.linspace(0, 1, 999), 1e9],
        np.r_[0.5, 1.5, np.inf],
        np.full(9, np.nan),
        np.ones(9) / 3,
    ],
    ids=["small whole numbers", "an outlier", "infinite", "missing", "constant"],
)
def test_values_that_suit_no_grid_stay_exact(values):
    assert not rounded_blob(values, "float64", 128).grids


def test_a_crowd_of_small_values_keeps_its_order():
    values = np.r_[np.linspace(1, 5, 500), np.linspace(900, 1000, 500)]
    ((_, step),) = rounded_blob(values, "float64", 128).grids
    assert np.unique(np.round(values / step), return_counts=True)[1].max() <= 41


def test_tables_in_the_page_have_six_digits():
    values = np.random.default_rng(0).normal(size=2000) * 10.0 ** np.linspace(-320, 300, 2000)
    assert json_values(np.r_[values, 0, np.nan, np.inf]) == [*(float(f"{one:.6g}") for one in values), 0, None, None]


def test_the_default_limit_is_that_of_mail_for_as_long_as_a_page_can_meet_it():
    assert [size_limit(ReportOptions(), least) for least in (3_000_000, 17_900_000, 20_000_000)] == [18, 18, 30]
