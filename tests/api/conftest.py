import anndata
import networkx
import numpy as np
import pandas as pd
import pytest

import phylovision as pv
from tests.support import read, run, simulated_inputs


@pytest.fixture(scope="session")
def by_command(tiny, tmp_path_factory):
    return run(tmp_path_factory.mktemp("command") / "r.html", *simulated_inputs(tiny))


@pytest.fixture(scope="session")
def files(tiny):
    return {"tree": tiny / "tree.nwk", "signatures": tiny / "signatures.gmt"}


@pytest.fixture(scope="session")
def results(tiny, files):
    return pv.run(tiny / "expression.h5ad", metadata=tiny / "metadata.tsv", **files, quiet=True)


@pytest.fixture
def data(tiny):
    """The same inputs as one object, with its cells and genes shuffled."""
    data, random = anndata.read_h5ad(tiny / "expression.h5ad"), np.random.default_rng(0)
    data.obs = pd.read_csv(tiny / "metadata.tsv", sep="\t", index_col=0).loc[data.obs_names]
    return data[random.permutation(data.n_obs), random.permutation(data.n_vars)].copy()


@pytest.fixture
def graph(tiny):
    tree = read(tree=tiny / "tree.nwk")[0].tree
    names = np.array([f"n{node}" for node in range(tree.n_nodes)], dtype=object)
    names[tree.leaves] = tree.leaf_names
    graph = networkx.DiGraph()
    graph.add_weighted_edges_from(
        zip(names[tree.parent[1:]], names[1:], tree.length[1:].tolist(), strict=True), "length"
    )
    return graph
