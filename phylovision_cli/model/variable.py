"""A named value for each cell."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import pandas as pd

from phylovision_cli.model.names import unused_name

Kind = Literal["numeric", "categorical", "text"]
USERS_FAMILIES = ("metadata", "protein")
MOST_LEGIBLE_LEVELS = 50
"""Of a label whose levels are told apart by colour, or listed side by side."""
MOST_STATES = 100
"""Of a label that is traced on the tree, or compared between the clones of a batch."""


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    values: pd.Series
    """In cell order: floats, categories whose levels are strings, or free text."""
    family: str = "metadata"
    """Where it came from: `metadata` and `protein` are the user's; analyses declare their own, as `CellValues`."""
    circular: bool = False
    """Made from the tree (or, with no tree, from the latent space), so its autocorrelation is not tested."""
    source: str | None = None
    """The user's column that it was made from. Hiding that column hides this one."""
    second_source: str | None = field(default=None, kw_only=True)
    """Another such column, as the time is for a share of later relatives."""
    colours: Sequence[str] = ()
    """The user's own `#rrggbb` for each level, if they have any."""
    palette_places: Sequence[int] = ()
    """In a batch: each level's place in the page's palette, which is the same in every clone."""

    @property
    def kind(self) -> Kind:
        if isinstance(self.values.dtype, pd.CategoricalDtype):
            return "categorical"
        return "numeric" if pd.api.types.is_numeric_dtype(self.values) else "text"

    @property
    def is_legible(self) -> bool:
        return self.kind == "categorical" and self.values.nunique() <= MOST_LEGIBLE_LEVELS

    @property
    def is_users(self) -> bool:
        return self.family in USERS_FAMILIES


def with_unique_names(variables: Iterable[Variable]) -> tuple[Variable, ...]:
    """A later variable gives way to an earlier one, and all to `cell`, which heads the cells' names."""
    unique: dict[str, Variable] = {}
    for variable in variables:
        name = unused_name(variable.name, {*unique, "cell"})
        # One of the user's that gives way is still hidden by the name that they know.
        source = variable.name if variable.is_users and name != variable.name else variable.source
        unique[name] = replace(variable, name=name, source=source)
    return tuple(unique.values())
