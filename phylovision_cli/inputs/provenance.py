"""Describes input files by their size and checksum, so that results record what they were made from."""

import hashlib
from pathlib import Path
from typing import Any

from phylovision_cli.model.messages import UserError
from phylovision_cli.model.system import file_sha256


def describe_file(path: Path) -> dict[str, Any]:
    """Return a file's name, size and SHA-256. A folder's checksum is that of its files' checksums, in order of name."""
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    digests = [_checksum_of_input(file) for file in files]
    checksum = hashlib.sha256("".join(digests).encode()).hexdigest() if path.is_dir() else digests[0]
    return {"name": path.resolve().name, "bytes": sum(file.stat().st_size for file in files), "sha256": checksum}


def _checksum_of_input(file: Path) -> str:
    try:
        return file_sha256(file)
    except OSError as error:
        raise UserError(f"{file}: cannot be read ({error.strerror}).") from error
