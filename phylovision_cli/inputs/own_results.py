"""Recognises phylovision's own results when they come back as input, so that a run replaces them."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from phylovision_cli.model.dataset import GIVEN, USERS_FAMILIES
from phylovision_cli.model.names import storable_keys

_FIRST_COMPUTED = re.compile(r"(total_expression|state_cluster|tree_cluster)(_\d+)?")
_COMPUTED = re.compile(
    r"(total_expression|mitochondrial_share|(state|tree)_cluster|.+_plasticity|log_density|pseudotime"
    r"|(module|fate|branch|later|density_ratio)_.+|distance_to_relatives|fitness|missing_sites)(_\d+)?"
)
_LEAST_COMPUTED = 3
PREFIX = "pv_"
"""Begins each key that `write_to` adds to the user's object."""
RECORD_KEY = "pv_run"
"""In that object's `uns`: JSON that lists those keys."""


@dataclass(frozen=True)
class EarlierColumn:
    """What an earlier run recorded of one of its columns."""

    name: str
    family: str
    kind: str | None = None
    circular: bool = False
    source: str | None = None

    @property
    def is_computed(self) -> bool:
        return self.family not in USERS_FAMILIES


@dataclass(frozen=True)
class WrittenBack:
    """The keys that `write_to` added to an AnnData."""

    obs: dict[str, EarlierColumn] = field(default_factory=dict)
    var: frozenset[str] = frozenset()
    obsm: frozenset[str] = frozenset()
    is_recorded: bool = False
    """Otherwise they are told by their names, and one of the user's could be among them."""


def written_back(data: Any) -> WrittenBack:
    """The keys that `write_to` added: by its record or, where joining objects lost that, by their names."""
    try:
        record = json.loads(data.uns[RECORD_KEY])
        obs = {key: EarlierColumn(key, **column) for key, column in record["obs"].items()}
        return WrittenBack(obs, frozenset(record["var"]), frozenset(record["obsm"]), is_recorded=True)
    except (KeyError, TypeError, ValueError):
        obs = prefixed_by_name(map(str, data.obs.columns))
    if not obs:
        return WrittenBack()
    var, obsm = (frozenset(key for key in slot if str(key).startswith(PREFIX)) for slot in (data.var, data.obsm))
    return WrittenBack(obs, var, obsm)


def prefixed_by_name(headings: Iterable[str]) -> dict[str, EarlierColumn]:
    """The columns of `write_to`, without its record. The prefix alone could be the user's, as in `pv_neurons`."""
    ours = [name for name in headings if name.startswith(PREFIX) and _COMPUTED.fullmatch(name.removeprefix(PREFIX))]
    is_sure = any(_FIRST_COMPUTED.fullmatch(name.removeprefix(PREFIX)) for name in ours)
    return {name: EarlierColumn(name, "computed") for name in ours} if is_sure else {}


def manifest_of(uns: Mapping[str, Any]) -> dict[str, Any]:
    """How a results.h5ad describes itself. Empty for any other AnnData."""
    own = uns.get("phylovision")
    return json.loads(own["manifest"]) if isinstance(own, Mapping) and "manifest" in own else {}


def earlier_columns(manifest: Mapping[str, Any]) -> dict[str, EarlierColumn]:
    """The columns that a manifest records, by their keys in `obs`."""
    columns = [
        EarlierColumn(one["name"], one["family"], one["kind"], one["circular"], one["source"])
        for one in manifest.get("variables", [])
    ]
    return dict(zip(storable_keys([column.name for column in columns], nested=True), columns, strict=True))


def computed_by_name(headings: Iterable[str]) -> dict[str, EarlierColumn]:
    """Our columns in a table that has been parted from its manifest.

    One or two of our names may be chance. A run writes its columns after the user's, and numbers a name that is taken.
    """
    names = list(headings)
    firsts = {found[1]: place for place, name in enumerate(names) if (found := _FIRST_COMPUTED.fullmatch(name))}
    computed = [name for name in names[min(firsts.values(), default=len(names)) :] if _COMPUTED.fullmatch(name)]
    computed = [name for name in computed if name.startswith("module_") or f"{name}_2" not in computed]
    return {name: EarlierColumn(name, "computed") for name in computed} if len(computed) >= _LEAST_COMPUTED else {}


def computed_spaces(manifest: Mapping[str, Any]) -> set[str]:
    """The keys of `obsm` that an earlier run computed."""
    if not manifest:
        return set()
    keys = {key for name, key in manifest["embeddings"].items() if not name.endswith(GIVEN)}
    return (
        keys
        | {f"{family}_scores" for family in manifest["scores"]}
        | {"X_pca", "X_latent", *manifest.get("spaces", {}).values()}
    )


def given_spaces(manifest: Mapping[str, Any]) -> dict[str, str]:
    """For each key of `obsm` that holds an embedding of the user's, the name that they gave it."""
    embeddings = manifest.get("embeddings", {})
    return {key: name.removesuffix(GIVEN) for name, key in embeddings.items() if name.endswith(GIVEN)}
