import bz2
import gzip
import lzma
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from phylovision_cli.inputs.formats import annotated, matrix_text
from phylovision_cli.model.messages import UserError
from tests.inputs.writers import write_h5
from tests.support import random_expression

TEXT_FORMS = {
    "csv": lambda counts: counts.to_csv(),
    "cells in rows": lambda counts: counts.T.to_csv(index_label="cell"),
    "R": lambda counts: counts.to_csv(sep="\t", index_label=False, quoting=2),
    "R with blanks": lambda counts: counts.to_csv(sep=" ", index_label=False, quoting=2),
    "all quoted": lambda counts: counts.to_csv(quoting=1),
    "Excel": lambda counts: "\ufeff" + counts.astype(float).to_csv(sep=";", decimal=",", lineterminator="\r\n"),
    "UTF-16": lambda counts: counts.to_csv(sep="\t").encode("utf-16"),
    "title and gaps": lambda counts: "My counts\n\n" + counts.to_csv().replace("\n", ",\n,,\n"),
    "with a total": lambda counts: pd.concat([counts, counts.sum().to_frame("Total").T]).to_csv(),
    "HTSeq": lambda counts: pd.concat([counts, counts.sum().to_frame("__no_feature").T]).to_csv(),
    "GCT": lambda counts: "#1.2\n60\t20\n" + counts.assign(Description="na").to_csv(sep="\t", index_label="Name"),
    "line breaks": lambda counts: counts.assign(remark=["one", "two\nlines"] * 30).to_csv(),
    "with clusters": lambda counts: counts.T.assign(cluster=[1, 2] * 10).to_csv(),
    "old Mac": lambda counts: counts.to_csv(lineterminator="\r"),
    "shuffled": lambda counts: counts.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0).to_csv(),
    "gzip": lambda counts: gzip.compress(counts.to_csv().encode()),
    "bzip2": lambda counts: bz2.compress(counts.to_csv().encode()),
    "xz": lambda counts: lzma.compress(counts.to_csv().encode()),
}


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_tables_as_people_save_them(small, form, monkeypatch):
    monkeypatch.setattr(matrix_text, "_BLOCK_CHARACTERS", 400)
    small.assert_reads_as_clean(expression=small.write("e.txt", TEXT_FORMS[form](small.counts)))


def test_counts_are_scaled_to_the_median_total_and_logged(small):
    dataset, notes = small.read()
    np.testing.assert_allclose(
        dataset.expression.logs().toarray(), small.logged.loc[dataset.expression.genes, dataset.cells].T
    )
    assert "values are counts" in notes


@pytest.mark.parametrize(("base", "said"), [(2, "base 2"), (np.e, "base e, and converted"), (10, "base 10")])
def test_logged_values_reveal_their_base_and_are_not_logged_twice(small, base, said):
    assert said in small.assert_reads_as_clean(expression=small.table(small.logged * np.log(2) / np.log(base)))


def test_other_scales(small):
    scaled = small.counts / small.counts.sum() * 1e4
    dataset, notes = small.read(expression=small.table(scaled))
    assert "scaled but not logged" in notes and dataset.expression.logs().max() == np.log2(1 + scaled.max(axis=None))
    dataset, notes = small.read(expression=small.table(small.logged - 1))
    assert dataset.expression.centred and dataset.expression.logs().min() == -1
    noisy = small.logged * np.random.default_rng(0).uniform(0.5, 1, small.counts.shape)
    with pytest.raises(UserError, match=r"--scale counts .* --scale ln, log2 or log10"):
        small.read(expression=small.table(noisy))
    assert small.read(expression=small.table(noisy), scale="log2")[0].expression.logs().max() == noisy.max(axis=None)
    with pytest.raises(UserError, match="--scale counts does not fit"):
        small.read(expression=small.table(small.logged - 1), scale="counts")


