from dataclasses import dataclass
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tests.support import random_expression, read


@dataclass
class Small:
    """A small, clean data set, to be saved in other ways."""

    folder: Path
    counts: pd.DataFrame
    """Genes × cells."""

    def write(self, name, content, encoding="utf-8"):
        (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return self.folder / name

    def tree_of(self, cells, name="tree.nwk"):
        pairs = (f"('{first}':1,'{second}':2):1" for first, second in zip(cells[::2], cells[1::2], strict=True))
        return self.write(name, f"({','.join(pairs)});")

    def table(self, counts=None, name="counts.tsv"):
        return self.write(name, (self.counts if counts is None else counts).to_csv(sep="\t"))

    def annotated(self, values=None, **slots):
        values = sparse.csr_matrix(self.counts.T.to_numpy()) if values is None else values
        names = {"obs": self.counts.columns, "var": self.counts.index}
        frames = {slot: pd.DataFrame(slots.pop(slot, {}), index=index.astype(object)) for slot, index in names.items()}
        return anndata.AnnData(values, **frames, **slots)

    def read(self, **sources):
        defaults = {"expression": self.folder / "clean.tsv", "tree": self.folder / "clean.nwk"}
        return read(**defaults | sources)

    @property
    def cells(self):
        return list(self.counts.columns)

    @property
    def logged(self):
        totals = self.counts.sum()
        return np.log2(1 + self.counts / totals * totals.median())

    def assert_reads_as_clean(self, **sources):
        (dataset, notes), (clean, _) = self.read(**sources), self.read()
        assert list(dataset.cells) == list(clean.cells)
        assert list(dataset.expression.genes) == list(clean.expression.genes)
        np.testing.assert_allclose(dataset.expression.logs().toarray(), clean.expression.logs().toarray(), rtol=1e-6)
        return notes


@pytest.fixture
def small(tmp_path):
    cells = ["".join(np.random.default_rng(cell).choice(list("ACGT"), 12)) + "-1" for cell in range(20)]
    genes = ["MT-ND4", "7SK", *(f"GENE{gene}" for gene in range(2, 60))]
    small = Small(tmp_path, pd.DataFrame(random_expression(20, 60).stored().toarray().T.astype(int), genes, cells))
    small.table(name="clean.tsv")
    small.tree_of(cells, "clean.nwk")
    return small
