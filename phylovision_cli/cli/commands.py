"""Defines the commands. Each imports what it needs only when it runs, so that `--help` answers at once."""

import os
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from phylovision_cli import __version__
from phylovision_cli.cli import config
from phylovision_cli.cli.config import request_of_command
from phylovision_cli.cli.sections import FiguresCommand, SectionedCommand, with_options
from phylovision_cli.interface import options
from phylovision_cli.interface.options import as_request, given, report_options
from phylovision_cli.model.messages import Notes, Progress, UserError
from phylovision_cli.model.settings import Execution, FigureOptions, Simulation

_USUAL = (
    "expression tree characters signatures metadata output trait tree_derived clones forest compare within start "
    "label hide force config"
)
_USUAL_IN_BATCH = "expression tree signatures metadata output compare replicate hide jobs cluster only force config"
_force = click.option("--force", is_flag=True, help="Replace earlier results.")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(__version__, prog_name="phylovision")
def phylovision() -> None:
    """What is inherited and what is plastic in single-cell lineage tracing, in one offline report."""


phylovision.command_class = SectionedCommand


def _say(text: str) -> None:
    """Print a line on stderr."""
    click.echo(text, err=True)


def _say_written(page: Path, folder: Path | None = None) -> None:
    """Tell the user which report was written, its size, and the folder of its tables if there is one."""
    _say(f"Wrote {page} ({page.stat().st_size / 1e6:.1f} MB)" + (f" and {folder}/" if folder else ""))


@phylovision.command(usual=_USUAL)
@click.argument("sheet", type=options.FILE, required=False)
@click.option(
    "-o",
    "--output",
    type=options.OUTPUT,
    default="report.html",
    show_default=True,
    help="The report. Tables go in <name>_data/ beside it.",
)
@_force
@config.option
@with_options(*options.OF_A_CLONE)
def run(output: Path, force: bool, **values: Any) -> None:
    """Analyse one clone and write its report.

    With --forest, it pools the rows of a sample SHEET, which has the columns of a batch's.

    \b
    phylovision run -e counts.h5ad -t tree.nwk -s hallmark -o tumor.html
    phylovision run -e counts.h5ad --characters allele_table.txt -o tumor.html
    phylovision run --forest samples.tsv -s hallmark -o pooled.html
    """
    from phylovision_cli import pipeline
    from phylovision_cli.interface.progress import progress_for_stderr
    from phylovision_cli.outputs.destination import Destination

    destination = Destination.beside(output)
    pipeline.run(request_of_command(values, _say), destination, progress_for_stderr(), force=force)
    _say_written(destination.page or output, destination.folder)


@phylovision.command(usual=_USUAL)
@click.argument("sheet", type=options.FILE, required=False)
@click.option("-o", "--output", type=options.OUTPUT, help="Also check that run could write this report.")
@_force
@config.option
@with_options(*options.OF_A_CLONE)
def check(sheet: Path | None, output: Path | None, force: bool, **values: Any) -> None:
    """Read and match the inputs, and say what run would do. Computes nothing.

    With the SHEET of a batch, it checks every clone and the conditions, and says what to ask a cluster for. With
    --forest, it checks the run that pools the sheet's rows.
    """
    from phylovision_cli import pipeline
    from phylovision_cli.batch.check import check_sheet, has_forests
    from phylovision_cli.cli.inventory import inventory
    from phylovision_cli.inputs.pooling import input_files
    from phylovision_cli.outputs.destination import Destination

    if sheet is not None and values["forest"]:
        names_a_report = output is not None and output.suffix.lower() in (".html", ".htm")
        if names_a_report or not has_forests(sheet, as_request(values).sources):
            values["sheet"], sheet = sheet, None
        else:
            _say("A row has several trees, so this checks batch --forest. To check run --forest, add -o REPORT.html.")
    request, progress = request_of_command(values, _say), Progress(_say)
    progress.notes = Notes()  # the inventory lists them, so they are not also said as they come
    if sheet is not None:
        check_sheet(sheet, request, output, click.echo)
        return
    if output is not None:
        with Destination.beside(output).owned(input_files(request.sources), force=force):
            pass  # what can be owned can be written
    dataset = pipeline.load(request, progress)
    click.echo("\n".join(inventory(dataset, request.settings, progress.notes)))


@phylovision.command()
@click.argument("results", type=click.Path(path_type=Path))  # what a killed run left may not be in place yet
@click.option("-o", "--output", type=options.OUTPUT, required=True, help="The new report.")
@_force
@with_options(options.REPORT)
def render(results: Path, output: Path, force: bool, **values: Any) -> None:
    """Write a new report from the RESULTS folder of a run, without computing again.

    The run's report options hold unless they are given here: a column that it hid stays hidden until --show names it.
    --label adds to the run's labels.
    """
    from phylovision_cli import pipeline
    from phylovision_cli.interface.progress import progress_for_stderr
    from phylovision_cli.outputs.destination import Destination, html_path

    pipeline.recover_results(results)
    with Destination(html_path(output), None).owned(filter(Path.exists, [results]), force=force) as destination:
        stored = pipeline.read_results(results)
        report = report_options(stored.record.options, values)
        pipeline.render(stored, report, destination, progress_for_stderr(), force=force)
    _say_written(destination.page or output)


