"""Each cell's group of relatives."""

from phylovision_cli.model.declarations import CellValues

TREE_CLUSTER = CellValues("tree_cluster", made_from="tree")
