"""Makes the first tree of a search, by average linkage on the rare alleles that genotypes share."""

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import UNEDITED, UNREAD
from phylovision_cli.stats.tree_building.recorder import Recorder
from phylovision_cli.stats.workers import slices

MOST_LINKED = 1500
"""No matrix of genotypes × genotypes has more rows or columns than this."""
_GROUPS = 16
_NEAREST_POWER = 4
"""Likeness is raised to this power when a genotype chooses its group, so that its closest relatives there decide."""
_MOST_IN_ONE_GROUP = 0.99


class _Likeness:
    """Measures how alike genotypes are: the surprise of the alleles that they share, per site read in both."""

    def __init__(self, recorder: Recorder) -> None:
        is_edited = recorder.codes > UNEDITED
        alleles, shape = recorder.alleles[is_edited], (len(is_edited), len(recorder.prior))
        self._marks = sparse.csr_array(
            (np.sqrt(-np.log(recorder.prior[alleles])), (is_edited.nonzero()[0], alleles)), shape
        )
        self._is_read = (recorder.codes != UNREAD).astype(np.float32)

    def between(self, rows: Array, columns: Array) -> Array:
        shared = (self._marks[rows] @ self._marks[columns].T).toarray()
        return np.asarray(shared / np.maximum(self._is_read[rows] @ self._is_read[columns].T, 1))


def first_pairs(recorder: Recorder, random: np.random.Generator) -> Array:
    """Return the two children of each ancestor in a first binary tree, numbered as `Draft` takes them.

    Too many genotypes to link at once are dealt into groups. The groups are linked, and each is then treated likewise.
    A set of m genotypes is given a run of m - 1 rows for its ancestors, of which the last is its root.
    """
    n_tips, likeness = len(recorder.codes), _Likeness(recorder)
    pairs = np.zeros((n_tips - 1, 2), dtype=np.int64)
    waiting = [(np.arange(n_tips), 0)]
    while waiting:
        members, row = waiting.pop()
        if len(members) <= MOST_LINKED:
            roots, alike = members.tolist(), likeness.between(members, members)
        else:
            roots, (groups, alike) = [], _dealt(members, likeness, random)
            for group in groups:
                waiting.append((group, row))
                row += len(group) - 1
                roots.append(n_tips + row - 1 if len(group) > 1 else group[0])
        if len(roots) > 1:
            rows = row + np.arange(len(roots) - 1)
            pairs[rows] = np.append(roots, n_tips + rows)[_linked(alike)[:, :2].astype(np.int64)]
    return pairs


def _linked(alike: Array) -> Array:
    """Return SciPy's table of merges by average linkage, given a square matrix of likeness."""
    return np.asarray(linkage(alike.max() - alike[np.triu_indices(len(alike), 1)], "average"))


def _dealt(members: Array, likeness: _Likeness, random: np.random.Generator) -> tuple[list[Array], Array]:
    """Deal genotypes to the main clades of a sample of them. Return the groups, and the mean likeness between them."""
    sample = random.choice(members, MOST_LINKED, replace=False)
    alike = likeness.between(sample, sample)
    weights = np.eye(_GROUPS)[fcluster(_linked(alike), _GROUPS, "maxclust") - 1]
    weights /= np.maximum(weights.sum(axis=0), 1)
    choices = np.concatenate(
        [
            (likeness.between(members[block], sample) ** _NEAREST_POWER @ weights).argmax(axis=1)
            for block in slices(len(members), MOST_LINKED)
        ]
    )
    if np.bincount(choices).max() > _MOST_IN_ONE_GROUP * len(members):
        # Nothing divides them. Any two halves will do, since the search moves them and unmarked branches go.
        return np.array_split(members, 2), np.ones((2, 2))
    chosen = np.unique(choices)
    return [members[choices == one] for one in chosen], weights[:, chosen].T @ alike @ weights[:, chosen]
