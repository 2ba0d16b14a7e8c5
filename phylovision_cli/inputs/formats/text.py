"""Opens users' files, compressed or not."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from lzma import LZMAError
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes
from isal.igzip_lib import IsalError
from xopen import xopen

from phylovision_cli.model.errors import UserError

LARGEST_WHOLE_FILE = 2**30
_SAMPLE_BYTES = 2**22
_ENCODINGS = ("utf_16", "utf_8", "cp1252")
_NON_ASCII = bytes(range(128, 256))
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def suffix_of(path: Path) -> str:
    """The extension that tells the format: `.tsv` for `a.TSV.gz`."""
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def stem_of(path: Path) -> str:
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).stem


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with xopen(path, "rt", threads=0, encoding=_encoding(path)) as stream:
            yield stream
    except UnicodeError as error:
        raise UserError(f"{path}: this is not text in one encoding. Save it as UTF-8.") from error
    except (EOFError, zlib.error, IsalError, LZMAError) as error:
        raise UserError(f"{path}: the compressed file is cut off or damaged. Copy or make it again.") from error
    except OSError as error:
        raise UserError(f"{path}: cannot be read ({error.strerror or error}).") from error


def read_text(path: Path) -> str:
    with open_text(path) as stream:
        text = stream.read(LARGEST_WHOLE_FILE + 1)
    if len(text) > LARGEST_WHOLE_FILE:
        raise UserError(f"{path}: over 1 GB of text, which is the limit for any file but expression.")
    if not text.strip():
        raise UserError(f"{path}: the file is empty.")
    return text


def _encoding(path: Path) -> str:
    with xopen(path, "rb", threads=0) as stream:
        # The blank keeps a short file whole; a longer sample must not end inside a character.
        sample = (stream.read(_SAMPLE_BYTES) + b"  ")[:_SAMPLE_BYTES].rstrip(_NON_ASCII)
    # Text that is valid UTF-8 is nearly always that, though the library may find it likelier as Windows-1252.
    matches = from_bytes(sample, cp_isolation=list(_ENCODINGS), threshold=1.0)
    match = min(matches, key=lambda one: _ENCODINGS.index(one.encoding), default=None)
    if match is None or "\0" in str(match):
        raise UserError(f"{path}: this is not a text file in UTF-8, UTF-16 or Windows-1252.")
    return "utf-8-sig" if match.encoding == "utf_8" else match.encoding
