"""Gives each column and gene set the one name by which people see it, on every screen and in every figure.

Tables on disk, links and options keep the plain names, such as `module_1`, which do not change with the report.
"""

import re
from collections import Counter
from collections.abc import Iterable

from phylovision_cli.model.results import Results

_MSIGDB_NAME = re.compile(r"(?:HALLMARK|REACTOME|GO(?:BP|CC|MF)?|KEGG|BIOCARTA|PID|WP)_([A-Z0-9_]+)")
_ABBREVIATION = re.compile(r".*\d.*|[^AEIOU]+|[A-Z]|[DR]NA|[MRT]RNA|UV|ATP|JAK|STAT|AKT|MTOR|MAPK|[HKN]RAS|TNFA|ER")
_WORDS_WITHOUT_VOWELS = ("BY", "LYMPH", "RHYTHM")


def set_names(names: Iterable[str]) -> dict[str, str]:
    """Map each gene set's name that is in MSigDB's style to that name in ordinary words.

    `HALLMARK_MYC_TARGETS_V1` becomes "MYC targets V1". Other names are left out of the result, and so are those whose
    words would be the name of another set too.
    """
    names = list(names)
    plain = {name: _in_words(found[1]) for name in names if (found := _MSIGDB_NAME.fullmatch(name))}
    uses = Counter([*plain.values(), *names])
    return {name: words for name, words in plain.items() if uses[words] == 1}


def _in_words(capitals: str) -> str:
    words = " ".join(
        word if _ABBREVIATION.fullmatch(word) and word not in _WORDS_WITHOUT_VOWELS else word.lower()
        for word in capitals.split("_")
    )
    return words[:1].upper() + words[1:]


def shown_names(results: Results, labels: Iterable[str] = ()) -> dict[str, str]:
    """Return, by id such as `column:module_1`, each name for people that differs from the plain name.

    `results` must hold only what the report shows. `labels` are the user's `COLUMN=TEXT`, which come first.
    """
    findings = results.findings
    names: dict[str, str] = {}
    for family, scores in findings.scores.items():
        names |= {f"{family}:{name}": words for name, words in set_names(scores.columns).items()}
    given = dict(split_label(label, [one.name for one in findings.variables]) for label in labels)
    for variable in findings.variables:
        title = findings.family_of(variable).title
        if text := given.get(variable.name) or (title and title(results, variable)):
            names[f"column:{variable.name}"] = text
    return names


def split_label(label: str, columns: Iterable[str]) -> tuple[str, str]:
    """Split a label `COLUMN=TEXT`, and return the column and the text without blanks at its ends.

    Either part may hold an equals sign, so the column is the longest of `columns` that fits. If none does, the label is
    split at its first equals sign.
    """
    column = max((one for one in columns if label.startswith(f"{one}=")), key=len, default=label.partition("=")[0])
    return column, label[len(column) + 1 :].strip()
