"""Describes input files by their size and checksum, so that results record what they were made from."""

import hashlib
from pathlib import Path
from typing import Any

from phylovision_cli.model.messages import UserError
from phylovision_cli.model.system import file_sha256


def describe_file(path: Path) -> dict[str, Any]:
    """Return the `name`, the size in `bytes` and the `sha256` of a file or folder, under those keys.

    A folder's size is the sum of all the files below it, and its checksum is that of their checksums, in order of path.
    """
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    digests = [_checksum_of_input(file) for file in files]
    checksum = hashlib.sha256("".join(digests).encode()).hexdigest() if path.is_dir() else digests[0]
    return {"name": path.resolve().name, "bytes": sum(file.stat().st_size for file in files), "sha256": checksum}


def _checksum_of_input(file: Path) -> str:
    try:
        return file_sha256(file)
    except OSError as error:
        raise UserError(f"{file}: cannot be read ({error.strerror}).") from error
