"""Finds the same cells under two spellings of their names."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.messages import examples

_LEAST_COVER = 0.9
"""A prefix or suffix is ignored only if this share of cells then match, since barcodes recur between samples."""
_FEWEST_LISTED = 10
_VELOCYTO_END = re.compile(r"(?<=[ACGT]{8})x$")
"""This matches the x that velocyto writes for Cell Ranger's -1."""
_SEPARATOR = re.compile(r"[-_.:#|+ ]")


@dataclass(frozen=True)
class NameMatch:
    """Records where each wanted cell name was found in a list of offered names."""

    rows: Array
    """This gives each wanted name's index among the offered ones, or -1."""
    rewriting: str | None = None
    """This gives an example of how the matched names differ in spelling, if they do."""

    @property
    def found(self) -> Array:
        """Return the mask of the wanted names that were found."""
        return np.asarray(self.rows >= 0)

    @property
    def count(self) -> int:
        """Return the number of wanted names that were found."""
        return int(self.found.sum())


def match_names(wanted: pd.Index, offered: pd.Index, *, exactly: bool = False) -> NameMatch:
    """Find the index of each wanted name among the offered ones: the first if it repeats, and -1 if it is absent.

    Names match as they are. Unless `exactly` is set, they also match one to one if they differ only in case or in which
    punctuation they use. A prefix or numeric suffix that one side lacks is ignored too, if about nine in ten of the
    shorter list then match.
    """
    first_places = pd.Series(np.arange(len(offered)), index=offered)[~offered.duplicated()]
    exact = NameMatch(first_places.reindex(wanted, fill_value=-1).to_numpy())
    if exactly or exact.count == min(len(wanted), len(offered)):
        return exact
    sides = ([_VELOCYTO_END.sub("-1", name) for name in names] for names in (wanted, first_places.index))
    by_affix = _pairs_by_affix(*sides)
    rows = exact.rows
    # A table may list only some of the cells, such as those with a barcode.
    enough = _LEAST_COVER * min(len(wanted), max(len(first_places) - 1, _FEWEST_LISTED))
    for pairs, least in (({"": by_affix[""]}, 0), (by_affix, enough)):
        found = _one_to_one(pairs, enough)
        rewritten = np.full(len(wanted), -1)
        rewritten[list(found)] = first_places.iloc[list(found.values())]
        agrees = (rewritten == rows)[rows >= 0].all()
        if agrees and len(found) > (rows >= 0).sum() and len(found) >= least:
            rows = rewritten
    if rows is exact.rows:
        return exact
    example = int(np.flatnonzero(rows != exact.rows)[0])
    return NameMatch(rows, f"{offered[rows[example]]!r} was taken for {wanted[example]!r}")


def both_sides(wanted: pd.Index, offered: pd.Index, whose: str) -> str:
    """Return a sentence for an error, with examples of the names that only `offered` has and that only `wanted` has."""
    return f"It has {examples(offered.difference(wanted))}; {whose} has {examples(wanted.difference(offered))}."


def _plain(name: str) -> str:
    """Return a cell's name without case, with `.` for all punctuation, and without the X that R puts before a digit."""
    return re.sub(r"^X(?=\d)", "", re.sub(r"[\W_]", ".", unicodedata.normalize("NFC", name))).casefold()


def _cores(name: str) -> Iterator[tuple[str, str]]:
    """Yield each way to cut a prefix, a numeric suffix or both from a cell's name, as what is left and what was cut.

    What is left is in its `_plain` form, and must hold a letter. What was cut has `*` in its place: `s1_ACGT-1` gives
    `("acgt", "s1_*-1")`, among others.
    """
    suffix = re.search(r"[-_.]\d{1,3}$", name)
    for end in {len(name), suffix.start() if suffix else len(name)}:
        for start in [0, *(separator.end() for separator in _SEPARATOR.finditer(name, 0, end))]:
            core = name[start:end]
            # A bare number is a row's position, not a name.
            if core != name and re.search(r"[^\W\d_]", core):
                yield _plain(core), f"{name[:start]}*{name[end:]}"


def _pairs_by_affix(wanted: list[str], offered: list[str]) -> dict[str, list[tuple[int, int]]]:
    """Return the index pairs (wanted, offered) of names that could match, grouped by the affix that one side lacks.

    The group "" has the names that match in their `_plain` forms with nothing cut.
    """
    pairs: dict[str, list[tuple[int, int]]] = defaultdict(list)
    wanted_places, offered_places = _places(wanted), _places(offered)
    for row, name in enumerate(offered):
        for core, affix in [(_plain(name), ""), *_cores(name)]:
            pairs[affix].extend((cell, row) for cell in wanted_places.get(core, ()))
    for cell, name in enumerate(wanted):
        for core, affix in _cores(name):
            pairs[affix].extend((cell, row) for row in offered_places.get(core, ()))
    return pairs


def _places(names: list[str]) -> dict[str, list[int]]:
    """Map the plain form of each name to the indices of the names that have that form."""
    places = defaultdict(list)
    for place, name in enumerate(names):
        places[_plain(name)].append(place)
    return places


def _one_to_one(by_affix: dict[str, list[tuple[int, int]]], enough: float) -> dict[int, int]:
    """Map each wanted name's index to an offered name's, keeping only the pairs in which neither has another partner.

    If any affix gives `enough` pairs, only such affixes are considered.
    """
    # Where one sample's prefix fits, the same barcodes in other samples are not rivals.
    fitting = [pairs for pairs in by_affix.values() if len(pairs) >= enough] or by_affix.values()
    pairs = {pair for group in fitting for pair in group}
    cells, rows = Counter(cell for cell, _ in pairs), Counter(row for _, row in pairs)
    return {cell: row for cell, row in pairs if cells[cell] == rows[row] == 1}
