"""Writes a tree as Newick."""

import re

from phylovision_cli.model.tree import Tree


def to_newick(tree: Tree) -> str:
    parts: list[str] = []
    open_nodes: list[int] = []
    names, lengths = iter(tree.leaf_names), tree.length.tolist()
    for node, parent in enumerate([*tree.parent.tolist(), 0]):
        while open_nodes and open_nodes[-1] != parent:
            parts.append(f"):{lengths[open_nodes.pop()]!r}")
        if node == tree.n_nodes:
            break
        comma = "," if parent != node - 1 else ""
        if tree.is_leaf[node]:
            parts.append(f"{comma}{_quoted(next(names))}:{lengths[node]!r}")
        else:
            parts.append(f"{comma}(")
            open_nodes.append(node)
    return "".join(parts) + ");\n"


def _quoted(name: str) -> str:
    """Underscores are quoted too, or strict readers would turn them into blanks."""
    return name if re.fullmatch(r"[A-Za-z0-9.|-]+", name) else "'" + name.replace("'", "''") + "'"
