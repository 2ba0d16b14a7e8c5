"""Writes and reads `run.json`, which records a run and lists the files that a later run may replace."""

import hashlib
import json
from pathlib import Path
from typing import Any

from phylovision_cli.model.system import file_sha256
from phylovision_cli.outputs.side_files import is_intact, side_files_in

RUN_FILE = "run.json"
_OPENING = b'{\n  "written_by": "phylovision"'


def as_our_json(content: dict[str, Any]) -> str:
    """Return JSON whose first entry marks it as phylovision's, so that it is never taken for a file of the user's."""
    return json.dumps({"written_by": "phylovision", **content}, indent=2, ensure_ascii=False) + "\n"


def write_run_file(folder: Path, content: dict[str, Any]) -> None:
    """Write `content` to the folder's `run.json`, with a list of the files that are now in the folder."""
    files = sorted([RUN_FILE, *(file.name for file in folder.iterdir())])
    (folder / RUN_FILE).write_text(as_our_json(content | {"files": files}), encoding="utf-8")


def read_run_file(folder: Path) -> dict[str, Any]:
    """Return the content of a folder's `run.json`, or an empty dictionary if it is missing, damaged or not ours."""
    try:
        content = json.loads((folder / RUN_FILE).read_bytes())
    except (OSError, ValueError):
        return {}
    is_ours = isinstance(content, dict) and content.get("written_by") == "phylovision"
    return content if is_ours and isinstance(content.get("files"), list) else {}


def has_remains_of_our_json(file: Path) -> bool:
    """Return whether a file, even if damaged, begins like the JSON that phylovision writes.

    A crash may leave it short, empty or all zeros, and those count too.
    """
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return _OPENING.startswith(stream.read(len(_OPENING)).rstrip(b"\0"))


def checksums(page: Path, folder: Path, side: Path) -> dict[str, Any]:
    """Return the SHA-256 checksums of a report, its side files and its results, as entries for `run.json`.

    The side files get one checksum, of their names. The results get one for each file.
    """
    return {
        "report_sha256": file_sha256(page),
        "side_files_sha256": _sha256_of_names(side_files_in(side)),
        "sha256": {file.name: file_sha256(file) for file in sorted(folder.iterdir())},
    }


def is_whole(page: Path, folder: Path, side: Path) -> bool:
    """Return whether a report, its side files and its results all exist and match the checksums in `run.json`."""
    record = read_run_file(folder)
    try:
        files = {folder / name: checksum for name, checksum in record["sha256"].items()}
        files[page] = record["report_sha256"]
        return (
            all(file_sha256(file) == checksum for file, checksum in files.items())
            and _sha256_of_names(side_files_in(side)) == record["side_files_sha256"]
            and all(map(is_intact, side_files_in(side)))
        )
    except (KeyError, OSError):
        return False


def _sha256_of_names(side_files: list[Path]) -> str:
    """Return one checksum of the side files' names, which is enough because each is named by a hash of its content."""
    return hashlib.sha256("\n".join(file.name for file in side_files).encode()).hexdigest()
