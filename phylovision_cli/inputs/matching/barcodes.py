"""Gives each cell its clone, from the barcodes that --clones names.

The run stops at labels that may be no clones: words for "no barcode", and numbers that each sample gave out afresh.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from unicodedata import normalize

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.inputs.fields import MISSING, SET_MARK, name_among, name_form
from phylovision_cli.inputs.matching.columns import UserColumn, require_columns
from phylovision_cli.inputs.matching.labels import as_texts, is_bare_word, value_key
from phylovision_cli.inputs.parts import WrittenMatrix
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import MOST_STATES
from phylovision_cli.model.messages import Notes, UserError, counted, examples
from phylovision_cli.model.names import is_number, natural_key
from phylovision_cli.model.settings import NONE, Sources

_EACH_FILE = "file"
_LIST_MARKS = re.compile(r"[|,;+&]")
_QUOTED = re.compile(r"""['"]([^'"]+)['"]""")
"""This matches a member of a list as Python or R prints it."""
_NAME_MARKS = re.compile(r"[-_.:/ ]+")
_NO_BARCODE = re.compile(
    r"[-?.]|none|negative|unknown|ambiguous|(doub|multip)let|un(assigned|determined|labell?ed|barcoded)"
    r"|not?[ _-]?(barcoded?|clone|bc|assigned|detected)|singletons?",
    re.IGNORECASE,
)
_GLUED_TO_MISSING = re.compile(r".*\d(nan|NA|None)")
_JOINT = re.compile(r"(?<=[^\W_])[\W_]")
_TELLING_EXCESS = 2
_EXCESS_OF_A_FIRST = 5
_NEARLY_ALL = 0.8
_MOST_WORDS = 8
_LEAST_ALIKE = 3
_LEAST_TAIL = 5


def with_clones_column(name: str, columns: dict[str, UserColumn], notes: Notes) -> dict[str, UserColumn]:
    """Return the columns, with the one that --clones means renamed as typed if they differ in case or punctuation."""
    found = name_among(name, columns)
    if found is None or found == name:
        return columns
    notes.add(f"Column {found!r} was taken for the clones, and is called {name!r}.", column=name)
    return {name if key == found else key: column for key, column in columns.items()}


def note_unused_clones(names: Iterable[str], notes: Notes) -> None:
    """Point to --clones if one of these columns or `obsm` keys, of a run that has no lineage, is named like clones."""
    if name := next((name for name in names if "clone" in name.lower()), None):
        notes.add(f"{name!r} was not taken for clones.", advice=f"For that, give --clones {name!r}.", column=name)


def barcode_labels(
    sources: Sources,
    columns: dict[str, UserColumn],
    keep: Array,
    matrix: WrittenMatrix | None,
    rows: Array,
    name: str,
    notes: Notes,
) -> pd.Series:
    """Return the clone's label of each cell in the mask `keep`, or "" for a cell without a barcode.

    The labels come from the column or the matrix in `obsm` that --clones names. `name` is what the variable of clones
    will be called. With --clones-within, each label begins with its sample. Labels that may mean no barcode, or that
    each sample seems to have numbered afresh, are refused.
    """
    option = str(sources.clones)
    if option in columns:
        written, is_named = as_texts(columns[option].values)[keep].reset_index(drop=True), True
    else:
        tables = matrix.obsm | matrix.sparse_obsm if matrix else {}
        if (key := name_among(option, tables) or name_among(f"X_{option}", tables)) is None:
            raise UserError(
                f"--clones: no column or obsm key is called {option!r}. There are {examples([*columns, *tables], 20)}."
            )
        written = _of_matrix(option, tables[key], rows[keep])
        is_named = not isinstance(getattr(tables[key], "columns", pd.RangeIndex(0)), pd.RangeIndex)
    labels = _without_blanks(written, sources.no_barcode, name, notes)
    labels = _one_spelling_for_a_set(labels, name, notes)
    if is_named and NONE not in sources.no_barcode:
        _require_only_barcodes(option, labels)
    kept = {key: replace(one, values=one.values[keep]) for key, one in columns.items()}
    files = columns[option].files if option in columns else None
    return _within_samples(labels, sources, kept, None if files is None else files[keep], name, notes)


def _of_matrix(name: str, table: pd.DataFrame, rows: Array) -> pd.Series:
    """Label each of the `rows` of a cells × clones matrix by the headings of the columns in which it has a count.

    Several headings are joined by ` + `, and a row with no count gets "". A matrix that does not hold counts is
    refused.
    """
    is_frame = isinstance(table, pd.DataFrame)
    is_numeric = not is_frame or all(map(pd.api.types.is_numeric_dtype, table.dtypes))
    members = sparse.csr_array(table.fillna(0) if is_frame else table, dtype=np.float32)[rows] if is_numeric else None
    needs = f"--clones {name}: needs a column for each clone, with 1 for its cells and 0 for the others."
    if members is None or (members.data < 0).any() or (members.data % 1).any():
        raise UserError(f"{needs} Or give a column of labels.")
    members.eliminate_zeros()
    members.sort_indices()
    if _holds_clone_numbers(members):
        raise UserError(
            f"{needs} Its values, up to {members.data.max():.0f}, look like clone numbers, or counts with background. "
            "Make them 0 and 1, or join each cell's numbers in a column of labels."
        )
    headings = [str(heading) for heading in (table.columns if is_frame else range(table.shape[1]))]
    of_cells = np.split(members.indices, members.indptr[1:-1])
    return pd.Series([SET_MARK.join(headings[clone] for clone in clones) for clones in of_cells], dtype=object)


def _holds_clone_numbers(members: sparse.csr_array) -> bool:
    """Tell whether a cells × clones matrix holds the clones' numbers rather than counts of barcodes.

    Counts leave most of a row empty, and the same values recur from column to column.
    """
    n_values, n_columns = len(np.unique(members.data)), members.shape[1]
    if n_values < 2:
        return False
    is_full = members.nnz > np.count_nonzero(np.diff(members.indptr)) * n_columns / 2
    n_pairs = np.unique([members.data, members.indices], axis=1).shape[1]
    return bool(is_full or n_columns < n_values == n_pairs < members.nnz / 2)


def _without_blanks(written: pd.Series, no_barcode: tuple[str, ...], name: str, notes: Notes) -> pd.Series:
    """Return the labels without the barcodes that mean none, by `no_barcode` or `means_no_barcode`; "" if all do.

    A cell's other barcodes are joined by `+`, each once, and `7.0` is written `7`.
    """
    named = {value_key(label) for label in no_barcode}
    labels, blanks = {"": ""}, set[str]()
    for label in set(written) - {""}:
        members = [re.sub(r"^(\d+)\.0+$", r"\1", one) for one in normalize("NFKC", label).split(SET_MARK)]
        blank = {one for one in members if value_key(one) in named or means_no_barcode(one)}
        labels[label] = "+".join(dict.fromkeys(one for one in members if one not in blank))
        blanks |= blank
    if blanks:
        notes.add(f"Column {name!r}: {examples(sorted(blanks), 6)} taken for no barcode.", column=name)
    return written.map(labels).astype(object)


def _barcodes_in(label: str) -> frozenset[str]:
    """Split a label into its barcodes. `m1_7` is one name, but `bc1_bc7` and two sequences are two barcodes."""
    barcodes = set[str]()
    members = _QUOTED.findall(label) if label.endswith(("]", ")", "}")) else []
    if not members and len(members := _LIST_MARKS.split(label)) > 1:
        members = [member.strip("[](){} ") for member in members]
    for member in filter(None, members):
        parts = _NAME_MARKS.split(member)
        stems = {re.sub(r"^[ACGTN]{6,}$", "ACGT", re.sub(r"\d+", "", part)) for part in parts}
        barcodes.update(parts if len(stems) == 1 and len(stems.pop()) > 1 else [member])
    return frozenset(barcodes)


def _one_spelling_for_a_set(labels: pd.Series, name: str, notes: Notes) -> pd.Series:
    """Give one label to all cells that have the same barcodes in any order: the first of theirs in the alphabet."""
    sets = {label: _barcodes_in(label) for label in sorted(set(labels))}
    first = {barcodes: label for label, barcodes in reversed(sets.items())}
    if several := int(labels.map({label: len(barcodes) > 1 for label, barcodes in sets.items()}).sum()):
        notes.add(
            f"{counted(several, 'cell')} with several barcodes: "
            "only those with just the same, in any order, count as relatives.",
            column=name,
        )
    return labels.map({label: first[barcodes] for label, barcodes in sets.items()}).astype(object)


def _require_only_barcodes(option: str, labels: pd.Series) -> None:
    """Refuse labels that several cells share but that are unlike the rest, since they may mean "no barcode"."""
    sizes = labels[labels != ""].value_counts()
    if doubtful := unlike_barcodes(sizes):
        raise UserError(
            f"--clones {option}: {sizes[doubtful].sum():,} cells have the label {examples(doubtful, 10)}, which is "
            f"unlike the others ({examples(sizes.index.drop(doubtful))}). If it means no barcode, give "
            f"--no-barcode {doubtful[0]!r}{', and so for each' * (len(doubtful) > 1)}; "
            f"if it is a clone, give --no-barcode {NONE!r}."
        )


def _within_samples(
    labels: pd.Series, sources: Sources, columns: dict[str, UserColumn], files: Array | None, name: str, notes: Notes
) -> pd.Series:
    """Return the clones' labels, each prefixed by its sample if --clones-within names the samples.

    Without that option, refuse labels that each sample seems to have numbered afresh. With `--clones-within none`,
    return the labels unchanged and unchecked.
    """
    within = sources.clones_within
    if within is None:
        _require_labels_to_span_samples(labels, sources, columns, files, name, notes)
    if within is None or (within == NONE and NONE not in columns):
        return labels
    if within != _EACH_FILE or files is None:
        require_columns("--clones-within", [within], columns)
    samples = as_texts(columns[within].values).to_numpy() if within in columns else np.asarray(files)
    if lacking := int(((labels != "") & (samples == "")).sum()):
        raise UserError(f"--clones-within {within}: it is blank for {counted(lacking, 'cell')} with a barcode.")
    return (samples + " " + labels).where(labels != "", "")


def _require_labels_to_span_samples(
    labels: pd.Series, sources: Sources, columns: dict[str, UserColumn], files: Array | None, name: str, notes: Notes
) -> None:
    """Raise a UserError if each sample seems to have numbered its own clones.

    The files of metadata, and each column with few levels but those of clones and times, are tried as the samples.
    Labels that otherwise recur between the files, or between the levels of --replicate, only get a note.
    """
    groupings = {} if files is None else {_EACH_FILE: files}
    for key, column in columns.items():
        if key not in (sources.clones, sources.time) and 1 < column.values.nunique() <= MOST_STATES:
            groupings[key] = as_texts(column.values).to_numpy()
    times = as_texts(columns[sources.time].values).to_numpy() if sources.time in columns else ""
    for key, samples in groupings.items():
        cells = pd.DataFrame({"label": labels, "sample": samples, "time": times}).query("label != '' and sample != ''")
        # A clone is meant to be seen again at another time.
        n_samples = cells.groupby(["label", "time"])["sample"].nunique()
        recurring = n_samples.index[n_samples > 1].unique("label")
        is_declared = samples is files or key == sources.replicate
        between = "the files of metadata" if samples is files else f"the levels of {key!r}"
        if len(recurring) and is_numbered_afresh(cells["label"], cells["sample"], is_declared=is_declared):
            raise UserError(
                f"--clones {sources.clones}: {examples(recurring)} recur between {between}, as if each had numbered "
                f"its own clones. If so, give --clones-within {key!r}; "
                f"if a label is one clone wherever it is, give --clones-within {NONE!r}."
            )
        if len(recurring) and is_declared:
            notes.add(
                f"Clones: {counted(len(recurring), 'label')} recurring between samples ({examples(recurring)}), "
                "each taken for one clone.",
                advice=f"--clones-within {key!r} keeps them apart.",
                column=name,
            )


def means_no_barcode(label: str) -> bool:
    """Say whether the label is -1, a usual word for no barcode, or only missing parts, as `NA_NA` is."""
    is_missing = label in MISSING or {*MISSING, "None"}.issuperset(re.split(r"[\W_]+", label))
    return is_missing or value_key(label) == "-1" or _NO_BARCODE.fullmatch(label) is not None


def unlike_barcodes(sizes: pd.Series) -> list[str]:
    """Return the labels, each shared by several cells, that look unlike the rest. `sizes` counts cells by label.

    These are words for no barcode, a few bare words among numbers or sequences, and an odd label with the most cells,
    whether alone or joined to a sample's name.
    """
    if sizes.empty:
        return []
    doubtful = set[str]()
    for parts in _own_parts(list(sizes.index)):
        of_parts = sizes.groupby(parts).max()
        odd = {
            *filter(means_no_barcode, of_parts.index),
            *_odd_words(list(of_parts.index)),
            *filter(_GLUED_TO_MISSING.fullmatch, of_parts.index),
        }
        largest = of_parts.drop(list(odd)).sort_values(ascending=False)
        # The 0 of a lone `clone_0` is a number like any other.
        is_whole = len(largest) > 1 and (largest.index[0] in parts or Counter(parts.values())[largest.index[0]] > 1)
        if is_whole and _is_odd_giant(largest):
            odd.add(largest.index[0])
        doubtful |= {label for label, part in parts.items() if part in odd}
    return [label for label, size in sizes.items() if size > 1 and label in doubtful]


def _own_parts(labels: list[str]) -> Iterator[dict[str, str]]:
    """Yield mappings from each label to its distinctive part, such as `nan` in `m1_nan`.

    The first has the labels whole. The others drop a sample's name from the start or the end, if at least four in five
    labels have one there, and leave out the labels that do not.
    """
    yield dict(zip(labels, labels, strict=True))
    for step in (1, -1):
        starts = {label: [label[::step][: cut.end()] for cut in _JOINT.finditer(label[::step])] for label in labels}
        uses = Counter(start for its in starts.values() for start in its)
        shared = {label: [len(start) for start in its if uses[start] >= _LEAST_ALIKE] for label, its in starts.items()}
        parts = {label: label[::step][max(cuts) :][::step] for label, cuts in shared.items() if cuts}
        if len(parts) >= _NEARLY_ALL * len(labels) > 0:
            yield parts


def _odd_words(labels: list[str]) -> list[str]:
    """Return the few words among labels that are numbered or are sequences, and a 0 or -9 that is alone of its kind."""
    words = list(filter(is_bare_word, labels))
    if len(peptides := [word for word in words if re.fullmatch(r"[A-Z\W_]{8,}", word)]) >= _LEAST_ALIKE:
        words = sorted(set(words) - set(peptides))
    if len(set(map(len, labels))) == 1:  # a hash may lack digits by chance
        words = [word for word in words if not re.fullmatch(r"[a-f]+|[A-F]+", word)]
    signed = [label for label in labels if re.fullmatch(r"\W+\d+\W*|\d+\W+", label)]
    words += signed if len(signed) == 1 else ["0"] if list(filter(is_number, labels)) == ["0"] else []
    n_usual = sum(len(label) > 3 or any(map(str.isdigit, label)) for label in set(labels) - set(words))
    return words if len(words) <= _MOST_WORDS and n_usual >= max(_LEAST_ALIKE, len(words)) else []


def _is_odd_giant(sizes: pd.Series) -> bool:
    """Tell whether the largest clone may really be the cells without a barcode.

    `sizes` counts the cells by label, largest first. The first is in doubt if it is a filler such as 999 or NNNNNN, or
    if it has far the most cells and is 0 or alone in its form.
    """
    giant, others = sizes.index[0], sizes.index[1:]
    excess = sizes.iloc[0] / sizes.iloc[1]
    if giant == "0" and all(map(str.isdigit, others)):
        # Where clones are numbered by size, the first is the largest anyway.
        in_order = sizes[sorted(others, key=natural_key)]
        is_ranked = in_order.is_monotonic_decreasing and in_order.nunique() > 2
        return bool(excess > (_EXCESS_OF_A_FIRST if is_ranked else _TELLING_EXCESS))
    forms = Counter(map(name_form, others))
    # A clone with several barcodes has the others' form in each.
    is_alike = name_form(giant) in forms or all(name_form(one) in forms for one in re.split(r"\b[\W_]+\b", giant))
    is_hash = all(len(label) == len(giant) and re.fullmatch(r"[\da-f]+", label.lower()) for label in sizes.index)
    is_alone = not (is_alike or is_hash) and max(forms.values()) >= _NEARLY_ALL * len(others)
    is_filler = re.fullmatch(r"9{2,}", giant) and max(map(len, others)) < len(giant)
    is_uncalled = len(set(giant)) == 1 and len(giant) >= 6 and giant.isalpha()
    return bool((is_alone and excess > _TELLING_EXCESS) or (excess > 1 and (is_filler or is_uncalled)))


def is_numbered_afresh(labels: pd.Series, samples: pd.Series, *, is_declared: bool) -> bool:
    """Tell whether each sample's labels count up from the start, as Cell Ranger's clonotypes do.

    Every label must end in its only number. If the column `is_declared` to hold samples, it is enough that each sample
    uses four in five of the numbers up to its highest. But any column may split true clones, so otherwise more is
    needed: in each level the high numbers are single cells, as when clones are numbered by size, and yet they recur in
    other levels.
    """
    found = {label: re.fullmatch(r"(\D*)(\d{1,9})", label) for label in labels.unique()}
    if not all(found.values()):
        return False
    numbers = labels.map({label: int(match[2]) for label, match in found.items() if match})
    sizes = [its.value_counts().sort_index() for _, its in numbers.groupby(samples)]
    if is_declared and all(len(its) >= _NEARLY_ALL * its.index[-1] for its in sizes):
        return True
    tails, uses = [its[len(its) // 2 :] for its in sizes], Counter(number for its in sizes for number in its.index)
    if any(len(its) < its.index[-1] / 2 for its in sizes) or any((tail > 1).any() for tail in tails):
        return False
    return any(sum(uses[number] > 1 for number in tail.index) > max(len(tail) / 2, _LEAST_TAIL) for tail in tails)
