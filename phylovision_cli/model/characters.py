"""The recorder's edits: what was read at each site in each cell."""

from dataclasses import dataclass

from phylovision_cli.model.arrays import Array

UNREAD, UNEDITED = -1, 0


@dataclass(frozen=True, eq=False)
class Characters:
    sites: list[str]
    alleles: list[list[str]]
    """For each site, the commonest first."""
    codes: Array
    """Sites × cells: `UNREAD`, `UNEDITED`, or an allele's place among those of its site, from 1."""
