"""Lists the clones of a batch, from the rows of a sample sheet, a folder of trees, or the trees of one file."""

import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd

from phylovision_cli.inputs.formats.dispatch import is_folder_of_trees, tree_files
from phylovision_cli.inputs.formats.text import stem_of
from phylovision_cli.inputs.reader import Reader
from phylovision_cli.inputs.sheet import Clone, origin_of_sheet, read_sheet
from phylovision_cli.model.messages import Notes, UserError
from phylovision_cli.model.names import natural_key
from phylovision_cli.model.settings import Sources

MOST_CLONES = 10_000


def list_clones(sheet: Path | pd.DataFrame | None, defaults: Sources, reader: Reader, notes: Notes) -> list[Clone]:
    """Return the clones of a sheet or, without one, a clone for each tree in the folder or file that was given.

    A `UserError` is raised if there are none or too many, or if two would share a file name.
    """
    place = (defaults.tree or defaults.expression) if sheet is None else origin_of_sheet(sheet)
    defaults = replace(defaults, compare=None, replicate=None)  # within a clone, these would compare cells
    if sheet is not None:
        clones = read_sheet(sheet, defaults, notes)
        if defaults.forest:
            notes.add("A batch pools only the trees within each row.", advice="To pool the rows, use run --forest.")
    elif defaults.tree is not None and is_folder_of_trees(defaults.tree):
        files = tree_files(defaults.tree, defaults.files(), notes)
        clones = [Clone(stem_of(file), replace(defaults, tree=file)) for file in files]
    else:
        clones = [
            Clone(name, replace(defaults, tree_name=name)) for name in sorted(reader.trees(defaults), key=natural_key)
        ]
    if not clones:
        raise UserError(
            f"{place or 'batch'}: no clones. Give a sample sheet, a folder of trees (-t), or a file with many trees."
        )
    if len(clones) > MOST_CLONES:
        raise UserError(f"{place}: {len(clones):,} clones; the limit is {MOST_CLONES:,}.")
    # Reports get copied to disks that ignore case.
    owners = {"index": "the page that compares the clones"}
    encoding = sys.getfilesystemencoding()
    for clone in clones:
        if clone.stem.encode(encoding, "ignore").decode(encoding) != clone.stem:
            raise UserError(
                f"{place}: sample {clone.name!r} cannot name a file in this locale ({encoding}). Set LC_ALL=C.UTF-8."
            )
        if clone.stem.casefold() in owners:
            raise UserError(
                f"{place}: sample {clone.name!r} and {owners[clone.stem.casefold()]} would share a file. Rename it."
            )
        owners[clone.stem.casefold()] = f"sample {clone.name!r}"
    return clones
