"""Takes one clone through the steps that every way in shares: read, match, analyse and write."""

import shlex
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from phylovision_cli import __version__
from phylovision_cli.analysis import plan
from phylovision_cli.analysis.runner import analyse
from phylovision_cli.analysis.settings_check import check_settings
from phylovision_cli.analysis.trait_check import unusable_traits
from phylovision_cli.inputs.matching.assemble import note_unused_options
from phylovision_cli.inputs.objects import Objects
from phylovision_cli.inputs.own_results import OwnColumns
from phylovision_cli.inputs.pooling import input_files, read_pooled
from phylovision_cli.inputs.provenance import describe_file
from phylovision_cli.inputs.reader import NO_OBJECTS, read_dataset
from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.messages import Progress, UserError
from phylovision_cli.model.names import unused_name
from phylovision_cli.model.results import Results, RunRecord
from phylovision_cli.model.settings import ReportOptions, Request, Sources
from phylovision_cli.outputs import stored
from phylovision_cli.outputs.destination import Destination
from phylovision_cli.outputs.ownership import recover, writing
from phylovision_cli.outputs.run_file import checksums, write_run_file
from phylovision_cli.outputs.side_files import SideFolder
from phylovision_cli.outputs.tables import write_table, write_tables
from phylovision_cli.report.assets import page_code
from phylovision_cli.report.cell_names import KEY_FILE, key_beside, shown_results, write_key
from phylovision_cli.report.findings.summary import Summary, summarise
from phylovision_cli.report.labels import check_labels, check_labels_ahead, unused_labels, without_hidden_labels
from phylovision_cli.report.page import ReportTooLarge, Statements, check_size_limit, write_report
from phylovision_cli.report.visible import check_report_options, hideable

_FINDINGS = "findings.tsv"
_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "anndata", "scranpy", "plotly")


def run(request: Request, to: Destination, progress: Progress, *, force: bool) -> None:
    """Analyse one clone from its input files, and write its report and its folder of results."""
    files = input_files(request.sources)
    with to.owned(files, force=force) as owned, ThreadPoolExecutor(1) as background:
        background.submit(page_code, plan.ANALYSES)  # it is cached, and reading leaves a core free to compress it
        dataset = load(request, progress)
        finish(dataset, request, [describe_file(path) for path in files], owned, progress)


def load(request: Request, progress: Progress, objects: Objects = NO_OBJECTS, *, for_report: bool = True) -> Dataset:
    """Read and match the inputs into a `Dataset`, and make every check that needs no analysis.

    `objects` has the inputs that are already in memory. The page's size limit is checked only if `for_report` is true.
    """
    with progress.stage("reading"):
        read = read_dataset if request.sources.sheet is None and objects.sheet is None else read_pooled
        dataset = read(
            request.sources,
            progress.notes,
            request.report.show,
            objects,
            progress.say,
            own=OwnColumns.declared_by(plan.ANALYSES),
            advance=progress.advance,
        )
        note_unused_options(request, dataset, progress.notes)
        if dataset.trajectory.unmatched:
            raise UserError(next(iter(dataset.trajectory.unmatched.values())))
        check_settings(dataset, request.settings)
        if unusable := unusable_traits(dataset, request.settings):
            raise UserError(next(iter(unusable.values())))
        check_report_options(request.report, hideable(dataset.variables, dataset.embeddings))
        check_labels_ahead(request, [variable.name for variable in dataset.variables])
        if for_report:
            check_size_limit(plan.ANALYSES, request.report)
    return dataset


def compute(dataset: Dataset, request: Request, inputs: list[dict[str, Any]], progress: Progress) -> Results:
    """Run the analyses on a dataset, and return the results with a record of the run.

    `inputs` describes the files that the dataset came from.
    """
    findings = analyse(dataset, request.settings, progress)
    versions = {"phylovision": __version__} | {name: version(name) for name in _LIBRARIES}
    inputs = [*inputs, *dataset.downloads]
    record = RunRecord(request.as_recorded(), versions, inputs, progress.notes.all, dict(progress.seconds))
    return Results(dataset.cells, dataset.tree, dataset.expression, findings, record)


def finish(
    dataset: Dataset, request: Request, inputs: list[dict[str, Any]], to: Destination, progress: Progress
) -> Results:
    """Analyse a dataset, write its report and results to a destination that the caller owns, and return the results.

    If the report cannot fit in `--max-size`, the results are saved in a new folder, and the error says how to render
    them.
    """
    results = compute(dataset, request, inputs, progress)
    try:
        write(results, request.report, to, progress, request.sources)
    except ReportTooLarge as error:
        folder = _set_aside(results, request, to)
        command = ["phylovision", "render", str(folder), "-o", str(to.page), "--max-size", f"{error.least_size:g}"]
        raise UserError(
            f"{error} Nothing was replaced, and the analysis is kept. For its report, run this, or ask for more: "
            + shlex.join(command + ["--force"] * bool(to.page and to.page.exists()))
        ) from error
    return results


