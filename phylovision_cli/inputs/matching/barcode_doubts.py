"""Finds labels that may be no clones: words for "no barcode", and numbers that each sample gave out afresh."""

import re
from collections import Counter
from collections.abc import Iterator

import pandas as pd

from phylovision_cli.inputs.matching.labels import is_bare_word, value_key
from phylovision_cli.inputs.numbers import MISSING, is_number
from phylovision_cli.inputs.rows import name_form
from phylovision_cli.model.names import natural_key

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


def means_no_barcode(label: str) -> bool:
    """Say whether the label is -1, a usual word for no barcode, or only missing parts, as `NA_NA` is."""
    is_missing = label in MISSING or {*MISSING, "None"}.issuperset(re.split(r"[\W_]+", label))
    return is_missing or value_key(label) == "-1" or _NO_BARCODE.fullmatch(label) is not None


def unlike_barcodes(sizes: pd.Series) -> list[str]:
    """Return the labels of several cells that lack the form of the others. `sizes` counts the cells by label."""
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
    """Yield the labels whole, and then without a sample's name at either end, if nearly all have one there."""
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
    """Say whether the first label has far the most cells, and is 0, a filler such as 999, or alone in its form."""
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
    """Say whether each sample's labels count up from the start, as Cell Ranger's clonotypes do.

    Any column may split true clones. So one that is not declared to hold samples needs more: in each level the high
    numbers are single cells, as when clones are numbered by size, and yet those numbers recur in other levels.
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
