"""UMAP, t-SNE and Leiden clusters, all from one search for neighbours in the latent space."""

import numpy as np
import scranpy
from knncolle import FindKnnResults
from scipy import sparse

from phylovision_cli.model.arrays import Array

UMAP_NEIGHBOURS = 15
TSNE_NEIGHBOURS = 90
_MIN_DIST = 0.3
_CELL_EPOCHS, _FEWEST_EPOCHS, _MOST_EPOCHS = 150_000, 50, 500


def _first(cells: Array, distances: Array, count: int) -> FindKnnResults:
    return FindKnnResults(
        np.ascontiguousarray(cells[:, :count], dtype=np.uint32), np.ascontiguousarray(distances[:, :count])
    )


def umap(cells: Array, distances: Array, seed: int) -> Array:
    neighbours = _first(cells, distances, UMAP_NEIGHBOURS)
    # With more cells, each epoch moves the whole further.
    epochs = min(max(_CELL_EPOCHS // len(cells), _FEWEST_EPOCHS), _MOST_EPOCHS)
    return np.asarray(
        scranpy.run_umap(neighbours, min_dist=_MIN_DIST, num_epochs=epochs, initialize_seed=seed, optimize_seed=seed)
    )


def tsne(cells: Array, distances: Array, seed: int) -> Array:
    neighbours = _first(cells, distances, TSNE_NEIGHBOURS)
    return np.asarray(scranpy.run_tsne(neighbours, perplexity=neighbours.index.shape[1] / 3, seed=seed))


def leiden(cells: Array, seed: int) -> Array:
    """On the graph that joins each cell to its nearest. Cells that choose each other are joined twice."""
    nearest = cells[:, :UMAP_NEIGHBOURS]
    chosen = sparse.csr_array((np.ones(nearest.size), nearest.ravel(), np.arange(len(cells) + 1) * nearest.shape[1]))
    chosen.resize(len(cells), len(cells))
    edges = sparse.triu(chosen + chosen.T, format="coo")
    graph = {"vertices": len(cells), "edges": np.column_stack(edges.coords).ravel(), "weights": edges.data}
    return np.asarray(scranpy.cluster_graph(graph, method="leiden", seed=seed)["membership"])
