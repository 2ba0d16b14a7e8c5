"""Plasticity: of each label in each cell, over the whole tree, and in each clone of a batch."""

from phylovision_cli.model.declarations import COUNT, NUMBER, TEXT, VARIABLE, CellValues, Table

CELL_PLASTICITY = CellValues("plasticity", made_from="tree")
_CHANGES = {"variable": VARIABLE, "changes": COUNT, "shuffled_changes": NUMBER}
PLASTICITY = Table("plasticity", {**_CHANGES, "mean": NUMBER, "ratio_to_shuffled": NUMBER})
PLASTICITY_BY_CLONE = Table("plasticity", {"sample": TEXT, **_CHANGES, "ratio_to_shuffled": NUMBER})
