"""Side files: the per-cell values that a report has no room for, in a folder beside it.

Each is a classic script, which is all that a page opened from a file can load. It is named after a hash of its
content, and repeats that name inside, so a page never takes another render's file for its own.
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
    draft: Path
    """Where the files are written. It is made with the first of them."""
    name: str
    """What it will be called beside the page."""

    def write(self, texts: Iterable[str]) -> str:
        """Writes one file of base64 texts, and returns its name. Any number of threads may write at once."""
        content = '","'.join(texts).encode("ascii")
        name = _name_of(content)
        self.draft.mkdir(exist_ok=True)
        with (self.draft / name).open("wb") as stream:
            stream.writelines([_opening(name), content, _CLOSING])
        return name


def _name_of(content: bytes) -> str:
    return f"pv-{hashlib.sha256(content).hexdigest()[:20]}.js"


def _opening(name: str) -> bytes:
    return f'document.currentScript.sideFile={{name:"{name}",blobs:["'.encode()


def side_folder_of(page: Path) -> Path:
    return page.with_name(page.stem + FOLDER_SUFFIX)


def side_files_in(folder: Path) -> list[Path]:
    """Ours, whole or not. Whatever else is there is the user's."""
    return sorted(file for file in folder.iterdir() if _NAME.fullmatch(file.name)) if folder.is_dir() else []


def is_intact(file: Path) -> bool:
    text = file.read_bytes()
    content = text[len(_opening(file.name)) : -len(_CLOSING)]
    return text == _opening(file.name) + content + _CLOSING and file.name == _name_of(content)
