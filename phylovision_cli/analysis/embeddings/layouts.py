"""UMAP, t-SNE and Leiden clusters, all from one search for neighbours in the latent space."""

import numpy as np
import scranpy
from knncolle import FindKnnResults

from phylovision_cli.model.arrays import Array

UMAP_NEIGHBOURS = 15
TSNE_NEIGHBOURS = 90
_MIN_DIST = 0.3


def _first(cells: Array, distances: Array, count: int) -> FindKnnResults:
    return FindKnnResults(
        np.ascontiguousarray(cells[:, :count], dtype=np.uint32), np.ascontiguousarray(distances[:, :count])
    )


def umap(cells: Array, distances: Array, seed: int) -> Array:
    neighbours = _first(cells, distances, UMAP_NEIGHBOURS)
    epochs = 500 if len(cells) <= 2000 else 200
    return np.asarray(
        scranpy.run_umap(neighbours, min_dist=_MIN_DIST, num_epochs=epochs, initialize_seed=seed, optimize_seed=seed)
    )


def tsne(cells: Array, distances: Array, seed: int) -> Array:
    neighbours = _first(cells, distances, TSNE_NEIGHBOURS)
    return np.asarray(scranpy.run_tsne(neighbours, perplexity=neighbours.index.shape[1] / 3, seed=seed))


def leiden(cells: Array, distances: Array, seed: int) -> Array:
    neighbours = _first(cells, distances, UMAP_NEIGHBOURS)
    graph = scranpy.build_snn_graph(neighbours, num_neighbors=neighbours.index.shape[1])
    return np.asarray(scranpy.cluster_graph(graph, method="leiden", seed=seed)["membership"])
