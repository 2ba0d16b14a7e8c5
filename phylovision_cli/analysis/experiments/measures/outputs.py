"""Declares what is measured in each clone, and the tables that compare conditions."""

from phylovision_cli.analysis.columns import DIFFERENCE
from phylovision_cli.model.declarations import COUNT, FLAG, NUMBER, TEXT, VARIABLE, Column, Table

_NAMED = {"kind": TEXT, "name": TEXT, "measure": TEXT}
KEY = list(_NAMED)
PAIR = ["level", "other_level"]
MATERIAL_RATIO = {"inner_nodes_per_cell": 1.15, "depth": 1.25, "cells": 1.5}
"""This gives, for each property of clones, the least ratio between conditions that could bias a measure."""
OF_A_LABEL = ("plasticity", "shuffled_plasticity", "diversity")
"""These measures are a label's rate of change, that rate for shuffled labels, and its diversity of states.

Only the first is claimed. The others tell whether a different mix of states could explain a difference in it.
"""

MEASURES = Table("measures", {**_NAMED, "variable": VARIABLE, "value": NUMBER}, as_file=False, in_report=None)
"""This table holds all the measures of one clone.

A state's `name` is its label alone, and a gene's `total` is in counts, or about that.
"""

COMPARISONS = Table("comparisons", _NAMED | DIFFERENCE, in_report=None)
BY_CLONE = Table("measures_by_clone", _NAMED, more_columns=NUMBER, in_report=None)
"""This table has a row for each item and measure, and a further column of values for each clone."""

ITEMS = Table("compared_items", {"item": COUNT, **_NAMED, "variable": VARIABLE}, as_file=False)
"""This table numbers the rows of `BY_CLONE` that the index has room for."""
_ITEM = Column(int, refers_to=(ITEMS, "item"))
DOTS = Table("compared_values", {"item": _ITEM, "sample": TEXT, "value": NUMBER}, as_file=False)
TESTS = Table(
    "compared_tests",
    {
        "item": _ITEM,
        **DIFFERENCE,
        "mean": NUMBER,
        "other_mean": NUMBER,
        "is_clear": FLAG,
        "withheld": TEXT,
        "follows_mix": FLAG,
        "diversity": NUMBER,
        "other_diversity": NUMBER,
    },
    as_file=False,
)
"""This table has the tests of the items on the index. `withheld` names a confounder that could explain a difference.

A row of plasticity also has each condition's diversity of states, and `follows_mix` if their mix could explain it.
"""
OBSTACLES = Table(
    "compared_obstacles",
    {"measure": TEXT, "name": TEXT, "level": TEXT, "other_level": TEXT, "mean": NUMBER, "other_mean": NUMBER},
    as_file=False,
    in_report=None,
)
"""This table lists the properties of clones that differ enough between conditions to bias a measure."""
CUT = Table("compared_cut", {"kind": TEXT, "measure": TEXT, "n_left_out": COUNT}, as_file=False)
"""This table counts the genes and signatures that the index has no room for."""
