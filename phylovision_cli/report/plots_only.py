"""Writes a page that has a report's data and code but not its words, from which Python draws plots.

Wording the findings and the methods takes longer than all the rest of a small report, and no plot needs them.
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from phylovision_cli import __version__
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import MAIL_MEGABYTES, ReportOptions
from phylovision_cli.outputs.ownership import writing
from phylovision_cli.outputs.side_files import SideFolder, side_folder_of
from phylovision_cli.report.assets import environment, page_code
from phylovision_cli.report.cell_names import fingerprint, shown_results
from phylovision_cli.report.labels import without_hidden_labels
from phylovision_cli.report.page import MEGABYTE
from phylovision_cli.report.payload import PayloadPlan


def is_of_findings(part: str) -> bool:
    """Return whether this `--part` names a card or the top picture, which only a whole report has."""
    return part == "top_picture" or part.startswith("card_")


def write_plots_only(results: Results, options: ReportOptions, path: Path) -> Path:
    """Write the page, with side files for the values that do not fit in it, and return its path."""
    results, options = without_hidden_labels(results, options)
    shown, title, side = shown_results(results, options), options.title or path.stem, side_folder_of(path)
    renamed = not shown.cells.equals(results.cells)
    with ThreadPoolExecutor(1) as background, writing(path):
        code = background.submit(page_code, results.findings.planned)
        plan = PayloadPlan(shown, options, title, fingerprint(results.cells) if renamed else None)
        payload = plan.filled(int(MAIL_MEGABYTES * MEGABYTE), SideFolder(side, side.name))
        held = {"blobs": payload.blobs, "has_side_files": payload.has_side_files}
        template = environment().get_template("plots_only.html.j2")
        path.write_bytes(template.render(held, title=title, version=__version__, code=code.result()).encode())
    return path
