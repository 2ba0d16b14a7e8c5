"""What is asked of a figure. The command line imports this, so it needs no other library."""

import re
from dataclasses import dataclass

from phylovision_cli.model.errors import UserError

MM_PER_INCH = 25.4
POINTS_PER_INCH = 72
COLUMN_MM = 89
"""A journal's single column."""
_MM_OF = {"mm": 1, "cm": 10, "in": MM_PER_INCH, "pt": MM_PER_INCH / POINTS_PER_INCH}
_LEAST_MM, _MOST_MM = 30, 2000


@dataclass(frozen=True)
class FigureOptions:
    part: str = "tree"
    color: tuple[str, ...] = ()
    link: str | None = None
    width: str | None = None
    height: str | None = None
    dpi: int = 600

    def check(self) -> None:
        _millimetres("--width", self.width)
        _millimetres("--height", self.height)

    @property
    def width_mm(self) -> float | None:
        return _millimetres("--width", self.width)

    @property
    def height_mm(self) -> float | None:
        return _millimetres("--height", self.height)


def _millimetres(option: str, length: str | None) -> float | None:
    if length is None:
        return None
    found = re.fullmatch(rf"(\d+\.?\d*|\.\d+) ?({'|'.join(_MM_OF)})", length.strip().lower())
    if not found:
        raise UserError(f"{option} {length}: expected a number with mm, cm, in or pt, such as 89mm or 3.5in.")
    millimetres = float(found[1]) * _MM_OF[found[2]]
    if not _LEAST_MM <= millimetres <= _MOST_MM:
        raise UserError(f"{option} {length}: must be from {_LEAST_MM}mm to {_MOST_MM}mm.")
    return millimetres
