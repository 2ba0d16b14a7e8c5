"""Matches the user's lists of genes to the matrix: gene sets, modules, and the genes of --exclude-genes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.inputs.fields import MISSING, counts_rows, split_weight
from phylovision_cli.inputs.matching.features import VERSION, Features
from phylovision_cli.inputs.parts import WrittenSet, WrittenTable
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import GeneSets
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.messages import Notes, UserError, counted, examples
from phylovision_cli.model.names import FAMILIES, in_family, natural_key, unused_name

LEAST_SET_GENES = 5
LEAST_DETECTION = 0.001
_HALF = re.compile(r"(?P<stem>.+)_(?:(?P<up>up|plus)|dn|down|minus)", re.IGNORECASE)
_NO_NAME = re.compile("|".join([*map(re.escape, sorted(MISSING)), r"\w+://.*", r"\W+"]))
"""This matches what stands in for a description and cannot be a set's name: a missing value, a URL or a dash."""


class GeneFinder:
    """Finds a gene's index in the matrix by its exact symbol or ID, or else ignoring case, versions and R's dots."""

    def __init__(self, genes: pd.Index, ids: pd.Index | None = None) -> None:
        aliases = enumerate(() if ids is None else ids)
        self.exact = {one: place for place, joined in aliases for one in joined.split(";") if one}
        self.exact |= {gene: place for place, gene in enumerate(genes)}
        loose = defaultdict(set)
        for gene, place in self.exact.items():
            loose[self._loosely(gene)].add(place)
        self._loose = {key: min(places) for key, places in loose.items() if len(places) == 1}

    def find(self, gene: str) -> int | None:
        """Return the index of the gene with this symbol or ID: exactly, or else ignoring case, versions and R's dots.

        Return None if there is no such gene, or if several match loosely.
        """
        place = self.exact.get(gene)
        return self._loose.get(self._loosely(gene)) if place is None else place

    @staticmethod
    def _loosely(gene: str) -> str:
        """Return a gene's name in capitals, with `.` for `-`, and without an ID's version or R's `X` before a digit."""
        key = unicodedata.normalize("NFC", VERSION.sub("", gene)).upper().replace("-", ".")
        return key[1:] if key[:1] == "X" and key[1:2].isdigit() else key


def match_sets(written: Sequence[WrittenSet], expression: Expression, notes: Notes, *, signed: bool = True) -> GeneSets:
    """Match gene sets to the expressed genes, and return them as a sets × genes matrix of weights, in order of name.

    Only genes seen in at least 0.1% of the cells count, and a set needs five of them. A file in which no set has that
    many is refused. With `signed`, the halves `X_UP` and `X_DN` also give the signed set `X`.
    """
    finder = GeneFinder(expression.genes, expression.ids)
    usable = (expression.detected >= LEAST_DETECTION * expression.n_cells).tolist()
    by_file = defaultdict(list)
    for one in written:
        by_file[one.origin].append(one)
    for group in by_file.values():
        _require_sets_in_rows(group, finder)
        _require_names_first(group, finder)
    sets = _told_apart([one for group in by_file.values() for one in _with_first_genes(group, finder)], notes)
    places = {gene: finder.find(gene) for gene in _genes_of(sets.values())}
    usable_places = {gene: place for gene, place in places.items() if place is not None and usable[place]}
    members = {name: _members(one, usable_places) for name, one in sets.items()}
    wholes = _signed_sets(members) if signed else {}
    members |= {whole: weights for whole, (weights, _) in wholes.items()}
    members = {name: weights for name, weights in members.items() if len(weights) >= LEAST_SET_GENES}
    used = {*members, *(half for whole, (_, halves) in wholes.items() if whole in members for half in halves)}
    for file in by_file:
        own = {name: one for name, one in sets.items() if one.origin == file}
        if used.isdisjoint(own):
            raise _no_set_survives(list(own.values()), expression.genes)
        notes.add(f"{file.name}: {_account(own, members, places, finder)}")
    if kept_wholes := [whole for whole in wholes if whole in members]:
        notes.add(f"{counted(len(kept_wholes), 'signed set')} made from up and down halves: {examples(kept_wholes)}.")
    return _as_matrix(members, len(expression.genes))


