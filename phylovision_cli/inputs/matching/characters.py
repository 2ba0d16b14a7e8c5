"""Reads a lineage recorder's edits, deciding whether each reading is an allele, unedited or missing."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pandas as pd

from phylovision_cli.inputs.fields import MISSING
from phylovision_cli.inputs.matching.labels import is_bare_word, value_key
from phylovision_cli.inputs.matching.sites import (
    MOST_SITES,
    Unusable,
    heading_stem,
    named_sites,
    sites_of_table,
    stray_columns,
)
from phylovision_cli.inputs.parts import WrittenTable
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import UNEDITED, UNREAD, Characters
from phylovision_cli.model.messages import Notes, UserError, counted, examples
from phylovision_cli.model.settings import NONE, Sources

CHARACTERS_KEY = "characters"
_LEAST_READ = 0.5
_NEARLY_ALL = 0.8
_FEW_SITES = 3
_NO_READING = MISSING | {"-", "?", "NC"}
_NO_EDIT = re.compile(r"\*|.*None.*|NONE|none|False|FALSE")
_AMBIGUOUS = re.compile(r".*(\|| \+ ).*|\(.*,.*\)")
_NUMBER = re.compile(r"[-+−]?\d{1,30}([.,]\d*)?([eE][-+]?\d\d?)?")
_DAMAGED_NUMBER = re.compile(r"#.*|.*\d.*")
_NOT_READ, _NOT_EDITED = "", "0"


@dataclass(frozen=True, eq=False)
class _Site:
    """Holds what was read at one of the recorder's sites in every cell."""

    name: str
    meanings: Array
    """This gives the meaning of each distinct reading: an allele, `_NOT_READ` or `_NOT_EDITED`."""
    places: Array
    """This gives each cell's index into `meanings`."""

    def counts(self) -> pd.Series:
        """Return the number of cells with each meaning at this site: an allele, "0" for unedited, or "" for unread.

        A meaning that no cell has is left out.
        """
        counts = pd.Series(np.bincount(self.places, minlength=len(self.meanings))).groupby(self.meanings).sum()
        return counts[counts > 0]

    def alleles(self) -> pd.Series:
        """Count the cells with each edit, the commonest first."""
        return self.counts().drop([_NOT_READ, _NOT_EDITED], errors="ignore").sort_values(ascending=False, kind="stable")


def read_characters(
    sources: Sources, table: WrittenTable | None, obsm: Mapping[str, pd.DataFrame], cells: pd.Index, notes: Notes
) -> Characters | None:
    """Return the cells' edits at each site of the recorder, or None if there are none.

    They come from the table or the key of `obsm` that --characters names, or else from `obsm["characters"]`, which is
    passed over with a note if it cannot be used.
    """
    name, key = sources.characters, sources.characters or CHARACTERS_KEY
    if table is None and key not in obsm:
        if name is None:
            return None
        raise UserError(f"--characters {name}: no such file, and no such key in obsm (which has {examples(obsm, 20)}).")
    source = table.origin.name if table else f"obsm[{key!r}]"
    try:
        if table:
            columns, is_matrix = sites_of_table(table, cells, sources.sites, notes)
        else:
            frame = obsm[key].rename(columns=str)
            columns, is_matrix = frame[named_sites(sources.sites, frame.columns)].items(), True
        sites = _read_sites(columns, sources)
        if is_matrix and not sources.sites:
            sites = _without_other_columns(sites, source, notes)
        if NONE not in (*sources.unedited, *sources.unread):
            sites = _with_words_settled(sites, source, notes, is_matrix=is_matrix)
        if is_matrix and not sources.sites:
            _require_a_column_for_each(sites)
        characters = _coded(sites, len(cells))
    except Unusable as why:
        if name is not None:
            raise UserError(f"--characters {name}: {why.cause}. {why.remedy}") from why
        notes.add(f"{source} was not taken for the recorder's edits: {why.cause}.", advice=why.remedy)
        return None
    codes = characters.codes
    notes.add(
        f"Edits at {counted(len(codes), 'site')}, read in {counted((codes != UNREAD).any(axis=0).sum(), 'cell')}, "
        f"from {source}: {counted(sum(map(len, characters.alleles)), 'allele')}; of {counted(codes.size, 'reading')}, "
        f"{(codes == UNEDITED).sum():,} unedited and {(codes == UNREAD).sum():,} missing."
    )
    return characters


