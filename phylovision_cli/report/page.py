"""Writes the report within its size limit, and says what it holds and lacks."""

import math
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from markupsafe import Markup

from phylovision_cli import __version__
from phylovision_cli.model.analysis import Analysis
from phylovision_cli.model.dataset import GIVEN
from phylovision_cli.model.declarations import Scores
from phylovision_cli.model.messages import Note, UserError, counted
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import MAIL_MEGABYTES, ReportOptions
from phylovision_cli.outputs.side_files import FOLDER_SUFFIX, SideFolder
from phylovision_cli.report.assets import environment, page_code, words_context, words_of
from phylovision_cli.report.cell_names import fingerprint, shown_results
from phylovision_cli.report.findings.colours import BarColours
from phylovision_cli.report.findings.pictures import top_pictures
from phylovision_cli.report.findings.summary import Summary, summarise
from phylovision_cli.report.packs import SCALING
from phylovision_cli.report.payload import Payload, PayloadPlan

MEGABYTE = 1_000_000
ROOM_FOR_REMARKS = 2000
_ROOM_PAST_MAIL = 1.5
"""A page that cannot be mailed anyway may be this many times its least size, to hold each panel's leading values."""


class Statements(NamedTuple):
    """Statements holds what a finished report says, and the lines that tell its sender what it contains."""

    summary: Summary
    contents: list[str]


class ReportTooLarge(UserError):
    """Raised when even the smallest possible report is over the limit of --max-size."""

    def __init__(self, max_size: float, needed: float) -> None:
        self.least_size = math.ceil(10 * (needed + ROOM_FOR_REMARKS) / MEGABYTE) / 10
        super().__init__(
            f"--max-size {max_size:g} is too small. The least size for this report is {self.least_size:g} MB: "
            "its code, cells and tables, with hardly anything to plot."
        )


def size_limit(options: ReportOptions, least_size: int) -> float:
    """Return the page's size limit in MB, given the size in bytes of its smallest possible form.

    The limit is `--max-size`, and `ReportTooLarge` is raised if the smallest page is over that. Without the option it
    is the 18 MB that mail lets through or, if the smallest page is larger, 1.5 times that page, rounded up.
    """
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


def describe_contents(results: Results, payload: Payload, megabytes: float, *, renamed: bool) -> list[Note]:
    """Return notes on what the report contains, and on any values that it withholds, cuts or rounds.

    `megabytes` is the page's size limit, and `renamed` says whether the cells have neutral names.
    """
    nouns = {"matrix": "figure"} | {family.name: family.noun for family in results.findings.every(Scores)}
    lines = [Note(f"The report contains {'; '.join(_held(results, payload, renamed=renamed))}.")]
    if payload.withheld:
        lines.append(
            Note(
                "So that its scores cannot be solved for each cell's expression, it leaves out the per-cell values of "
                f"{_listed(payload.withheld, payload, nouns)}. Their statistics are still listed."
            )
        )
    if payload.cut or payload.is_rounded:
        lines.append(_what_did_not_fit(payload, megabytes, nouns))
    return lines


def _what_did_not_fit(payload: Payload, megabytes: float, nouns: dict[str, str]) -> Note:
    """Return the note on what the page rounds or leaves out to stay within `megabytes`, and on its side files."""
    savings = ["rounds numeric columns and scores"] * payload.is_rounded
    if payload.cut:
        cut = {family: names for family, names in payload.cut.items() if family != SCALING}
        lacking = _listed(cut, payload, nouns) or "what pasted lists are scored with"
        savings.append(f"leaves out the per-cell values of {lacking}, the least informative first")
    text = f"To stay within {megabytes:g} MB, the page {' and '.join(savings)}. Its tables are whole."
    advice = "For a page that holds more by itself, run phylovision render on the results with a larger --max-size."
    if payload.has_side_files:
        text += f" It loads all of those values from its side files, in the folder ending in {FOLDER_SUFFIX} beside it."
        advice = f"Send or publish that folder with the page: it holds nothing that is hidden. {advice}"
    return Note(text, advice=advice)


