"""Cuts the tree into clusters."""

from phylovision_cli.analysis.prepare.tree_clusters.clusters import tree_clusters
from phylovision_cli.analysis.prepare.tree_clusters.outputs import TREE_CLUSTER
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import NEIGHBOURS, ONE_TREE, TREE, Analysis
from phylovision_cli.stats.groups import numbered_by_size


def cluster_tree(study: Study) -> None:
    study.add_variable(TREE_CLUSTER, "tree_cluster", numbered_by_size(tree_clusters(study.tree)))


ANALYSIS = Analysis("tree clusters", cluster_tree, needs=(TREE, NEIGHBOURS, ONE_TREE), makes=(TREE_CLUSTER,))