def _read_sites(columns: Iterable[tuple[str, pd.Series]], sources: Sources) -> list[_Site]:
    """Return a `_Site` for each column that was read in any cell, with each reading an allele, unedited or missing.

    The words of --unedited and --unread come before the usual meanings. If another number stands for no edit, 0 becomes
    the allele `zero`. Too many sites raise Unusable.
    """
    given = {value_key(word): _NOT_EDITED for word in sources.unedited}
    if any(map(str.isdigit, given)):  # another number stands for no edit, as in intMEMOIR
        given.setdefault("0", "zero")
    given |= {value_key(word): _NOT_READ for word in sources.unread if word != NONE}
    sites = list[_Site]()
    for name, written in columns:
        places, distinct = pd.factorize(written)
        texts = (str(one).strip() for one in distinct)
        # The last stands for pandas's missing values, whose place is -1.
        meanings = [*(given.get(value_key(text), _meaning(text)) for text in texts), _NOT_READ]
        site = _Site(name, np.array(meanings, dtype=object), (places % len(meanings)).astype(np.int32))
        if set(site.counts().index) != {_NOT_READ}:
            sites.append(site)
        if len(sites) > MOST_SITES:
            raise Unusable(f"it has over {MOST_SITES:,} sites, which is the limit")
    return sites


def _meaning(written: str) -> str:
    """Return the standard spelling of a reading: its allele, `_NOT_EDITED` or `_NOT_READ`.

    Blanks, negative whole numbers and ambiguous readings such as `1|2` are not read. 0, `*`, `False` and text with
    `None` are not edited. Any other whole number is written plainly, as `3` for `3.0`, and all else stays as it is.
    """
    if written in _NO_READING or _AMBIGUOUS.fullmatch(written):
        return _NOT_READ
    if not _NUMBER.fullmatch(written):
        return _NOT_EDITED if _NO_EDIT.fullmatch(written) else written
    number = Fraction(written.replace(",", ".").replace("−", "-"))
    return written if number.denominator != 1 else _NOT_READ if number < 0 else str(number)


def _without_other_columns(sites: list[_Site], source: str, notes: Notes) -> list[_Site]:
    """Return a character matrix's sites without its columns of text, if most columns hold numbered alleles.

    Raise Unusable if any column that is left seems not to be a site. A cell's type or cluster would support whatever
    clades have it.
    """
    counts = {site.name: site.counts() for site in sites}
    numbered = [name for name, its in counts.items() if any(map(_NUMBER.fullmatch, its.index))]
    at_sites = {_NOT_READ, *(one for name in numbered for one in counts[name].index)}
    labels = [name for name, its in counts.items() if not at_sites.issuperset(its.index)]
    n_numbered = sum(any(map(str.isdigit, site.alleles().index)) or not len(site.alleles()) for site in sites)
    strays = stray_columns({name: its.drop(_NOT_READ, errors="ignore") for name, its in counts.items()})
    if labels and n_numbered > len(sites) / 2:
        notes.add(f"{source}: {counted(len(labels), 'column')} of text left out of the sites.")
        sites, strays = (
            [site for site in sites if site.name not in labels],
            [one for one in strays if one not in labels],
        )
    if strays:
        others = [site.name for site in sites if site.name not in strays]
        raise Unusable(
            f"the columns {examples(strays, 10)} are unlike the sites ({examples(others)})",
            "Name the sites with --sites, as in --sites 'r*'; --sites '*' takes every column.",
        )
    return sites


def _require_a_column_for_each(sites: list[_Site]) -> None:
    """Refuse a character matrix whose few columns seem to hold all of a cell's sites in one string."""
    has_unedited = any(_NOT_EDITED in site.counts() for site in sites)
    is_series = len({heading_stem(site.name) for site in sites}) == 1
    if len(sites) > 1 and (len(sites) > _FEW_SITES or has_unedited or is_series):
        return
    for site in sites:
        if len(long := [one for one in site.alleles().index if len(one) > _FEW_SITES]) > 1:
            raise Unusable(
                f"the column {site.name!r} may hold all of a cell's sites in one string ({examples(long)})",
                f"Split it into a column for each site or, if it is one site, give --sites {site.name!r}.",
            )


