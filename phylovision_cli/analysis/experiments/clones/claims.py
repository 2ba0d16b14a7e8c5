"""What the clones are, and claims about states that share them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phylovision_cli.analysis.evidence import clearly_significant, users_columns
from phylovision_cli.analysis.experiments.clones.outputs import LARGE_TREES, SAMPLE_COLUMNS, SHARING
from phylovision_cli.model.claim import About, Claim, Place
from phylovision_cli.model.results import Results

_MOST_PAIRS = 3
_LEAST_RATIO = 1.2


@dataclass(frozen=True)
class CloneSizes(Claim):
    kind = "clones"
    place = Place.CONTEXT
    n_clones: int
    median: int
    largest: int
    n_alone: int
    sample_columns: list[str]
    n_large_trees: int


@dataclass(frozen=True)
class SharedClones(Claim):
    kind = "sharing"
    column: str
    states: tuple[str, str]
    n_clones: int
    ratio: float

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.column, " and ".join(self.states))


def clone_claims(results: Results) -> Iterator[Claim]:
    assert results.tree is not None
    sizes, findings = results.tree.leaf_count[results.tree.clone_roots], results.findings
    clones = sizes[sizes > 1]
    median, columns = int(np.quantile(clones, 0.5, method="lower")), list(findings[SAMPLE_COLUMNS]["variable"])
    n_large = findings[LARGE_TREES] or 0
    yield CloneSizes(len(clones), median, int(clones.max()), len(sizes) - len(clones), columns, n_large)
    pairs = clearly_significant(findings[SHARING][findings[SHARING]["variable"].isin(users_columns(results))])
    for row in pairs[pairs["ratio"] >= _LEAST_RATIO][:_MOST_PAIRS].itertuples():
        yield SharedClones(row.variable, (row.first, row.second), row.n_clones, row.ratio)
