"""Defines `phylovision.Report`, which saves the interactive page, shows it in a notebook and draws its figures."""

import html
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from phylovision_cli import pipeline
from phylovision_cli.api.arguments import FilePath, Names, as_options, as_path
from phylovision_cli.api.messages import errors_in_python, progress_for
from phylovision_cli.model.results import Results as RunResults
from phylovision_cli.model.settings import FigureOptions, ReportOptions
from phylovision_cli.outputs.destination import Destination, html_path
from phylovision_cli.report.drawing import NoSuchPart
from phylovision_cli.report.figure import FigureWriter
from phylovision_cli.report.labels import without_hidden_labels
from phylovision_cli.report.page import report_page
from phylovision_cli.report.plots_only import is_of_findings, write_plots_only

# The page is laid out for a laptop's screen, so a narrower cell scales it down: tan(atan2(a, b)) is CSS for a / b.
# Without allow-same-origin, it cannot reach the notebook, its cookies or its kernel.
_FRAME = """\
<div style="container-type: inline-size; width: 100%; aspect-ratio: 1200 / 760; min-height: 0; max-height: 760px;
  overflow: clip">
<iframe title="phylovision report" sandbox="allow-scripts allow-downloads" style="display: block;
  width: max(100%, 1200px); max-width: none; height: 760px; box-sizing: border-box; border: 1px solid #c4c9d0;
  transform-origin: 0 0; scale: min(1, tan(atan2(100cqw, 1200px)))" srcdoc="{}"></iframe>
</div>"""


class Report:
    """A report is the interactive page of one run, as `Results.report` returns it.

    As the last value of a notebook's cell it shows itself, and the notebook then holds the page and its data.
    """

    def __init__(self, results: RunResults, options: ReportOptions, inputs: Sequence[Path] = ()) -> None:
        pipeline.check_report(results, options)
        self._results, self._options, self._inputs = results, options, inputs
        self._figures = FigureWriter()
        weakref.finalize(self, self._figures.close)

    def save(self, path: FilePath, *, force: bool = False, quiet: bool = False) -> Path:
        """Write the page as one offline HTML file, as `phylovision render` does, and return its path.

        What does not fit in it is written to the folder `<name>_more` beside it.

        Args:
            path: The file to write. `.html` is added if it is lacking.
            force: Replace an earlier report and its key. A file that phylovision did not write is never replaced.
            quiet: Do not print what the report contains.
        """
        with errors_in_python():
            page = html_path(as_path(path))
            with Destination(page, None).owned(filter(Path.exists, self._inputs), force=force) as destination:
                pipeline.render(self._results, self._options, destination, progress_for(quiet=quiet), force=force)
        return page

    def figure(
        self,
        path: FilePath,
        *,
        part: str = FigureOptions.part,
        color: Names = (),
        link: str | None = None,
        width: str | None = None,
        height: str | None = None,
        dpi: int = FigureOptions.dpi,
        force: bool = False,
    ) -> Path:
        """Draw one of the report's plots at its size in print, as `phylovision figure` does, and return its path.

        The first figure opens a browser, which stays open as long as this object, so further figures are quick.

        Args:
            path: The file to write, which ends in `.svg`, `.pdf` or `.png`.
            part: "tree", "embedding", "top_picture", "card_inherited" or another plot. A wrong name lists them.
            color: A column, gene or signature. Several give rings of the tree, or plots side by side.
            link: The address of a view to begin from, copied from the browser.
            width: The width in print, such as "89mm" or "3.5in". By default 89 mm, or more if its labels need it.
            height: The height in print. By default it suits the plot.
            dpi: The resolution of a PNG.
            force: Replace the file, if it exists.

        Raises:
            UserError: If the report has no such plot, or the `figure` extra or a browser is missing.
        """
        arguments = {"part": part, "color": color, "link": link, "width": width, "height": height, "dpi": dpi}
        with errors_in_python():
            options, output = FigureOptions(**as_options(arguments)), as_path(path)
            if not is_of_findings(options.part):
                with suppress(NoSuchPart):  # the whole report refuses it too, and lists the cards among the choices
                    self._figures.write(lambda: self._plots_only, options, output, force=force)
                    return output
            self._figures.write(lambda: self._whole, options, output, force=force)
        return output

    @cached_property
    def _drafts(self) -> Path:
        """Make a private folder for the pages that figures are drawn from. It lasts as long as this object."""
        self._figures.start()  # the browser starts while the first page is written
        folder = tempfile.mkdtemp(prefix="phylovision-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)

    @cached_property
    def _plots_only(self) -> Path:
        """Write the page that plots are drawn from, and return its path."""
        return write_plots_only(self._results, self._options, self._drafts / "plots.html")

    @cached_property
    def _whole(self) -> Path:
        """Write the whole report, which cards are drawn from, and return its path."""
        return self.save(self._drafts / "report.html", quiet=True)

    def _repr_html_(self) -> str:
        """Return the whole page inside a sandboxed frame, for a notebook to show."""
        with errors_in_python():
            results, options = without_hidden_labels(self._results, self._options)
            page, _ = report_page(results, options, options.title or "phylovision")
        return _FRAME.format(html.escape(page.decode()))

    def __repr__(self) -> str:
        return "A phylovision report. It shows itself in a trusted notebook, and save(path) writes it."
