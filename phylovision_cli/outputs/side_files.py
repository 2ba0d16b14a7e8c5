"""Writes and recognises side files, which hold the per-cell values that a report has no room for.

They lie in a folder beside the report. Each is a classic script, which is all that a page opened from a file can load.
It is named after a hash of its content, and repeats that name inside, so a page never takes another report's file for
its own.
"""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

FOLDER_SUFFIX = "_more"
_NAME = re.compile(r"pv-[0-9a-f]{20}\.js")
_CLOSING = b'"]};\n'


@dataclass(frozen=True)
class SideFolder:
    """A SideFolder is the folder into which a report's side files are written."""

    draft: Path
    """The files are written to this folder, which is made when the first of them is written."""
    name: str
    """The folder will have this name once it is moved beside the page."""

    def write(self, texts: Iterable[str]) -> str:
        """Write base64 texts as one side file, and return the file's name. Any number of threads may write at once."""
        content = '","'.join(texts).encode("ascii")
        name = _name_of(content)
        self.draft.mkdir(exist_ok=True)
        with (self.draft / name).open("wb") as stream:
            stream.writelines([_opening(name), content, _CLOSING])
        return name


def side_folder_of(page: Path) -> Path:
    """Return the path of the folder for a report's side files, which is `<name>_more` beside it."""
    return page.with_name(page.stem + FOLDER_SUFFIX)


def side_files_in(folder: Path) -> list[Path]:
    """List the files in a folder that are named like our side files, intact or not. Any others are the user's."""
    return sorted(file for file in folder.iterdir() if _NAME.fullmatch(file.name)) if folder.is_dir() else []


def is_intact(file: Path) -> bool:
    """Return whether a side file is complete and unchanged, by checking its content against the hash in its name."""
    text = file.read_bytes()
    content = text[len(_opening(file.name)) : -len(_CLOSING)]
    return text == _opening(file.name) + content + _CLOSING and file.name == _name_of(content)


def _name_of(content: bytes) -> str:
    return f"pv-{hashlib.sha256(content).hexdigest()[:20]}.js"


def _opening(name: str) -> bytes:
    return f'document.currentScript.sideFile={{name:"{name}",blobs:["'.encode()
