"""Measures how close together relatives sit in the tissue. Other analyses weigh position as a confounder."""

from collections.abc import Iterator
from dataclasses import dataclass

from phylovision_cli.analysis.evidence import POSITION_NAME, shows_tissue
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import Analysis, Need
from phylovision_cli.model.claim import Claim
from phylovision_cli.model.declarations import Fact
from phylovision_cli.model.results import Results
from phylovision_cli.stats.rivals import Rival, RivalOnGraph

POSITION_Z = Fact("position_z", float)
"""This fact says how close together relatives sit in the tissue, as a z-score against shuffled cells."""


_CLEAR_Z = 4


def measure_closeness(study: Study) -> None:
    """Add the z-score of how close together relatives sit in the tissue, and the name that position goes by.

    The z-score is None without a tree on which some cells are closer relatives than others.
    """
    assert study.tissue is not None
    name, patterns, z = study.dataset.position_name, study.tissue.patterns, None
    if study.has_kinship:
        # Or a clade without positions would seem to sit together.
        is_placed = study.labels.with_relatives(study.tissue.is_placed)
        z = RivalOnGraph(Rival.of_numbers(name, patterns[:, is_placed]), study.graph.among(is_placed)).sharing_z
    study.add(POSITION_NAME, name)
    study.add(POSITION_Z, z)


@dataclass(frozen=True)
class RelativesSitTogether(Claim):
    """Says that relatives sit closer together in the tissue than shuffled cells do."""

    kind = "position"
    is_shown: bool


def _claims(results: Results) -> Iterator[Claim]:
    if (results.findings[POSITION_Z] or 0) > _CLEAR_Z:
        yield RelativesSitTogether(shows_tissue(results))


ANALYSIS = Analysis(
    "position",
    measure_closeness,
    needs=(Need("the cells' positions", lambda data: data.position is not None, is_usual=False),),
    makes=(POSITION_NAME, POSITION_Z),
    claims=_claims,
)
