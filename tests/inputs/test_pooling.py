"""A forest takes a sample sheet, and joins its rows' trees, matrices and columns."""

import json
import shutil
from pathlib import Path

import anndata
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import sparse

import phylovision as pv
from phylovision_cli import pipeline
from phylovision_cli.inputs import reader
from phylovision_cli.inputs.objects import Objects
from phylovision_cli.model.messages import Progress, UserError
from phylovision_cli.model.settings import ReportOptions, Request, Settings, Sources
from tests.support import Output, refusal, succeed

CELLS, GENES = [f"cell{number}" for number in range(40)], [f"G{number:02}" for number in range(60)]
SHEET = "sample,expression,tree,metadata,animal\nA,a.csv,t.nwk,a.meta,101\nB,b.h5ad,t.nwk,b.meta,102\n"


def newick(cells):
    return "(" + ",".join(f"({a}:1,{b}:1):1" for a, b in zip(cells[::2], cells[1::2], strict=True)) + ");"


def annotated(counts, **slots):
    names = {"obs": pd.DataFrame(index=counts.index), "var": pd.DataFrame(index=counts.columns)}
    return anndata.AnnData(sparse.csr_matrix(counts.to_numpy()), **names | slots)


@pytest.fixture
def counts(tmp_path, monkeypatch):
    """Two samples that share every barcode. Each has ten genes of its own, and ten shared ones are higher in B."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    a = pd.DataFrame(random.poisson(4, (40, 50)), CELLS, GENES[:50])
    b = pd.DataFrame(random.poisson([20] * 10 + [4] * 40, (40, 50)), CELLS, GENES[10:]).iloc[::-1, ::-1]
    a.T.to_csv("a.csv")
    annotated(b).write_h5ad("b.h5ad")
    Path("t.nwk").write_text(newick(CELLS))
    for name in "ab":
        pd.DataFrame({"state": [f"{name}{number % 2}" for number in range(40)]}, CELLS).to_csv(f"{name}.meta")
    Path("s.csv").write_text(SHEET)
    return {"A": a, "B": b}


def pooled(text=None, objects=reader.NO_OBJECTS, **sources):
    if text:
        Path("s.csv").write_text(text)
    sources, progress = Sources(**{"sheet": Path("s.csv"), "forest": True} | sources), Progress()
    dataset = pipeline.load(Request(sources, Settings(), ReportOptions()), progress, objects, for_report=False)
    columns = pd.DataFrame({one.name: one.values for one in dataset.variables}).set_axis(dataset.cells)
    return dataset, columns, "\n".join(map(str, progress.notes.all))


def values_of(dataset):
    return pd.DataFrame(dataset.expression.stored().toarray(), dataset.cells, dataset.expression.genes)


def by_hand(counts):
    return pd.concat([one.rename(index=f"{name}_{{}}".format) for name, one in counts.items()], join="inner")


def test_each_cell_keeps_its_own_values_and_only_shared_genes_are_kept(counts):
    dataset, columns, notes = pooled()
    pd.testing.assert_frame_equal(values_of(dataset), by_hand(counts).loc[dataset.cells], check_dtype=False)
    assert columns.loc["A_cell3"].tolist() == ["a1", "101", "A", "A"]
    assert columns.loc["B_cell2"].tolist() == ["b0", "102", "B", "B"]
    assert "over the 40 genes that all of them have. Left out 20 genes" in notes
    assert "Where 'sample' is 'A': a.csv: cells are in columns." in notes


def test_what_sets_rows_apart_is_not_inherited_and_the_run_can_be_repeated(counts):
    succeed("run", "--forest", "s.csv", "-o", "r.html", "--skip", "density", "--skip", "dynamics", "--threads", 1)
    genes = Output(None, Path("r_data")).table("genes")
    assert len(genes) == 40 and genes["fdr"].min() > 0.05
    likeness = Output(None, Path("r_data")).table("metadata").set_index("variable")["statistic"]
    assert abs(likeness["total_expression"]) < 0.3  # though every cell of B is deeper than any of A
    inputs = {one["name"] for one in json.loads(Path("r_data/run.json").read_text())["inputs"]}
    assert inputs == {"s.csv", "a.csv", "b.h5ad", "t.nwk", "a.meta", "b.meta"}

    frame = pd.read_csv("s.csv").iloc[::-1]
    in_python = pv.run(forest=frame, skip=["density", "dynamics"], threads=1, quiet=True).tables["genes"]
    assert in_python["z"].to_numpy() == pytest.approx(genes["z"].to_numpy())

    Path("a.meta").write_text(Path("a.meta").read_text().replace("a1", "a2"))
    said = succeed("check", "--config", "r_data")
    assert "a.meta has changed" in said.err and "2 clones of two cells or more" in said.out


def test_the_same_cells_pooled_without_a_sheet_would_seem_to_inherit_those_genes(counts):
    trees = "\n".join(newick([f"{name}_{cell}" for cell in CELLS]) for name in counts)
    results = pv.run(
        annotated(by_hand(counts)), trees, forest=True, skip=["density", "dynamics"], threads=1, quiet=True
    )
    assert (results.tables["genes"]["fdr"] < 0.05).sum() >= 10


def test_rows_that_share_a_matrix_read_it_once_and_keep_their_names_and_embedding(counts, monkeypatch):
    annotated(counts["A"], obsm={"X_umap": np.arange(80.0).reshape(40, 2)}).write_h5ad("a.h5ad")
    Path("small.nwk").write_text(newick(CELLS[:4]))
    Path("trees").mkdir()
    Path("trees/x.nwk").write_text(newick(CELLS[4:20]))
    Path("trees/y.nwk").write_text(newick([*CELLS[20:], "lost1", "lost2"]))
    read, read_matrix = [], reader.read_matrix
    monkeypatch.setattr(reader, "read_matrix", lambda path, *rest: read.append(path) or read_matrix(path, *rest))
    dataset, columns, _ = pooled("sample,expression,tree\nA,a.h5ad,small.nwk\nB,trees/../a.h5ad,trees")
    assert len(read) == 1 and len(dataset.embeddings) == 1
    assert columns.loc[CELLS, "clone"].tolist() == ["A"] * 4 + ["B x"] * 16 + ["B y"] * 20
    pd.testing.assert_frame_equal(values_of(dataset), counts["A"].loc[dataset.cells], check_dtype=False)

    in_memory = Objects(annotated(counts["A"]), sheet=pd.DataFrame({"sample": [1, 2], "tree": ["small.nwk", "trees"]}))
    pd.testing.assert_frame_equal(values_of(pooled(objects=in_memory, sheet=None)[0]), values_of(dataset))


def test_a_repeated_symbol_is_summed_and_a_matrix_on_disk_is_read_in_blocks(counts, monkeypatch):
    monkeypatch.setattr("phylovision_cli.inputs.matching.expression._BLOCK_CELLS", 7)
    monkeypatch.setattr("phylovision_cli.inputs.formats.annotated.MOST_IN_MEMORY", 10)
    pd.concat([counts["A"], counts["A"][["G20"]]], axis=1).T.to_csv("a.csv")
    counts["A"]["G20"] *= 2
    dataset = pooled()[0]
    pd.testing.assert_frame_equal(values_of(dataset), by_hand(counts).loc[dataset.cells], check_dtype=False)


@pytest.mark.parametrize("scale", [None, "ln"])
def test_matrices_on_different_scales_are_refused(counts, scale):
    np.log1p(counts["A"].div(counts["A"].sum(axis=1), axis=0) * 1e4).T.to_csv("a.csv")
    with pytest.raises(UserError, match=r"different scales.*natural logs in 'A'; counts in 'B'"):
        pooled(scale=scale)


def test_logs_are_recognised_before_genes_are_left_out(counts):
    logs = {name: np.log1p(one.div(one.sum(axis=1), axis=0) * 1e4) for name, one in counts.items()}
    logs["A"].T.to_csv("a.csv")
    annotated(logs["B"]).write_h5ad("b.h5ad")
    dataset = pooled()[0]
    np.testing.assert_allclose(values_of(dataset), by_hand(logs).loc[dataset.cells] / np.log(2), rtol=1e-5)


def test_one_table_serves_samples_that_share_barcodes_only_if_it_tells_them_apart(counts):
    sheet = "sample,expression,tree\nA,a.csv,t.nwk\nB,b.h5ad,t.nwk"
    with pytest.raises(UserError, match=r"a.meta: 'A' and 'B' share 40 cell names.*as in 'B_cell0'"):
        pooled(sheet, metadata=(Path("a.meta"),))
    pd.DataFrame({"site": ["lung"] * 40 + ["liver"] * 40}, by_hand(counts).index).to_csv("all.csv")
    columns = pooled(sheet, metadata=(Path("all.csv"),))[1]
    assert set(zip(columns["sample"], columns["site"], strict=True)) == {("A", "lung"), ("B", "liver")}


def test_coordinates_of_separate_files_are_joined_only_on_request(counts):
    for name, one in counts.items():
        spaces = {key: np.arange(80.0).reshape(40, 2) for key in ("X_umap", "spatial")}
        annotated(one, obsm=spaces).write_h5ad(f"{name.lower()}.h5ad")
    dataset, _, notes = pooled(SHEET.replace("a.csv", "a.h5ad"))
    assert not dataset.embeddings and dataset.position is None and "Left out 'X_umap', 'spatial' of obsm" in notes
    dataset, columns, _ = pooled(spatial="spatial")
    assert dataset.position[:, 3].tolist() == (columns["sample"] == "B").tolist()


def test_the_genes_keep_the_positions_that_any_file_gives(counts):
    var = pd.DataFrame({"chromosome": "chr1", "start": [int(gene[1:]) for gene in counts["B"]]}, counts["B"].columns)
    annotated(counts["B"], var=var).write_h5ad("b.h5ad")
    assert pooled()[0].expression.loci["start"].tolist() == list(range(10, 50))


def test_alleles_that_each_file_numbers_itself_stay_apart(counts):
    for name, one in counts.items():
        edits = pd.DataFrame({f"r{site}": [1] * 10 + [0] * 25 + [-1] * 5 for site in range(4)}, one.index)
        annotated(one, obsm={"characters": edits}).write_h5ad(f"{name.lower()}.h5ad")
    assert "The edits are not shown" in pooled()[2]
    dataset = pooled(SHEET.replace("a.csv", "a.h5ad"))[0]
    codes = pd.Series(dataset.characters.codes[0], dataset.cells)
    assert codes[["A_cell0", "A_cell20", "A_cell39", "B_cell39", "B_cell0"]].tolist() == [1, 0, -1, 2, -1]


def test_the_cells_own_column_of_samples_keeps_its_name_and_a_hidden_column_stays_hidden(counts):
    for name in "ab":
        pd.DataFrame({"sample": "lane"}, CELLS).to_csv(f"{name}.meta")
    book = openpyxl.Workbook()
    for line in SHEET.split():
        book.active.append(line.split(","))
    book.active.column_dimensions["E"].hidden = True
    book.save("s.xlsx")
    sources = Sources(sheet=Path("s.xlsx"), forest=True)
    dataset = pipeline.load(Request(sources, Settings(), ReportOptions()), Progress(), for_report=False)
    kinds = {one.name: one.kind for one in dataset.variables}
    assert dataset.design.samples == "sample_2" and kinds["animal"] == "text"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A,a.csv,t.nwk\nB,a.csv,t.nwk", "'A' and 'B' both have the cell 'cell0' of a.csv"),
        ("A,a.csv,t.nwk\nA,b.h5ad,t.nwk", "several rows are called 'A'"),
        ("A,a.csv,t.nwk\nB,lost.csv,t.nwk", "Sample 'B': lost.csv: no such file"),
        ("A,a.csv,t.nwk\nB,,t.nwk", "Sample 'B' has no expression, and others have"),
        ("A,a.csv,t.nwk\nB,b.h5ad,", "Sample 'B': b.h5ad: holds no tree"),
        ("A,a.csv,t.nwk\nB,other.csv,t.nwk", "0 genes in common. That of 'A' has 'G00'.* that of 'B' has 'g00'"),
        ("", "has no samples"),
    ],
)
def test_a_faulty_sheet_is_refused_with_the_cause(counts, rows, message):
    counts["A"].rename(columns=str.lower).T.to_csv("other.csv")
    with pytest.raises(UserError, match=message):
        pooled(f"sample,expression,tree\n{rows}")


def test_a_sheet_needs_forest_and_check_still_knows_a_batch_of_forests(counts):
    assert "pool its rows with --forest" in refusal("run", "s.csv")
    Path("trees").mkdir()
    shutil.copy("t.nwk", "trees")
    Path("s.csv").write_text(SHEET.replace("t.nwk", "trees"))
    assert "2 rows, so --only takes 1 to 2" in succeed("check", "s.csv", "--forest").out
    as_pooled = succeed("check", "s.csv", "--forest", "-o", "pooled.html").out
    assert "Matched" in as_pooled and "--only" not in as_pooled