def _with_words_settled(sites: list[_Site], source: str, notes: Notes, *, is_matrix: bool) -> list[_Site]:
    """Return the sites with an unfamiliar word, such as `WT`, taken for unedited or missing; refuse it if in doubt.

    A bare word at most sites, among alleles of another form, is whichever of the two has no other spelling.
    """
    n_sites = Counter(one for site in sites for one in site.counts().index)
    lacking = [one for one in (_NOT_EDITED, _NOT_READ) if not n_sites.pop(one, 0)]
    if not (lacking or is_matrix or any(_NOT_READ in site.meanings[:-1] for site in sites)):
        lacking = [_NOT_READ]  # the row that an allele table lacks is no spelling
    words = [one for one in n_sites if is_bare_word(one) and one != "zero"]
    if sum(len(one) > 1 or one.isdigit() for one in n_sites if one not in words) < len(words):
        words = []  # the alleles are letters or words
    if len(words) == len(lacking) == 1 and n_sites[words[0]] >= len(sites) / 2:
        notes.add(
            f"{source}: {words[0]!r} taken for no {'edit' if lacking[0] == _NOT_EDITED else 'reading'}.",
            advice=f"Else give --unedited or --unread; --unedited {NONE!r} makes it an allele.",
        )
        return [
            _Site(one.name, np.where(one.meanings == words[0], lacking[0], one.meanings), one.places) for one in sites
        ]
    everywhere = [one for one, count in n_sites.items() if count >= max(_NEARLY_ALL * len(sites), _FEW_SITES)]
    numbers = sorted(int(one) for one in n_sites if one.isdigit())
    if not words and _NOT_EDITED in lacking:
        words = [one for one in everywhere if not _NUMBER.fullmatch(one)]
    if not words and lacking and len(numbers) > 1 and numbers[-1] > 10 * numbers[-2]:  # a filler, such as 999
        words = [one for one in everywhere if one == str(numbers[-1])]
    if words:
        raise Unusable(
            f"{examples(words, 6)} may stand for no edit or for no reading",
            f"Say which, with --unedited {words[0]!r} or --unread {words[0]!r}. "
            f"If all are alleles, give --unedited {NONE!r}.",
        )
    return sites


def _coded(sites: list[_Site], n_cells: int) -> Characters:
    """Encode the sites as a sites × cells matrix of integers, numbering each site's alleles from 1 by frequency.

    Refuse fractions, damaged numbers, and readings for under half of the cells.
    """
    alleles, codes = list[list[str]](), list[Array]()
    is_read = np.zeros(n_cells, dtype=bool)
    for site in sites:
        edits = site.alleles()
        texts = [one for one in edits.index if not one.isdigit()]
        if fractions := list(filter(_NUMBER.fullmatch, texts)):
            raise Unusable(f"the site {site.name!r} has {fractions[0]}, and alleles are whole numbers or text")
        if edits[texts].sum() < edits.sum() / 2 and (odd := list(filter(_DAMAGED_NUMBER.fullmatch, texts))):
            raise Unusable(
                f"the site {site.name!r} has {examples(odd)} among numbered alleles",
                f"If it means no reading, give --unread {odd[0]!r}.",
            )
        code_of = {_NOT_READ: UNREAD, _NOT_EDITED: UNEDITED} | {one: code for code, one in enumerate(edits.index, 1)}
        dtype = np.promote_types(np.int16, np.min_scalar_type(-len(code_of)))
        alleles.append(list(edits.index))
        codes.append(np.array([code_of.get(one, UNREAD) for one in site.meanings], dtype=dtype)[site.places])
        is_read |= codes[-1] != UNREAD
    if is_read.mean() < _LEAST_READ:
        raise Unusable(f"it has readings for only {is_read.sum():,} of the {counted(n_cells, 'cell')}")
    return Characters([site.name for site in sites], alleles, np.stack(codes))
