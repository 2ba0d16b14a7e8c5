"""Writes counts, genes × cells, as the field's tools do."""

import h5py
import numpy as np
import pandas as pd
from scipy import io, sparse


def ids_of(counts, prefix="ENSG"):
    return [f"{prefix}{gene:011d}" for gene in range(len(counts))]


def tenx_features(counts, **columns):
    return pd.DataFrame({"id": ids_of(counts), "name": counts.index, "feature_type": "Gene Expression"} | columns)


def write_folder(folder, counts, features=None, end=""):
    folder.mkdir(parents=True)
    io.mmwrite(folder / "matrix.mtx", sparse.coo_array(counts.to_numpy()), symmetry="general")
    features = tenx_features(counts) if features is None else features
    features.to_csv(folder / f"features.tsv{end}", sep="\t", header=False, index=False)
    pd.Series(counts.columns).to_csv(folder / f"barcodes.tsv{end}", header=False, index=False)
    return folder


def write_h5(file, counts, features=None):
    values = sparse.csc_array(counts.to_numpy())
    arrays = {"data": values.data, "indices": values.indices, "indptr": values.indptr, "shape": values.shape}
    features = tenx_features(counts) if features is None else features
    arrays |= {f"features/{key}": np.array(column, "S") for key, column in features.items()}
    with h5py.File(file, "w") as store:
        for key, array in (arrays | {"barcodes": np.array(counts.columns, "S")}).items():
            store[f"matrix/{key}"] = array
    return file


def write_kb(folder, counts):
    folder.mkdir()
    io.mmwrite(folder / "cells_x_genes.mtx", sparse.coo_array(counts.to_numpy().T), symmetry="general")
    for name, lines in {"barcodes": counts.columns, "genes": ids_of(counts), "genes.names": counts.index}.items():
        (folder / f"cells_x_genes.{name}.txt").write_text("\n".join(lines) + "\n")
    return folder


def write_alevin(folder, counts):
    folder.mkdir()
    io.mmwrite(folder / "quants_mat.mtx", sparse.coo_array(counts.to_numpy().T), symmetry="general")
    for name, lines in {"rows": counts.columns, "cols": counts.index}.items():
        (folder / f"quants_mat_{name}.txt").write_text("\n".join(lines) + "\n")
    return folder


def write_parse(folder, counts):
    folder.mkdir()
    io.mmwrite(folder / "count_matrix.mtx", sparse.coo_array(counts.to_numpy().T), symmetry="general")
    genes = pd.DataFrame({"gene_id": ids_of(counts), "gene_name": counts.index, "genome": "hg38"})
    genes.to_csv(folder / "all_genes.csv", index=False)
    pd.DataFrame({"bc_wells": counts.columns}).to_csv(folder / "cell_metadata.csv", index=False)
    return folder


def write_feature_counts(file, counts):
    places = {"Chr": "chr1;chr1", "Start": "100;900", "End": range(len(counts)), "Strand": "+;+", "Length": 1200}
    table = pd.DataFrame(places, counts.index).join(counts).to_csv(sep="\t", index_label="Geneid")
    file.write_text('# Program:featureCounts v2.0.1; Command:"featureCounts" "-a" "genes.gtf"\n' + table)
    return file
