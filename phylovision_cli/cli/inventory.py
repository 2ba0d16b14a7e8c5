"""Words what `phylovision check` prints for one clone."""

from collections.abc import Iterator
from typing import Any

from phylovision_cli.analysis.plan import ANALYSES
from phylovision_cli.model.analysis import Analysis
from phylovision_cli.model.dataset import Dataset, Variable
from phylovision_cli.model.estimate import Estimate, rough_duration
from phylovision_cli.model.messages import Notes, counted
from phylovision_cli.model.settings import Settings


def inventory(dataset: Dataset, settings: Settings, notes: Notes) -> Iterator[str]:
    """Yield the lines that say what was read and matched, which stages would run, and the time and memory needed."""
    wanted = [one for one in ANALYSES if _is_wanted(one, dataset, settings)]
    stages = dict.fromkeys(f"{one.stage}: {_fate(one.obstacle(dataset, settings))}" for one in wanted)
    sections = {
        "Read": [str(note) for note in notes.all],
        "Matched": list(_matched(dataset)),
        "Columns": [_column(variable) for variable in dataset.variables],
        "Stages": [*stages, "A stage that starts may still find too little to work on, and then the run says so."],
        "Estimate": [_estimate(Estimate.of(dataset), settings.threads)],
    }
    for title, lines in sections.items():
        if lines:
            yield title
            yield from (f"  {line}" for line in lines)


def _is_wanted(analysis: Analysis[Any], dataset: Dataset, settings: Settings) -> bool:
    """Say whether the user may expect an analysis: most studies have it, or its option or special data were given."""
    if analysis.asked_by:
        return bool(getattr(settings, analysis.asked_by))
    special = [need for need in analysis.needs if not need.is_usual]
    return not special or any(need.is_met(dataset) for need in special)


def _estimate(estimate: Estimate, threads: int) -> str:
    """Return the line that gives a run's expected time and memory on so many threads."""
    return (
        f"about {rough_duration(estimate.seconds(threads))} on {counted(threads, 'core')} and "
        f"{estimate.bytes / 1e9:.1f} GB, with every stage; ask a cluster for {estimate.gigabytes_to_ask_for} GB"
    )


def _fate(obstacle: str | None) -> str:
    """Say whether a stage would run or, if it has an obstacle, why it would be left out."""
    return "would run" if obstacle is None else f"left out ({obstacle})"


def _matched(dataset: Dataset) -> Iterator[str]:
    """Yield a line for each part of the matched dataset: its cells, genes, tree, gene sets and embeddings."""
    yield counted(len(dataset.cells), "cell")
    if dataset.expression is not None:
        yield counted(len(dataset.expression.genes), "gene")
    if (tree := dataset.tree) is not None:
        if tree.is_forest:
            sizes = tree.leaf_count[tree.clone_roots]
            yield f"{counted(int((sizes > 1).sum()), 'clone')} of two cells or more, the largest of {sizes.max():,}"
        else:
            inner = counted(tree.n_nodes - tree.n_leaves, "inner node")
            yield f"a tree with {inner}, the largest with {tree.n_children.max():,} children"
    for sets, noun in ((dataset.signatures, "signature"), (dataset.modules, "given module")):
        if sets is not None:
            yield counted(len(sets), noun)
    if dataset.embeddings:
        yield "embeddings: " + ", ".join(dataset.embeddings)


def _column(variable: Variable) -> str:
    """Return the line that describes one column: its kind, its range or number of levels, and its missing values."""
    values = variable.values
    if variable.kind == "numeric":
        extent = f"{values.min():.6g} to {values.max():.6g}, mean {values.mean():.6g}"
    else:
        extent = counted(values.nunique(), "level" if variable.kind == "categorical" else "value")
    missing = f", {values.isna().sum():,} missing" if values.hasnans else ""
    return f"{variable.name}: {variable.kind}{' protein' * (variable.family == 'protein')}, {extent}{missing}"
