"""Correlates genes and gene sets with one trait, over all cells and among relatives."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from phylovision_cli.analysis.experiments.trait.outputs import KINDS
from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.association import AssociationTest
from phylovision_cli.stats.correlation import correlation_tests
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.kinship import Kinship
from phylovision_cli.stats.ranks import normal_scores
from phylovision_cli.stats.significance import false_discovery_rate
from phylovision_cli.stats.workers import Workers, row_blocks, spread_sample

LEAST_SAMPLED_OF_A_LEVEL = 100
"""Where a large tree is thinned, each level keeps this many cells, so that a rare site can still be tested."""
_ROUNDING = 1e-5


class TraitTest:
    """Tests variables against one trait: a number as normal scores, or each level of a label against the others.

    Cells in which the trait is missing are left out. `kinship` has the tree, if there is one, and the groups within
    which cells are compared. `is_placed` is false for the cells that seem to be in the wrong place on the tree.
    """

    def __init__(self, values: pd.Series, kinship: Kinship, is_placed: Array) -> None:
        self._kinship, self._is_placed, self._present = kinship, is_placed, values.notna().to_numpy()
        self._groups = Groups.of(values) if isinstance(values.dtype, pd.CategoricalDtype) else None
        self.levels: list[str | None] = [None] if self._groups is None else list(self._groups.names)
        self._traits = np.zeros((len(self.levels), len(values)))
        if self._groups is None:
            self._traits[:, self._present] = normal_scores(values.to_numpy(np.float64)[None, self._present])
        else:
            self._traits[:] = self._groups.codes == np.arange(len(self.levels))[:, None]
        self._within = kinship.within.among(self._present)
        self._centred = self._within.centre(self._traits[:, self._present]).astype(np.float32)

    @cached_property
    def _sample(self) -> tuple[Kinship, Array]:
        """Return the model for the cells in which the trait is tested among relatives, and the mask of those cells."""
        sample, cells = self._kinship.thinned_among(self._present)
        if self._groups is not None and sample.can_tell:
            cells, related = cells.copy(), self._kinship.with_relatives(self._present)
            for is_in in self._traits.astype(bool):
                lacking, spare = (
                    LEAST_SAMPLED_OF_A_LEVEL - (is_in & cells).sum(),
                    np.flatnonzero(is_in & related & ~cells),
                )
                if lacking > 0 and len(spare):
                    cells[spare[spread_sample(len(spare), lacking)]] = True
            cells = self._kinship.with_relatives(cells)
            sample = self._kinship.among(cells)
        return sample, cells

    @cached_property
    def _among_relatives(self) -> AssociationTest | None:
        """Return the test among relatives in the sampled cells, or None if the tree cannot tell."""
        sample, cells = self._sample
        return AssociationTest(sample, self._traits[:, cells], self._is_placed[cells]) if sample.can_tell else None

    @property
    def cells_key(self) -> tuple[bytes, ...]:
        """Return a key that is equal for two tests only if they compare the same cells within the same groups."""
        return self._present.tobytes(), self._sample[1].tobytes(), self._within.codes.tobytes()

    def joined(self, others: Sequence[Self]) -> Self:
        """Return one test for the levels of this and of other traits, which must have the same `cells_key`.

        Nearly all the time goes into fitting each variable on the tree, which is then done once.
        """
        whole, parts = copy(self), [self, *others]
        vars(whole).pop("_among_relatives", None)
        whole.levels = [level for part in parts for level in part.levels]
        whole._traits = np.vstack([part._traits for part in parts])
        whole._centred = np.vstack([part._centred for part in parts])
        return whole

    def __call__(self, values: Array) -> Array:
        """Test variables on the scale of standardised genes (variables × cells), giving 4 × variables × levels.

        The four are the plain r, its p-value, r_kin and its p-value. The last two are NaN if the tree cannot tell.
        """
        found = np.full((4, len(values), len(self.levels)), np.nan)
        centred = self._within.centre(values if self._present.all() else values[:, self._present])
        centred[np.abs(centred).max(axis=1) < _ROUNDING] = 0
        found[:2] = correlation_tests(centred, self._centred, centred.shape[1] - len(self._within))
        if self._among_relatives is not None:
            found[2:] = self._among_relatives(values[:, self._sample[1]])
            # The test has checked the sign only in the cells that it took.
            found[3][found[0] * found[2] < 0] = 1
        return found


def effects_table(
    tests: dict[str, TraitTest],
    variables: dict[str, tuple[pd.Index, Callable[[slice], Array]]],
    workers: Workers,
    n_cells: int,
) -> pd.DataFrame:
    """Return the rows of `TRAIT_EFFECTS` for the traits' tests, reading each block of variables once.

    `variables` maps each kind to its names, and to the function that gives the values of a slice of them.
    """
    parts: dict[str, list[pd.DataFrame]] = {trait: [] for trait in tests}
    alike: dict[tuple[bytes, ...], list[str]] = {}
    for trait, test in tests.items():
        alike.setdefault(test.cells_key, []).append(trait)
    joined = [tests[first].joined([tests[trait] for trait in others]) for first, *others in alike.values()]
    traits = [trait for some in alike.values() for trait in some]
    ends = np.cumsum([len(tests[trait].levels) for trait in traits])
    for kind in (one for one in KINDS if one in variables and len(variables[one][0])):
        names, values = variables[kind]

        def of_block(block: slice, values: Callable[[slice], Array] = values) -> Array:
            rows = values(block)
            return np.concatenate([test(rows) for test in joined], axis=2)

        found = np.concatenate(workers.map(of_block, row_blocks(len(names), n_cells)), axis=1)
        for trait, own in zip(traits, np.split(found, ends[:-1], axis=2), strict=True):
            parts[trait].append(effect_rows(own, names, tests[trait].levels).assign(trait=trait, kind=kind))
    return pd.concat([part for its in parts.values() for part in its], ignore_index=True)


def effect_rows(found: Array, names: pd.Index, levels: list[str | None]) -> pd.DataFrame:
    """Return the rows of one trait and kind, level by level with the strongest first, with FDRs over all levels."""
    table = pd.DataFrame(found.reshape(4, -1).T, columns=["r", "plain_p_value", "r_kin", "p_value"])
    table = table.assign(name=np.repeat(names, len(levels)), place=np.tile(range(len(levels)), len(names)))
    table = table.assign(weakness=-table["r"].abs()).dropna(subset="r").sort_values(["place", "p_value", "weakness"])
    return table.drop(columns=["place", "weakness"]).assign(
        level=np.array(levels, dtype=object)[table["place"]],
        fdr=false_discovery_rate(table["p_value"]),
        plain_fdr=false_discovery_rate(table["plain_p_value"]),
    )
