"""What the sender should know of a batch's reports, in a few lines however many clones there are."""

import re
from collections import defaultdict

from phylovision_cli.model.errors import counted, examples

_NUMBER = re.compile(r"\b\d[\d,.]*\b")
_WORDS_OF_A_TOPIC = 3
_MOST_OF_A_TOPIC = 3


def summarise_contents(contents: dict[str, list[str]]) -> list[str]:
    """From each clone's lines. Those that differ only in numbers are said once, and a topic gets only a few."""
    topics: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for clone, lines in contents.items():
        for line in lines:
            wording = _NUMBER.sub("#", line)
            topic = " ".join(wording.split()[:_WORDS_OF_A_TOPIC])
            topics[topic][wording][clone] = line
    summary = []
    for topic, wordings in topics.items():
        commonest = sorted(wordings.values(), key=len, reverse=True)
        summary += [_said_once(alike, len(contents)) for alike in commonest[:_MOST_OF_A_TOPIC]]
        if rest := [clone for alike in commonest[_MOST_OF_A_TOPIC:] for clone in alike]:
            place = "report_contents in data/<sample>/run.json"
            summary.append(f"{_named(rest, len(contents))}: for '{topic} …', see {place}.")
    return summary


def _said_once(line_of_clone: dict[str, str], n_clones: int) -> str:
    first, line = next(iter(line_of_clone.items()))
    clones = _named(list(line_of_clone), n_clones)
    if len(set(line_of_clone.values())) > 1:
        clones += f", with the numbers of {first!r}"
    return f"{clones}: {line}"


def _named(clones: list[str], n_clones: int) -> str:
    if len(clones) == 1:
        return repr(clones[0])
    return "Every clone" if len(clones) == n_clones else f"{counted(len(clones), 'clone')} ({examples(clones)})"