def _require_sets_in_rows(sets: list[WrittenSet], finder: GeneFinder) -> None:
    """Refuse a GMT file that has a set in each column instead of each row.

    Such a file reads as a widest row with no gene, and then rows that are named after genes.
    """
    heading, *others = sets
    if (
        sum(finder.find(one.name) is not None for one in others) > len(others) / 2
        and all(len(one.weights) <= len(heading.weights) for one in others)
        and all(finder.find(field) is None for field in (heading.name, *heading.weights))
    ):
        raise UserError(
            f"{heading.origin}: it seems to have a set in each column ({examples([heading.name, *heading.weights])}). "
            "Put each set in a row, or save it as tab-separated text under a name that ends in .gmx."
        )


def _require_names_first(sets: list[WrittenSet], finder: GeneFinder) -> None:
    """Refuse a file whose lines begin with descriptions, row numbers or genes, and have the sets' names further on."""
    names, descriptions = [one.name for one in sets], [one.description for one in sets]
    are_placeholders = all(map(_NO_NAME.fullmatch, names)) or (len(sets) > 2 and len(set(names)) == 1)
    if not (are_placeholders or counts_rows(names) or _share_of_genes(names, finder) > 0.5):
        return
    # Sets may well be numbered, or named after genes. But then no later field lacks a gene on every line.
    later = _fields_without_genes(sets[:200], finder)
    for fields in (descriptions[:200], *later) if later or are_placeholders else ():
        is_distinct = len(set(fields)) > 0.9 * len(fields)
        if is_distinct and not _share_of_genes(fields, finder) and not any(map(_NO_NAME.fullmatch, fields)):
            raise UserError(
                f"{sets[0].origin}: its lines begin with {examples(names)}, but the sets' names seem to be "
                f"{examples(fields)}. Each line of a GMT file is a name, a description and genes, in that order."
            )


def _fields_without_genes(sets: list[WrittenSet], finder: GeneFinder) -> list[tuple[str, ...]]:
    """Return the columns of a GMT file, past the second and counted from either end, that hold no gene of the matrix.

    Each is a tuple with a field from every line. If the lines are so few that a column could lack genes by chance, only
    the last column is considered, and only if there are over two lines and every description is a gene.
    """
    members = [list(one.weights) for one in sets]
    from_end = list(zip(*map(reversed, members), strict=False))
    columns = [*zip(*members, strict=False), *from_end]
    chance = (1 - _share_of_genes([gene for genes in members for gene in genes], finder)) ** len(sets)
    if chance * len(columns) > 0.05:  # few lines tell little, unless several begin with two genes and end with none
        begin_with_genes = len(sets) > 2 and _share_of_genes([one.description for one in sets], finder) == 1
        columns = from_end[:1] if begin_with_genes else []
    return [column for column in columns if not _share_of_genes(column, finder)]


def _share_of_genes(fields: Sequence[str], finder: GeneFinder) -> float:
    """Return the share of these fields that name a gene of the matrix."""
    return sum(finder.find(split_weight(field)[0]) is not None for field in fields) / max(len(fields), 1)


def _with_first_genes(sets: list[WrittenSet], finder: GeneFinder) -> list[WrittenSet]:
    """Return a file's sets, with each second field that is a gene added to its set if the file has no descriptions.

    The file is taken to have none if its second fields are genes over half as often as its later fields are.
    """

    def is_gene(one: WrittenSet) -> bool:
        return one.description != one.name and finder.find(split_weight(one.description)[0]) is not None

    # Judged by the file, since one description may happen to be a gene: a factor and its targets, say.
    later_genes = [finder.find(gene) is not None for one in sets[:200] for gene in one.weights]
    if np.mean([is_gene(one) for one in sets]) <= 0.5 * np.mean(later_genes or [True]):
        return sets
    return [
        replace(one, weights=dict([split_weight(one.description)]) | one.weights) if is_gene(one) else one
        for one in sets
    ]


def _told_apart(written: list[WrittenSet], notes: Notes) -> dict[str, WrittenSet]:
    """Return the sets under unique names, numbering those whose name is used twice."""
    by_name: dict[str, list[WrittenSet]] = defaultdict(list)
    for one in written:
        by_name[one.name].append(one)
    sets: dict[str, WrittenSet] = {}
    for name, namesakes in by_name.items():
        # Ordered by their genes, so that the order of lines does not decide which keeps the name.
        for one in sorted(namesakes, key=lambda one: sorted(one.weights.items())) if len(namesakes) > 1 else namesakes:
            sets[name if name not in sets else unused_name(name, sets.keys() | by_name.keys())] = one
    if renamed := [name for name, one in sets.items() if name != one.name]:
        notes.add(f"{counted(len(renamed), 'set')} renamed because the name was used twice: {examples(renamed)}.")
    return sets


