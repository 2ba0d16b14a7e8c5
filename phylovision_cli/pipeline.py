"""Read, match, analyse, write."""

from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from threadpoolctl import threadpool_limits

from phylovision_cli.analysis.plan import STAGES, check_settings
from phylovision_cli.analysis.study import Study
from phylovision_cli.analysis.workers import Workers
from phylovision_cli.inputs.assemble import read_dataset
from phylovision_cli.inputs.provenance import describe_file
from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.progress import Progress
from phylovision_cli.model.results import Findings, Results, RunRecord
from phylovision_cli.model.settings import ReportOptions, Settings, Sources
from phylovision_cli.outputs import stored
from phylovision_cli.outputs.destination import Destination, write_run_file
from phylovision_cli.outputs.report.page import write_report
from phylovision_cli.outputs.report.visible import check_report_options
from phylovision_cli.outputs.tables import write_tables

_LIBRARIES = ("phylovision", "numpy", "scipy", "pandas", "scikit-learn", "anndata", "scranpy", "plotly")


def run(
    sources: Sources, settings: Settings, report: ReportOptions, to: Destination, progress: Progress, *, force: bool
) -> None:
    to.check(sources.files(), force=force)
    dataset = load(sources, settings, report, progress)
    findings = analyse(dataset, settings, progress)
    record = run_record(sources, settings, report, [describe_file(path) for path in sources.files()], progress)
    write(Results(dataset.cells, dataset.tree, dataset.expression, findings, record), report, to, progress)


def load(sources: Sources, settings: Settings, report: ReportOptions, progress: Progress) -> Dataset:
    """Reads and matches the inputs, and makes every check that needs no analysis."""
    with progress.stage("reading"):
        dataset = read_dataset(sources, progress.notes)
        check(dataset, settings, report)
    return dataset


def check(dataset: Dataset, settings: Settings, report: ReportOptions) -> None:
    check_settings(dataset, settings)
    check_report_options(report, (variable.name for variable in dataset.variables))


def analyse(dataset: Dataset, settings: Settings, progress: Progress) -> Findings:
    study = Study(
        dataset, settings, Workers(settings.threads, progress.advance), progress.notes, Findings(dataset.variables)
    )
    left_out = {stage.name: why for stage in STAGES if (why := stage.obstacle(dataset, settings))}
    if left_out:
        progress.notes.add(f"Stages left out: {', '.join(f'{name} ({why})' for name, why in left_out.items())}.")
    # Our own threads share out the blocks; the libraries' would oversubscribe, and round differently for each count.
    with threadpool_limits(1):
        for stage in STAGES:
            if stage.name not in left_out:
                with progress.stage(stage.name):
                    study = stage.run(study)
    return study.findings | Findings(embeddings=dataset.embeddings, facts={"left_out": left_out})


def write(results: Results, report: ReportOptions, to: Destination, progress: Progress) -> None:
    with to.staged() as draft:
        assert to.page and draft.page and draft.folder
        with progress.stage("tables"):
            write_tables(results, draft.folder)
            stored.write_results(results, draft.folder / stored.FILE_NAME)
        with progress.stage("report"):
            contents = write_report(results, report, report.title or to.page.stem, draft.page)
        record = asdict(results.record) | {"notes": [note.text for note in results.record.notes] + contents}
        write_run_file(draft.folder, {"format_version": stored.FORMAT_VERSION, **record, "seconds": progress.seconds})
    for line in contents:
        progress.say(line)


def render(results: Results, report: ReportOptions, to: Destination, progress: Progress) -> None:
    check_report_options(report, (variable.name for variable in results.findings.variables))
    with to.staged() as draft, progress.stage("report"):
        assert to.page and draft.page
        contents = write_report(results, report, report.title or to.page.stem, draft.page)
    for line in contents:
        progress.say(line)


def run_record(
    sources: Sources, settings: Settings, report: ReportOptions, inputs: list[dict[str, Any]], progress: Progress
) -> RunRecord:
    options = sources.without_folders() | asdict(settings) | asdict(report)
    return RunRecord(
        options, {name: version(name) for name in _LIBRARIES}, inputs, progress.notes.all, dict(progress.seconds)
    )
