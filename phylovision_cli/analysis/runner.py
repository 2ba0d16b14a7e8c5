"""Runs the analyses that the data allow, and records why the others did not run."""

from dataclasses import replace
from itertools import groupby
from typing import Any

from threadpoolctl import threadpool_limits

from phylovision_cli.analysis import plan
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.declarations import Embedding, Output
from phylovision_cli.model.messages import NotApplicable, Progress
from phylovision_cli.model.results import Findings
from phylovision_cli.model.settings import Settings
from phylovision_cli.stats.workers import Workers


def analyse(dataset: Dataset, settings: Settings, progress: Progress) -> Findings:
    """Run each analysis of the plan that the data and settings allow, and return all that they found."""
    study = Study(dataset, settings, Workers(settings.threads, progress.advance), progress.notes)
    left_out = {analysis.name: why for analysis in plan.ANALYSES if (why := analysis.obstacle(dataset, settings))}
    usual = {
        one.stage: left_out[one.name]
        for one in plan.ANALYSES
        if one.name in left_out and not one.asked_by and all(need.is_usual for need in one.needs)
    }
    for why in dict.fromkeys(usual.values()):
        progress.notes.add(f"Left out: {', '.join(stage for stage in usual if usual[stage] == why)} ({why}).")
    runnable = [analysis for analysis in plan.ANALYSES if analysis.name not in left_out]
    # Our own threads share out the blocks; the libraries' would oversubscribe, and round differently for each count.
    with threadpool_limits(1):
        for stage, analyses in groupby(runnable, key=lambda analysis: analysis.stage):
            with progress.stage(stage):
                for analysis in analyses:
                    try:
                        study.run(analysis)
                    except NotApplicable as why_not:
                        left_out[analysis.name] = str(why_not)
                        progress.notes.add(f"Left out: {analysis.name} ({why_not}).")
                study.free_memory()
    given: dict[Output[Any], Array] = {
        Embedding(name, obsm_key=name): points for name, points in dataset.embeddings.items()
    }
    return replace(study.findings, values={**study.findings.values, **given}, left_out=left_out, planned=plan.ANALYSES)