def _genes_of(sets: Iterable[WrittenSet]) -> set[str]:
    """Return the genes that are in any of the sets."""
    return set(chain.from_iterable(one.weights for one in sets))


def _members(written: WrittenSet, places: dict[str, int]) -> dict[int, float]:
    """Return a set's non-zero weights by gene index, for those of its genes that have one in `places`."""
    weights = written.weights
    return {places[gene]: weights[gene] for gene in sorted(weights) if gene in places and weights[gene]}


def _signed_sets(members: dict[str, dict[int, float]]) -> dict[str, tuple[dict[int, float], list[str]]]:
    """Map each `X` with sets `X_UP` and `X_DN` to its signed weights by gene index, and the names of those halves.

    A gene's weight is that of the up half less the size of that of the down half, and zeros are dropped. The endings
    `_PLUS`, `_DOWN` and `_MINUS` count too, in any case. If a set is already called `X`, the new name gets a number.
    """
    halves: dict[str, dict[bool, str]] = defaultdict(dict)
    for name in sorted(members):
        if parts := _HALF.fullmatch(name):
            halves[parts["stem"]].setdefault(parts["up"] is not None, name)
    wholes = {}
    for stem, pair in halves.items():
        if len(pair) == 2:
            up, down = members[pair[True]], members[pair[False]]
            weights = {gene: up.get(gene, 0) - abs(down.get(gene, 0)) for gene in up.keys() | down.keys()}
            nonzero = {gene: weight for gene, weight in weights.items() if weight}
            wholes[unused_name(stem, members)] = nonzero, list(pair.values())
    return wholes


def _account(
    own: dict[str, WrittenSet], kept: dict[str, dict[int, float]], places: dict[str, int | None], finder: GeneFinder
) -> str:
    """Return the sentence that says how many of a file's sets were kept, and how many of its genes were found."""
    genes = _genes_of(own.values())
    found = [gene for gene in genes if places[gene] is not None]
    loosely = sum(gene not in finder.exact for gene in found)
    dropped = sorted(name for name in own if name not in kept)
    return (
        f"{len(own) - len(dropped):,} of {counted(len(own), 'set')} kept; {len(found):,} of "
        f"{counted(len(genes), 'gene')} found"
        + (f", {loosely:,} of them by ignoring case or punctuation" if loosely else "")
        + (f". Left out, with under {LEAST_SET_GENES} expressed genes: {examples(dropped)}." if dropped else ".")
    )


def _no_set_survives(sets: list[WrittenSet], genes: pd.Index) -> UserError:
    """Return the error for a file in which no set has enough expressed genes, with examples of both sides' names."""
    return UserError(
        f"{sets[0].origin}: no set has {LEAST_SET_GENES} genes that these cells express. Its genes include "
        f"{examples(gene for one in sets for gene in one.weights)}; "
        f"the matrix has {examples(genes[len(genes) // 2 :])}. "
        "Where one has IDs and the other symbols, give a table of both with --gene-names."
    )


def _as_matrix(members: dict[str, dict[int, float]], n_genes: int) -> GeneSets:
    """Return the sets as a sparse sets × genes matrix of weights, in natural order of name."""
    names = sorted(members, key=natural_key)
    starts = np.cumsum([0, *(len(members[name]) for name in names)])
    genes = np.fromiter(chain.from_iterable(members[name] for name in names), dtype=np.int32)
    weights = np.fromiter(chain.from_iterable(members[name].values() for name in names), dtype=np.float64)
    matrix = sparse.csr_array((weights, genes, starts), shape=(len(names), n_genes))
    matrix.sort_indices()
    return GeneSets(pd.Index(names, dtype=object), matrix)


def without_genes(
    features: Features, names: Iterable[str], lists: Mapping[str, WrittenTable], notes: Notes
) -> Features:
    """Return the features with `is_gene` false for the genes that --exclude-genes names, by family or in a file.

    They go before anything is computed, so they add nothing to a cell's total. Leaving no gene is refused.
    """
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
    """Split a comma-separated list of gene families, and refuse any that is unknown."""
    families = [part.strip().lower() for part in typed.split(",")]
    if not set(families) <= FAMILIES.keys():
        raise UserError(f"--exclude-genes {typed}: no such file, and not one of the families {', '.join(FAMILIES)}.")
    return families


def _listed(features: Features, table: WrittenTable) -> Array:
    """Return the mask of the features that a file of genes lists, down a column or across a row.

    Outside the file's main column case counts, or a remark such as "rest" would be the gene REST. A file that names no
    gene of the matrix is refused.
    """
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
