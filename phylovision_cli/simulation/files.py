"""Writes simulated clones as the files that a user would have."""

from dataclasses import asdict
from pathlib import Path

import anndata
import h5py
import pandas as pd
from scipy import sparse
from xopen import xopen

from phylovision_cli.model.settings import Simulation
from phylovision_cli.outputs.run_file import write_run_file
from phylovision_cli.outputs.tables import to_newick, write_gmt, write_table
from phylovision_cli.simulation.clone import SimulatedClones


def write_clones(clone: SimulatedClones, simulation: Simulation, form: str, folder: Path) -> None:
    """Write a simulation's input files and truth tables into `folder`.

    Expression is written as h5ad if `form` is "h5ad", and otherwise as gzipped text.
    """
    cells, genes = (
        pd.Index(names, dtype=object).rename(None) for names in (clone.cell_truth["cell"], clone.gene_truth["gene"])
    )
    if form == "h5ad":
        # The draft is ours alone, and some disks cannot give HDF5 its lock.
        with h5py.File(folder / "expression.h5ad", "w", locking=False) as file:
            loci = clone.gene_truth.filter(["chromosome", "start"]).set_axis(genes)
            names = anndata.AnnData(obs=pd.DataFrame(index=cells), var=loci)
            with anndata.settings.override(allow_write_nullable_strings=True):
                anndata.io.write_elem(file, "/", names)
            first = sparse.csr_matrix(next(clone.counts))
            # SciPy fails on a matrix whose two kinds of index differ in width, so only a huge one gets the wider.
            is_huge = first.nnz / first.shape[0] * len(cells) > 2**30
            anndata.io.write_elem(file, "X", first, dataset_kwargs={"indptr_dtype": "int64" if is_huge else "int32"})
            for block in clone.counts:
                anndata.io.sparse_dataset(file["X"]).append(sparse.csr_matrix(block))
    else:
        by_gene = sparse.csr_array(sparse.vstack(list(clone.counts)).T)
        with xopen(folder / "expression.tsv.gz", "wt", threads=0, compresslevel=6) as stream:
            stream.write("\t".join(["gene", *cells]) + "\n")
            for row, gene in enumerate(genes):
                stream.write("\t".join([gene, *map(str, by_gene[[row]].toarray()[0].tolist())]) + "\n")
    for name, tree in clone.trees.items():
        file = folder / "trees" / f"{name}.nwk" if len(clone.trees) > 1 else folder / "tree.nwk"
        file.parent.mkdir(exist_ok=True)
        file.write_text(to_newick(tree), encoding="utf-8")
    write_gmt(clone.sets, folder / "signatures.gmt")
    for name, table in {
        "metadata": clone.metadata,
        "truth_cells": clone.cell_truth,
        "truth_genes": clone.gene_truth,
    }.items():
        write_table(table, folder / f"{name}.tsv")
    if clone.characters is not None and clone.edit_truth is not None:
        write_table(clone.characters, folder / "characters.tsv")
        write_table(clone.edit_truth, folder / "truth_edits.tsv")
    if clone.samples is not None and clone.condition_truth is not None:
        files = {
            "expression": "expression.h5ad" if form == "h5ad" else "expression.tsv.gz",
            "tree": "trees/" + clone.samples["sample"] + ".nwk",
            "metadata": "metadata.tsv",
            "signatures": "signatures.gmt",
        }
        write_table(clone.samples.assign(**files), folder / "samples.tsv")
        write_table(clone.condition_truth, folder / "truth_conditions.tsv")
    write_run_file(folder, {"simulated": True, "options": asdict(simulation)})
