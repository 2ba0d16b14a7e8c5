"""Runs the analyses that the data allow, and records why the others did not run."""

from dataclasses import replace
from typing import Any

from threadpoolctl import threadpool_limits

from phylovision_cli.analysis import plan
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import Analysis
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.declarations import Embedding, Output
from phylovision_cli.model.messages import NotApplicable, Progress
from phylovision_cli.model.results import Findings
from phylovision_cli.model.settings import Settings
from phylovision_cli.stats.workers import Workers


def runnable(dataset: Dataset, settings: Settings) -> list[Analysis[Study]]:
    return [analysis for analysis in plan.ANALYSES if analysis.obstacle(dataset, settings) is None]


def analyse(dataset: Dataset, settings: Settings, progress: Progress) -> Findings:
    study = Study(dataset, settings, Workers(settings.threads, progress.advance), progress.notes)
    left_out = {analysis.name: why for analysis in plan.ANALYSES if (why := analysis.obstacle(dataset, settings))}
    usual = [one.name for one in plan.ANALYSES if one.name in left_out and all(need.is_usual for need in one.needs)]
    for why in dict.fromkeys(left_out[name] for name in usual):
        progress.notes.add(f"Left out: {', '.join(name for name in usual if left_out[name] == why)} ({why}).")
    # Our own threads share out the blocks; the libraries' would oversubscribe, and round differently for each count.
    with threadpool_limits(1):
        for analysis in runnable(dataset, settings):
            with progress.stage(analysis.name):
                try:
                    study.run(analysis)
                except NotApplicable as why_not:
                    left_out[analysis.name] = str(why_not)
                    progress.notes.add(f"Left out: {analysis.name} ({why_not}).")
    given: dict[Output[Any], Array] = {
        Embedding(name, obsm_key=name): points for name, points in dataset.embeddings.items()
    }
    return replace(study.findings, values={**study.findings.values, **given}, left_out=left_out, planned=plan.ANALYSES)