def _set_aside(results: Results, request: Request, to: Destination) -> Path:
    """Save results that got no report in a new folder beside the intended one, and return that folder."""
    assert to.folder
    taken = {file.name for file in to.folder.parent.iterdir()}
    folder = to.folder.with_name(unused_name(f"{to.folder.name}_unreported", taken))
    with Destination(None, folder).owned(force=False) as aside:
        save(results, request.report, aside, request.sources)
    return folder


def save(results: Results, report: ReportOptions, to: Destination, sources: Sources | None = None) -> None:
    """Write the folder of results, all or none, with its run.json but without a report.

    The folder also gets the key to the cells' names, if a report with these options would replace them.
    """
    with to.staged() as draft:
        assert draft.folder
        _write_results(results, draft.folder)
        write_table(summary_of(results, report).as_table(), draft.folder / _FINDINGS)
        # This may replace a run's folder, whose report still needs its key.
        write_key(results, report, draft.folder / KEY_FILE, KEY_FILE)
        write_run_file(draft.folder, _run_entries(results, [], sources, to))


def summary_of(results: Results, report: ReportOptions) -> Summary:
    """Return the `Summary` of these results, with its sentences and cards, leaving out whatever the report hides."""
    return summarise(shown_results(results, report), report.label)


def _write_results(results: Results, folder: Path) -> None:
    """Write the tables and results.h5ad into a folder."""
    write_tables(results, folder)
    stored.write_results(results, folder / stored.FILE_NAME)


def _run_entries(results: Results, contents: list[str], sources: Sources | None, to: Destination) -> dict[str, Any]:
    """Return the entries that every run.json has: the run's record, its notes, and the paths of its inputs.

    Only run.json has those paths, since results.h5ad is more likely to be passed on.
    """
    assert to.folder
    entries = {"format_version": stored.FORMAT_VERSION, "n_cells": len(results.cells), **asdict(results.record)}
    entries["paths"] = sources.paths_from(to.folder) if sources else {}
    return entries | {"notes": [str(note) for note in results.record.notes] + contents}


def recover_results(path: Path) -> None:
    """Put in place the results that a killed run left half moved. `path` is their folder, or its results.h5ad."""
    recover([path.parent if path.name == stored.FILE_NAME else path])


def read_results(path: Path) -> Results:
    """Read the stored results in a folder or a results.h5ad, written by this version or an earlier one."""
    from phylovision_cli.outputs import restore  # it loads anndata, which a run from files of text does not need

    return restore.read_results(path, plan.ANALYSES)


def _write_page(results: Results, report: ReportOptions, to: Destination, draft: Destination) -> Statements:
    """Write the report and its side files into `draft`. Return its summary, and lines for the log on what it holds."""
    assert to.page and to.side and draft.page and draft.side
    title, side = report.title or to.page.stem, SideFolder(draft.side, to.side.name)
    summary, contents = write_report(*without_hidden_labels(results, report), title, draft.page, side)
    return Statements(summary, contents + unused_labels(results, report))


def write(
    results: Results, report: ReportOptions, to: Destination, progress: Progress, sources: Sources | None = None
) -> None:
    """Write the report, the folder of results and run.json, all or none, and tell the user what the report holds."""
    with to.staged() as draft:
        assert to.page and draft.page and draft.folder and draft.side
        with progress.stage("tables"):
            _write_results(results, draft.folder)
        with progress.stage("report"), writing(to.page):
            said, contents = _write_page(results, report, to, draft)
            contents += write_key(results, report, draft.folder / KEY_FILE, f"{KEY_FILE} in its results folder")
        write_table(said.as_table(), draft.folder / _FINDINGS)
        entries = _run_entries(results, contents, sources, to)
        entries |= {"seconds": progress.seconds, "report_contents": contents}
        write_run_file(draft.folder, entries | checksums(draft.page, draft.folder, draft.side))
    for line in said.advice() + contents:
        progress.say(line)


def check_report(results: Results, report: ReportOptions) -> None:
    """Raise a `UserError` if `--hide`, `--show` or `--label` does not fit the columns of these results."""
    check_report_options(report, hideable(results.findings.variables, results.findings.embeddings))
    check_labels(results, report)


def render(results: Results, report: ReportOptions, to: Destination, progress: Progress, *, force: bool) -> None:
    """Write a new report from existing results, with a key beside it if it replaces the cells' names.

    Raise a `UserError` if `--hide`, `--show` or `--label` does not fit the results. `force` allows another report's key
    to be replaced. `progress` is told what the report holds.
    """
    check_report(results, report)
    with to.staged() as draft, progress.stage("report"):
        assert to.page
        _, contents = _write_page(results, report, to, draft)
        key = key_beside(to.page)
        contents += write_key(results, report, key, str(key), force=force)
    for line in contents:
        progress.say(line)
