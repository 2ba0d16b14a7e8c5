"""A named value for each cell."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

Kind = Literal["numeric", "categorical", "text"]


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    values: pd.Series
    """In cell order: floats, categories whose levels are strings, or free text."""
    family: str = "metadata"
    """Where it came from: `metadata` and `protein` are the user's; analyses name their own."""
    circular: bool = False
    """Made from the tree (or, with no tree, from the latent space), so its autocorrelation is not tested."""
    source: str | None = None
    """The user's column that it was made from. Hiding that column hides this one."""

    @property
    def kind(self) -> Kind:
        if isinstance(self.values.dtype, pd.CategoricalDtype):
            return "categorical"
        return "numeric" if pd.api.types.is_numeric_dtype(self.values) else "text"

    @property
    def is_users(self) -> bool:
        return self.family in ("metadata", "protein")

    @property
    def is_technical(self) -> bool:
        return self.family in ("depth", "quality")
