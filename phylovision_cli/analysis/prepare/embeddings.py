"""Lays the cells out by UMAP and t-SNE, and clusters them by Leiden, from one search for neighbours."""

import numpy as np
import scranpy
from knncolle import FindKnnResults
from scipy import sparse

from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import LATENT, Analysis
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.declarations import CellValues, Embedding, Use
from phylovision_cli.stats.groups import numbered_by_size
from phylovision_cli.stats.neighbours import nearest_cells

UMAP = Embedding("UMAP", "X_umap")
TSNE = Embedding("t-SNE", "X_tsne")
FIRST_COMPONENTS = Embedding("PCA", "X_pca_2d")
FIRST_OF_GIVEN_LATENT = Embedding("Latent", "X_latent_2d")
STATE_CLUSTER = CellValues("state_cluster", made_from="latent", opens_our_columns=True, use=Use.JACKKNIFE)


UMAP_NEIGHBOURS = 15
TSNE_NEIGHBOURS = 90
_MIN_DIST = 0.3
_CELL_EPOCHS, _FEWEST_EPOCHS, _MOST_EPOCHS = 150_000, 50, 500


def _first(cells: Array, distances: Array, count: int) -> FindKnnResults:
    return FindKnnResults(
        np.ascontiguousarray(cells[:, :count], dtype=np.uint32), np.ascontiguousarray(distances[:, :count])
    )


def umap(cells: Array, distances: Array, seed: int) -> Array:
    """Return UMAP coordinates, cells × 2, from each cell's nearest neighbours and their distances."""
    neighbours = _first(cells, distances, UMAP_NEIGHBOURS)
    # With more cells, each epoch moves the whole further.
    epochs = min(max(_CELL_EPOCHS // len(cells), _FEWEST_EPOCHS), _MOST_EPOCHS)
    return np.asarray(
        scranpy.run_umap(neighbours, min_dist=_MIN_DIST, num_epochs=epochs, initialize_seed=seed, optimize_seed=seed)
    )


def tsne(cells: Array, distances: Array, seed: int) -> Array:
    """Return t-SNE coordinates, cells × 2, from each cell's nearest neighbours and their distances."""
    neighbours = _first(cells, distances, TSNE_NEIGHBOURS)
    return np.asarray(scranpy.run_tsne(neighbours, perplexity=neighbours.index.shape[1] / 3, seed=seed))


def leiden(cells: Array, seed: int) -> Array:
    """Return each cell's Leiden cluster, from a matrix that lists each cell's nearest neighbours, the nearest first.

    Only the first 15 neighbours are used. An edge between two cells that are each other's neighbours has twice the
    weight.
    """
    nearest = cells[:, :UMAP_NEIGHBOURS]
    chosen = sparse.csr_array((np.ones(nearest.size), nearest.ravel(), np.arange(len(cells) + 1) * nearest.shape[1]))
    chosen.resize(len(cells), len(cells))
    edges = sparse.triu(chosen + chosen.T, format="coo")
    graph = {"vertices": len(cells), "edges": np.column_stack(edges.coords).ravel(), "weights": edges.data}
    return np.asarray(scranpy.cluster_graph(graph, method="leiden", seed=seed)["membership"])


def lay_out_cells(study: Study) -> None:
    """Add the latent space's UMAP, first two dimensions and, if asked, t-SNE, and each cell's Leiden cluster."""
    latent, settings = study.latent, study.settings
    wanted = TSNE_NEIGHBOURS if settings.tsne else UMAP_NEIGHBOURS
    cells, distances = nearest_cells(latent, min(wanted, study.n_cells // 2), study.workers)
    study.add(UMAP, umap(cells, distances, settings.seed))
    if settings.tsne:
        study.add(TSNE, tsne(cells, distances, settings.seed))
    study.add(FIRST_COMPONENTS if study.dataset.latent is None else FIRST_OF_GIVEN_LATENT, latent[:, :2])
    study.add_variable(STATE_CLUSTER, "state_cluster", numbered_by_size(leiden(cells, settings.seed)))


ANALYSIS = Analysis(
    "embeddings",
    lay_out_cells,
    needs=(LATENT,),
    makes=(UMAP, TSNE, FIRST_COMPONENTS, FIRST_OF_GIVEN_LATENT, STATE_CLUSTER),
)
