"""Recognises phylovision's own results when they come back as input, so that a run replaces them."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from phylovision_cli.model.analysis import Analysis
from phylovision_cli.model.dataset import GIVEN, USERS_FAMILIES
from phylovision_cli.model.declarations import CellValues
from phylovision_cli.model.names import storable_keys

_LEAST_COMPUTED = 3
PREFIX = "pv_"
"""This prefix begins each key that `write_to` adds to the user's AnnData."""
RECORD_KEY = "pv_run"
"""Under this key of `uns`, `write_to` stores JSON that lists the keys that it added."""
CLONE_KEY = "clone"
"""After the prefix, this names the column in which `write_to` gives each cell's clone."""
FAVOURED_PREFIX = "favoured_"
"""After the prefix, this begins the name of each column in which `write_to` gives the states that a clone favours."""


@dataclass(frozen=True)
class EarlierColumn:
    """Holds what an earlier run recorded of one of its per-cell columns."""

    name: str
    family: str
    kind: str | None = None
    circular: bool = False
    source: str | None = None

    @property
    def is_computed(self) -> bool:
        """Return whether the earlier run computed the column, and was not given it by the user."""
        return self.family not in USERS_FAMILIES


@dataclass(frozen=True)
class OwnColumns:
    """Recognises the columns that the analyses compute by their names, where no record of the run came with them."""

    patterns: tuple[str, ...] = ()
    """These regular expressions match the names of all computed columns."""
    opening_patterns: tuple[str, ...] = ()
    """These match the columns with which the computed ones begin. Without one of them, no name is taken for ours."""

    @classmethod
    def declared_by(cls, analyses: Iterable[Analysis[Any]]) -> Self:
        """Collect the names of the columns that the analyses declare."""
        families = [one for analysis in analyses for one in analysis.makes if isinstance(one, CellValues)]
        opening = tuple(one.pattern for one in families if one.opens_our_columns)
        return cls(tuple(one.pattern for one in families), opening)

    def prefixed(self, headings: Iterable[str]) -> dict[str, EarlierColumn]:
        """Return the columns that `write_to` seems to have added: those with both its prefix and one of our names.

        The prefix alone could be the user's, as in `pv_neurons`. The result is empty unless one of the columns also
        matches one of `opening_patterns`.
        """
        bare = {name: name.removeprefix(PREFIX) for name in headings if name.startswith(PREFIX)}
        patterns = (*self.patterns, CLONE_KEY, f"{FAVOURED_PREFIX}.+")
        ours = [name for name in bare if _pattern_of(bare[name], patterns)]
        is_sure = any(_pattern_of(bare[name], self.opening_patterns) for name in ours)
        return {name: EarlierColumn(name, "computed") for name in ours} if is_sure else {}

    def computed(self, headings: Iterable[str]) -> dict[str, EarlierColumn]:
        """Return, by heading, the columns that seem computed in a `cells.tsv` that was parted from its results folder.

        A run writes its columns after the user's, so only our names from the opening column onwards count. Fewer than
        three may be chance, and give an empty dict. A run numbers a name that is taken, so beside `fitness_2` the plain
        `fitness` is the user's.
        """
        names = list(headings)
        starts = {one: place for place, name in enumerate(names) if (one := _pattern_of(name, self.opening_patterns))}
        ours = [name for name in names[min(starts.values(), default=len(names)) :] if _pattern_of(name, self.patterns)]
        # The user's modules may be called 1 and 1_2, and the scores of both are ours.
        ours = [name for name in ours if name.startswith("module_") or f"{name}_2" not in ours]
        return {name: EarlierColumn(name, "computed") for name in ours} if len(ours) >= _LEAST_COMPUTED else {}


NO_COLUMNS = OwnColumns()


def _pattern_of(name: str, patterns: Iterable[str]) -> str | None:
    """Return the first pattern that matches a column's whole name, with or without an ending such as `_2`, or None."""
    return next((pattern for pattern in patterns if re.fullmatch(rf"(?:{pattern})(_\d+)?", name)), None)


@dataclass(frozen=True)
class WrittenBack:
    """Lists the keys of `obs`, `var` and `obsm` that `write_to` added to an AnnData."""

    obs: dict[str, EarlierColumn] = field(default_factory=dict)
    var: frozenset[str] = frozenset()
    obsm: frozenset[str] = frozenset()
    is_recorded: bool = False
    """If false, the keys were told by their names alone, so one of the user's could be among them."""

    def confirmed_by(self, own: OwnColumns) -> "WrittenBack":
        """Return the keys that are taken for phylovision's own: all of them, if `write_to` recorded them.

        Without a record, `obs` is cut down to the columns that `own.prefixed` recognises. If it recognises none, no key
        of `var` or `obsm` is kept either.
        """
        if self.is_recorded:
            return self
        obs = own.prefixed(self.obs)
        return replace(self, obs=obs) if obs else WrittenBack()


def written_back(data: Any) -> WrittenBack:
    """Return the keys that `write_to` recorded in an AnnData.

    Joining objects loses that record. Every key with the prefix is then returned, for `confirmed_by` to judge.
    """
    try:
        record = json.loads(data.uns[RECORD_KEY])
        obs = {key: EarlierColumn(key, **column) for key, column in record["obs"].items()}
        return WrittenBack(obs, frozenset(record["var"]), frozenset(record["obsm"]), is_recorded=True)
    except (KeyError, TypeError, ValueError):
        obs = {key: EarlierColumn(key, "computed") for key in map(str, data.obs.columns) if key.startswith(PREFIX)}
    var, obsm = (frozenset(key for key in slot if str(key).startswith(PREFIX)) for slot in (data.var, data.obsm))
    return WrittenBack(obs, var, obsm)


def manifest_of(uns: Mapping[str, Any]) -> dict[str, Any]:
    """Return the manifest in which a results.h5ad describes itself, or an empty one for any other AnnData."""
    own = uns.get("phylovision")
    return json.loads(own["manifest"]) if isinstance(own, Mapping) and "manifest" in own else {}


def earlier_columns(manifest: Mapping[str, Any]) -> dict[str, EarlierColumn]:
    """Return the per-cell columns that a manifest records, by their keys in `obs`."""
    columns = [
        EarlierColumn(one["name"], one["family"], one["kind"], one["circular"], one["source"])
        for one in manifest.get("variables", [])
    ]
    return dict(zip(storable_keys([column.name for column in columns], nested=True), columns, strict=True))


def computed_spaces(manifest: Mapping[str, Any]) -> set[str]:
    """Return the keys of `obsm` that an earlier run computed, according to its manifest."""
    if not manifest:
        return set()
    keys = {key for name, key in manifest["embeddings"].items() if not name.endswith(GIVEN)}
    return (
        keys
        | {f"{family}_scores" for family in manifest["scores"]}
        | {"X_pca", "X_latent", *manifest.get("spaces", {}).values()}
    )


def given_spaces(manifest: Mapping[str, Any]) -> dict[str, str]:
    """Map each key of `obsm` in which an earlier run stored a user's embedding to the name that the user gave it."""
    embeddings = manifest.get("embeddings", {})
    return {key: name.removesuffix(GIVEN) for name, key in embeddings.items() if name.endswith(GIVEN)}
