"""Leaves out the genes that --exclude-genes names: whole families, or those listed in a file."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from phylovision_cli.inputs.matching.features import Features
from phylovision_cli.inputs.matching.gene_sets import GeneFinder
from phylovision_cli.inputs.parts import Table
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.messages import Notes, UserError, counted, examples
from phylovision_cli.model.names import FAMILIES, in_family


def without_genes(features: Features, names: Iterable[str], lists: Mapping[str, Table], notes: Notes) -> Features:
    """They go before anything is computed, so they add nothing to a cell's total."""
    is_gene = features.is_gene.copy()
    for name in names:
        if name in lists:
            chosen = {f"listed in {lists[name].origin.name}": _listed(features, lists[name])}
        else:
            chosen = {f"of the {family} family": in_family(features.names, family) for family in _families(name)}
        for which, mask in chosen.items():
            found = features.names[mask & features.is_gene]
            notes.add(f"{counted(len(found), 'gene')} {which} left out{f': {examples(found)}' if len(found) else ''}.")
            is_gene &= ~mask
    if not is_gene.any():
        raise UserError("--exclude-genes leaves no gene.")
    return replace(features, is_gene=is_gene)


def _families(typed: str) -> list[str]:
    families = [part.strip().lower() for part in typed.split(",")]
    if not set(families) <= FAMILIES.keys():
        raise UserError(f"--exclude-genes {typed}: no such file, and not one of the families {', '.join(FAMILIES)}.")
    return families


def _listed(features: Features, table: Table) -> Array:
    """A list may run down or across. Outside its main column case counts, or a remark such as "rest" would be REST."""
    finder = GeneFinder(features.names, features.ids)
    columns = [" ".join(fields).replace(",", " ").split() for fields in zip_longest(*table.rows, fillvalue="")]
    main = max(columns, key=lambda words: sum(finder.find(word) is not None for word in words))
    find_elsewhere = finder.find if len(table.rows) == 1 else finder.exact.get
    found = [*map(finder.find, main), *(find_elsewhere(word) for words in columns for word in words)]
    places = [place for place in found if place is not None]
    if not places:
        raise UserError(
            f"{table.origin}: names none of the genes. It begins {examples(table.rows[0])}, "
            f"and the matrix has {examples(features.names)}."
        )
    return np.asarray(features.names.isin(features.names[places]))
