"""Which rows of a matrix are genes, and what they and the cells are called."""

import anndata
import numpy as np
import pandas as pd
import pytest

from phylovision_cli.model.messages import UserError
from phylovision_cli.outputs.stored import write_results
from tests.inputs.writers import ids_of, tenx_features, write_alevin, write_folder, write_h5
from tests.support import analysed_dataset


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


def with_columns(small, columns, leading=True):
    """Write the counts with cells in rows, and other columns before or after the genes."""
    parts = [pd.DataFrame(columns, small.cells), small.counts.T]
    return small.table(pd.concat(parts if leading else parts[::-1], axis=1))


SHUFFLED = np.random.default_rng(0).permutation(20)


@pytest.mark.parametrize("leading", [True, False])
@pytest.mark.parametrize(
    ("name", "values", "sign"),
    [
        ("fov", np.arange(20) // 4 + 1, "counts up"),
        ("cell_ID", np.arange(20) ** 2, "counts up"),
        ("Object", SHUFFLED + 1, "counts up"),
        ("Run", np.where(SHUFFLED, 1, 5), "is small, yet never zero"),
        ("PC1", SHUFFLED // 2 - 6, "has negative values"),
        ("volume", SHUFFLED * 9 + 0.25, "has fractions"),
    ],
)
def test_a_column_that_cannot_be_expression_is_refused_by_name(small, name, values, sign, leading):
    with pytest.raises(UserError, match=f"seem not to be genes: '{name}' {sign}"):
        small.read(expression=with_columns(small, {name: values}, leading))


@pytest.mark.parametrize("leading", [True, False])
def test_unusual_genes_at_an_end_are_genes(small, leading):
    random = np.random.default_rng(0)
    genes = {
        "gfp": random.poisson(40, 20),
        "tdTomato": SHUFFLED // 2,
        "mCherry_WPRE": SHUFFLED % 3,
        "Malat1": random.poisson(300, 20),
        "HBB": random.integers(20_000, 90_000, 20),
        "XIST": [0] * 10 + [3, 9, 4, 7, 2, 8, 8, 1, 5, 6],
        "marker": [2] * 10 + [30] * 10,
        **{f"Simulated_{number}": (number == SHUFFLED) * 1 for number in range(4)},
    }
    assert set(genes) < set(small.read(expression=with_columns(small, genes, leading))[0].expression.genes)


def test_the_total_of_the_genes_is_refused_under_any_heading(small):
    with pytest.raises(UserError, match="'Reads3' is the genes' total"):
        small.read(expression=with_columns(small, {"Reads3": small.counts.sum()}, leading=True))


def test_a_marker_of_cells_sorted_by_group_is_a_gene(small):
    counts = pd.DataFrame(np.full((60, 12), 1000)).add_prefix("g").rename(index="c{}".format)
    counts["g0"] = [3] * 30 + [0] * 29 + [900]
    dataset, _ = small.read(expression=small.table(counts), tree=None, cells_in="rows")
    assert set(dataset.expression.genes) == set(counts)


@pytest.mark.parametrize("write", [write_folder, write_text])
def test_control_probes_are_no_genes(small, write):
    probes = ["Blank-0", "BLANK_0006", "NegPrb3", "Negative1", "SystemControl12", "UnassignedCodeword_0003"]
    counts = pd.concat([small.counts, pd.DataFrame(1, probes, small.cells)])
    file = write(small.folder / "e", counts, tenx_features(counts))
    assert "6 control probes left out" in small.assert_reads_as_clean(expression=file)
    alike = small.table(small.counts.rename(index={"GENE5": "NEGR1", "GENE6": "CTRL", "GENE7": "Blnk"}))
    assert len(small.read(expression=alike)[0].expression.genes) == 60


def test_the_three_parts_of_alevin_frys_genes_are_summed(small):
    counts = small.counts.rename(index={"GENE5": "HLA-A"})
    small.table(counts, "clean.tsv")
    third = counts // 3
    parts = pd.concat([counts - 2 * third, third.add_suffix("-U", axis=0), third.add_suffix("-A", axis=0)])
    notes = small.assert_reads_as_clean(expression=write_alevin(small.folder / "quant", parts))
    assert "spliced, unspliced and ambiguous counts" in notes and "seen in none" not in notes
    ids = ids_of(counts)
    by_id = write_alevin(small.folder / "ids", parts.set_axis([one + end for end in ("", "-U", "-A") for one in ids]))
    names = small.write("names.csv", pd.Series(counts.index, ids).to_csv(header=False))
    small.assert_reads_as_clean(expression=by_id, gene_names=names)
    assert sorted(small.read(expression=by_id, gene_names=names)[0].expression.ids) == ids


def test_stored_results_keep_the_genes_ids(small):
    dataset, _ = small.read(expression=write_folder(small.folder / "m", small.counts))
    write_results(analysed_dataset(dataset), small.folder / "results.h5ad")
    stored = anndata.read_h5ad(small.folder / "results.h5ad").var["gene_ids"]
    assert list(stored[small.counts.index]) == ids_of(small.counts)
