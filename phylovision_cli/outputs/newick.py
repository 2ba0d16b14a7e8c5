"""Writes a tree as Newick."""

import re

from phylovision_cli.model.tree import Tree


def to_newick(tree: Tree) -> str:
    """A line for each clone."""
    names, parents, lengths = iter(tree.leaf_names), tree.parent.tolist(), tree.length.tolist()
    lines = []
    for root in tree.clone_roots.tolist():
        parts: list[str] = ["("]
        open_nodes = [root]
        for node in range(root + 1, root + tree.subtree_size[root]):
            while open_nodes[-1] != parents[node]:
                parts.append(f"):{lengths[open_nodes.pop()]!r}")
            comma = "," if parents[node] != node - 1 else ""
            if tree.is_leaf[node]:
                parts.append(f"{comma}{_quoted(next(names))}:{lengths[node]!r}")
            else:
                parts.append(f"{comma}(")
                open_nodes.append(node)
        if tree.is_leaf[root]:
            parts.append(_quoted(next(names)))
        lines.append("".join([*parts, *(f"):{lengths[node]!r}" for node in open_nodes[:0:-1]), ");\n"]))
    return "".join(lines)


def _quoted(name: str) -> str:
    """Underscores are quoted too, or strict readers would turn them into blanks."""
    return name if re.fullmatch(r"[A-Za-z0-9.|-]+", name) else "'" + name.replace("'", "''") + "'"