@pytest.mark.parametrize("place", ["X", "dense", "layer", "raw", "zarr"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_annotated_data_give_their_rawest_matrix(small, place):
    counts, processed = small.counts.T.to_numpy(), small.logged.T.to_numpy() - 1
    data = small.annotated(
        {"X": None, "zarr": None, "dense": counts}.get(place, processed), layers={"spliced": counts // 2}
    )
    if place == "layer":
        data.layers["umis"] = sparse.csc_matrix(counts)
    if place == "raw":
        data.raw = small.annotated()
    (data.write_zarr if place == "zarr" else data.write_h5ad)(small.folder / "data")
    notes = small.assert_reads_as_clean(expression=small.folder / "data")
    assert f"took the matrix '{ {'layer': 'umis', 'raw': 'raw.X'}.get(place, 'X') }', the rawest" in notes
    assert (
        small.read(expression=small.folder / "data", layer="spliced")[0].expression.stored().sum()
        == (counts // 2).sum()
    )
    with pytest.raises(UserError, match=r"no matrix is called 'nope'. --layer can be .*'spliced'"):
        small.read(expression=small.folder / "data", layer="nope")


def cell_ranger_parts(small):
    ids = [f"ENSG{gene:011d}" for gene in range(62)]
    kinds = ["Gene Expression"] * 60 + ["Antibody Capture", "CRISPR Guide Capture"]
    values = sparse.csc_array(np.vstack([small.counts, np.arange(20) * 100, np.ones(20, int)]))
    return values, pd.DataFrame({"id": ids, "name": [*small.counts.index, "CD3", "guide"], "feature_type": kinds})


@pytest.mark.parametrize("form", ["folder", "mtx", "h5"])
def test_cell_ranger_gives_symbols_and_sets_antibodies_apart(small, form):
    values, features = cell_ranger_parts(small)
    folder = small.folder / "outs"
    folder.mkdir()
    io.mmwrite(folder / "S1_matrix.mtx", values)
    features.to_csv(folder / "S1_features.tsv.gz", sep="\t", header=False, index=False)
    (folder / "S1_barcodes.tsv").write_text("\n".join(small.cells))
    with h5py.File(small.folder / "m.h5", "w") as file:
        arrays = {"data": values.data, "indices": values.indices, "indptr": values.indptr, "shape": values.shape}
        arrays |= {f"features/{key}": np.array(column, "S") for key, column in features.assign(genome="hg").items()}
        for key, array in (arrays | {"barcodes": np.array(small.cells, "S")}).items():
            file[f"matrix/{key}"] = array
    path = {"folder": folder, "mtx": folder / "S1_matrix.mtx", "h5": small.folder / "m.h5"}[form]
    assert "1 feature left out, of type 'CRISPR Guide Capture'" in small.assert_reads_as_clean(expression=path)
    dataset, _ = small.read(expression=path)
    (protein,) = dataset.variables
    assert (protein.name, protein.family) == ("CD3", "protein")
    assert list(protein.values) == [100 * small.cells.index(cell) for cell in dataset.cells]


def test_ids_become_symbols(small):
    ids = pd.Index([f"ENSG{gene:011d}" for gene in range(60)], dtype=object)
    data = small.annotated(var={"gene_symbols": small.counts.index})
    data.var_names = ids
    data.write_h5ad(small.folder / "e.h5ad")
    small.assert_reads_as_clean(expression=small.folder / "e.h5ad")
    names = small.write("names.csv", pd.DataFrame({"Gene name": small.counts.index, "ID": ids}).to_csv(index=False))
    small.assert_reads_as_clean(expression=small.table(small.counts.set_axis(ids + ".7")), gene_names=names)


@pytest.mark.parametrize("logged", [False, True])
def test_repeats_are_summed_and_empty_genes_and_cells_dropped(small, logged):
    half = small.counts.iloc[[5]] // 2
    counts = pd.concat([small.counts.sub(half, fill_value=0), half, half.set_axis(["UNSEEN"]) * 0]).assign(x=0, y=0)
    if logged:
        counts = np.log2(1 + counts / small.counts.sum() * small.counts.sum().median()).fillna(0)
    tree = small.write("t.nwk", (small.folder / "clean.nwk").read_text().replace(");", ",(x:1,y:1):1);"))
    notes = small.assert_reads_as_clean(expression=small.table(counts), tree=tree)
    assert all(
        part in notes for part in ("1 gene symbol repeated", "1 gene seen in none", "2 cells with no expression")
    )


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("NA", "line 5 .'GENE3'., column '{cell}': 'NA' is not a number"),
        ("", "line 5 .'GENE3'., column '{cell}': '' is not a number"),
        ("1.234", "most values are whole numbers, but not all .'1.234'."),
        ("nan", "gene 'GENE3' is nan in cell '{cell}'"),
        ("1,234", "line 5: '1,234' could have a decimal comma or a thousands separator"),
    ],
)
def test_a_bad_value_is_placed(small, value, message):
    counts = small.counts.astype(object)
    counts.iloc[3, 2] = value
    with pytest.raises(UserError, match=message.format(cell=small.cells[2])):
        small.read(expression=small.table(counts))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("e.rds", b"x", "only R can read this(.|\n)*writeMM"),
        ("e.h5seurat", b"x", "only R can read this"),
        ("e.h5ad", b"not HDF5", "cannot be read as AnnData"),
        ("e.tsv", b"", "is empty"),
        ("e.tsv", bytes(range(256)), "not a text file"),
        ("e.tsv.gz", gzip.compress(b"a\tb\n" * 5000, mtime=0)[:-20], "cut off or damaged"),
        ("e.tsv", b"g\t0\t0\t1\nh\t1\t2\t3\n", "the first row must name the columns"),
        ("e.tsv", b"\ta\tb\ng\t1\t2\nh\t1\t2\ni\t1", "line 4 .*was the file cut off"),
        ("e.mtx", b"%%MatrixMarket matrix coordinate real general\n99999999 2 0\n", "which is the limit"),
    ],
)
def test_refusals(small, name, content, message):
    with pytest.raises(UserError, match=message):
        small.read(expression=small.write(name, content))


