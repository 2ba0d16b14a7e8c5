"""Checksums of inputs."""

import hashlib
from pathlib import Path
from typing import Any

from phylovision_cli.model.messages import UserError


def describe_file(path: Path) -> dict[str, Any]:
    """Name, size and SHA-256. A folder's checksum is that of its files' checksums, in order of name."""
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    digests = [_sha256(file) for file in files]
    checksum = hashlib.sha256("".join(digests).encode()).hexdigest() if path.is_dir() else digests[0]
    return {"name": path.resolve().name, "bytes": sum(file.stat().st_size for file in files), "sha256": checksum}


def _sha256(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise UserError(f"{file}: cannot be read ({error.strerror}).") from error
