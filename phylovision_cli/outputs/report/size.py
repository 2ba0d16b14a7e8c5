"""A page's size limit, and the refusal of one that no report of these data can meet."""

import math
from collections.abc import Sequence
from typing import Any

from phylovision_cli.model.analysis import Analysis
from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.errors import UserError
from phylovision_cli.model.settings import MAIL_MEGABYTES, ReportOptions
from phylovision_cli.outputs.report.assets import page_code
from phylovision_cli.outputs.report.blobs import json_blob
from phylovision_cli.outputs.report.payload import tree_blobs

MEGABYTE = 1_000_000
ROOM_FOR_REMARKS = 2000
_ROOM_PAST_MAIL = 1.5
"""A page that cannot be mailed anyway gets so many times its least size, for the leading values of each panel."""

# Typical bytes in a report, from which its least size is forecast before the analysis.
_BYTES_OF_A_CATEGORY = 1
_BYTES_OF_TEXT_AND_SMALL_TABLES = 150_000
_LOW, _HIGH = 0.6, 1.3
"""The range of the true bytes, as a share of the typical."""


class ReportTooLarge(UserError):
    """Even the least report is over the limit."""

    def __init__(self, max_size: float, needed: float, *, is_forecast: bool = False) -> None:
        self.least_size = math.ceil(10 * (needed + ROOM_FOR_REMARKS) / MEGABYTE) / 10
        about = "about " if is_forecast else ""
        super().__init__(
            f"--max-size {max_size:g} is too small. The least size for this report is {about}{self.least_size:g} MB: "
            "its code, cells and tables, with hardly anything to plot."
        )


def size_limit(options: ReportOptions, least_size: int) -> float:
    """In MB. By default what mail lets through, unless even the least page, of so many bytes, is larger."""
    limit = options.max_size or MAIL_MEGABYTES
    if least_size <= limit * MEGABYTE:
        return limit
    if options.max_size:
        raise ReportTooLarge(limit, least_size)
    return math.ceil(_ROOM_PAST_MAIL * least_size / MEGABYTE)


def check_size_limit(
    dataset: Dataset, analyses: Sequence[Analysis[Any]], options: ReportOptions, *, to_be_sure: bool = False
) -> None:
    """Refuses, before the analysis, a limit that is clearly too small; or, `to_be_sure`, one that may be."""
    if not options.max_size:
        return
    known, typical = _known_bytes(dataset, analyses), _typical_bytes(dataset, analyses)
    enough = known + _HIGH * typical + _BYTES_OF_TEXT_AND_SMALL_TABLES
    needed = enough if to_be_sure else known + _LOW * typical
    if options.max_size * MEGABYTE < needed:
        raise ReportTooLarge(options.max_size, enough, is_forecast=True)


def _known_bytes(dataset: Dataset, analyses: Sequence[Analysis[Any]]) -> int:
    genes = [] if dataset.expression is None else list(dataset.expression.genes)
    blobs = [json_blob([list(dataset.cells), genes]), *(tree_blobs(dataset.tree).values() if dataset.tree else ())]
    return sum(map(len, page_code(tuple(analyses)).values())) + sum(blob.size for blob in blobs)


def _typical_bytes(dataset: Dataset, analyses: Sequence[Analysis[Any]]) -> int:
    n_categorical = sum(variable.kind == "categorical" for variable in dataset.variables)
    return _BYTES_OF_A_CATEGORY * len(dataset.cells) * n_categorical + sum(
        one.report_bytes(dataset) for one in analyses
    )
