"""Which rows of a matrix are genes, and what they and the cells are called."""

import anndata
import numpy as np
import pandas as pd
import pytest

from phylovision_cli.model.errors import UserError
from tests.inputs.writers import ids_of, tenx_features, write_folder, write_h5


def write_annotated(file, counts, features):
    var = features.set_index(features.columns[0]).rename_axis(None)
    obs = pd.DataFrame(index=counts.columns.astype(object))
    anndata.AnnData(counts.T.to_numpy(), obs, var.set_axis(var.index.astype(object))).write_h5ad(file)
    return file


def write_text(file, counts, features):
    counts.set_axis(features["name"]).to_csv(file)
    return file


@pytest.mark.parametrize("second", [range(60), ["chr1", "X", "MT"] * 20, ["protein_coding"] * 60], ids=str)
def test_a_second_column_is_no_symbol_by_its_place(small, second):
    features = pd.DataFrame({"name": small.counts.index, "other": second})
    small.assert_reads_as_clean(expression=write_folder(small.folder / "m", small.counts, features))
    features.insert(0, "id", ids_of(features))
    small.assert_reads_as_clean(
        expression=write_folder(small.folder / "n", small.counts, features[["id", "other", "name"]])
    )


@pytest.mark.parametrize("header", [False, True])
def test_row_numbers_from_pandas_name_nothing(small, header):
    folder = write_folder(small.folder / "m", small.counts)
    for name, names in {"barcodes": small.cells, "features": small.counts.index}.items():
        pd.DataFrame(names).to_csv(folder / f"{name}.tsv", sep="\t", header=header)
    small.assert_reads_as_clean(expression=folder)
    assert sorted(small.read(expression=folder, tree=None)[0].cells) == sorted(small.cells)


def test_a_table_of_transcripts_gives_symbols_and_sets_match_either_name(small):
    ids = ids_of(small.counts)
    table = pd.DataFrame({"transcript": ids_of(ids, "ENST"), "gene": ids, "symbol": small.counts.index})
    sources = {
        "expression": small.table(small.counts.set_axis(ids)),
        "gene_names": small.write("t2g.txt", table.to_csv(sep="\t", header=False, index=False)),
    }
    small.assert_reads_as_clean(**sources)
    sets = "\t".join(["ids", "-", *ids[3:9]]) + "\n" + "\t".join(["symbols", "-", *small.counts.index[3:9]])
    for given in (sources, {"expression": write_folder(small.folder / "m", small.counts)}):
        dataset, _ = small.read(signatures=(small.write("s.gmt", sets),), **given)
        for weights in dataset.signatures.weights.toarray():
            assert list(dataset.expression.genes[weights != 0]) == list(small.counts.index[3:9])
        assert list(dataset.signatures.names) == ["ids", "symbols"]


def test_names_may_stand_in_any_column_but_must_be_there(small):
    small.assert_reads_as_clean(
        expression=small.write("e.csv", small.counts.assign(gene=small.counts.index).to_csv(index=False))
    )
    for text in (small.counts.to_csv(index=False), small.counts.set_axis([""] * 60).to_csv()):
        with pytest.raises(UserError, match="the rows have no names"):
            small.read(expression=small.write("e.csv", text))


@pytest.mark.parametrize("headings", [["kind"], ["feature_types-0", "feature_types-1"]])
def test_antibodies_are_known_by_their_type_under_any_heading(small, headings):
    counts = pd.concat([small.counts, pd.DataFrame(900, ["CD3_ADT"], small.cells)])
    types = dict.fromkeys(headings, ["Gene Expression"] * 60 + ["Antibody Capture"])
    file = write_annotated(small.folder / "e.h5ad", counts, pd.DataFrame({"name": counts.index} | types))
    small.assert_reads_as_clean(expression=file)
    assert [(one.name, one.family) for one in small.read(expression=file)[0].variables] == [("CD3_ADT", "protein")]


def test_a_matrix_without_genes_is_refused(small):
    features = tenx_features(small.counts, feature_type=["Antibody Capture", "CRISPR Guide Capture"] * 30)
    with pytest.raises(UserError, match="no gene expression, only features of type 'Antibody Capture'"):
        small.read(expression=write_folder(small.folder / "m", small.counts, features))


@pytest.mark.parametrize("write", [write_folder, write_h5, write_annotated, write_text])
def test_a_xenograft_needs_a_genome_in_every_format(small, write):
    mouse = (small.counts[:25] + 3).rename(index=str.capitalize)
    counts, prefixes = pd.concat([small.counts, mouse]), np.repeat(["GRCh38_", "mm10___"], [60, 25]).astype(object)
    ids = prefixes + np.array([*ids_of(small.counts), *ids_of(mouse, "ENSMUSG")], dtype=object)
    file = write(small.folder / "e", counts, tenx_features(counts, id=ids, name=prefixes + counts.index.to_numpy()))
    with pytest.raises(UserError, match=r"2 genomes \('GRCh38', 'mm10'\). Choose one with --genome"):
        small.read(expression=file)
    assert "25 genes of other genomes" in small.assert_reads_as_clean(expression=file, genome="GRCh38")
    assert sorted(small.read(expression=file, genome="mm10")[0].expression.genes) == sorted(mouse.index)
    with pytest.raises(UserError, match="no genome is called 'hg19'"):
        small.read(expression=file, genome="hg19")


def test_unfamiliar_genomes_are_known_by_their_padding(small):
    counts = pd.concat([small.counts.add_prefix("Mmul_10_", axis=0), small.counts[:3].add_prefix("SIV_____", axis=0)])
    with pytest.raises(UserError, match=r"2 genomes \('Mmul_10', 'SIV'\)"):
        small.read(expression=small.table(counts))
    small.assert_reads_as_clean(expression=small.table(counts), genome="Mmul_10")


def test_genes_that_are_only_numbered_are_noted(small):
    assert "genes have no names" in small.read(expression=small.table(small.counts.reset_index(drop=True)))[1]
