"""A page's size limit, and the refusal of one that no report of these data can meet."""

import math
from typing import Any

from phylovision_cli.model.analysis import Analysis
from phylovision_cli.model.errors import UserError
from phylovision_cli.model.settings import MAIL_MEGABYTES, ReportOptions
from phylovision_cli.outputs.report.assets import page_code

MEGABYTE = 1_000_000
ROOM_FOR_REMARKS = 2000
_ROOM_PAST_MAIL = 1.5
"""A page that cannot be mailed anyway gets so many times its least size, for the leading values of each panel."""


class ReportTooLarge(UserError):
    """Even the least report is over the limit."""

    def __init__(self, max_size: float, needed: float) -> None:
        self.least_size = math.ceil(10 * (needed + ROOM_FOR_REMARKS) / MEGABYTE) / 10
        super().__init__(
            f"--max-size {max_size:g} is too small. The least size for this report is {self.least_size:g} MB: "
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


def check_size_limit(analyses: tuple[Analysis[Any], ...], options: ReportOptions) -> None:
    """Refuse, before the analysis, a limit that cannot even hold the page's code."""
    if options.max_size and (code := sum(map(len, page_code(analyses).values())) / MEGABYTE) > options.max_size:
        raise UserError(
            f"--max-size {options.max_size:g} is too small. It is in MB, and the page's code alone takes {code:.1f}."
        )
