"""Sixty cells in memory, for tests of what is said about them."""

import anndata
import numpy as np
import pandas as pd

from phylovision_cli.analysis.plan import ANALYSES
from phylovision_cli.inputs.objects import Objects
from phylovision_cli.inputs.own_results import OwnColumns
from phylovision_cli.inputs.reader import read_dataset
from phylovision_cli.model.messages import Notes
from phylovision_cli.model.settings import Sources

CELLS = ["".join(np.random.default_rng(cell).choice(list("ACGT"), 12)) + "-1" for cell in range(60)]


def annotated(obs=None, kind=anndata.AnnData, **slots):
    counts = np.random.default_rng(0).poisson(3, (60, 12)).astype(np.float32)
    var = pd.DataFrame(index=pd.Index([f"G{gene}" for gene in range(12)], dtype=object))
    return kind(X=counts, obs=pd.DataFrame(obs or {}, pd.Index(CELLS, dtype=object)), var=var, **slots)


def read_objects(data, frames=(), **sources):
    notes = Notes()
    dataset = read_dataset(
        Sources(**sources), notes, objects=Objects(data, metadata=frames), own=OwnColumns.declared_by(ANALYSES)
    )
    return dataset, "\n".join(map(str, notes.all))


def table_file(folder, frame, **options):
    folder.mkdir(exist_ok=True)
    frame.to_csv(folder / "table.csv", **options)
    return folder / "table.csv"


def clones_of(dataset):
    clones = dataset.cells.groupby(dataset.tree.clone_of_cell).values()
    return {frozenset(cells) for cells in clones if len(cells) > 1}