def _held(results: Results, payload: Payload, *, renamed: bool) -> list[str]:
    """List in words the data that the report holds, counting its side files, since they are sent along."""

    def names_of(family: str) -> list[str]:
        return payload.held.get(family, []) + (payload.cut.get(family, []) if payload.has_side_files else [])

    in_report = set(names_of("column"))
    columns = [one.name for one in results.findings.variables if one.is_users and one.name in in_report]
    held = ["neutral names for the cells" if renamed else "cell names"]
    held.append("the metadata columns " + ", ".join(columns) if columns else "no metadata")
    if embeddings := [name.removesuffix(GIVEN) for name in names_of("embedding") if name.endswith(GIVEN)]:
        held.append("your coordinates " + ", ".join(embeddings))
    if results.expression is not None:
        genes, in_page = len(names_of("gene")), len(payload.held.get("gene", ()))
        share = f", {in_page:,} of them in the page itself" if in_page < genes else ""
        held.append(f"each cell's expression of {counted(genes, 'gene')}{share}" if genes else "no gene's expression")
    return held


def _listed(lacking: dict[str, list[str]], payload: Payload, nouns: dict[str, str]) -> str:
    """Say how many values of each family are lacking, as in "3 of 52 columns, 1,200 of 9,000 genes"."""
    parts = []
    for family, names in lacking.items():
        total = sum(len(part.get(family, ())) for part in (payload.held, payload.cut, payload.withheld))
        parts.append(f"{len(names):,} of {counted(total, nouns.get(family, family))}")
    return ", ".join(parts)


def write_report(
    results: Results, options: ReportOptions, title: str, path: Path, side: SideFolder | None = None
) -> Statements:
    """Write the report to `path`, and return what it says and contains."""
    page, statements = report_page(results, options, title, side)
    path.write_bytes(page)
    return statements


def report_page(
    results: Results, options: ReportOptions, title: str, side: SideFolder | None = None
) -> tuple[bytes, Statements]:
    """Return the report's HTML, and what it says and contains. What does not fit goes to `side`."""
    own_names, results = results.cells, shown_results(results, options)
    renamed = not results.cells.equals(own_names)
    template = environment().get_template("report.html.j2")
    plan = PayloadPlan(results, options, title, fingerprint(own_names) if renamed else None)
    context, summary = words_context(results, options.label), summarise(results, options.label)
    lead, cards = summary.lead.card if summary.lead else None, [one.card for one in summary.cards]

    def may_draw(variable_id: str) -> bool:
        family, _, name = variable_id.partition(":")
        return options.report_expression or (family != "gene" and (family, name) not in plan.withheld)

    pictures = top_pictures(results, lead, cards, may_draw)
    summary, words = summary.coloured(BarColours(pictures.colourings)), list(words_of(results, context).values())
    # The pictures are most of the page's own text, and the same whatever the payload holds.
    drawn = Markup(environment().get_template("partials/top_pictures.html.j2").render(context, pictures=pictures))

    def page(payload: Payload, contents: list[Note]) -> bytes:
        parts = template.generate(
            context,
            title=title,
            version=__version__,
            code=page_code(results.findings.planned),
            blobs=payload.blobs,
            has_side_files=payload.has_side_files,
            contents=contents,
            words=words,
            summary=summary,
            top_pictures=drawn,
            in_batch=options.in_batch,
        )
        # Joined as text, a single curly quote would double the width of megabytes of base64.
        return b"".join(map(str.encode, parts))

    describe = partial(describe_contents, results, renamed=renamed)
    least = plan.least()
    least_size = len(page(least, describe(least, 0)))
    limit = size_limit(options, least_size)
    payload = plan.filled(int(limit * MEGABYTE) - least_size - ROOM_FOR_REMARKS, side)
    contents = describe(payload, limit)
    return page(payload, contents), Statements(summary, [str(note) for note in contents])
