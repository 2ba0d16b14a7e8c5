"""Reads labels as people type them, and the colours that an AnnData gives them in `uns["<column>_colors"]`."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import natsort
import numpy as np
import pandas as pd

from phylovision_cli.inputs.fields import MISSING, R_INTEGER_NA, as_float
from phylovision_cli.model.messages import Notes
from phylovision_cli.model.names import is_number, label_key, usual_spellings

MOST_LEVELS = 1000
NULLS = {"null", "NULL"}
"""These words mean missing in a database, but a knockout to a geneticist."""
_WILD_TYPE = re.compile(r"wt|wild[ _-]?type|het|\+/[+-]", re.IGNORECASE)
_PLAIN_HEX = re.compile(r"#[0-9a-fA-F]{6}")
_LETTERS = {
    "r": (1, 0, 0),
    "g": (0, 0.5, 0),
    "b": (0, 0, 1),
    "c": (0, 0.75, 0.75),
    "m": (0.75, 0, 0.75),
    "y": (0.75, 0.75, 0),
    "k": (0, 0, 0),
    "w": (1, 1, 1),
}
"""These are matplotlib's colours of one letter, which CSS lacks."""
_TABLEAU = {
    "tab:blue": "#1f77b4",
    "tab:orange": "#ff7f0e",
    "tab:green": "#2ca02c",
    "tab:red": "#d62728",
    "tab:purple": "#9467bd",
    "tab:brown": "#8c564b",
    "tab:pink": "#e377c2",
    "tab:gray": "#7f7f7f",
    "tab:olive": "#bcbd22",
    "tab:cyan": "#17becf",
}
"""These are matplotlib's default colours, which it also calls `C0` to `C9`."""


def as_texts(column: pd.Series) -> pd.Series:
    """Return a column's values as trimmed text, with `3` for 3.0, and "" for a missing value or a word such as `NA`.

    `null` and `NULL` are kept in a categorical column, or beside a label such as `WT`, where they may be a genotype.
    """
    places, distinct = pd.factorize(column.astype(object))
    # The last stands for pandas's missing values, whose place is -1.
    texts = pd.Series([*map(_typed, distinct), ""], dtype=object)
    is_genotype = isinstance(column.dtype, pd.CategoricalDtype) or any(map(_WILD_TYPE.fullmatch, texts))
    texts = texts.where(~texts.isin({*(MISSING - NULLS if is_genotype else MISSING), str(R_INTEGER_NA)}), "")
    return texts.take(places).set_axis(column.index).rename(column.name)


def _typed(value: object) -> str:
    """Return one value as trimmed text in Unicode's composed form, with `3` for 3.0."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return unicodedata.normalize("NFC", str(value)).replace("\u00a0", " ").strip()


def is_free_text(n_different: int, n_values: int) -> bool:
    """Tell whether a column has too many different values to be categories.

    That is over 1,000, or both over five and over 90% of its `n_values`.
    """
    return n_different > min(MOST_LEVELS, max(0.9 * n_values, 5))


def value_key(label: str) -> str:
    """Return a whole number's plain spelling, such as `-1` for `-1.0`, and the `label_key` of any other label."""
    number = as_float(label.replace("\u2212", "-").replace(",", ".")) if is_number(label) else math.nan
    return str(int(number)) if number.is_integer() and abs(number) < 1e15 else label_key(label)


def is_bare_word(label: str) -> bool:
    """Say whether the label has no digit and is no sequence of bases, unlike nearly all barcodes and alleles."""
    return not re.search(r"\d|[ACGTN]{6}", label) and not re.fullmatch(r"[ACGTN][ACGTN\W_]*|[acgtn]{4,}", label)


def respellings(column: pd.Series) -> dict[str, str]:
    """Map each label that the column also spells in a commoner way to that way. A column of free text gives none."""
    counts = {one: n for one, n in column.value_counts().items() if isinstance(one, str) and one not in MISSING}
    if len(counts) > 3 * MOST_LEVELS:
        return {}
    usual = usual_spellings(counts)
    if is_free_text(len(set(usual.values())), sum(counts.values())):
        return {}
    return {label: spelling for label, spelling in usual.items() if spelling != label}


def level_colours(name: str, levels: pd.Index, column: pd.Series, palette: Any, notes: Notes) -> tuple[str, ...]:
    """Return the colour of each of `levels` as `#rrggbb`, or an empty tuple, with a note, if any lacks one.

    `palette` is the entry of `uns`, and `column` is the whole column of `obs` that it is for.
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
    """Map each level of a column to its colour, as the palette spells it.

    As in scanpy, colours go with the categories in their order, or else with the values in natural order. Return an
    empty dict if those values and the colours differ in number. A palette that is a mapping names its own levels.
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
    """Return a colour, spelled in any of matplotlib's ways but `xkcd:`, as `#rrggbb`; or "" if it is no visible one."""
    if isinstance(colour, str) and _PLAIN_HEX.fullmatch(colour):
        return colour.lower()
    colour = colour.decode(errors="replace") if isinstance(colour, bytes) else colour
    try:
        channels = np.asarray(_rgba_of_text(colour) if isinstance(colour, str) else colour, dtype=float).ravel()
    except (TypeError, ValueError):
        return ""
    if len(channels) not in (3, 4) or not ((channels >= 0) & (channels <= 1)).all() or not channels[3:].all():
        return ""
    return "#" + "".join(f"{round(channel * 255):02x}" for channel in channels[:3])


def _rgba_of_text(text: str) -> Sequence[float]:
    """Return the red, green, blue and perhaps opacity, from 0 to 1, of a colour's name. Raise ValueError if unknown."""
    from coloraide import Color  # slow to import, and few runs need it

    if text in _LETTERS:
        return _LETTERS[text]
    if is_number(text):  # a level of grey
        return [float(text)] * 3
    if re.fullmatch(r"C\d+", text):  # a place in the default cycle of colours
        text = list(_TABLEAU.values())[int(text[1:]) % len(_TABLEAU)]
    return Color(_TABLEAU.get(text.lower().replace("grey", "gray"), text)).convert("srgb")[:]
