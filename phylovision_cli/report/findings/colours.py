"""Colours the cells in the top pictures, and gives the cards' bars the same colours."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.card import Bar
from phylovision_cli.model.claim import Grade
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.results import Results
from phylovision_cli.report.findings.palette import first_colours

NUMBER_COLOURS = ("#017a8a", "#54278f", "#0b3c68")
GREY, PLAIN = "#c4c9d0", "#566271"
_LOWEST = np.array([0xEE, 0xEF, 0xEA])
_SHADES = 12
_CLIPPED_SHARE = 0.02
_MOST_NAMED_LEVELS = 8


@dataclass(frozen=True, eq=False)
class Colouring:
    """Holds a variable as the top pictures show it."""

    id: str
    palette: list[str]
    """These are a number's shades from low to high, or the colour of each of a label's `levels`."""
    shades: Array
    """This gives each cell's place in `palette`, or -1 for grey."""
    levels: list[str]
    """These levels have a colour of their own. A number has none."""
    grey_means: str
    """This says what the grey cells are, and is empty if there are none."""
    values: Array | None = None
    """If the variable is a number, this has each cell's value."""

    def colours(self, cells: Array) -> list[str]:
        """Return the colour of each of those cells."""
        return [[*self.palette, GREY][shade] for shade in self.shades[cells]]


def colourings_of(
    results: Results, ids: Iterable[str], bars: Sequence[Bar], may_draw: Callable[[str], bool]
) -> list[Colouring]:
    """Return the colourings for those of the ids that the report may show cell by cell: some numbers, and one label.

    `may_draw` is false for an id whose values would give away expression.
    The levels that `bars` name are sure of a colour.
    """
    numbers: list[Colouring] = []
    found: list[Colouring] = []
    for variable_id in dict.fromkeys(ids):
        variable = _variable(results, variable_id) if may_draw(variable_id) else None
        if variable is None or variable.values.nunique() < 2:
            continue
        if variable.kind == "numeric" and len(numbers) < len(NUMBER_COLOURS):
            numbers.append(_of_number(variable_id, variable.values.to_numpy(), NUMBER_COLOURS[len(numbers)]))
            found.append(numbers[-1])
        elif variable.kind == "categorical" and len(found) == len(numbers):
            named = [level for bar in bars if bar.variable == variable_id for level in bar.levels]
            found.append(_of_label(variable_id, variable, named))
    return found


def _variable(results: Results, variable_id: str) -> Variable | None:
    """Return the column, gene or score that an id names, or None if the results lack it."""
    (family, _, name), findings = variable_id.partition(":"), results.findings
    if family == "column":
        return next((one for one in findings.variables if one.name == name), None)
    if family == "gene" and results.expression is not None:
        logs = results.expression.logs(results.expression.genes.get_indexer([name]))
        return Variable(name, pd.Series(logs.toarray()[:, 0]))
    scores = findings.scores.get(family, pd.DataFrame())
    return Variable(name, scores[name]) if name in scores else None


def _of_number(variable_id: str, values: Array, darkest: str) -> Colouring:
    """Shade a number from pale to `darkest`. The ends are clipped, so that outliers do not take the whole ramp."""
    low, high = np.nanquantile(values, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE])
    high = high if high > low else np.nanmax(values)
    steps = np.round(np.clip((values - low) / max(high - low, 1e-300), 0, 1) * (_SHADES - 1))
    channels = np.linspace(_LOWEST, list(bytes.fromhex(darkest[1:])), _SHADES).round().astype(int)
    palette = [f"#{bytes(shade).hex()}" for shade in channels.tolist()]
    grey_means = "no value" if np.isnan(values).any() else ""
    return Colouring(variable_id, palette, np.nan_to_num(steps, nan=-1).astype(int), [], grey_means, values)


def _of_label(variable_id: str, variable: Variable, named: list[str]) -> Colouring:
    """Give a colour to the levels in `named`, and then to the commonest. The others share grey."""
    levels, codes = list(variable.values.cat.categories), variable.values.cat.codes.to_numpy()
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    commonest = [int(code) for code in np.argsort(-counts, kind="stable") if counts[code]]
    wanted = list(dict.fromkeys([*(levels.index(level) for level in named if level in levels), *commonest]))
    # A computed label's levels are already in the order that suits a key, such as E1, E2, none.
    coloured = sorted(wanted[:_MOST_NAMED_LEVELS], key=commonest.index if variable.is_users else None)
    places = [variable.palette_places[code] if variable.palette_places else code for code in coloured]
    palette = first_colours(max(places) + 1)
    shade_of = np.full(len(levels) + 1, -1)
    shade_of[coloured] = range(len(coloured))
    n_others = len(commonest) - len(coloured)
    grey_means = [f"{n_others:,} other{'s' * (n_others > 1)}"] * (n_others > 0) + ["no value"] * bool((codes < 0).any())
    return Colouring(
        variable_id,
        [variable.colours[code] for code in coloured] if variable.colours else [palette[place] for place in places],
        shade_of[codes],
        [levels[code] for code in coloured],
        " or ".join(grey_means),
    )


@dataclass(frozen=True)
class BarColours:
    """Looks up the colours that the top pictures gave to variables and levels."""

    colourings: Sequence[Colouring] = ()

    def of_level(self, variable_id: str, level: str) -> str | None:
        """Return the colour of a level, or None if it has none in the pictures."""
        colours = (dict(zip(one.levels, one.palette, strict=False)) for one in self.colourings if one.id == variable_id)
        return next(colours, {}).get(level)

    def of_bar(self, bar: Bar) -> str:
        """Return the colour of a bar. It is grey if it shows no sign, or is untested and about no variable."""
        if bar.grade is Grade.NO_SIGN or (bar.grade is Grade.UNTESTED and not bar.variable):
            return GREY
        if bar.variable and len(bar.levels) == 1:
            return self.of_level(bar.variable, bar.levels[0]) or PLAIN
        return next((one.palette[-1] for one in self.colourings if one.id == bar.variable and not one.levels), PLAIN)