@phylovision.command(cls=FiguresCommand)
@click.argument("report", type=click.Path(path_type=Path))
@click.option("-o", "--output", type=options.OUTPUT, required=True, help="+ The figure: .svg, .pdf or .png.")
@click.option("--force", is_flag=True, help="Replace those files, if they exist.")
@with_options(options.FIGURE)
def figure(report: Path, figures: list[dict[str, Any]], force: bool) -> None:
    """Draw plots of a REPORT at their size in print. Needs phylovision[figure], and Chromium or Chrome.

    For several figures, end the options of each with its own -o.

    \b
    phylovision figure tumor.html --part tree --color cell_type --width 89mm -o fig.pdf
    phylovision figure tumor.html --part tree -o a.pdf --part embedding --color module_1 -o b.pdf
    """
    from phylovision_cli.report.figure import FigureWriter, check_figure

    wanted = {values["output"]: FigureOptions(**given(FigureOptions, values)) for values in figures}
    if len({os.path.realpath(output) for output in wanted}) < len(figures):
        raise click.UsageError("Two figures have the same -o.")
    for output, one in wanted.items():
        check_figure(one, output, force=force)
    with closing(FigureWriter()) as writer:
        for output, one in wanted.items():
            width, height = writer.write(lambda: report, one, output, force=force)
            _say(f"Wrote {output} ({width:.0f} × {height:.0f} mm)")


@phylovision.command(usual=_USUAL_IN_BATCH)
@click.argument("sheet", type=options.FILE, required=False)
@click.option("-o", "--output", type=options.OUTPUT, required=True, help="The folder for site/, data/ and cohort/.")
@click.option("--force", is_flag=True, help="Also redo the clones that are up to date.")
@with_options(options.EXECUTION)
@config.option
@with_options(*options.OF_A_CLONE)
def batch(sheet: Path | None, output: Path, force: bool, **values: Any) -> int:
    """Analyse many clones, and write a page that compares them.

    SHEET has the columns sample, expression, tree, metadata and signatures; the options give defaults for all rows.
    Without it, give one matrix and a folder of trees, or a file with many trees.

    \b
    phylovision batch samples.tsv -s hallmark -o reports/
    phylovision batch -e counts.h5ad -t trees/ -s hallmark -o reports/
    """
    from phylovision_cli.batch.prepare import Batch
    from phylovision_cli.batch.run import run_batch
    from phylovision_cli.interface.progress import progress_for_stderr

    execution = Execution(**given(Execution, values))
    finished = run_batch(
        Batch(sheet, request_of_command(values, _say), execution, output, force), progress_for_stderr()
    )
    _say(str(finished))
    return 1 if finished.named("failed") else 0


@phylovision.command()
@click.option("-o", "--output", type=options.OUTPUT, required=True, help="The folder to write.")
@click.option(
    "--cells", type=click.IntRange(2, 1_000_000), default=Simulation.cells, show_default=True, help="In each clone."
)
@click.option(
    "--clones",
    type=click.IntRange(1, 100_000),
    default=Simulation.clones,
    show_default=True,
    help="Several share one matrix, with a folder of trees.",
)
@click.option("--genes", type=click.IntRange(500, 100_000), default=Simulation.genes, show_default=True)
@click.option(
    "--detected", type=click.IntRange(100), help="Genes seen in a typical cell.  [default: 2,200, at most 40% of them]"
)
@click.option(
    "--sets",
    type=click.IntRange(0, 100_000),
    default=Simulation.sets,
    show_default=True,
    help="Random gene sets, beside the planted ones.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["h5ad", "tsv"]),
    default="h5ad",
    show_default=True,
    help="How to write the counts.",
)
@click.option("--conditions", is_flag=True, help="Put the clones in two conditions, and write a sample sheet.")
@click.option("--barcodes", is_flag=True, help="Give the clones barcodes and days in place of trees.")
@click.option("--metastatic", is_flag=True, help="Also plant a gained chromosome, a shift and a route between tissues.")
@click.option("--sites", type=click.IntRange(0, 1000), default=Simulation.sites, help="Record edits at so many sites.")
@click.option("--seed", type=options.SEED, default=Simulation.seed, show_default=True)
@_force
def simulate(output: Path, form: str, force: bool, **values: Any) -> None:
    """Simulate a clone: a tree, counts, metadata and gene sets, with the planted truth."""
    from phylovision_cli.outputs.destination import Destination
    from phylovision_cli.simulation.clone import with_edits
    from phylovision_cli.simulation.experiments import simulate_clones
    from phylovision_cli.simulation.files import write_clones

    simulation = Simulation(**given(Simulation, values))
    if simulation.metastatic and form != "h5ad":
        raise UserError("--metastatic needs --format h5ad, since a table of counts cannot hold the genes' positions.")
    with Destination(None, output).owned(force=force) as destination, destination.staged() as draft:
        assert draft.folder
        write_clones(with_edits(simulate_clones(simulation), simulation), simulation, form, draft.folder)
    _say(f"Wrote {simulation.clones * simulation.cells:,} simulated cells to {output}/")