def test_without_a_tree_other_files_settle_which_way_round(small):
    gmt, cells = (
        small.write("s.gmt", "s\t-\t" + "\t".join(small.counts.index[:9])),
        small.write("m.csv", small.counts.T.to_csv()),
    )
    for counts in (small.counts, small.counts.T):
        for hint in (
            {"signatures": (gmt,)},
            {"metadata": (cells,)},
            {"cells_in": "rows" if len(counts) == 20 else "columns"},
        ):
            assert sorted(small.read(expression=small.table(counts), tree=None, **hint)[0].cells) == sorted(small.cells)
    with pytest.raises(UserError, match=r"cannot tell whether .* --cells-in rows"):
        small.read(tree=None)


def test_a_mask_a_placeholder_or_a_few_variable_genes_are_not_the_rawest(small):
    logged, counts = small.logged.T.to_numpy(), small.counts.T.to_numpy()
    small.annotated(0 * counts, layers={"binary": (counts > 0) * 1, "log": logged}).write_h5ad(small.folder / "a.h5ad")
    assert "took the matrix 'log'" in small.assert_reads_as_clean(expression=small.folder / "a.h5ad")
    data = small.annotated(logged, layers={"counts": counts})
    data.raw = data.copy()
    data[:, :10].copy().write_h5ad(small.folder / "b.h5ad")
    assert "'raw.X', the rawest of those with most" in small.assert_reads_as_clean(expression=small.folder / "b.h5ad")


def test_without_a_tree_totals_and_lengths_are_no_cells(small):
    table = small.table(small.counts.assign(Total=small.counts.sum(axis=1), Length=1500))
    dataset, notes = small.read(expression=table, tree=None, cells_in="columns")
    assert sorted(dataset.cells) == sorted(small.cells)
    assert "'Total' taken for a total" in notes and "1 column of annotation left out" in notes


