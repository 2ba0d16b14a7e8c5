"""The colours that an AnnData gives to the levels of its columns, in `uns["<column>_colors"]`."""

import re
from collections.abc import Mapping
from typing import Any

import natsort
import numpy as np
import pandas as pd

from phylovision_cli.inputs.matching.labels import as_texts
from phylovision_cli.model.messages import Notes

_PLAIN = re.compile(r"#[0-9a-fA-F]{6}")


def level_colours(name: str, levels: pd.Index, column: pd.Series, palette: Any, notes: Notes) -> tuple[str, ...]:
    """The colour of each of `levels` as `#rrggbb`, or none if one lacks it.

    `column` is the whole of the one in `obs` that `palette` is for.
    """
    written = _by_level(column, palette)
    # A column of true and false has its levels capitalised.
    colours = tuple(_as_hex(written.get(level, written.get(level.lower()))) for level in levels)
    if all(colours):
        return colours
    notes.add(
        f"Column {name!r}: its colours in uns were not used, as they are not one colour for each level.", column=name
    )
    return ()


def _by_level(column: pd.Series, palette: Any) -> dict[str, Any]:
    """Each level's colour as written.

    As in scanpy, colours go with the categories in their order, or else with the values in natural order.
    """
    if isinstance(palette, Mapping):
        levels, colours = list(palette), list(palette.values())
    else:
        colours = list(palette) if isinstance(palette, list | tuple | pd.Index) or np.ndim(palette) else []
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels = list(column.cat.categories)
        elif len(levels := natsort.natsorted(column.dropna().unique())) != len(colours):
            return {}  # some levels have gone since, and nothing says which
    return dict(zip(as_texts(pd.Series(levels, dtype="category")), colours, strict=False))


def _as_hex(colour: Any) -> str:
    """The colour as `#rrggbb`; "" for anything that matplotlib does not take for a visible colour."""
    if isinstance(colour, str) and _PLAIN.fullmatch(colour):
        return colour.lower()
    from matplotlib import colors  # slow to import, and few runs need it

    colour = colour.decode(errors="replace") if isinstance(colour, bytes) else colour
    return colors.to_hex(colour) if colors.is_color_like(colour) and colors.to_rgba(colour)[3] > 0 else ""
