"""Computes the diffusion map of the latent space."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee
from scipy.sparse.linalg import eigsh

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.stats.workers import random_stream

LATENT_DIMENSIONS = 20
NEIGHBOURS = 30
COMPONENTS = 20
_WIDTH_NEIGHBOUR = 10
_LARGEST_DENSE_PIECE = 200


@dataclass(frozen=True, eq=False)
class DiffusionMap:
    """Holds a random walk between neighbouring cells, with its leading eigenvalues and eigenvectors."""

    transitions: Sparse
    """This is the walk's sparse transition matrix T, which is cells × cells with rows that sum to 1."""
    eigenvalues: Array
    components: Array
    """These are the eigenvectors of T, as cells × components, each of length 1."""


def neighbour_matrix(cells: Array, values: Array) -> Sparse:
    """Return a sparse cells × cells matrix that has `values` at each cell's neighbours, which `cells` lists."""
    starts = np.arange(len(cells) + 1, dtype=cells.dtype) * cells.shape[1]
    return sparse.csr_array((values.ravel(), cells.ravel(), starts), shape=(len(cells),) * 2)


def in_memory_order(graph: Sparse) -> Array:
    """Return an order of the cells that keeps neighbours close together, so that products with the graph are fast."""
    return np.asarray(reverse_cuthill_mckee(sparse.csr_matrix(graph), symmetric_mode=True))


def kernel_widths(distances: Array) -> Array:
    """Return the width of each cell's kernel, which is the distance to its tenth neighbour.

    A cell with ten copies takes the least positive width.
    """
    return positive(distances[:, min(_WIDTH_NEIGHBOUR, distances.shape[1]) - 1])


def positive(distances: Array) -> Array:
    """Return the distances with each zero, to within rounding, replaced by the least positive distance."""
    real = distances > 1e-9 * distances.max()
    return np.where(real, distances, distances[real].min() if real.any() else 1.0)


def diffusion_map(cells: Array, distances: Array, seed: int) -> DiffusionMap:
    """Compute the diffusion map from each cell's neighbours and their distances, both cells × neighbours.

    A graph in several pieces has one constant eigenvector for each, and these come first. Past 20 pieces, 20 mixtures
    of them keep the pieces apart. The 19 leading eigenvectors that vary within a piece follow.
    """
    affinity = neighbour_matrix(cells, np.exp(-np.minimum(distances / kernel_widths(distances)[:, None], 50)))
    affinity = sparse.csr_array(affinity + affinity.T)
    degree = affinity.sum(axis=1)
    n_pieces, piece_of = connected_components(affinity, directed=False)
    level, varying = np.empty(len(cells)), []
    # Lanczos can miss a repeated eigenvalue, so each piece is solved alone.
    order = in_memory_order(affinity)
    for members in (order[piece_of[order] == piece] for piece in range(n_pieces)):
        scale = sparse.diags_array(degree[members] ** -0.5)
        values, vectors = _leading_eigenpairs(scale @ affinity[members][:, members] @ scale, seed)
        right = vectors / np.sqrt(degree[members, None])
        right /= np.linalg.norm(right, axis=0) * np.sign(right[np.abs(right).argmax(axis=0), np.arange(len(values))])
        level[members] = right[:, -1]
        varying += [(value, members, vector) for value, vector in zip(values[:-1], right.T[:-1], strict=True)]
    varying = sorted(varying, key=lambda pair: -round(pair[0], 12))[: COMPONENTS - 1]
    constant, components = level[:, None] * _mixtures(n_pieces)[piece_of], np.zeros((len(cells), len(varying)))
    for place, (_, members, vector) in enumerate(varying):
        components[members, place] = vector
    eigenvalues = np.append(np.ones(constant.shape[1]), [value for value, *_ in varying])
    transitions = sparse.csr_array(sparse.diags_array(1 / degree) @ affinity)
    return DiffusionMap(transitions, eigenvalues, np.hstack([constant, components]))


def _mixtures(n_pieces: int) -> Array:
    """Return at most 20 orthonormal columns over the pieces, in which no two pieces have the same row."""
    if n_pieces <= COMPONENTS:
        return np.eye(n_pieces)
    return np.asarray(np.linalg.qr(random_stream(0, "pieces").normal(size=(n_pieces, COMPONENTS)))[0])


def _leading_eigenpairs(symmetric: Sparse, seed: int) -> tuple[Array, Array]:
    size = symmetric.shape[0]
    if size <= _LARGEST_DENSE_PIECE:
        values, vectors = linalg.eigh(symmetric.toarray())
    else:
        start = random_stream(seed, "diffusion").random(size)
        values, vectors = eigsh(symmetric, COMPONENTS, which="LA", v0=start, ncv=3 * COMPONENTS, tol=1e-8)
    return values[-COMPONENTS:], vectors[:, -COMPONENTS:]
