"""Recognises phylovision's own results when they come back as input, so that a run replaces them."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from phylovision_cli.model.dataset import GIVEN
from phylovision_cli.model.names import storable_keys

_FIRST_COMPUTED = re.compile(r"(total_expression|state_cluster|tree_cluster)(_\d+)?")
_COMPUTED = re.compile(
    r"(total_expression|mitochondrial_share|(state|tree)_cluster|.+_plasticity|log_density|pseudotime"
    r"|(module|fate|branch)_.+|distance_to_relatives|fitness)(_\d+)?"
)
_LEAST_COMPUTED = 3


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
        return self.family not in ("metadata", "protein")


def manifest_of(uns: Mapping[str, Any]) -> dict[str, Any]:
    """How a results.h5ad describes itself. Empty for any other AnnData."""
    own = uns.get("phylovision")
    return json.loads(own["manifest"]) if isinstance(own, Mapping) and "manifest" in own else {}


def earlier_columns(manifest: Mapping[str, Any]) -> dict[str, EarlierColumn]:
    """By their keys in `obs`."""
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
