"""The summary's pointer to each condition's density.

Nothing is claimed of the genes of rare states: in real cells some stand out even when every gene is shuffled alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from phylovision_cli.analysis.states.density.outputs import DENSITY_RATIO
from phylovision_cli.model.claim import Claim, Place
from phylovision_cli.model.results import Results


@dataclass(frozen=True)
class DensityRatios(Claim):
    place = Place.CONTEXT
    columns: list[str]


def density_claims(results: Results) -> Iterator[Claim]:
    if ratios := results.findings.of_family(DENSITY_RATIO):
        yield DensityRatios([one.name for one in ratios])
