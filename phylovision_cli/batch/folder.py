"""Looks after a batch's output folder: locks it, takes stray reports off its site, and sums up what they hold."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from phylovision_cli.batch.prepare import Batch
from phylovision_cli.inputs.sheet import Clone
from phylovision_cli.model.messages import Progress, counted, examples
from phylovision_cli.model.names import unused_name
from phylovision_cli.outputs.destination import is_our_page
from phylovision_cli.outputs.ownership import Busy, is_owned, own, recover, touched_in, writing
from phylovision_cli.outputs.side_files import FOLDER_SUFFIX, side_files_in

_PARCELS = "inputs-"
_OF_ALL = f"{_PARCELS}all"
_NUMBER = re.compile(r"\b\d[\d,.]*\b")
_WORDS_OF_A_TOPIC = 3
_MOST_OF_A_TOPIC = 3


@contextmanager
def own_folder(batch: Batch) -> Iterator[Path]:
    """Lock the batch's folder, and yield a scratch folder for the clones' packed data.

    A whole batch runs alone, while `--only` tasks run side by side. Each call takes a lock of its own and only then
    looks for others, so of two that clash at least one sees it and raises `Busy`. A whole batch also finishes or clears
    what killed commands left in the folder.
    """
    folder, only = batch.folder, batch.execution.only
    mine = f"{_PARCELS}{only}" if only else _OF_ALL
    with ExitStack() as stack:
        try:
            parcels = stack.enter_context(own(folder / mine))
        except Busy as error:
            raise Busy(folder) from error
        others = [one for one in touched_in(folder) if one.name.startswith(_PARCELS) and one.name != mine]
        if any(is_owned(other) for other in others if not only or other.name == _OF_ALL):
            raise Busy(folder)
        if not only:
            recover([*others, *touched_in(folder / "site"), *touched_in(folder / "data")])
        yield parcels


def unlist_strays(folder: Path, listed: list[Clone], progress: Progress) -> None:
    """Move the reports of clones that are not `listed` from `site/` to `unlisted/`, with their side files.

    They may show what is now to be hidden, and must not be published by mistake.
    """
    site, unlisted, current = folder / "site", folder / "unlisted", {"index", *(clone.stem for clone in listed)}
    pages = sorted(page for page in site.glob("*.html") if page.stem not in current and is_our_page(page))
    sides = [
        side
        for side in sorted(site.glob(f"*{FOLDER_SUFFIX}"))
        if side.name.removesuffix(FOLDER_SUFFIX) not in current and side_files_in(side)
    ]
    if not pages and not sides:
        return
    with writing(unlisted):
        unlisted.mkdir(exist_ok=True)
        # Nothing there is replaced. A page finds its side files if the two are renamed alike.
        taken = {_report_name(file) for file in unlisted.iterdir()}
        for name in sorted({_report_name(stray) for stray in (*pages, *sides)}):
            taken.add(free := unused_name(name, taken))
            if (side := site / f"{name}{FOLDER_SUFFIX}") in sides:
                _move_side_files(side, unlisted / f"{free}{FOLDER_SUFFIX}")
            if (page := site / f"{name}.html") in pages:
                page.rename(unlisted / f"{free}.html")
    moved = [stray.name for stray in (*pages, *sides)]
    progress.say(f"Moved to unlisted/, since the index no longer has them: {examples(moved)}.")


def _report_name(path: Path) -> str:
    """Return the name that a page and its folder of side files share."""
    return path.stem if path.suffix == ".html" else path.name.removesuffix(FOLDER_SUFFIX)


def _move_side_files(source: Path, target: Path) -> None:
    """Move a report's side files to another folder, and leave any files of the user's own where they are."""
    target.mkdir(exist_ok=True)
    for file in side_files_in(source):
        file.replace(target / file.name)
    with suppress(OSError):
        source.rmdir()


def summarise_contents(contents: dict[str, list[str]]) -> list[str]:
    """Condense the lines in which each clone says what its report contains into a few lines for the log.

    Lines that differ only in their numbers are said once. Lines that begin alike form a topic, of which only the three
    commonest wordings are given.
    """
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
    """Return one line that stands for several clones' like lines, preceded by the clones that it applies to."""
    first, line = next(iter(line_of_clone.items()))
    clones = _named(list(line_of_clone), n_clones)
    if len(set(line_of_clone.values())) > 1:
        clones += f", with the numbers of {first!r}"
    return f"{clones}: {line}"


def _named(clones: list[str], n_clones: int) -> str:
    """Name some of a batch's clones for the log: one by its name, all as "Every clone", and others by a count."""
    if len(clones) == 1:
        return repr(clones[0])
    return "Every clone" if len(clones) == n_clones else f"{counted(len(clones), 'clone')} ({examples(clones)})"
