"""Writes the report."""

from functools import partial
from pathlib import Path

from phylovision_cli import __version__
from phylovision_cli.model.notes import Note
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import ReportOptions
from phylovision_cli.outputs.report.assets import environment, page_code, words_of
from phylovision_cli.outputs.report.cell_names import fingerprint, shown_results
from phylovision_cli.outputs.report.contents import describe_contents
from phylovision_cli.outputs.report.payload import Payload, PayloadPlan
from phylovision_cli.outputs.report.preview import preview_of
from phylovision_cli.outputs.report.size import MEGABYTE, ROOM_FOR_REMARKS, size_limit
from phylovision_cli.outputs.side_files import SideFolder
from phylovision_cli.outputs.summary import summarise


def write_report(
    results: Results, options: ReportOptions, title: str, path: Path, side: SideFolder | None = None
) -> list[str]:
    """Returns what the sender should know of its contents."""
    page, contents = report_page(results, options, title, side)
    path.write_bytes(page)
    return contents


def report_page(
    results: Results, options: ReportOptions, title: str, side: SideFolder | None = None
) -> tuple[bytes, list[str]]:
    """The HTML, and what the sender should know of its contents. What does not fit is written to `side`."""
    own_names, results = results.cells, shown_results(results, options)
    renamed = not results.cells.equals(own_names)
    template = environment().get_template("report.html.j2")
    summary, words, preview = summarise(results), list(words_of(results).values()), preview_of(results)

    def page(payload: Payload, contents: list[Note]) -> bytes:
        return template.render(
            title=title,
            version=__version__,
            code=page_code(results.findings.planned),
            blobs=payload.blobs,
            has_side_files=payload.has_side_files,
            contents=contents,
            results=results,
            words=words,
            options=results.record.options,
            summary=summary,
            preview=preview,
            in_batch=options.in_batch,
        ).encode()

    plan = PayloadPlan(results, options, title, fingerprint(own_names) if renamed else None)
    describe = partial(describe_contents, results, renamed=renamed)
    least = plan.least()
    least_size = len(page(least, describe(least, 0)))
    limit = size_limit(options, least_size)
    payload = plan.filled(int(limit * MEGABYTE) - least_size - ROOM_FOR_REMARKS, side)
    contents = describe(payload, limit)
    return page(payload, contents), [str(note) for note in contents]