@pytest.mark.parametrize(("name", "pack"), [("e.csv.gz", bytes), ("e.csv.gz", bz2.compress), ("e.csv.xz", bytes)])
def test_compression_is_told_by_the_content_and_not_the_name(small, name, pack):
    small.assert_reads_as_clean(expression=small.write(name, pack(small.counts.to_csv().encode())))


def test_cell_rangers_layout_may_hold_doubles_as_r_writes_it(small):
    with h5py.File(path := write_h5(small.folder / "e.h5", small.counts), "r+") as file:
        for key in ("data", "indices", "indptr", "shape"):
            file["matrix"][key] = file["matrix"].pop(key)[:].astype(float)
    small.assert_reads_as_clean(expression=path)
    with h5py.File(path, "r+") as file:
        file["matrix/indices"][3] = 0.5
    with pytest.raises(UserError, match="indices must hold whole numbers"):
        small.read(expression=path)


@pytest.mark.parametrize("most_in_memory", [0, 10**6])
@pytest.mark.parametrize(("root", "base"), [("e.zarr", "."), (".", "e.zarr")])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_zarr_store_may_be_zipped_with_or_without_its_folder(small, monkeypatch, root, base, most_in_memory):
    monkeypatch.setattr(annotated, "MOST_IN_MEMORY", most_in_memory)
    small.annotated().write_zarr(small.folder / "e.zarr")
    shutil.make_archive(small.folder / "e.zarr", "zip", small.folder / root, base)
    small.assert_reads_as_clean(expression=small.folder / "e.zarr.zip")


def test_values_divided_by_their_spread_and_clipped_are_not_logs(small):
    counts = random_expression(20, 60).stored().toarray()
    logs = np.log1p(counts / counts.sum(axis=1, keepdims=True) * 1e4)
    clipped = np.minimum(logs / logs.std(axis=0), 10)
    clipped[range(20), range(20, 40)] = 10  # in real data, each cell has some rare gene at the ceiling
    small.annotated(clipped, layers={"lognorm": logs}).write_h5ad(small.folder / "a.h5ad")
    notes = small.read(expression=small.folder / "a.h5ad")[1]
    assert "took the matrix 'lognorm'" in notes and "logged in base e" in notes
    with pytest.raises(UserError, match=r"cut off at 10\. .*--scale centred"):
        small.read(expression=small.folder / "a.h5ad", layer="X")


def test_a_record_of_log1p_does_not_make_values_divided_by_their_spread_logs(small):
    logs = small.logged.T.to_numpy()
    small.annotated(logs / logs.std(axis=0), uns={"log1p": {}}).write_h5ad(small.folder / "a.h5ad")
    dataset, notes = small.read(expression=small.folder / "a.h5ad")
    assert dataset.expression.centred and "scaled gene by gene" in notes


@pytest.mark.parametrize("other", [["1.92", "7.01"], ["1,234,567", "12"], ["2.5e-3", "0.125"]])
def test_another_column_may_show_that_commas_group_thousands(small, other):
    table = pd.DataFrame({"nGene": ["4,049", "987"] * 10, "other": other * 10}, small.cells)
    dataset, _ = small.read(metadata=(small.write("m.tsv", table.to_csv(sep="\t")),))
    assert dataset.variables[0].values.sum() == 50_360


@pytest.mark.parametrize(
    ("column", "other"), [(["4,049", "987"] * 10, "1.250"), (["101,205", "101", "205", "7"] * 5, "0.5")]
)
def test_commas_stay_in_doubt_beside_three_decimals_or_in_lists_of_labels(small, column, other):
    table = pd.DataFrame({"n": column, "other": other}, small.cells)
    with pytest.raises(UserError, match="could have a decimal comma or a thousands separator"):
        small.read(metadata=(small.write("m.tsv", table.to_csv(sep="\t")),))
