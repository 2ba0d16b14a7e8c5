"""A folder with a file for each tree."""

import re
from collections.abc import Iterable
from pathlib import Path

from phylovision_cli.inputs.formats.annotated import Trees
from phylovision_cli.inputs.formats.dispatch import read_trees
from phylovision_cli.inputs.formats.stores import is_annotated
from phylovision_cli.inputs.formats.text import stem_of, suffix_of
from phylovision_cli.model.messages import Notes, UserError, counted, examples
from phylovision_cli.model.names import natural_key, unused_name

_TREE_SUFFIX = re.compile(
    r"\.(nwk|newick|nw|new|nh|nhx|ph|phb|dnd|tre|\w*trees?|treefile|nex|nexus|nxs|edge(s|list)|txt|tsv|csv|h5td)"
)


def is_folder_of_trees(path: Path) -> bool:
    return path.is_dir() and not is_annotated(path)


def tree_files(folder: Path, other_inputs: Iterable[Path], notes: Notes) -> list[Path]:
    """Those that are named like a tree. Hidden files and the other inputs are passed over without a word."""
    inputs = [path.resolve() for path in other_inputs]
    entries = [file for file in folder.iterdir() if not file.name.startswith(".") and file.resolve() not in inputs]
    entries.sort(key=lambda file: natural_key(file.name))
    if others := [file.name for file in entries if not _TREE_SUFFIX.fullmatch(suffix_of(file))]:
        notes.add(
            f"{folder.resolve().name}: passed over {counted(len(others), 'entry', 'entries')} not named like a tree.",
            advice=f"They are {examples(others, 20)}. Name a tree .nwk.",
        )
    return [file for file in entries if _TREE_SUFFIX.fullmatch(suffix_of(file))]


def read_folder_of_trees(folder: Path, other_inputs: Iterable[Path], notes: Notes) -> Trees:
    """Each is called after its file."""
    trees = Trees()
    for file in tree_files(folder, other_inputs, notes):
        try:
            found = read_trees(file)
        except UserError as error:
            raise UserError(f"{error} If it is no tree, give a folder that holds only the trees.") from error
        for name, tree in found.items():
            trees[unused_name(stem_of(file) + (f" {name}" if len(found) > 1 else ""), trees)] = tree
    return trees
